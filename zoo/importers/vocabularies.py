"""The tokenizers that several families share, from a Hugging Face folder's files."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import tokenizers

from zoo.errors import PresetError
from zoo.importers.checkpoint import Checkpoint
from zoo.settings.framing import Framing
from zoo.tokenizers import JsonTokenizer
from zoo.tokenizers.base import Tokenizer

# Every vocabulary has the first four as its own, and the rest are for pre-training.
_STANDARD = re.compile(r"</?s>|<pad>|<unk>|<mask>|<extra_id_\d+>")


def added_tokens(checkpoint: Checkpoint, rows: int) -> dict[str, Any]:
    """What transformers' `add_tokens` has added, as a tokenizer's options, for a token table with so many rows."""
    entries = {str(index): {"content": token} for token, index in checkpoint.json("added_tokens.json").items()}
    entries |= {str(entry["id"]): entry for entry in checkpoint.json("tokenizer.json").get("added_tokens", [])}
    entries |= checkpoint.tokenizer_config.setting("added_tokens_decoder", {})
    added, control = {}, []
    for index, entry in entries.items():
        if _STANDARD.fullmatch(token := entry["content"]):
            continue
        if entry.get("single_word"):
            raise PresetError(
                f"The added token {token!r} of {checkpoint.folder} has single_word, which is not converted."
            )
        if not index.isdecimal() or int(index) >= rows:
            raise PresetError(
                f"The added token {token!r} of {checkpoint.folder} has the id {index}, but the token table has "
                f"{rows:,} rows. Call resize_token_embeddings before saving the model."
            )
        added[token] = int(index)
        control += [token] if entry.get("special") else []
    return {"added_tokens": added, "control_tokens": control}


def json_tokenizer(checkpoint: Checkpoint, content: dict[str, Any], **boundary_ids: int) -> JsonTokenizer:
    """From the `content` of a `tokenizer.json`, which knows its own added tokens."""
    rows = checkpoint.config.setting("vocab_size")
    added_tokens(checkpoint, rows)  # refuses one that has no row
    # bart-large-cnn has no row for its mask.
    content["added_tokens"] = [entry for entry in content.get("added_tokens", []) if entry["id"] < rows]
    if isinstance(pieces := content.get("model", {}).get("vocab"), dict) and pieces.get("<mask>", 0) >= rows:
        del pieces["<mask>"]
    control = [entry["content"] for entry in content["added_tokens"] if entry.get("special")]
    tokenizer = JsonTokenizer(control_tokens=control, **boundary_ids)
    tokenizer.set_json(json.dumps(content, ensure_ascii=False).encode(), str(checkpoint.folder / "tokenizer.json"))
    return tokenizer


def self_framing_tokenizer(checkpoint: Checkpoint, content: dict[str, Any]) -> tuple[JsonTokenizer, Framing]:
    """For a model with one stack. Its `tokenizer.json` says which tokens go around a text, and its config the rest."""
    if not content:
        checkpoint.file("tokenizer.json")
    config = checkpoint.config
    try:
        around = tokenizers.Tokenizer.from_str(json.dumps(content | {"padding": None})).encode("")
    except Exception as error:  # the library raises no narrower one
        raise PresetError(f"{checkpoint.folder / 'tokenizer.json'} is not a whole tokenizer: {error}.") from None
    end = around.ids[1] if len(around.ids) == 2 else config.setting("eos_token_id")
    if not isinstance(end, int):
        raise PresetError(f"{config.where} has eos_token_id={end!r}, and only one end token can be converted.")
    start = around.ids[0] if around.ids else config.setting("bos_token_id", end)
    pad = config.setting("pad_token_id", end)
    ids = {"start_token_id": start, "end_token_id": end, "pad_token_id": pad if pad >= 0 else end}
    return json_tokenizer(checkpoint, content, **ids), Framing(source_start=around.tokens[0] if around.ids else None)


def load_from(tokenizer: Tokenizer, files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            tokenizer.load_assets(folder)
        except PresetError as error:
            raise PresetError(str(error).replace(folder, "The checkpoint's ")) from None


def numbered(pieces: list[str]) -> bytes:
    """A `vocab.json`."""
    return json.dumps({piece: index for index, piece in enumerate(pieces)}, ensure_ascii=False).encode()
