"""The tokenizer of a fairseq model, from its dictionaries and its BPE codes."""

from pathlib import Path
from typing import Any

from zoo.errors import PresetError
from zoo.importers.vocabularies import load_from, numbered
from zoo.tokenizers import MosesBpeTokenizer
from zoo.tokenizers.moses_bpe import CODES_FILE, SOURCE_FILE, TARGET_FILE


def _lines(path: Path) -> list[str]:
    """A piece may hold any character at which other readers would end a line."""
    try:
        return [line.removesuffix("\r") for line in path.read_bytes().decode("utf-8-sig").rstrip("\r\n").split("\n")]
    except UnicodeDecodeError as error:
        raise PresetError(f"{path} is not UTF-8 text: {error.reason}.") from None


def dictionary(path: Path) -> list[str]:
    """Each id's piece. The file has a piece and its count on each line, and leaves the special tokens out."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>"]
    for number, line in enumerate(_lines(path), start=1):
        piece, _, count = line.removesuffix(" #fairseq:overwrite").rstrip(" ").rpartition(" ")
        if not (piece and count.isdecimal()):
            raise PresetError(f"{path}, line {number}: expected a piece and its count, but found {line[:40]!r}.")
        pieces.append(piece)
    # Of two rows for one piece, fairseq reads the later.
    last = {piece: index for index, piece in enumerate(pieces)}
    return [piece if last[piece] == index else f"<unused_{index}>" for index, piece in enumerate(pieces)]


def moses_tokenizer(codes: Path, pieces: list[list[str]], **options: Any) -> MosesBpeTokenizer:
    """`pieces` are the source's and the target's."""
    lines = _lines(codes)
    if not lines[0].startswith("#version") and (len(lines[0].split(" ")) == 3 or codes.name == "merges.txt"):
        # fastBPE writes no version, and a count after each merge.
        lines = ["#version: 0.2", *(" ".join(line.split(" ")[:2]) for line in lines)]
    tokenizer = MosesBpeTokenizer(control_tokens=["<s>"], **options)
    files = {SOURCE_FILE: numbered(pieces[0]), TARGET_FILE: numbered(pieces[1])}
    load_from(tokenizer, files | {CODES_FILE: "".join(f"{line}\n" for line in lines).encode()})
    return tokenizer
