"""Estimates of the arithmetic and the memory that training takes."""

from zoo.settings.architecture import Architecture, StackShape

_BYTES = 4
# The weights, their gradient, its running sum over micro-batches, and Adam's two moments.
_COPIES = 5


def training_flops(architecture: Architecture, rows: float, source_tokens: float, target_tokens: float) -> float:
    """The matmul FLOPs of one update on real tokens: 2 for a multiply-add, and twice as many again backwards."""
    encoder, decoder = architecture.encoder, architecture.decoder
    memory_projections = decoder.num_layers * encoder.hidden_dim * _key_value_width(decoder)
    per_source = architecture.stack_parameters(decoder=False) + memory_projections
    per_target = architecture.stack_parameters(decoder=True) - memory_projections
    per_target += architecture.target_vocabulary_size * decoder.hidden_dim

    def attention(shape: StackShape, queries: float, keys: float) -> float:
        return shape.num_layers * shape.num_heads * (shape.key_dim + shape.value_dim) * queries * keys / rows

    products = source_tokens * per_source + target_tokens * per_target
    products += attention(encoder, source_tokens, source_tokens)
    products += attention(decoder, target_tokens, source_tokens + target_tokens)
    return 6 * products


def memory_per_device(architecture: Architecture, tokens: int, *, half_precision: bool, length: int = 32) -> int:
    """Roughly the bytes that a device needs for `tokens` on each side at once, in sentences of `length`."""

    def activations(shape: StackShape, attentions: int) -> int:
        # What the backward pass keeps: each sublayer's input, dropout mask and normalised output, and the inner layers.
        attention = 2 * shape.num_heads * (shape.key_dim + shape.value_dim + length)
        inner = shape.intermediate_dim * (1 + 2 * architecture.gated_feed_forward)
        return shape.num_layers * (4 * shape.hidden_dim * (attentions + 1) + attentions * attention + inner)

    stacks = activations(architecture.encoder, 1) + activations(architecture.decoder, 2)
    per_token = stacks * _BYTES // (1 + half_precision) + 2 * architecture.target_vocabulary_size * _BYTES
    return _COPIES * _BYTES * architecture.parameters + tokens * per_token


def _key_value_width(shape: StackShape) -> int:
    return shape.num_key_value_heads * (shape.key_dim + shape.value_dim)
