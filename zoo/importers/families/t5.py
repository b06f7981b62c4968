"""T5, T5 1.1, Flan-T5, mT5 and MADLAD."""

from typing import Any

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import added_tokens, json_tokenizer
from zoo.layers.foreign_names import t5_names, t5_positions_name
from zoo.models import Preprocessor, Recipe, TransformerBackbone
from zoo.settings.framing import Framing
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


def convert(checkpoint: Checkpoint) -> Converted:
    config, tokenizer = checkpoint.config, _tokenizer(checkpoint)
    tasks = config.setting("task_specific_params", {}).values()
    framing = Framing(
        offered_prefixes=[task["prefix"] for task in tasks if isinstance(task, dict) and task.get("prefix")]
    )
    is_multilingual = tokenizer.language_tags or config.setting("model_type") == "mt5"
    languages = {"source_language": "und", "target_language": "und"} if is_multilingual else {}
    # T5's weights are large, so adapters need large steps to matter.
    recipe = Recipe.from_config({"lora_learning_rate": 3e-3} | languages)
    return Converted(backbone_of(checkpoint), Preprocessor(tokenizer, framing=framing), recipe)


def _tokenizer(checkpoint: Checkpoint) -> Any:
    setting = checkpoint.config.setting
    ids = {"pad_token_id": setting("pad_token_id", 0), "end_token_id": setting("eos_token_id", 1)}
    ids["start_token_id"] = setting("decoder_start_token_id", ids["pad_token_id"])
    if checkpoint.has("tokenizer.json") and not checkpoint.has("spiece.model"):
        tokenizer: Any = json_tokenizer(checkpoint, checkpoint.json("tokenizer.json"), **ids)
    else:
        tokenizer = T5Tokenizer(**ids, **added_tokens(checkpoint, setting("vocab_size")))
        tokenizer.set_proto(checkpoint.file("spiece.model").read_bytes(), str(checkpoint.file("spiece.model")))
    checkpoint.config.require(eos_token_id=tokenizer.token_to_id("</s>"))
    for key in ("pad_token_id", "decoder_start_token_id"):  # the first three pieces stand for no text
        checkpoint.config.choice(key, 0, range(3))
    return tokenizer


def backbone_of(checkpoint: Checkpoint) -> TransformerBackbone:
    config, weights = checkpoint.config, checkpoint.weights()
    setting, is_mt5 = config.setting, config.setting("model_type") == "mt5"
    activation, gated = _FEED_FORWARDS[
        config.choice("feed_forward_proj", "gated-gelu" if is_mt5 else "relu", _FEED_FORWARDS)
    ]
    config.require(dense_act_fn=_ACTIVATION_NAMES[activation], is_gated_act=gated)
    # transformers 5 writes tie_word_embeddings=true for every T5, so the tensors themselves must tell.
    tables = weights.take_tables(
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
        scale_embeddings=False,
        scale_output=not is_mt5 and setting("scale_decoder_outputs", setting("tie_word_embeddings", True)),
        dtype="float32",
        **tables.options(),
    )
    weights.fill_tables(backbone, tables)
    for stack in (backbone.encoder, backbone.decoder):
        name = t5_positions_name(stack)
        weights.assign(stack.positions.embeddings, weights.take(name), name)
        weights.fill(t5_names(stack))
    weights.check_all_used(_LEFTOVERS)
    return backbone


for model_type in ("t5", "mt5"):
    register(Family(model_type, ("spiece.model", "tokenizer.json"), convert))
