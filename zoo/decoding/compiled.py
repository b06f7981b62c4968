"""A backbone's functions for searching and scoring, as its backend compiles them."""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.backends.users_code import runs_users_code
from zoo.decoding.best_tokens import best_tokens, every_token, take_rows
from zoo.layers.cache import DecoderState, KeysValues
from zoo.optimization import SmoothedCrossEntropy

# Each is a layer of the decoder, and one of its heads.
Heads = tuple[tuple[int, int], ...]


class CompiledBackbone:
    """They follow changes to the weights' values, and threads may share them."""

    def __init__(self, backbone: Any) -> None:
        self.backbone = backbone
        self._sublayers = keras_internals.sublayers(backbone)
        self._compiled_for = self._kinds_of_layers()
        self.read = backend.compile_inference(backbone, self._read)
        self.last_output = backend.compile_inference(backbone, backbone.last_output)
        self.select_source = backend.compile_inference(backbone, _select)
        self.select_cache = backend.compile_inference(backbone, _select)
        self.target_log_probs = backend.compile_inference(backbone, self._target_log_probs)
        self._steps: dict[tuple[int | None, int], Callable[..., Any]] = {}
        self._aligners: dict[Heads, Callable[..., Any]] = {}

    def _kinds_of_layers(self) -> Any:
        dense = [layer for layer in self._sublayers if isinstance(layer, keras.layers.Dense)]
        weights = [(layer.lora_enabled, layer.quantization_mode) for layer in dense]
        return weights, list(map(runs_users_code, self._sublayers))

    @property
    def is_current(self) -> bool:
        """LoRA and quantising change which weights there are, and a patch or a hook changes what a layer does."""
        return self._compiled_for == self._kinds_of_layers()

    def step(self, count: int | None, beams: int) -> Callable[..., Any]:
        """The decoder's step that gives each beam's `count` best tokens or, for None, every log-probability.

        It is for so many `beams` in a row of the cache, as a graph that knows that has fewer shapes to work out.
        """
        if (count, beams) not in self._steps:
            function = functools.partial(self._step, count, beams)
            self._steps.setdefault((count, beams), backend.compile_inference(self.backbone, function, one_token=True))
        return self._steps[count, beams]

    def mean_attention(self, heads: Heads) -> Callable[..., Any]:
        """From a batch's inputs to these heads' attention over the source, `(batch, targets, sources)`."""
        if heads not in self._aligners:
            aligner = backend.compile_inference(self.backbone, functools.partial(self._mean_attention, heads))
            self._aligners.setdefault(heads, aligner)
        return self._aligners[heads]

    def _read(self, source: Tensor, mask: Tensor) -> tuple[list[KeysValues], Tensor]:
        return self.backbone.read(source, mask)  # looked up late, as an encoder alone has none

    def _step(
        self, count: int | None, beams: int, state: DecoderState, tokens: Tensor, parents: Tensor, banned: Tensor
    ) -> Any:
        tokens, parents = ops.reshape(tokens, (-1, beams)), ops.reshape(parents, (-1, beams))
        logits, state = self.backbone.step(tokens, state, parents)
        logits = ops.cast(ops.reshape(logits, (-1, logits.shape[-1])), "float32")
        return (best_tokens(logits, banned, count) if count else [every_token(logits, banned)]), state

    def _mean_attention(self, heads: Heads, inputs: dict[str, Tensor]) -> Tensor:
        seen: list[Tensor] = []
        self.backbone.run_stacks(inputs, observe=seen.append)
        over_source = seen[1 - 2 * self.backbone.decoder.num_layers :: 2]
        return sum(ops.cast(over_source[layer][:, head], "float32") for layer, head in heads) / len(heads)

    def _target_log_probs(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        hidden = self.backbone.last_output(inputs)
        return -SmoothedCrossEntropy(0.0).from_factors(labels, *self.backbone.decoder_embedding.logit_factors(hidden))


def _select(tensors: Any, rows: Tensor) -> Any:
    return keras.tree.map_structure(lambda tensor: take_rows(tensor, rows), tensors)
