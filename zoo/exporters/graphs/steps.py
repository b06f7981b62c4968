"""The encoder, and one step of the decoder, as functions of plain tensors."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.exporters.destination import check_exportable
from zoo.layers.cache import KeysValues


def check_traceable(model: Any, folder: Path, library: str) -> None:
    if keras.config.backend() != "tensorflow":
        raise ConfigError(f"An export for {library} is traced by TensorFlow; set KERAS_BACKEND=tensorflow.")
    if model.recipe.task == "parsing":
        raise ConfigError(f"An export for {library} cannot express a parser's constrained search.")
    check_exportable(model, folder, library)
    model.check_search(["a"])  # a multilingual model must be set to its languages


class Steps:
    """Keys and values have all layers in one tensor: `(layers, rows, heads, length, dim)`."""

    def __init__(self, model: Any) -> None:
        self.backbone = model.backbone
        self.banned = model.preprocessor.banned_logits(model.backbone.architecture.target_vocabulary_size)
        shape = model.backbone.architecture.decoder
        self.cache_shapes = [
            (shape.num_layers, None, shape.num_key_value_heads, None, dim) for dim in (shape.key_dim, shape.value_dim)
        ]

    def encode(self, token_ids: Tensor, padding_mask: Tensor) -> list[Tensor]:
        """The keys and the values that the decoder attends to."""
        return _stacked(self.backbone.decoder.project_memory(self.backbone.encode(token_ids, padding_mask)))

    def step(
        self, tokens: Tensor, position: Tensor, cache: list[Tensor], memory: list[Tensor], padding_mask: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Each row's log-probabilities for the next token, and the longer cache. A sentence may have several rows."""
        embeddings = self.backbone.decoder_embedding(tokens[:, None])
        hidden, grown = self.backbone.decoder.plain_step(
            embeddings, position, _by_layer(cache), _by_layer(memory), padding_mask
        )
        logits = self.backbone.logits(hidden[:, 0])
        return tf.nn.log_softmax(logits) + self.banned, _stacked(grown)


def _stacked(layers: list[KeysValues]) -> list[Tensor]:
    return [tf.stack([layer.keys for layer in layers]), tf.stack([layer.values for layer in layers])]


def _by_layer(stacked: list[Tensor]) -> list[KeysValues]:
    return [KeysValues(*own) for own in zip(*map(tf.unstack, stacked), strict=True)]
