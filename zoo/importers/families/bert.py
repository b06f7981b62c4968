"""BERT, RoBERTa and XLM-R: the paper's encoder alone, with learned positions and token types."""

from zoo.errors import PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.config import ACTIVATIONS, Config
from zoo.importers.registry import Converted, Family, register
from zoo.importers.vocabularies import self_framing_tokenizer
from zoo.layers import Encoder
from zoo.layers.foreign_names import Named
from zoo.models import EncoderBackbone, Preprocessor, TextEncoder

# Sentence Transformers keeps its pooling here, and any layers after that in the next folder.
_POOLING_FILE, _DENSE_FILE = "1_Pooling/config.json", "2_Dense/config.json"
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "first", "cls_token": "first"}
_POOLINGS |= {"max": "max", "max_tokens": "max"}


def convert(checkpoint: Checkpoint) -> Converted:
    config, weights = checkpoint.config, checkpoint.weights()
    config.require(is_decoder=False, position_embedding_type="absolute")
    recipe = TextEncoder.default_recipe.replace(pooling=_pooling(checkpoint))
    tokenizer, framing = self_framing_tokenizer(checkpoint, checkpoint.json("tokenizer.json"))
    weights.rename(r"^(bert|roberta)\.", "")
    weights.rename(r"LayerNorm\.gamma$", "LayerNorm.weight")
    weights.rename(r"LayerNorm\.beta$", "LayerNorm.bias")
    # RoBERTa counts its positions from one past the padding id.
    unread = 0 if config.setting("model_type") == "bert" else config.setting("pad_token_id", 1) + 1
    backbone = EncoderBackbone(
        vocabulary_size=config.setting("vocab_size"),
        num_layers=config.setting("num_hidden_layers"),
        num_heads=config.setting("num_attention_heads"),
        hidden_dim=config.setting("hidden_size"),
        intermediate_dim=config.setting("intermediate_size"),
        dropout=config.setting("hidden_dropout_prob", 0.1),
        attention_dropout=config.setting("attention_probs_dropout_prob", 0.1),
        norm_epsilon=config.setting("layer_norm_eps", 1e-12),
        activation=ACTIVATIONS[config.choice("hidden_act", "gelu", ACTIVATIONS)],
        position_encoding="learned",
        max_sequence_length=config.setting("max_position_embeddings", 512) - unread,
        token_types=config.setting("type_vocab_size", 2),
        scale_embeddings=False,
        normalize_embeddings=True,
    )
    words, positions, types = (f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type"))
    weights.fill_tables(backbone, weights.take_tables(words, words, words, words))
    weights.assign(backbone.encoder.positions.embeddings, weights.take(positions).rows(unread), positions)
    weights.assign(backbone.type_embedding.embeddings, weights.take(types), types)
    weights.fill(_names(backbone.encoder))
    # A head, for pre-training or for one task, is no part of the encoder.
    heads = [name for name in weights.tensors if not name.startswith(("embeddings.", "encoder."))]
    weights.check_all_used([*heads, "embeddings.position_ids", "embeddings.token_type_ids"])
    return Converted(backbone, Preprocessor(tokenizer, framing=framing), recipe)


def _pooling(checkpoint: Checkpoint) -> str:
    """The publisher's, or else the mean."""
    if checkpoint.has(_DENSE_FILE):
        raise PresetError(f"{checkpoint.folder} has a dense layer after its pooling, which cannot be converted.")
    if not checkpoint.has(_POOLING_FILE):
        return "mean"
    given = checkpoint.json(_POOLING_FILE)
    modes = [key.removeprefix("pooling_mode_") for key, is_on in given.items() if is_on is True and "_mode_" in key]
    return _POOLINGS[
        Config(given, checkpoint.folder / _POOLING_FILE).choice("pooling_mode", " and ".join(modes), _POOLINGS)
    ]


def _names(encoder: Encoder) -> Named:
    yield "embeddings.LayerNorm", encoder.embedding_norm
    for index, block in enumerate(encoder.blocks):
        name = f"encoder.layer.{index}"
        for part in ("query", "key", "value"):
            yield f"{name}.attention.self.{part}", getattr(block.self_attention, part)
        yield f"{name}.attention.output.dense", block.self_attention.combine
        yield f"{name}.attention.output.LayerNorm", block.self_attention_norm
        yield f"{name}.intermediate.dense", block.feed_forward.expand
        yield f"{name}.output.dense", block.feed_forward.contract
        yield f"{name}.output.LayerNorm", block.feed_forward_norm


for model_type in ("bert", "roberta", "xlm-roberta"):
    register(Family(model_type, ("tokenizer.json", _POOLING_FILE, _DENSE_FILE), convert))
