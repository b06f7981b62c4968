"""The encoder and the decoder (section 3.1): positions, then N identical blocks."""

import functools
from typing import Any, Self

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers import sublayers
from zoo.layers.attention import Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.blocks import DecoderBlock, EncoderBlock
from zoo.layers.dropout import Dropout
from zoo.layers.masks import Bias, hide, key_offsets, same_segment
from zoo.layers.own_classes import config_with_names, with_classes
from zoo.layers.positions import LearnedPositions, SinusoidalPositions
from zoo.layers.projection import Initializer
from zoo.layers.stepping import Stepping
from zoo.layers.variants.alibi import alibi_bias
from zoo.layers.variants.relative import RelativeBias
from zoo.settings.architecture import Architecture, BlockSettings, StackSettings


class Probe:
    """An observer that collects the stacks' hidden states."""

    def __init__(self) -> None:
        self.encoder: list[Tensor] = []
        self.decoder: list[Tensor] = []

    def __call__(self, weights: Tensor) -> None:
        """It has no use for the attention weights."""


class _Stack(Layer):
    block_class: type[EncoderBlock | DecoderBlock]

    def __init__(
        self,
        num_layers: int,
        num_heads: int,
        intermediate_dim: int,
        *,
        kernel_initializer: Initializer = None,
        **kwargs: Any,
    ) -> None:
        options = {name: kwargs.pop(name) for name in StackSettings.names() if name in kwargs}
        super().__init__(**kwargs)
        self.num_layers, self.num_heads, self.intermediate_dim = num_layers, num_heads, intermediate_dim
        options |= {"num_layers": num_layers, "num_heads": num_heads, "intermediate_dim": intermediate_dim}
        self.settings = with_classes(StackSettings(**options))
        self.kernel_initializer = keras.initializers.get(kernel_initializer)

    def _build_for(self, inputs_shape: Shape, *memory_shape: Shape | None) -> None:
        settings, self.width = self.settings, inputs_shape[-1]
        self.positions: Any = self._position_layer()
        if self.positions is not None:
            self.positions.build(inputs_shape)
        if settings.normalize_embeddings:
            self.embedding_norm = sublayers.norm(self, "embedding_norm", inputs_shape)
        self.input_dropout = Dropout(settings.dropout, dtype=self.dtype_policy)

        options = {name: getattr(settings, name) for name in BlockSettings.names()}
        options |= {"rotary": settings.position_encoding == "rotary", "kernel_initializer": self.kernel_initializer}
        self.blocks = [
            self.block_class(**options, dtype=self.dtype_policy, name=f"block_{index}")
            for index in range(settings.num_layers)
        ]
        for block in self.blocks:
            block.build(inputs_shape, *memory_shape)

        if settings.norm_position == "pre":
            self.final_norm = sublayers.norm(self, "final_norm", inputs_shape)

    @property
    def layers(self) -> list[Layer]:
        """What `summary(expand_nested=True)` lists."""
        return list(getattr(self, "blocks", ()))

    def _position_layer(self) -> Layer | None:
        settings, common = self.settings, {"dtype": self.dtype_policy, "name": "positions"}
        match settings.position_encoding:
            case "sinusoidal":
                return SinusoidalPositions(
                    layout=settings.sinusoid_layout, first_position=settings.first_position, **common
                )
            case "learned":
                return LearnedPositions(settings.max_sequence_length, **common)
            case "relative":
                return RelativeBias(
                    settings.num_heads,
                    buckets=settings.relative_buckets,
                    max_distance=settings.relative_max_distance,
                    bidirectional=self.block_class is EncoderBlock,
                    **common,
                )
        return None

    def _first_input(self, embeddings: Tensor, positions: Tensor | None, training: bool | None) -> Tensor:
        """`Dropout(embeddings + positions)`. The other kinds of position act inside self-attention."""
        if self.settings.position_encoding in ("sinusoidal", "learned"):
            embeddings = self.positions(embeddings, positions=positions)
        if self.settings.normalize_embeddings:
            embeddings = self.embedding_norm(embeddings)
        return self.input_dropout(embeddings, training=training)

    def _self_attention_bias(self, segments: Tensor | None = None) -> Bias | None:
        """The paper has none: it holds relative positions, and keeps the sentences of a packed row apart."""
        by_offset = None
        if self.settings.position_encoding == "relative":
            by_offset = self.positions.__call__
        elif self.settings.position_encoding == "alibi":
            by_offset = functools.partial(alibi_bias, num_heads=self.settings.num_heads)
        if segments is None:
            return by_offset
        length = ops.shape(segments)[1]
        bias = None if by_offset is None else by_offset(key_offsets(length, length))
        return hide(same_segment(segments, segments), bias, self.compute_dtype)

    def _run_blocks(self, x: Tensor, *memory: Tensor, observe: Observer | None, **options: Tensor) -> Tensor:
        if not isinstance(observe, Probe):
            for block in self.blocks:
                x = block(x, *memory, observe=observe, **options)
            return self._output(x)
        states = observe.encoder if self.block_class is EncoderBlock else observe.decoder
        for block in self.blocks:
            states.append(x)
            x = block(x, *memory, **options)  # with an observer, attention would be computed twice
        states.append(self._output(x))
        return states[-1]

    def _output(self, x: Tensor) -> Tensor:
        return self.final_norm(x) if self.settings.norm_position == "pre" else x

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | config_with_names(self.settings)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if "architecture" not in config:
            return cls(**config)
        # A user's own model of format version 1. It has the whole backbone's settings, and no shape for the memory.
        others = dict(config)
        whole = Architecture.from_config(others.pop("architecture"))
        shapes = [whole.encoder] if cls.block_class is EncoderBlock else [whole.decoder, whole.encoder]
        stack = cls(**others, **whole.stack_options(shapes[0]))
        stack.build(*[(None, None, shape.hidden_dim) for shape in shapes])
        return stack


@keras.saving.register_keras_serializable(package="zoo")
class Encoder(_Stack):
    """Blocks in which every token attends to every other. It is the paper's left half, and all of BERT.

    Args:
        num_layers: The number of blocks, N.
        num_heads: The number of attention heads.
        intermediate_dim: The feed-forward's inner width. The outer one is that of the inputs.
        position_encoding: `"sinusoidal"`, `"learned"`, `"rotary"`, `"relative"` or `"alibi"`. By default it adds
            none, so put a layer of positions before it.
        dropout: The rate on the inputs and on each sublayer's output.
        **kwargs: Those of `EncoderBlock`, and the options of the positions (see docs/models.md).

    Call arguments:
        inputs: `(batch, length, width)`.
        mask: `(batch, length)`, false at padding, or `(batch, queries, keys)`. The Keras mask of `inputs` applies too.
        segments, positions: For rows that hold several sentences, each token's sentence and its place in that.
        observe: Is shown each block's attention weights.

    Example:
        >>> tuple(Encoder(num_layers=2, num_heads=2, intermediate_dim=16)(keras.ops.ones((3, 5, 8))).shape)
        (3, 5, 8)
    """

    block_class = EncoderBlock

    def build(self, inputs_shape: Shape) -> None:
        self._build_for(inputs_shape)

    def call(
        self,
        inputs: Tensor,
        mask: Tensor | None = None,
        *,
        segments: Tensor | None = None,
        positions: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor:
        x = self._first_input(inputs, positions, training)
        bias = self._self_attention_bias(segments)
        return self._run_blocks(x, mask=mask, bias=bias, positions=positions, observe=observe, training=training)


@keras.saving.register_keras_serializable(package="zoo")
class Decoder(_Stack, Stepping):
    """Blocks in which each token attends to those before it, and to a memory. It is the paper's right half.

    Built without a memory, it has no attention over one, and is all of GPT. It takes the same arguments as `Encoder`.

    Call arguments:
        inputs: `(batch, length, width)`.
        memory: An encoder's output, `(batch, any length, any width)`.
        mask, memory_mask: False at the padding of `inputs` and of `memory`; by default their Keras masks.
        segments, memory_segments, positions, observe: As in `Encoder`. A sentence attends to the memory's part with
            its own number.

    Example:
        >>> tuple(Decoder(num_layers=2, num_heads=2, intermediate_dim=16)(keras.ops.ones((3, 5, 8))).shape)
        (3, 5, 8)
    """

    block_class = DecoderBlock

    def build(self, inputs_shape: Shape, memory_shape: Shape | None = None) -> None:
        self.has_memory = memory_shape is not None
        self._build_for(inputs_shape, memory_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor | None = None,
        mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        *,
        segments: Tensor | None = None,
        memory_segments: Tensor | None = None,
        positions: Tensor | None = None,
        observe: Observer | None = None,
        training: bool | None = None,
    ) -> Tensor:
        if memory is not None and (segments is None) != (memory_segments is None):
            raise ConfigError("Packed rows need both segments and memory_segments.")
        x = self._first_input(inputs, positions, training)
        bias = self._self_attention_bias(segments)
        memory_bias = None
        if memory_segments is not None:
            memory_bias = hide(same_segment(segments, memory_segments), None, self.compute_dtype)
        masks = {"mask": mask, "memory_mask": memory_mask, "bias": bias, "memory_bias": memory_bias}
        return self._run_blocks(x, memory, **masks, positions=positions, observe=observe, training=training)
