"""The paper's Transformer (Figure 1)."""

import math
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.errors import ConfigError
from zoo.layers import Decoder, Encoder, TiedEmbedding
from zoo.layers.attention import Observer
from zoo.layers.base import Shape
from zoo.layers.cache import DecoderState, KeysValues
from zoo.models.backbones.base import Inputs, output_options, packing_of, token_table
from zoo.models.backbones.source import Source, shape_taken_by
from zoo.models.backbones.source_config import config_of, layer_from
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
        source_embedding: Any layer from a batch of sources to `(batch, length, hidden_dim)`, in place of the token
            table. For arrays other than ids, the input `encoder_features` then replaces `encoder_token_ids`. With
            `num_layers=0` the layer is the whole encoder.
        source_shape: That of one source, such as `(None, 80)`. By default the layer's own, or what `adapt` sees.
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

    def __init__(self, *, source_embedding: Any = None, source_shape: Shape | None = None, **options: Any) -> None:
        layer = layer_from(source_embedding) if isinstance(source_embedding, dict) else source_embedding
        self.source: Any = None
        if layer is not None:
            if not isinstance(layer, keras.Layer):
                raise ConfigError(f"source_embedding must be a Keras layer, but is {layer!r:.60}.")
            width = options.get("hidden_dim", Architecture.hidden_dim)
            self.source = Source(layer, width, dtype=options.get("dtype"), name="source")
            options["source_embedding"] = config_of(layer)
            source_shape = source_shape or shape_taken_by(layer)
        super().__init__(source_shape=source_shape and list(source_shape), **options)
        if layer is not None and source_shape:
            self.build_source(source_shape)

    @property
    def source_embedding(self) -> keras.Layer | None:  # type: ignore[override]
        return None if self.source is None else self.source.layer

    def build_source(self, shape: Shape) -> None:
        """Makes the weights of the `source_embedding`, and records what it does to sources of this shape."""
        source, architecture = self.source, self.architecture
        with backend.scope(self):
            source.build_for(shape)
        limits = [source.longest]
        if self.encoder is not None and architecture.length_limit:
            limits.append(architecture.length_limit * source.stride)
        self.architecture = architecture.replace(
            source_embedding=config_of(source.layer),
            source_shape=list(shape),
            source_stride=source.stride,
            source_parameters=sum(math.prod(weight.shape) for weight in source.weights),
            max_source_length=min(filter(None, limits), default=None),
        )
        if architecture.own_classes:
            self._run_once()
        keras_internals.track_variables(self)

    def _make_layers(self, config: Architecture, dtype: Any) -> None:
        self.point_at_source = config.point_at_source
        self.token_embedding = token_table(config, dtype)
        self.decoder_embedding = self.token_embedding
        if not config.share_embeddings:
            sizes = config.target_vocabulary_size, config.decoder.hidden_dim
            options = output_options(config)
            self.decoder_embedding = TiedEmbedding(*sizes, name="decoder_embedding", dtype=dtype, **options)
        self.encoder: Any = None
        if config.num_layers:
            self.encoder = Encoder(**config.stack_options(config.encoder), dtype=dtype, name="encoder")
        self.decoder = Decoder(**config.stack_options(config.decoder), dtype=dtype, name="decoder")

    def run_stacks(self, inputs: Inputs, *, training: bool | None = None, observe: Observer | None = None) -> Inputs:
        source = inputs["encoder_features" if "encoder_features" in inputs else "encoder_token_ids"]
        common = {"training": training, "observe": observe}
        memory, mask = self.encode_with_mask(
            source, inputs["encoder_padding_mask"], **packing_of(inputs, "encoder_"), **common
        )
        packing = packing_of(inputs, "decoder_") | {"memory_segments": inputs.get("encoder_segment_ids")}
        target, target_mask = inputs["decoder_token_ids"], inputs["decoder_padding_mask"]
        hidden = self.decode(target, target_mask, memory, mask, **packing, **common)
        return {"encoder_sequence_output": memory, "decoder_sequence_output": hidden}

    def encode(self, token_ids: Tensor, padding_mask: Tensor, **options: Any) -> Tensor:
        """The encoder alone, for use in other models. The options are those of calling an `Encoder`.

        After a `source_embedding` the output may be shorter, so it carries its own Keras mask.
        """
        memory, mask = self.encode_with_mask(token_ids, padding_mask, **options)
        if self.source is not None:
            keras_internals.set_keras_mask(memory, mask)
        return memory

    def encode_with_mask(self, source: Tensor, mask: Tensor, **options: Any) -> tuple[Tensor, Tensor]:
        if self.source is None:
            x = self.token_embedding(source)
        else:
            x, mask = self.source(source, mask, observe=options.get("observe"), training=options.get("training"))
        return x if self.encoder is None else self.encoder(x, mask, **options), mask

    def decode(
        self, token_ids: Tensor, padding_mask: Tensor, memory: Tensor, memory_mask: Tensor = None, **options: Any
    ) -> Tensor:
        """The decoder alone, over the output of `encode`. The options are those of calling a `Decoder`."""
        x = self._token_or_memory(token_ids, memory) if self.point_at_source else self.decoder_embedding(token_ids)
        return self.decoder(x, memory, padding_mask, memory_mask, **options)

    def _token_or_memory(self, ids: Tensor, memory: Tensor) -> Tensor:
        """The id -1 points at the memory's first vector, -2 at its second, and so on."""
        pointed_at = ops.take_along_axis(memory, ops.expand_dims(ops.maximum(-1 - ids, 0), -1), axis=1)
        return ops.where(ops.expand_dims(ids < 0, -1), pointed_at, self.decoder_embedding(ops.maximum(ids, 0)))

    def read(self, token_ids: Tensor, padding_mask: Tensor) -> tuple[list[KeysValues], Tensor]:
        """To be pointed at, the memory itself comes last, shaped as the keys and values of one head."""
        memory, mask = self.encode_with_mask(token_ids, padding_mask)
        itself = [(memory[:, None], memory[:, None])] if self.point_at_source else []
        return self.decoder.project_memory(memory) + itself, mask

    def _decoder_step(self, tokens: Tensor, state: DecoderState, parents: Tensor) -> tuple[Tensor, DecoderState]:
        if not self.point_at_source:
            return super()._decoder_step(tokens, state, parents)
        *projected, (memory, _) = state.memory
        x = self._token_or_memory(ops.reshape(tokens, (ops.shape(memory)[0], -1)), memory[:, 0])
        x = ops.reshape(x, (*ops.shape(tokens), self.hidden_dim))
        hidden, after = self.decoder.step(x, state._replace(memory=projected), parents)
        return hidden, after._replace(memory=state.memory)
