"""A backbone's functions for searching and scoring, as its backend compiles them."""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.decoding.best_tokens import best_tokens, take_rows
from zoo.optimization import SmoothedCrossEntropy


class CompiledBackbone:
    """They follow changes to the weights' values, and threads may share them."""

    def __init__(self, backbone: Any) -> None:
        self.backbone = backbone
        self._dense = [layer for layer in keras_internals.sublayers(backbone) if isinstance(layer, keras.layers.Dense)]
        self._compiled_for = self._kinds_of_weights()
        self.encode = backend.compile_inference(backbone, self._encode)
        self.select = backend.compile_inference(backbone, _select)
        self.target_log_probs = backend.compile_inference(backbone, self._target_log_probs)
        self._steps: dict[tuple[int, bool], Callable[..., Any]] = {}

    def _kinds_of_weights(self) -> list[Any]:
        return [(layer.lora_enabled, layer.quantization_mode) for layer in self._dense]

    @property
    def is_current(self) -> bool:
        """LoRA and quantising change which weights there are."""
        return self._compiled_for == self._kinds_of_weights()

    def step(self, count: int, *, cache_grows: bool) -> Callable[..., Any]:
        """The decoder's step that gives each row's `count` best tokens."""
        kind = (count, cache_grows)
        if kind not in self._steps:
            step = backend.compile_inference(self.backbone, functools.partial(self._step, *kind), one_token=True)
            self._steps.setdefault(kind, step)
        return self._steps[kind]

    def _encode(self, ids: Tensor, mask: Tensor) -> Any:
        """What the decoder needs of the source, and its empty cache."""
        decoder = self.backbone.decoder
        return (decoder.project_memory(self.backbone.encode(ids, mask)), mask), decoder.empty_cache(ops.shape(ids)[0])

    def _step(self, count: int, cache_grows: bool, inputs: Tensor, cache: Any, source: Any, banned: Tensor) -> Any:
        """`inputs` has three rows, as each array costs a transfer: the tokens, their parents and their position."""
        tokens, parents, position = inputs[0], inputs[1], inputs[2, 0]
        embeddings = self.backbone.decoder_embedding(ops.reshape(tokens, (-1, 1)))
        hidden, grown = self.backbone.decoder.step(embeddings, position, _select(cache, parents), *source)
        if not cache_grows:  # the new token takes the place of a blank
            grown = [layer.last(cache[0].keys.shape[2]) for layer in grown]
        logits = ops.cast(self.backbone.logits(ops.squeeze(hidden, 1)), "float32")
        return *best_tokens(logits, banned, count), grown

    def _target_log_probs(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        hidden = self.backbone(inputs)["decoder_sequence_output"]
        return -SmoothedCrossEntropy(0.0).from_factors(labels, *self.backbone.decoder_embedding.logit_factors(hidden))


def _select(tensors: Any, rows: Tensor) -> Any:
    return keras.tree.map_structure(lambda tensor: take_rows(tensor, rows), tensors)
