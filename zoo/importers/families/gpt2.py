"""GPT-2: the paper's decoder alone, with pre-norm and learned positions."""

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.config import ACTIVATIONS
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import self_framing_tokenizer
from zoo.importers.weights import Weights
from zoo.layers import Decoder
from zoo.layers.foreign_names import Named
from zoo.models import DecoderBackbone, LanguageModel, Preprocessor


def convert(checkpoint: Checkpoint) -> Converted:
    config, weights = checkpoint.config, checkpoint.weights()
    config.require(add_cross_attention=False, scale_attn_by_inverse_layer_idx=False)
    tokenizer, framing = self_framing_tokenizer(checkpoint, checkpoint.json("tokenizer.json"))
    weights.rename(r"^transformer\.", "")
    tied = config.setting("tie_word_embeddings", True)
    tables = weights.take_tables("wte.weight", "wte.weight", "wte.weight", "lm_head.weight", tied=tied)
    width = config.setting("n_embd")
    backbone = DecoderBackbone(
        vocabulary_size=config.setting("vocab_size"),
        num_layers=config.setting("n_layer"),
        num_heads=config.setting("n_head"),
        hidden_dim=width,
        intermediate_dim=config.setting("n_inner", 4 * width),
        dropout=config.setting("resid_pdrop", 0.1),
        attention_dropout=config.setting("attn_pdrop", 0.1),
        norm_position="pre",
        norm_epsilon=config.setting("layer_norm_epsilon", 1e-5),
        activation=ACTIVATIONS[config.choice("activation_function", "gelu_new", ACTIVATIONS)],
        scale_attention=config.setting("scale_attn_weights", True),
        position_encoding="learned",
        max_sequence_length=config.setting("n_positions", 1024),
        scale_embeddings=False,
        tie_output=tables.tie_output,
    )
    weights.fill_tables(backbone, tables)
    weights.assign(backbone.decoder.positions.embeddings, weights.take("wpe.weight"), "wpe.weight")
    blocks = [f"h.{index}" for index in range(backbone.num_layers)]
    for block in blocks:
        _as_linear_layers(weights, block, width)
    weights.fill(_names(backbone.decoder))
    weights.check_all_used(f"{block}.attn.{mask}" for block in blocks for mask in ("bias", "masked_bias"))
    return Converted(backbone, Preprocessor(tokenizer, framing=framing), LanguageModel.default_recipe)


def _as_linear_layers(weights: Weights, block: str, width: int) -> None:
    """Its kernels are the transposes of torch's usual ones, and one holds the queries', keys' and values'."""
    for layer in ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj"):
        weights.tensors[f"{block}.{layer}.weight"] = weights.take(f"{block}.{layer}.weight").transposed()
    for kind in ("weight", "bias"):
        fused = weights.take(f"{block}.attn.c_attn.{kind}")
        for place, part in enumerate(("query", "key", "value")):
            weights.tensors[f"{block}.attn.{part}.{kind}"] = fused.rows(place * width, (place + 1) * width)


def _names(decoder: Decoder) -> Named:
    yield "ln_f", decoder.final_norm
    for index, block in enumerate(decoder.blocks):
        for part in ("query", "key", "value"):
            yield f"h.{index}.attn.{part}", getattr(block.self_attention, part)
        yield f"h.{index}.attn.c_proj", block.self_attention.combine
        yield f"h.{index}.ln_1", block.self_attention_norm
        yield f"h.{index}.mlp.c_fc", block.feed_forward.expand
        yield f"h.{index}.mlp.c_proj", block.feed_forward.contract
        yield f"h.{index}.ln_2", block.feed_forward_norm


register(Family("gpt2", ("tokenizer.json",), convert))
