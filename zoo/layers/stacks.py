"""The encoder and the decoder (section 3.1): positions, then N identical blocks."""

import functools
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.layers import sublayers
from zoo.layers.attention import Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.blocks import DecoderBlock, EncoderBlock
from zoo.layers.cache import BeamCache, KeysValues
from zoo.layers.dropout import Dropout
from zoo.layers.masks import Bias, hide, key_offsets, same_segment
from zoo.layers.own_classes import config_with_names, with_classes
from zoo.layers.positions import LearnedPositions, SinusoidalPositions
from zoo.layers.variants.alibi import alibi_bias
from zoo.layers.variants.relative import RelativeBias
from zoo.settings.architecture import Architecture


class _Stack(Layer):
    is_decoder: bool

    def __init__(self, architecture: Architecture | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if isinstance(architecture, dict):
            architecture = Architecture.from_config(architecture)
        self.architecture = with_classes(architecture)
        self.sizes = self.architecture.decoder if self.is_decoder else self.architecture.encoder
        self.settings = self.architecture.block_settings(self.sizes)

    def build(self, inputs_shape: Shape) -> None:
        self.positions: Any = self._position_layer()
        if self.positions is not None:
            self.positions.build(inputs_shape)
        if self.architecture.normalize_embeddings:
            self.embedding_norm = sublayers.norm(self, "embedding_norm", inputs_shape)
        self.input_dropout = Dropout(self.settings.dropout, dtype=self.dtype_policy)

        block_class = DecoderBlock if self.is_decoder else EncoderBlock
        shapes = [inputs_shape, (None, None, self.architecture.hidden_dim)] if self.is_decoder else [inputs_shape]
        rotary = self.architecture.position_encoding == "rotary"
        self.blocks = [
            block_class(**self.settings.get_config(), rotary=rotary, dtype=self.dtype_policy, name=f"block_{index}")
            for index in range(self.sizes.num_layers)
        ]
        for block in self.blocks:
            block.build(*shapes)

        if self.settings.norm_position == "pre":
            self.final_norm = sublayers.norm(self, "final_norm", inputs_shape)

    def _position_layer(self) -> Layer | None:
        config, common = self.architecture, {"dtype": self.dtype_policy, "name": "positions"}
        match config.position_encoding:
            case "sinusoidal":
                return SinusoidalPositions(
                    layout=config.sinusoid_layout, first_position=config.first_position, **common
                )
            case "learned":
                return LearnedPositions(config.max_sequence_length, **common)
            case "relative":
                return RelativeBias(
                    self.sizes.num_heads,
                    buckets=config.relative_buckets,
                    max_distance=config.relative_max_distance,
                    bidirectional=not self.is_decoder,
                    **common,
                )
        return None

    def _first_input(self, embeddings: Tensor, training: bool | None, **where: Tensor) -> Tensor:
        """`Dropout(embeddings + positions)`. The other kinds of position act inside self-attention."""
        if self.architecture.position_encoding in ("sinusoidal", "learned"):
            embeddings = self.positions(embeddings, **where)
        if self.architecture.normalize_embeddings:
            embeddings = self.embedding_norm(embeddings)
        return self.input_dropout(embeddings, training=training)

    def _self_attention_bias(self, segments: Tensor | None = None) -> Bias | None:
        """The paper has none: it holds relative positions, and keeps the sentences of a packed row apart."""
        by_offset = None
        if self.architecture.position_encoding == "relative":
            by_offset = self.positions.__call__
        elif self.architecture.position_encoding == "alibi":
            by_offset = functools.partial(alibi_bias, num_heads=self.sizes.num_heads)
        if segments is None:
            return by_offset
        length = ops.shape(segments)[1]
        bias = None if by_offset is None else by_offset(key_offsets(length, length))
        return hide(same_segment(segments, segments), bias, self.compute_dtype)

    def _output(self, x: Tensor) -> Tensor:
        return self.final_norm(x) if self.settings.norm_position == "pre" else x

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        """Padding travels in explicit masks; a Keras mask on the logits would rescale a user's loss."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"architecture": config_with_names(self.architecture)}


@keras.saving.register_keras_serializable(package="zoo")
class Encoder(_Stack):
    """From the source's embeddings to the vectors that the decoder attends to."""

    is_decoder = False

    def call(
        self,
        inputs: Tensor,
        padding_mask: Tensor,
        training: bool | None = None,
        observe: Observer | None = None,
        segments: Tensor | None = None,
        positions: Tensor | None = None,
    ) -> Tensor:
        x = self._first_input(inputs, training, positions=positions)
        bias = self._self_attention_bias(segments)
        for block in self.blocks:
            x = block(x, mask=padding_mask, bias=bias, positions=positions, observe=observe, training=training)
        return self._output(x)


@keras.saving.register_keras_serializable(package="zoo")
class Decoder(_Stack):
    """From the target's embeddings and the encoder's output to the vectors that predict each next token."""

    is_decoder = True

    def call(
        self,
        inputs: Tensor,
        memory: Tensor,
        padding_mask: Tensor,
        memory_mask: Tensor,
        training: bool | None = None,
        observe: Observer | None = None,
        segments: Tensor | None = None,
        memory_segments: Tensor | None = None,
        positions: Tensor | None = None,
    ) -> Tensor:
        x = self._first_input(inputs, training, positions=positions)
        bias = self._self_attention_bias(segments)
        memory_bias = None
        if segments is not None:
            memory_bias = hide(same_segment(segments, memory_segments), None, self.compute_dtype)
        for block in self.blocks:
            x = block(
                x,
                memory,
                mask=padding_mask,
                memory_mask=memory_mask,
                bias=bias,
                memory_bias=memory_bias,
                positions=positions,
                observe=observe,
                training=training,
            )
        return self._output(x)

    def project_memory(self, memory: Tensor) -> list[KeysValues]:
        return [block.cross_attention.keys_values(memory) for block in self.blocks]

    def empty_cache(self, rows: int, slots: int) -> list[KeysValues]:
        return [block.self_attention.empty_cache(rows, slots) for block in self.blocks]

    def step(
        self,
        inputs: Tensor,
        position: Tensor,
        ancestors: Tensor,
        cache: list[KeysValues],
        memory: list[KeysValues],
        memory_mask: Tensor,
    ) -> tuple[Tensor, list[KeysValues]]:
        """Decodes each beam's token at `position`, and gives the outputs and the cache with those tokens in it.

        Args:
            inputs: `(sentences, beams, width)`.
            ancestors: `(sentences, beams, steps)`: which beam each one was at each step that the cache has room for,
                or -1 for a step that is yet to come. A window's cache is a ring, and starts again at its first step.
            cache: It has `steps * beams` slots, and may be overwritten.
        """
        sentences, beams, steps = ops.shape(ancestors)
        slots = ops.arange(steps * beams, dtype="int32")
        is_ancestor = ops.equal(ancestors[..., None], ops.arange(beams, dtype="int32"))
        by_offset = self._self_attention_bias()
        bias = None if by_offset is None else by_offset(-((position - slots[None] // beams) % steps))
        bias = hide(ops.reshape(is_ancestor, (sentences, 1, beams, -1)), bias, self.compute_dtype)
        memory_bias = hide(memory_mask[:, None, None, :], None, self.compute_dtype)

        positions, first_slot = ops.reshape(position, (1, 1)), position % steps * beams
        x = self._first_input(inputs, training=False, positions=positions)
        written = []
        for block, past, projected in zip(self.blocks, cache, memory, strict=True):
            room = BeamCache(*past, first_slot)
            x, present = block(x, projected, bias=bias, memory_bias=memory_bias, cache=room, positions=positions)
            written.append(present)
        return self._output(x), written

    def plain_step(
        self, inputs: Tensor, position: Tensor, cache: list[KeysValues], memory: list[KeysValues], memory_mask: Tensor
    ) -> tuple[Tensor, list[KeysValues]]:
        """As `step`, for an exported graph, which cannot write in place: each beam has a row, and the cache grows."""
        positions, grown = ops.reshape(position, (1, 1)), []
        x = self._first_input(inputs, training=False, positions=positions)
        bias = self._self_attention_bias()
        for block, past, projected in zip(self.blocks, cache, memory, strict=True):
            x, present = block(x, projected, memory_mask=memory_mask, bias=bias, cache=past, positions=positions)
            grown.append(present)
        return self._output(x), grown
