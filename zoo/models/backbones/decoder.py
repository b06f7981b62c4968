"""The paper's decoder without its encoder, as in GPT and Llama."""

from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.layers import Decoder
from zoo.layers.attention import Observer
from zoo.layers.cache import KeysValues
from zoo.models.backbones.base import Inputs, packing_of, token_table
from zoo.models.backbones.stepping import SteppingBackbone
from zoo.settings.architecture import Architecture


@keras.saving.register_keras_serializable(package="zoo")
class DecoderBackbone(SteppingBackbone):
    """A decoder alone. It takes the arguments of `TransformerBackbone`.

    Inputs are `token_ids` and `padding_mask`, each `(batch, length)`, with any padding at the end. The output is
    `(batch, length, hidden_dim)`.

    Example:
        >>> backbone = DecoderBackbone(vocabulary_size=50, num_layers=1, num_heads=2, hidden_dim=8, intermediate_dim=16)
        >>> ids = keras.ops.array([[4, 5, 6]])
        >>> tuple(backbone.logits(backbone({"token_ids": ids, "padding_mask": ids > 0})).shape)
        (1, 3, 50)
    """

    stacks = "decoder"

    def _make_layers(self, config: Architecture, dtype: Any) -> None:
        self.token_embedding = token_table(config, dtype)
        self.decoder_embedding = self.token_embedding
        self.decoder = Decoder(**config.stack_options(config.decoder), dtype=dtype, name="decoder")

    def run_stacks(self, inputs: Inputs, *, training: bool | None = None, observe: Observer | None = None) -> Tensor:
        options = packing_of(inputs) | {"training": training, "observe": observe}
        return self.decode(inputs["token_ids"], inputs["padding_mask"], **options)

    def decode(self, token_ids: Tensor, padding_mask: Tensor, **options: Any) -> Tensor:
        """The options are those of calling a `Decoder`."""
        return self.decoder(self.token_embedding(token_ids), None, padding_mask, **options)

    def read(self, token_ids: Tensor, padding_mask: Tensor) -> tuple[list[KeysValues], Tensor]:
        """The padding moves to the front, so that every prompt ends where its continuation begins."""
        width = ops.shape(padding_mask)[1]
        order = ops.argsort(ops.cast(padding_mask, "int32") * width + ops.arange(width, dtype="int32"), axis=1)
        token_ids, mask = (ops.take_along_axis(x, order, axis=1) for x in (token_ids, padding_mask))
        return self.decoder.read_prompt(self.token_embedding(token_ids), mask), mask
