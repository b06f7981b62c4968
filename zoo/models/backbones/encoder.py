"""The paper's encoder without its decoder, as in BERT."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers import Encoder
from zoo.layers.attention import Observer
from zoo.models.backbones.base import Backbone, Inputs, token_table
from zoo.settings.architecture import Architecture


@keras.saving.register_keras_serializable(package="zoo")
class EncoderBackbone(Backbone):
    """An encoder alone. It takes the arguments of `TransformerBackbone`, and `token_types`.

    Inputs are `token_ids` and `padding_mask`, each `(batch, length)`, with any padding at the end. The output is
    `(batch, length, hidden_dim)`. It carries the mask on, so Keras's pooling layers leave the padding out.

    Example:
        >>> backbone = EncoderBackbone(vocabulary_size=50, num_layers=1, num_heads=2, hidden_dim=8, intermediate_dim=16)
        >>> ids = keras.ops.array([[4, 5, 6]])
        >>> tuple(backbone({"token_ids": ids, "padding_mask": ids > 0}).shape)
        (1, 3, 8)
    """

    stacks = "encoder"

    def _make_layers(self, config: Architecture, dtype: Any) -> None:
        self.token_embedding = token_table(config, dtype)
        self.type_embedding: Any = None
        if config.token_types:
            sizes = config.token_types, config.hidden_dim
            self.type_embedding = keras.layers.Embedding(*sizes, dtype=dtype, name="type_embedding")
        self.encoder = Encoder(**config.stack_options(config.encoder), dtype=dtype, name="encoder")

    def run_stacks(self, inputs: Inputs, *, training: bool | None = None, observe: Observer | None = None) -> Tensor:
        return self.encode(inputs["token_ids"], inputs["padding_mask"], training=training, observe=observe)

    def encode(
        self, token_ids: Tensor, padding_mask: Tensor, *, token_type_ids: Tensor | None = None, **options: Any
    ) -> Tensor:
        """`token_type_ids` tell two texts in one row apart, and are 0 by default. The rest is as for an `Encoder`."""
        embeddings = self.token_embedding(token_ids)
        if self.type_embedding is not None:
            embeddings += self.type_embedding(ops.zeros_like(token_ids) if token_type_ids is None else token_type_ids)
        elif token_type_ids is not None:
            raise ConfigError("This encoder has no token_types, so it takes no token_type_ids.")
        return self.encoder(embeddings, mask=padding_mask, **options)
