"""Writes the folder: the weights, the tokenizer's files, and the configs."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from zoo import storage
from zoo.errors import ConfigError
from zoo.exporters.destination import NOTES_FILE, check_exportable, check_has_both_stacks
from zoo.exporters.hugging_face import fairseq_layout, t5_layout
from zoo.exporters.hugging_face.tokenizer_files import tokenizer_files
from zoo.settings.framing import LANGUAGE

# Files of an earlier export that this one may not write, and that would be read in place of its own.
_OUTDATED = ("*.spm", "*.model", "*vocab*.json", "tokenizer.json", "merges.txt")


def export(model: Any, folder: Path) -> None:
    check_has_both_stacks(model, "transformers")
    config = model.backbone.architecture
    layout = t5_layout if config.position_encoding == "relative" else fairseq_layout
    refusals = layout.refusals(model) | {
        "a parser's constrained search": model.recipe.task == "parsing",
        "attention_window": config.attention_window is not None,
        "num_key_value_heads": config.encoder.num_key_value_heads != config.num_heads,
        "a decoder_hidden_dim different from hidden_dim": config.decoder.hidden_dim != config.hidden_dim,
    }
    refused = [name for name, applies in refusals.items() if applies]
    refused += [f"the {option} {getattr(cls, '__name__', cls)}" for option, cls in config.own_classes.items()]
    if refused:
        raise ConfigError(f"transformers has no encoder-decoder that can express {' or '.join(refused)} in this model.")
    check_exportable(model, folder, "transformers")

    tokenizer = model.preprocessor.tokenizer
    files = tokenizer_files(model.preprocessor, model.languages)
    ids = {
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.end_token_id,
        "decoder_start_token_id": tokenizer.start_token_id,
        "forced_eos_token_id": None,
    }
    settings, tensors = layout.convert(model)
    with storage.atomic_folder(folder, outdated=_OUTDATED) as staged:
        tensors = {name: np.ascontiguousarray(tensor, "float32") for name, tensor in tensors.items()}
        safetensors.numpy.save_file(tensors, staged / "model.safetensors", {"format": "pt"})
        for name, content in files.items():
            (staged / name).write_bytes(content)
        storage.write_json(staged / "config.json", settings | ids | {"is_encoder_decoder": True})
        storage.write_json(staged / "generation_config.json", ids | _search(model))
        notes = {"source_prefix": model.preprocessor.whole_prefix(), "origin": model.card.origin}
        storage.write_json(staged / NOTES_FILE, notes | {"licence": model.card.licence, "format": "transformers"})
        if model.card.licence and not (folder / "README.md").exists():
            (staged / "README.md").write_text(f"---\nlicense: {model.card.licence.lower()}\n---\n", "utf-8")


def _search(model: Any) -> dict[str, Any]:
    framing, recipe = model.preprocessor.framing, model.recipe
    search = {
        "num_beams": recipe.beam_size,
        "max_length": model.backbone.architecture.within_limit(recipe.max_length + recipe.extra_length),
        "suppress_tokens": model.banned_token_ids(),
    }
    if recipe.beam_size > 1:
        search["length_penalty"] = recipe.length_penalty
    if framing.target_start and (framing.target_start != LANGUAGE or framing.target_language):
        (search["forced_bos_token_id"],) = model.preprocessor.start_ids(target=True)
    return search
