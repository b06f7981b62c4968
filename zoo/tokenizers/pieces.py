"""From a vocabulary's pieces back to text."""

import itertools
import re
import unicodedata
from collections.abc import Container, Iterable

WORD_START = "\u2581"
_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")


def is_byte(piece: str) -> bool:
    """Whether it is one byte of a character, as `<0xE2>` is."""
    return bool(_BYTE_PIECE.fullmatch(piece))


def piece_bytes(piece: str) -> bytes:
    return bytes.fromhex(piece[3:5]) if is_byte(piece) else piece.encode()


def join_pieces(pieces: Iterable[str]) -> str:
    return b"".join(map(piece_bytes, pieces)).decode(errors="replace").replace(WORD_START, " ").strip()


def with_bytes_joined(pieces: list[str], characters: Container[str]) -> list[str]:
    """With one piece for each of these characters that was spelt in bytes."""
    joined: list[str] = []
    for are_bytes, run in itertools.groupby(pieces, is_byte):
        if not are_bytes:
            joined += run
            continue
        for character in b"".join(map(piece_bytes, run)).decode():
            joined += [character] if character in characters else [f"<0x{byte:02X}>" for byte in character.encode()]
    return joined


def survives(character: str, normalised: str) -> bool:
    """A normaliser may respell a character, but must not drop it, nor make 106 of 10⁶."""
    changes_value = unicodedata.decomposition(character).startswith(("<super>", "<sub>", "<fraction>", "<circle>"))
    return normalised == character or (bool(normalised) and not (changes_value and not character.isalpha()))
