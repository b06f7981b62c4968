"""The encoder and the decoder: positions, then a pile of blocks."""

import functools
from typing import Any

import keras

from zoo.backends import Tensor, backend
from zoo.layers import DecoderBlock, EncoderBlock, LearnedPositions, SinusoidalPositions
from zoo.layers.attention import KeysValues, Observer
from zoo.layers.base import Layer, Shape
from zoo.layers.dropout import Dropout
from zoo.layers.normalization import Normalization
from zoo.layers.positions import position_range
from zoo.layers.relative_positions import RelativeBias, alibi_bias
from zoo.settings.architecture import Architecture

_BLOCK_OPTIONS = (
    "dropout",
    "attention_dropout",
    "activation_dropout",
    "norm_position",
    "norm_type",
    "norm_epsilon",
    "use_bias",
    "activation",
    "gated_feed_forward",
    "scale_attention",
    "attention_window",
)


class _Stack(Layer):
    is_decoder: bool

    def __init__(self, architecture: Architecture | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.architecture = Architecture.from_config(architecture) if isinstance(architecture, dict) else architecture
        self.sizes = self.architecture.decoder if self.is_decoder else self.architecture.encoder

    def build(self, inputs_shape: Shape) -> None:
        config, sizes, dtype = self.architecture, self.sizes, self.dtype_policy
        self.positions = self._positions()
        if self.positions is not None:
            self.positions.build(inputs_shape)
        self.input_dropout = Dropout(config.dropout, dtype=dtype)

        options = {name: getattr(config, name) for name in _BLOCK_OPTIONS} | sizes._asdict()
        del options["num_layers"], options["hidden_dim"]
        options |= {"rotary": config.position_encoding == "rotary", "dtype": dtype}
        block_class = DecoderBlock if self.is_decoder else EncoderBlock
        shapes = [inputs_shape, (None, None, config.hidden_dim)] if self.is_decoder else [inputs_shape]
        self.blocks = [block_class(**options, name=f"block_{index}") for index in range(sizes.num_layers)]
        for block in self.blocks:
            block.build(*shapes)

        if config.norm_position == "pre":
            self.final_norm = Normalization(
                norm_type=config.norm_type,
                epsilon=config.norm_epsilon,
                use_bias=config.use_bias,
                dtype=dtype,
                name="final_norm",
            )
            self.final_norm.build(inputs_shape)

    def _positions(self) -> Layer | None:
        config, common = self.architecture, {"dtype": self.dtype_policy, "name": "positions"}
        match config.position_encoding:
            case "sinusoidal":
                return SinusoidalPositions(layout=config.sinusoid_layout, **common)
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

    def _begin(self, x: Tensor, start: Tensor, training: bool | None) -> tuple[Tensor, Any]:
        """The first block's input, and the function that gives every block the bias of its self-attention scores."""
        positions: Any = self.positions
        bias: Any = None
        match self.architecture.position_encoding:
            case "sinusoidal" | "learned":
                x = positions(x, start=start)
            case "relative":
                bias = positions.__call__
            case "alibi":
                bias = functools.partial(alibi_bias, num_heads=self.sizes.num_heads)
        return self.input_dropout(x, training=training), bias

    def _end(self, x: Tensor) -> Tensor:
        return self.final_norm(x) if self.architecture.norm_position == "pre" else x

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        """Padding travels in explicit masks; a Keras mask on the logits would rescale a user's loss."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"architecture": self.architecture.get_config()}


@keras.saving.register_keras_serializable(package="zoo")
class Encoder(_Stack):
    """From the source's embeddings to the vectors that the decoder attends to."""

    is_decoder = False

    def call(
        self, inputs: Tensor, padding_mask: Tensor, training: bool | None = None, observe: Observer | None = None
    ) -> Tensor:
        x, bias = self._begin(inputs, 0, training)
        for block in self.blocks:
            x = block(x, mask=padding_mask, bias=bias, observe=observe, training=training)
        return self._end(x)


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
    ) -> Tensor:
        x, bias = self._begin(inputs, 0, training)
        for block in self.blocks:
            x = block(
                x, memory, mask=padding_mask, memory_mask=memory_mask, bias=bias, observe=observe, training=training
            )
        return self._end(x)

    def project_memory(self, memory: Tensor) -> list[KeysValues]:
        return [block.cross_attention.keys_values(memory) for block in self.blocks]

    def empty_cache(self, rows: int, length: int = 0) -> list[KeysValues]:
        return [block.self_attention.empty_cache(rows, length) for block in self.blocks]

    def step(
        self, inputs: Tensor, position: Tensor, cache: list[KeysValues], memory: list[KeysValues], memory_mask: Tensor
    ) -> tuple[Tensor, list[KeysValues]]:
        """Decodes the one token at `position`, and gives its output and the cache, longer by one up to any window.

        The cache ends with the token before this one. Slots before the first token are blank.
        """
        filled = None
        if backend.STATIC_SHAPES:
            keys = cache[0][0].shape[2] + 1
            filled = (position_range(keys, position + 1 - keys) >= 0)[None, :]
        x, bias = self._begin(inputs, position, training=False)
        grown = []
        for block, past, projected in zip(self.blocks, cache, memory, strict=True):
            x, present = block(
                x, projected, mask=filled, memory_mask=memory_mask, bias=bias, cache=past, start=position
            )
            grown.append(present)
        return self._end(x), grown
