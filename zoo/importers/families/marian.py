"""Marian models, such as OPUS-MT's, in Hugging Face's layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from zoo import storage
from zoo.errors import PresetError
from zoo.importers.added_tokens import added_tokens
from zoo.importers.checkpoint import Checkpoint
from zoo.importers.registry import Family, register
from zoo.layers.positions import sinusoids
from zoo.models import Recipe, TransformerBackbone
from zoo.tokenizers import MarianTokenizer

_ACTIVATIONS = {"relu": "relu", "swish": "swish", "silu": "swish", "gelu": "gelu", "gelu_new": "gelu_tanh"}
_MUST_BE_OFF = ("normalize_before", "normalize_embedding", "add_final_layer_norm")
_HALF_PRECISION_ERROR = 1e-2


def tokenizer_files(fetched: dict[str, Path]) -> Iterator[str]:
    yield from ("source.spm", "target.spm", "vocab.json", "tokenizer_config.json")
    if storage.read_json(fetched["tokenizer_config.json"], PresetError).get("separate_vocabs"):
        yield "target_vocab.json"


def convert(checkpoint: Checkpoint) -> tuple[TransformerBackbone, MarianTokenizer, Recipe]:
    setting = checkpoint.setting
    activation = _ACTIVATIONS[checkpoint.choice("activation_function", "gelu", _ACTIVATIONS)]
    checkpoint.choice("static_position_embeddings", True, [True])
    for key in _MUST_BE_OFF:
        checkpoint.choice(key, False, [False])

    text_config = storage.read_json(checkpoint.file("tokenizer_config.json"), PresetError)
    tokenizer = MarianTokenizer(
        separate_vocabularies=bool(text_config.get("separate_vocabs")),
        **added_tokens(checkpoint.folder, setting("vocab_size")),
    )
    for name in tokenizer.file_assets:
        checkpoint.file(name)
    tokenizer.load_assets(str(checkpoint.folder))
    for key, token in (("decoder_start_token_id", tokenizer.start_token_id), ("eos_token_id", tokenizer.end_token_id)):
        checkpoint.choice(key, token, [token])

    tables = checkpoint.take_tables(
        "model.shared.weight",
        "model.encoder.embed_tokens.weight",
        "model.decoder.embed_tokens.weight",
        "lm_head.weight",
        tied=setting("tie_word_embeddings", True),
    )
    shared = tables[0] is tables[1]
    backbone = TransformerBackbone(
        vocabulary_size=setting("vocab_size"),
        num_layers=setting("encoder_layers"),
        num_heads=setting("encoder_attention_heads"),
        hidden_dim=setting("d_model"),
        intermediate_dim=setting("encoder_ffn_dim"),
        decoder_vocabulary_size=None if shared else setting("decoder_vocab_size", None),
        decoder_num_layers=setting("decoder_layers"),
        decoder_num_heads=setting("decoder_attention_heads"),
        decoder_intermediate_dim=setting("decoder_ffn_dim"),
        dropout=setting("dropout", 0.1),
        attention_dropout=setting("attention_dropout", 0.0),
        activation_dropout=setting("activation_dropout", 0.0),
        norm_epsilon=1e-5,
        activation=activation,
        sinusoid_layout="halves",
        share_embeddings=shared,
        tie_output=tables[2] is tables[1],
        scale_embeddings=setting("scale_embedding", False),
        output_bias=True,
        dtype="float32",
    )
    checkpoint.fill_tables(backbone, tables)
    if "final_logits_bias" in checkpoint.tensors:
        checkpoint.assign(
            backbone.decoder_embedding.bias, checkpoint.take("final_logits_bias").ravel(), "final_logits_bias"
        )
    for stack in (backbone.encoder, backbone.decoder):
        _check_positions(checkpoint, f"model.{stack.name}.embed_positions.weight")
        for index, block in enumerate(stack.blocks):
            _fill_block(checkpoint, block, f"model.{stack.name}.layers.{index}", stack.is_decoder)
    checkpoint.check_all_used([])
    languages = {f"{side}_language": str(text_config.get(f"{side}_lang") or "und") for side in ("source", "target")}
    return backbone, tokenizer, Recipe.from_config(languages)


def _check_positions(checkpoint: Checkpoint, name: str) -> None:
    """Some files store the sinusoids, which we compute."""
    if name in checkpoint.tensors:
        stored = checkpoint.take(name).astype("float32")
        computed = ops.convert_to_numpy(sinusoids(np.arange(len(stored)), stored.shape[1], "halves"))
        if np.abs(stored - computed).max() > _HALF_PRECISION_ERROR:
            raise PresetError(f"{name} in {checkpoint.folder} does not hold Marian's sinusoids.")


def _fill_block(checkpoint: Checkpoint, block: Any, prefix: str, is_decoder: bool) -> None:
    attentions = {"self_attn": (block.self_attention, block.self_attention_norm)}
    if is_decoder:
        attentions["encoder_attn"] = (block.cross_attention, block.cross_attention_norm)
    for kind, (attention, norm) in attentions.items():
        checkpoint.fill(norm, f"{prefix}.{kind}_layer_norm")
        for theirs, ours in {"q": "query", "k": "key", "v": "value", "out": "combine"}.items():
            checkpoint.fill(getattr(attention, ours), f"{prefix}.{kind}.{theirs}_proj")
    checkpoint.fill(block.feed_forward.expand, f"{prefix}.fc1")
    checkpoint.fill(block.feed_forward.contract, f"{prefix}.fc2")
    checkpoint.fill(block.feed_forward_norm, f"{prefix}.final_layer_norm")


register(Family("marian", tokenizer_files, convert))
