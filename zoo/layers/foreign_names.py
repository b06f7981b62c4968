"""What fairseq and transformers call each projection and norm of a stack."""

from collections.abc import Iterator
from typing import Any

# A layer's name in a torch state dict, and the layer.
Named = Iterator[tuple[str, Any]]


def torch_name(layer_name: str, variable: Any) -> str:
    """torch keeps a kernel as its transpose."""
    return f"{layer_name}.{'bias' if variable.name in ('bias', 'beta') else 'weight'}"


def _attentions(block: Any) -> list[tuple[Any, Any]]:
    cross = [(block.cross_attention, block.cross_attention_norm)] if hasattr(block, "cross_attention") else []
    return [(block.self_attention, block.self_attention_norm), *cross]


def fairseq_names(stack: Any, prefix: str = "") -> Named:
    """Marian, BART, M2M100 and their kin have these too."""
    stack_name = prefix + stack.name
    if stack.settings.normalize_embeddings:
        yield f"{stack_name}.layernorm_embedding", stack.embedding_norm
    if stack.settings.norm_position == "pre":
        yield f"{stack_name}.layer_norm", stack.final_norm
    for index, block in enumerate(stack.blocks):
        name = f"{stack_name}.layers.{index}"
        for kind, (attention, norm) in zip(("self_attn", "encoder_attn"), _attentions(block), strict=False):
            yield f"{name}.{kind}_layer_norm", norm
            for theirs, ours in {"q": "query", "k": "key", "v": "value", "out": "combine"}.items():
                yield f"{name}.{kind}.{theirs}_proj", getattr(attention, ours)
        yield f"{name}.fc1", block.feed_forward.expand
        yield f"{name}.fc2", block.feed_forward.contract
        yield f"{name}.final_layer_norm", block.feed_forward_norm


def t5_names(stack: Any) -> Named:
    yield f"{stack.name}.final_layer_norm", stack.final_norm
    for index, block in enumerate(stack.blocks):
        name, attentions = f"{stack.name}.block.{index}.layer", _attentions(block)
        for place, (attention, norm) in enumerate(attentions):
            yield f"{name}.{place}.layer_norm", norm
            kind = "EncDecAttention" if place else "SelfAttention"
            for theirs, ours in {"q": "query", "k": "key", "v": "value", "o": "combine"}.items():
                yield f"{name}.{place}.{kind}.{theirs}", getattr(attention, ours)

        name = f"{name}.{len(attentions)}"
        yield f"{name}.layer_norm", block.feed_forward_norm
        inner = {"wi_0": "expand", "wi_1": "linear"} if block.feed_forward.gated else {"wi": "expand"}
        for theirs, ours in (inner | {"wo": "contract"}).items():
            yield f"{name}.DenseReluDense.{theirs}", getattr(block.feed_forward, ours)


def t5_positions_name(stack: Any) -> str:
    return f"{stack.name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
