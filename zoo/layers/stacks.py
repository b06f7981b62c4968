"""The encoder and the decoder (section 3.1): positions, then N identical blocks."""

import functools
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers import sublayers
from zoo.layers.attention import Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.blocks import DecoderBlock, EncoderBlock
from zoo.layers.cache import Cache, DecoderState, KeysValues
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

    def start(
        self, memory: list[KeysValues], memory_mask: Tensor, *, rows: Tensor, length: Tensor, beams: int = 1
    ) -> DecoderState:
        """The state before the first token, with room for `length` steps. `memory` is from `project_memory`."""
        cached = [block.self_attention.empty_cache(rows, length * beams)[:2] for block in self.blocks]
        return DecoderState(cached, ops.zeros((rows, beams, length * beams), "bool"), 0, memory, memory_mask)

    def step(self, inputs: Tensor, state: DecoderState, parents: Tensor | None = None) -> tuple[Tensor, DecoderState]:
        """Decodes each beam's next token, and gives the outputs and the state with those tokens in it.

        Args:
            inputs: `(rows, beams, width)`.
            parents: `(rows, beams)`: the beam of the step before that each one goes on from. By default itself.
        """
        rows, beams, slots = ops.shape(state.ancestors)
        if all(isinstance(size, int) for size in (state.length, slots)) and state.length >= slots:
            raise ConfigError(f"The state has room for {slots // beams} steps; give `start` a greater length.")
        length, ancestors = ops.convert_to_tensor(state.length, "int32"), state.ancestors
        if parents is not None:
            first_beams = ops.arange(rows, dtype="int32")[:, None] * beams
            ancestors = ops.take(ops.reshape(ancestors, (-1, slots)), first_beams + parents, axis=0)
        own_slots = length + ops.arange(beams, dtype="int32")
        ancestors = ops.logical_or(ancestors, ops.equal(own_slots[:, None], ops.arange(slots, dtype="int32")))

        positions = ops.reshape(length // beams, (1, 1))
        x = self._first_input(inputs, training=False, positions=positions)
        memory_bias = hide(ops.cast(state.memory_mask, "bool")[:, None, None, :], None, self.compute_dtype)
        common = {"mask": ancestors, "bias": self._self_attention_bias(), "positions": positions}
        cached, sharing = [], ops.convert_to_tensor(beams, "int32")
        for block, past, memory in zip(self.blocks, state.cached, state.memory, strict=True):
            x, cache = block(x, memory, cache=Cache(*past, length, sharing), memory_bias=memory_bias, **common)
            cached.append((cache.keys, cache.values))
        return self._output(x), state._replace(cached=cached, ancestors=ancestors, length=state.length + beams)
