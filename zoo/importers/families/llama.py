"""Llama and SmolLM2: a decoder alone, with RMSNorm, rotary positions, grouped keys and SwiGLU."""

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.config import ACTIVATIONS, Config
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import self_framing_tokenizer
from zoo.layers import Decoder
from zoo.layers.foreign_names import Named
from zoo.models import DecoderBackbone, LanguageModel, Preprocessor


def convert(checkpoint: Checkpoint) -> Converted:
    config, weights = checkpoint.config, checkpoint.weights()
    use_bias = config.setting("attention_bias", False)
    config.choice("mlp_bias", False, [use_bias])
    tokenizer, framing = self_framing_tokenizer(checkpoint, checkpoint.json("tokenizer.json"))
    weights.rename(r"^model\.", "")
    table, tied = "embed_tokens.weight", config.setting("tie_word_embeddings", False)
    tables = weights.take_tables(table, table, table, "lm_head.weight", tied=tied)
    backbone = DecoderBackbone(
        vocabulary_size=config.setting("vocab_size"),
        num_layers=config.setting("num_hidden_layers"),
        num_heads=config.setting("num_attention_heads"),
        num_key_value_heads=config.setting("num_key_value_heads", None),
        key_dim=config.setting("head_dim", None),
        value_dim=config.setting("head_dim", None),
        hidden_dim=config.setting("hidden_size"),
        intermediate_dim=config.setting("intermediate_size"),
        dropout=0.0,
        attention_dropout=config.setting("attention_dropout", 0.0),
        norm_position="pre",
        norm_type="rms",
        norm_epsilon=config.setting("rms_norm_eps", 1e-6),
        use_bias=use_bias,
        activation=ACTIVATIONS[config.choice("hidden_act", "silu", ACTIVATIONS)],
        gated_feed_forward=True,
        position_encoding="rotary",
        rotary_base=_rotary_base(config),
        scale_embeddings=False,
        tie_output=tables.tie_output,
    )
    weights.fill_tables(backbone, tables)
    weights.fill(_names(backbone.decoder))
    weights.check_all_used(name for name in weights.tensors if name.endswith("rotary_emb.inv_freq"))
    return Converted(backbone, Preprocessor(tokenizer, framing=framing), LanguageModel.default_recipe)


def _rotary_base(config: Config) -> float:
    """Newer configs keep it in a dict of its own. Positions that are stretched for long texts are refused."""
    rotary = Config(config.setting("rope_parameters", {}) | config.setting("rope_scaling", {}), config.where)
    rotary.require(rope_type="default", type="default", partial_rotary_factor=1)
    return rotary.setting("rope_theta", config.setting("rope_theta", 10_000.0))


def _names(decoder: Decoder) -> Named:
    yield "norm", decoder.final_norm
    for index, block in enumerate(decoder.blocks):
        for theirs, ours in {"q": "query", "k": "key", "v": "value", "o": "combine"}.items():
            yield f"layers.{index}.self_attn.{theirs}_proj", getattr(block.self_attention, ours)
        for theirs, ours in {"gate": "expand", "up": "linear", "down": "contract"}.items():
            yield f"layers.{index}.mlp.{theirs}_proj", getattr(block.feed_forward, ours)
        yield f"layers.{index}.input_layernorm", block.self_attention_norm
        yield f"layers.{index}.post_attention_layernorm", block.feed_forward_norm


register(Family("llama", ("tokenizer.json",), convert))
