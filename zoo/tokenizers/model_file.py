"""A SentencePiece model's file: loading it, and appending pieces to it."""

import struct
from collections.abc import Iterable, Sequence

import sentencepiece

from zoo.errors import PresetError
from zoo.tokenizers.merges import Merge

Processor = sentencepiece.SentencePieceProcessor
# A piece's type. No text becomes a control piece.
_NORMAL, _CONTROL = 1, 3
# A unigram model prefers a merged piece to its parts by a little. Earlier merges get up to twice this, to break ties.
_PREFERENCE = 0.05


def load_processor(proto: bytes, name: str = "The vocabulary") -> Processor:
    try:
        if proto:
            return Processor(model_proto=proto)
    except (RuntimeError, OSError, ValueError):
        pass
    raise PresetError(f"{name} is not a whole SentencePiece model.")


def with_placeholders(proto: bytes, names: Iterable[str]) -> bytes:
    """With pieces that only take up ids."""
    return proto + b"".join(_piece_field(name, 0.0, _CONTROL) for name in names)


def with_characters(proto: bytes, characters: Iterable[str]) -> bytes:
    scores = _scores(proto)
    lowest = min(scores.values())
    return proto + b"".join(_piece_field(character, lowest) for character in characters if character not in scores)


def with_merges(proto: bytes, merges: Sequence[Merge]) -> bytes:
    """With the merged pieces, scored so that each is used only where its parts would have been."""
    scores, fields = _scores(proto), []
    lowest = min(scores.values())
    is_bpe = all(score.is_integer() for score in scores.values())  # BPE's are ranks, and the highest merges first
    for rank, (left, right, piece, _) in enumerate(merges, start=1):
        if piece not in scores:
            of_parts = scores.get(left, lowest) + scores.get(right, lowest)
            scores[piece] = lowest - rank if is_bpe else of_parts + _PREFERENCE * (2 - rank / len(merges))
            fields.append(_piece_field(piece, scores[piece]))
    return proto + b"".join(fields)


def _scores(proto: bytes) -> dict[str, float]:
    processor = load_processor(proto)
    ids = list(range(processor.vocab_size()))
    return dict(zip(processor.id_to_piece(ids), processor.get_score(ids), strict=True))


def _piece_field(piece: str, score: float, kind: int = _NORMAL) -> bytes:
    """One more piece, as a model's protocol buffer has it. Fields that follow a message become part of it."""
    return _first_field(_first_field(piece.encode()) + b"\x15" + struct.pack("<f", score) + bytes([0x18, kind]))


def _first_field(content: bytes) -> bytes:
    """A message's field number 1. Its length is written seven bits at a time."""
    head, length = [0x0A], len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content
