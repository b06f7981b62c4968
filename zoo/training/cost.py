"""The arithmetic that training takes."""

from zoo.settings.architecture import Architecture, StackShape


def training_flops(architecture: Architecture, rows: float, source_tokens: float, target_tokens: float) -> float:
    """The matmul FLOPs of one update on real tokens: 2 for a multiply-add, and twice as many again backwards."""
    encoder, decoder = architecture.encoder, architecture.decoder
    per_logit = architecture.target_vocabulary_size * decoder.hidden_dim

    def attention(shape: StackShape, queries: float, keys: float) -> float:
        return shape.num_layers * shape.num_heads * (shape.key_dim + shape.value_dim) * queries * keys / rows

    if architecture.stacks == "decoder":
        tokens = source_tokens + target_tokens - rows
        per_token = architecture.stack_parameters(decoder=True) + per_logit
        return 6 * (tokens * per_token + attention(decoder, tokens, tokens))

    memory_projections = decoder.num_layers * encoder.hidden_dim * _key_value_width(decoder)
    source_tokens = architecture.encoded_length(source_tokens) if architecture.source_embedding else source_tokens
    per_source = architecture.source_parameters + architecture.stack_parameters(decoder=False) + memory_projections
    per_target = architecture.stack_parameters(decoder=True) - memory_projections + per_logit
    products = source_tokens * per_source + target_tokens * per_target
    products += attention(encoder, source_tokens, source_tokens)
    products += attention(decoder, target_tokens, source_tokens + target_tokens)
    return 6 * products


def _key_value_width(shape: StackShape) -> int:
    return shape.num_key_value_heads * (shape.key_dim + shape.value_dim)
