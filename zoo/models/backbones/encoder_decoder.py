"""The paper's Transformer (Figure 1)."""

from typing import Any

import keras

from zoo.backends import Tensor
from zoo.layers import Decoder, Encoder, TiedEmbedding
from zoo.layers.attention import Observer
from zoo.layers.cache import KeysValues
from zoo.models.backbones.base import Inputs, output_options, packing_of, token_table
from zoo.models.backbones.stepping import SteppingBackbone
from zoo.settings.architecture import Architecture


@keras.saving.register_keras_serializable(package="zoo")
class TransformerBackbone(SteppingBackbone):
    """An encoder-decoder Transformer; by default the paper's base model.

    Inputs are `encoder_token_ids`, `encoder_padding_mask`, `decoder_token_ids` and
    `decoder_padding_mask`, each `(batch, length)`. Outputs are `encoder_sequence_output` and
    `decoder_sequence_output`, each `(batch, length, hidden_dim)`.

    Args:
        vocabulary_size: The rows of the token table.
        num_layers: The blocks in each of the two stacks.
        num_heads: The attention heads.
        hidden_dim: d_model.
        intermediate_dim: d_ff.
        dropout: The rate on the embeddings and on each sublayer's output.
        dtype: A Keras dtype policy, such as `"mixed_bfloat16"`.
        attention_class, feed_forward_class, norm_class: A subclass of ours to use in its place, or its registered name.
        **options: The other sizes and mechanisms, listed in docs/models.md.

    Example:
        >>> backbone = TransformerBackbone(
        ...     vocabulary_size=50, num_layers=1, num_heads=2, hidden_dim=8, intermediate_dim=16
        ... )
        >>> ids = keras.ops.array([[4, 5, 6]])
        >>> tuple(backbone.encode(ids, ids > 0).shape)
        (1, 3, 8)
    """

    stacks = "both"

    def _make_layers(self, config: Architecture, dtype: Any) -> None:
        self.token_embedding = token_table(config, dtype)
        self.decoder_embedding = self.token_embedding
        if not config.share_embeddings:
            sizes = config.target_vocabulary_size, config.decoder.hidden_dim
            options = output_options(config)
            self.decoder_embedding = TiedEmbedding(*sizes, name="decoder_embedding", dtype=dtype, **options)
        self.encoder = Encoder(**config.stack_options(config.encoder), dtype=dtype, name="encoder")
        self.decoder = Decoder(**config.stack_options(config.decoder), dtype=dtype, name="decoder")

    def run_stacks(self, inputs: Inputs, *, training: bool | None = None, observe: Observer | None = None) -> Inputs:
        source_mask, common = inputs["encoder_padding_mask"], {"training": training, "observe": observe}
        memory = self.encode(inputs["encoder_token_ids"], source_mask, **packing_of(inputs, "encoder_"), **common)
        packing = packing_of(inputs, "decoder_") | {"memory_segments": inputs.get("encoder_segment_ids")}
        target, target_mask = inputs["decoder_token_ids"], inputs["decoder_padding_mask"]
        hidden = self.decode(target, target_mask, memory, source_mask, **packing, **common)
        return {"encoder_sequence_output": memory, "decoder_sequence_output": hidden}

    def encode(self, token_ids: Tensor, padding_mask: Tensor, **options: Any) -> Tensor:
        """The encoder alone, for use in other models. The options are those of calling an `Encoder`."""
        return self.encoder(self.token_embedding(token_ids), padding_mask, **options)

    def decode(
        self, token_ids: Tensor, padding_mask: Tensor, memory: Tensor, memory_mask: Tensor, **options: Any
    ) -> Tensor:
        """The decoder alone, over the output of `encode`. The options are those of calling a `Decoder`."""
        return self.decoder(self.decoder_embedding(token_ids), memory, padding_mask, memory_mask, **options)

    def read(self, token_ids: Tensor, padding_mask: Tensor) -> tuple[list[KeysValues], Tensor]:
        return self.decoder.project_memory(self.encode(token_ids, padding_mask)), padding_mask
