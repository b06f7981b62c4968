"""Whisper: the paper's Transformer with its norms first, behind two convolutions over a log-mel spectrogram."""

from typing import Any

import keras
import numpy as np

from zoo.importers.checkpoint import Checkpoint
from zoo.importers.config import Config
from zoo.importers.registry import Converted, Family, register
from zoo.importers.stored import Stored
from zoo.importers.vocabularies import json_tokenizer
from zoo.importers.weights import Weights
from zoo.layers import Encoder
from zoo.layers.convolution import Convolution
from zoo.layers.foreign_names import fairseq_names
from zoo.models import Recipe, TransformerBackbone
from zoo.models.speech_preprocessor import SpeechPreprocessor
from zoo.settings.framing import Framing
from zoo.speech import log_mel

_RECIPE = Recipe(
    task="transcription",
    source_language="und",
    target_language="und",
    beam_size=1,
    label_smoothing=0.0,
    finetune_learning_rate=3e-5,
    finetune_batch_tokens=4 * log_mel.FRAMES,
)


def convert(checkpoint: Checkpoint) -> Converted:
    config, setting = checkpoint.config, checkpoint.config.setting
    config.require(activation_function="gelu", scale_embedding=False, max_source_positions=log_mel.FRAMES // 2)
    front_end = Config(checkpoint.json("preprocessor_config.json"), checkpoint.folder / "preprocessor_config.json")
    front_end.require(sampling_rate=log_mel.RATE, n_fft=log_mel.WINDOW, hop_length=log_mel.HOP)
    checkpoint.file("tokenizer.json")
    ends = {"pad_token_id": setting("eos_token_id"), "end_token_id": setting("eos_token_id")}
    start = setting("decoder_start_token_id")
    tokenizer = json_tokenizer(checkpoint, checkpoint.json("tokenizer.json"), start_token_id=start, **ends)

    generation = checkpoint.generation_config
    languages = [token.strip("<|>") for token in generation.setting("lang_to_id", {})]
    if not languages and setting("vocab_size") > _ENGLISH_ONLY_SIZE:
        languages = [tokenizer.id_to_token(token).strip("<|>") for token in _language_ids(tokenizer)]
    framing = Framing(source_languages=languages if generation.setting("is_multilingual", True) else [])
    suppressed = generation.setting("suppress_tokens", [])
    preprocessor = SpeechPreprocessor(tokenizer, framing=framing, suppressed_ids=suppressed)
    recipe = _RECIPE.replace(max_length=setting("max_target_positions"))
    return Converted(_backbone(config, checkpoint.weights()), preprocessor, recipe)


_ENGLISH_ONLY_SIZE = 51_864


def _language_ids(tokenizer: Any) -> range:
    """For a fine-tuned model whose folder does not list them."""
    return range(tokenizer.start_token_id + 1, tokenizer.token_to_id("<|translate|>"))


def _backbone(config: Config, weights: Weights) -> TransformerBackbone:
    setting, width = config.setting, config.setting("d_model")
    mechanisms = {
        "norm_position": "pre",
        "norm_epsilon": 1e-5,
        "activation": "gelu",
        "position_encoding": "learned",
        **{name: setting(name, 0.0) for name in ("dropout", "attention_dropout", "activation_dropout")},
    }
    convolutions = [Convolution(width, 3, strides=stride, activation="gelu") for stride in (1, 2)]
    sizes = [setting(f"encoder_{name}") for name in ("layers", "attention_heads", "ffn_dim")]
    encoder = Encoder(*sizes, max_sequence_length=log_mel.FRAMES // 2, name="encoder", **mechanisms)
    padded = [layer for convolution in convolutions for layer in (keras.layers.ZeroPadding1D(1), convolution)]
    backbone = TransformerBackbone(
        source_embedding=keras.Sequential([*padded, encoder]),
        source_shape=(log_mel.FRAMES, setting("num_mel_bins")),
        num_layers=0,
        hidden_dim=width,
        vocabulary_size=setting("vocab_size"),
        decoder_num_layers=setting("decoder_layers"),
        num_heads=setting("decoder_attention_heads"),
        intermediate_dim=setting("decoder_ffn_dim"),
        max_sequence_length=setting("max_target_positions"),
        scale_embeddings=False,
        **mechanisms,
    )

    weights.rename(r"^model\.", "")
    table = "decoder.embed_tokens.weight"
    config.require(tie_word_embeddings=True)
    weights.fill_tables(backbone, weights.take_tables(table, table, table, "proj_out.weight", tied=True))
    weights.fill((f"encoder.conv{number}", layer) for number, layer in enumerate(convolutions, start=1))
    # A bias on the keys would add the same to all of a query's scores, so Whisper has none.
    for name in [name for name in weights.tensors if name.endswith("k_proj.weight")]:
        weights.tensors[name.replace("weight", "bias")] = Stored((width,), lambda: np.zeros(width))
    for stack in (encoder, backbone.decoder):
        weights.fill(fairseq_names(stack))
        name = f"{stack.name}.embed_positions.weight"
        weights.assign(stack.positions.embeddings, weights.take(name), name)
    weights.check_all_used()
    return backbone


register(Family("whisper", ("tokenizer.json", "preprocessor_config.json"), convert))
