"""Tokens that were added to a vocabulary with transformers' `add_tokens`."""

import re
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.errors import PresetError

FILES = ("tokenizer_config.json", "added_tokens.json")
# Every vocabulary has the first four as its own, and T5's sentinels are for pre-training.
_STANDARD = re.compile(r"</?s>|<pad>|<unk>|<extra_id_\d+>")


def added_tokens(folder: Path, rows: int) -> dict[str, Any]:
    """A tokenizer's `added_tokens` and `control_tokens`, for a token table with so many rows."""
    config, listed = (
        storage.read_json(folder / name, PresetError) if (folder / name).exists() else {} for name in FILES
    )
    entries = {str(index): {"content": token} for token, index in listed.items()} | config.get(
        "added_tokens_decoder", {}
    )
    added, control = {}, []
    for index, entry in entries.items():
        if _STANDARD.fullmatch(token := entry["content"]):
            continue
        if entry.get("single_word"):
            raise PresetError(f"The added token {token!r} of {folder} has single_word, which cannot be converted.")
        if not index.isdecimal() or int(index) >= rows:
            raise PresetError(
                f"The added token {token!r} of {folder} has the id {index}, but the token table has {rows:,} rows. "
                "Call resize_token_embeddings before saving the model."
            )
        added[token] = int(index)
        control += [token] if entry.get("special") else []
    return {"added_tokens": added, "control_tokens": control}
