"""The shape and mechanisms of a backbone."""

import dataclasses
from typing import Any, Literal, NamedTuple

import numpy as np

from zoo.errors import ConfigError, CorpusError
from zoo.settings.base import ClassOrName, Settings

PositionEncoding = Literal["sinusoidal", "learned", "rotary", "relative", "alibi"]


class StackShape(NamedTuple):
    """The sizes of the encoder or of the decoder, with every default filled in."""

    num_layers: int
    hidden_dim: int
    intermediate_dim: int
    num_heads: int
    num_key_value_heads: int
    key_dim: int
    value_dim: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class BlockSettings(Settings):
    """What one block of the encoder or the decoder is made from; by default the paper's base model's."""

    num_heads: int = 8
    intermediate_dim: int = 2048
    key_dim: int | None = None
    value_dim: int | None = None
    num_key_value_heads: int | None = None

    dropout: float = 0.1
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0

    norm_position: Literal["post", "pre"] = "post"
    norm_type: Literal["layer", "rms"] = "layer"
    norm_epsilon: float = 1e-6
    use_bias: bool = True
    activation: Literal["relu", "gelu", "gelu_tanh", "swish"] = "relu"
    gated_feed_forward: bool = False
    scale_attention: bool = True
    attention_window: int | None = None
    rotary_base: float = 10_000.0

    attention_class: ClassOrName = None
    feed_forward_class: ClassOrName = None
    norm_class: ClassOrName = None

    @classmethod
    def class_options(cls) -> list[str]:
        """The options that put a user's own class in the place of one of ours."""
        return [field.name for field in dataclasses.fields(cls) if field.type == ClassOrName]

    @property
    def own_classes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.class_options() if getattr(self, name) is not None}


@dataclasses.dataclass(frozen=True, kw_only=True)
class StackSettings(BlockSettings):
    """What an encoder or a decoder is made from: the settings of its blocks, and these."""

    num_layers: int = 6
    position_encoding: PositionEncoding | None = None
    sinusoid_layout: Literal["interleaved", "halves", "tensor2tensor"] = "interleaved"
    first_position: int = 0
    max_sequence_length: int = 1024
    relative_buckets: int = 32
    relative_max_distance: int = 128
    normalize_embeddings: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = [field.name for field in dataclasses.fields(self) if field.type in (int, int | None)]
        may_be_zero = self._may_be_zero()
        self._require_positive(*(name for name in sizes if name not in may_be_zero), "norm_epsilon", "rotary_base")
        self._require_not_negative(*may_be_zero)
        if self.first_position and self.position_encoding != "sinusoidal":
            raise ConfigError("first_position applies only to position_encoding='sinusoidal'.")
        self._require_fraction("dropout", "attention_dropout", "activation_dropout")
        if not 4 <= self.relative_buckets < 2 * self.relative_max_distance:
            raise ConfigError("relative_buckets must be at least 4, and less than twice relative_max_distance.")

    def _may_be_zero(self) -> list[str]:
        return ["first_position"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Architecture(StackSettings):
    """The arguments of a backbone: those of its stacks, and these. See docs/models.md."""

    stacks: Literal["both", "encoder", "decoder"] = "both"
    vocabulary_size: int = 37000
    hidden_dim: int = 512
    position_encoding: PositionEncoding | None = "sinusoidal"
    token_types: int | None = None

    share_embeddings: bool = True
    tie_output: bool = True
    scale_embeddings: bool = True
    scale_output: bool = False
    output_bias: bool = False
    quantization: Literal["int8"] | None = None

    decoder_vocabulary_size: int | None = None
    decoder_num_layers: int | None = None
    decoder_num_heads: int | None = None
    decoder_hidden_dim: int | None = None
    decoder_intermediate_dim: int | None = None

    # Keras's config of the layer. The backbone fills in the next four from that layer.
    source_embedding: dict[str, Any] | None = None
    source_shape: list[int | None] | None = None
    source_stride: int = 1
    source_parameters: int = 0
    max_source_length: int | None = None
    point_at_source: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_source()
        for shape in (self.encoder, self.decoder):
            self._check_stack(shape)
        target_table = (self.target_vocabulary_size, self.decoder.hidden_dim)
        has_one_table = self.share_embeddings and not self.source_embedding
        if has_one_table and target_table != (self.vocabulary_size, self.hidden_dim):
            raise ConfigError("A decoder with its own vocabulary size or hidden_dim needs share_embeddings=False.")
        if self.stacks != "both":
            for name in self.names():
                if name.startswith("decoder_") and getattr(self, name) is not None:
                    raise ConfigError(f"{name} is for a model with two stacks; use {name.removeprefix('decoder_')}.")
            if not self.share_embeddings:
                raise ConfigError("share_embeddings=False is for a model with two stacks.")
        if self.stacks == "encoder" and (self.output_bias or self.scale_output or not self.tie_output):
            raise ConfigError(
                "An encoder alone gives no logits, so it takes no tie_output, scale_output or output_bias."
            )
        if self.token_types and self.stacks != "encoder":
            raise ConfigError("token_types is for an encoder alone.")

    def _may_be_zero(self) -> list[str]:
        return ["first_position", "source_parameters", *(["num_layers"] if self.source_embedding else [])]

    def _check_source(self) -> None:
        if not self.source_embedding:
            if self.source_shape or self.source_stride != 1 or self.max_source_length or self.point_at_source:
                raise ConfigError("source_shape and point_at_source are for a backbone with a source_embedding.")
            return
        if self.stacks != "both":
            raise ConfigError("source_embedding is for a TransformerBackbone.")
        if not self.share_embeddings or self.decoder_vocabulary_size:
            raise ConfigError("With a source_embedding the only token table is the decoder's, of vocabulary_size rows.")
        if not self.decoder.num_layers:
            raise ConfigError("With num_layers=0 there is no encoder; give decoder_num_layers for the decoder.")
        if self.point_at_source and self.decoder.hidden_dim != self.hidden_dim:
            raise ConfigError("point_at_source needs a decoder as wide as the encoder.")
        if self.source_shape is not None:
            length, *others = self.source_shape or [0]
            if not all(isinstance(size, int) and size > 0 for size in (1 if length is None else length, *others)):
                raise ConfigError(
                    f"source_shape is that of one source, such as (None, 80) for any length; not {self.source_shape}."
                )

    def _check_stack(self, shape: StackShape) -> None:
        if self.key_dim is None and shape.hidden_dim % shape.num_heads:
            raise ConfigError(
                f"hidden_dim {shape.hidden_dim} does not divide into num_heads {shape.num_heads}; "
                "change one, or give key_dim."
            )
        if shape.num_heads % shape.num_key_value_heads:
            raise ConfigError(
                f"num_heads {shape.num_heads} must be a multiple of num_key_value_heads {shape.num_key_value_heads}."
            )
        if self.position_encoding == "rotary" and shape.key_dim % 2:
            raise ConfigError(f"Rotary positions need an even key_dim, but it is {shape.key_dim}.")
        if self.position_encoding == "sinusoidal" and shape.hidden_dim % 2:
            raise ConfigError(f"Sinusoidal positions need an even hidden_dim, but it is {shape.hidden_dim}.")

    def _stack(self, layers: int, hidden: int, intermediate: int, heads: int) -> StackShape:
        per_head = max(1, hidden // heads)
        key_dim = self.key_dim or per_head
        # Table 3's rows B shrink the keys alone, so values do not follow key_dim.
        value_dim = self.value_dim or per_head
        return StackShape(layers, hidden, intermediate, heads, self.num_key_value_heads or heads, key_dim, value_dim)

    @property
    def encoder(self) -> StackShape:
        return self._stack(self.num_layers, self.hidden_dim, self.intermediate_dim, self.num_heads)

    @property
    def decoder(self) -> StackShape:
        return self._stack(
            self.decoder_num_layers or self.num_layers,
            self.decoder_hidden_dim or self.hidden_dim,
            self.decoder_intermediate_dim or self.intermediate_dim,
            self.decoder_num_heads or self.num_heads,
        )

    def stack_options(self, shape: StackShape) -> dict[str, Any]:
        """The arguments of a stack of that shape."""
        config = self.get_config() | shape._asdict()
        return {name: config[name] for name in StackSettings.names()}

    @property
    def input_prefixes(self) -> tuple[str, ...]:
        """What the names of each stack's inputs begin with, as in KerasHub."""
        return ("encoder_", "decoder_") if self.stacks == "both" else ("",)

    @property
    def input_dtypes(self) -> dict[str, str]:
        parts = {"token_ids": "int32", "padding_mask": "bool"}
        dtypes = {prefix + name: dtype for prefix in self.input_prefixes for name, dtype in parts.items()}
        if self.reads_features:
            del dtypes["encoder_token_ids"]
            return {"encoder_features": "float32"} | dtypes
        return dtypes

    @property
    def input_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """Each without the batch's axis."""
        features = tuple(self.source_shape or (None, None))
        return {name: features if name == "encoder_features" else (None,) for name in self.input_dtypes}

    @property
    def reads_features(self) -> bool:
        """Whether a source is an array of numbers other than ids."""
        return bool(self.source_embedding) and len(self.source_shape or (None, None)) > 1

    def encoded_length(self, source: Any) -> Any:
        """The most vectors that a source of this length becomes. It may be an array of lengths."""
        return -(-source // self.source_stride)

    def source_width(self, needed: int, rounded: int) -> int:
        """The width of a batch of sources that needs so many steps, and for a compiler would be `rounded` up."""
        if not self.source_embedding:
            return self.within_limit(rounded)
        is_fixed = self.source_shape and self.source_shape[0]
        return needed if is_fixed else min(rounded, self.max_source_length or rounded)

    def check_source_length(self, length: int) -> None:
        if not self.source_embedding:
            self.check_length(length)
        elif length > (self.max_source_length or length):
            raise CorpusError(
                f"A source has the length {length}, but the model takes {self.max_source_length} at most."
            )

    def tokens_read(self, sources: Any, targets: Any) -> Any:
        """The length of the longest sequence in a pair of these lengths. They may be arrays.

        A decoder alone reads the source, and then all of the target but its last token.
        """
        return sources + targets - 1 if self.stacks == "decoder" else np.maximum(sources, targets)

    @property
    def target_vocabulary_size(self) -> int:
        return self.decoder_vocabulary_size or self.vocabulary_size

    @property
    def table_width(self) -> int:
        """That of the first token table, which after a `source_embedding` is the decoder's."""
        return self.decoder.hidden_dim if self.source_embedding else self.hidden_dim

    @property
    def length_limit(self) -> int | None:
        """The longest sequence that the positions can express, if there is one."""
        return self.max_sequence_length if self.position_encoding == "learned" else None

    def within_limit(self, length: int) -> int:
        return min(length, self.length_limit or length)

    @property
    def keeps_sentences_apart(self) -> bool:
        """Whether a row may hold several. A user's attention is told of them, but other layers might mix its tokens."""
        return set(self.own_classes) <= {"attention_class"} and not self.source_embedding

    def check_lengths(self, source: int, target: int) -> None:
        """Refuses a pair that is too long for the positions."""
        self.check_source_length(source)
        self.check_length(target if self.source_embedding else self.tokens_read(source, target))

    def check_length(self, length: int) -> None:
        if self.length_limit is not None and length > self.length_limit:
            raise CorpusError(
                f"A sentence has {length} tokens, but the model's max_sequence_length is {self.length_limit}."
            )

    def stack_parameters(self, *, decoder: bool) -> int:
        """The number of weights in one stack, without the token tables."""
        shape = self.decoder if decoder else self.encoder
        if self.stacks == ("encoder" if decoder else "decoder") or not shape.num_layers:
            return 0
        width = shape.hidden_dim

        def dense(inputs: int, outputs: int) -> int:
            return (inputs + self.use_bias) * outputs

        def attention(memory_dim: int) -> int:
            keys_and_values = dense(memory_dim, shape.num_key_value_heads * (shape.key_dim + shape.value_dim))
            queries = dense(width, shape.num_heads * shape.key_dim)
            return queries + keys_and_values + dense(shape.num_heads * shape.value_dim, width)

        norm = width * (1 + (self.use_bias and self.norm_type == "layer"))
        expansion = (1 + self.gated_feed_forward) * dense(width, shape.intermediate_dim)
        block = attention(width) + expansion + dense(shape.intermediate_dim, width) + 2 * norm
        if decoder and self.stacks == "both":
            block += attention(self.hidden_dim) + norm
        positions = {"learned": self.max_sequence_length * width, "relative": self.relative_buckets * shape.num_heads}
        outer_norms = norm * ((self.norm_position == "pre") + self.normalize_embeddings)
        return shape.num_layers * block + positions.get(self.position_encoding or "", 0) + outer_norms

    @property
    def parameters(self) -> int:
        """The number of weights in the backbone, without building it. It cannot count what a user's class adds."""
        target_tables = (not self.share_embeddings) + (not self.tie_output)
        tables = (self.vocabulary_size + (self.token_types or 0)) * self.table_width
        tables += self.target_vocabulary_size * (target_tables * self.decoder.hidden_dim + self.output_bias)
        stacks = self.stack_parameters(decoder=False) + self.stack_parameters(decoder=True)
        return tables + self.source_parameters + stacks
