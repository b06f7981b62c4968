"""T5, T5 1.1 and Flan-T5."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo.importers.added_tokens import added_tokens
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.registry import Family, register
from zoo.models import Recipe, TransformerBackbone
from zoo.tokenizers import T5Tokenizer

# Each `feed_forward_proj` as our activation, and whether it is gated. "gated-gelu" means the tanh form.
_FEED_FORWARDS = {
    "relu": ("relu", False),
    "gelu": ("gelu", False),
    "gelu_new": ("gelu_tanh", False),
    "silu": ("swish", False),
    "gated-relu": ("relu", True),
    "gated-gelu": ("gelu_tanh", True),
    "gated-silu": ("swish", True),
}
_ACTIVATION_NAMES = {"relu": "relu", "gelu": "gelu", "gelu_tanh": "gelu_new", "swish": "silu"}
# The first release saved a table that it never reads.
_LEFTOVERS = ["decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"]


def tokenizer_files(fetched: dict[str, Path]) -> Iterator[str]:
    yield "spiece.model"


def convert(checkpoint: Checkpoint) -> tuple[TransformerBackbone, T5Tokenizer, Recipe]:
    setting = checkpoint.setting
    activation, gated = _FEED_FORWARDS[checkpoint.choice("feed_forward_proj", "relu", _FEED_FORWARDS)]
    checkpoint.choice("dense_act_fn", _ACTIVATION_NAMES[activation], [_ACTIVATION_NAMES[activation]])
    checkpoint.choice("is_gated_act", gated, [gated])
    for key, token in (("pad_token_id", 0), ("decoder_start_token_id", 0), ("eos_token_id", 1)):
        checkpoint.choice(key, token, [token])
    tokenizer = T5Tokenizer(**added_tokens(checkpoint.folder, setting("vocab_size")))
    tokenizer.set_proto(checkpoint.file("spiece.model").read_bytes(), str(checkpoint.file("spiece.model")))

    tables = checkpoint.take_tables(
        "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"
    )
    dropout = setting("dropout_rate", 0.1)
    backbone = TransformerBackbone(
        vocabulary_size=setting("vocab_size"),
        num_layers=setting("num_layers"),
        decoder_num_layers=setting("num_decoder_layers", None),
        num_heads=setting("num_heads"),
        hidden_dim=setting("d_model"),
        intermediate_dim=setting("d_ff"),
        key_dim=setting("d_kv"),
        value_dim=setting("d_kv"),
        dropout=dropout,
        attention_dropout=dropout,
        activation_dropout=dropout,
        norm_position="pre",
        norm_type="rms",
        norm_epsilon=setting("layer_norm_epsilon", 1e-6),
        use_bias=False,
        activation=activation,
        gated_feed_forward=gated,
        scale_attention=False,
        position_encoding="relative",
        relative_buckets=setting("relative_attention_num_buckets", 32),
        relative_max_distance=setting("relative_attention_max_distance", 128),
        share_embeddings=tables[0] is tables[1],
        tie_output=tables[2] is tables[1],
        scale_embeddings=False,
        scale_output=setting("scale_decoder_outputs", setting("tie_word_embeddings", True)),
        dtype="float32",
    )
    checkpoint.fill_tables(backbone, tables)
    for stack in (backbone.encoder, backbone.decoder):
        _fill_stack(checkpoint, stack)
    checkpoint.check_all_used(_LEFTOVERS)
    # T5's weights are large, so adapters need large steps to matter.
    return backbone, tokenizer, Recipe(lora_learning_rate=3e-3)


def _fill_stack(checkpoint: Checkpoint, stack: Any) -> None:
    name = f"{stack.name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    checkpoint.assign(stack.positions.embeddings, checkpoint.take(name), name)
    checkpoint.fill(stack.final_norm, f"{stack.name}.final_layer_norm")
    for index, block in enumerate(stack.blocks):
        prefix = f"{stack.name}.block.{index}.layer"
        attentions = [("SelfAttention", block.self_attention, block.self_attention_norm)]
        if stack.is_decoder:
            attentions.append(("EncDecAttention", block.cross_attention, block.cross_attention_norm))
        for place, (kind, attention, norm) in enumerate(attentions):
            checkpoint.fill(norm, f"{prefix}.{place}.layer_norm")
            for theirs, ours in {"q": "query", "k": "key", "v": "value", "o": "combine"}.items():
                checkpoint.fill(getattr(attention, ours), f"{prefix}.{place}.{kind}.{theirs}")

        prefix = f"{prefix}.{len(attentions)}"
        checkpoint.fill(block.feed_forward_norm, f"{prefix}.layer_norm")
        inner = {"wi_0": "expand", "wi_1": "linear"} if block.feed_forward.gated else {"wi": "expand"}
        for theirs, ours in (inner | {"wo": "contract"}).items():
            checkpoint.fill(getattr(block.feed_forward, ours), f"{prefix}.DenseReluDense.{theirs}")


register(Family("t5", tokenizer_files, convert))
