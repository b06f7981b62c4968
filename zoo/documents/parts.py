"""What every format makes of a file: strings that stay as they are, and segments to translate."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

Escape = Callable[[str], str]


@dataclasses.dataclass(eq=False)
class Code:
    """Markup inside a sentence. Its parts may hold text of their own, as an image's `alt` is.

    Args:
        role: A `noun` or a `number` has a part in the sentence, and a `mark` only a place. A `break` ends a line.
        name, opens, closes: Two marks of one name make a pair, which follows the words that it holds.
        keeps_order: It is told from its like by its place alone, as `%s` is.
    """

    parts: Sequence["Part"]
    role: Literal["noun", "number", "mark", "break"] = "mark"
    name: str = ""
    opens: bool = False
    closes: bool = False
    keeps_order: bool = False


Piece = str | Code


@dataclasses.dataclass(eq=False)
class Segment:
    """What is translated in one go: plain text, which `escape` writes in the file's syntax, and codes."""

    pieces: Sequence[Piece]
    escape: Escape = str


@dataclasses.dataclass(eq=False)
class Passage:
    """A stretch of a file. It stays as it was spelt unless its text changes, and then `finish` has the last word."""

    original: str
    parts: Sequence["Part"]
    finish: Escape = str


Part = str | Segment | Passage
# The pieces of each segment whose translation differs from it.
Changes = Mapping[Segment, Sequence[Piece]]


def segments_in(parts: Iterable[Part | Code]) -> Iterator[Segment]:
    for part in parts:
        if isinstance(part, Segment):
            yield part
            yield from segments_in(part.pieces)
        elif not isinstance(part, str):
            yield from segments_in(part.parts)


def written(parts: Iterable[Part], changes: Changes) -> str:
    return "".join(_written(part, changes) for part in parts)


def _written(part: Part, changes: Changes) -> str:
    if isinstance(part, Segment):
        pieces = changes.get(part, part.pieces)
        return "".join(part.escape(one) if isinstance(one, str) else written(one.parts, changes) for one in pieces)
    if isinstance(part, Passage):
        is_changed = any(segment in changes for segment in segments_in(part.parts))
        return part.finish(written(part.parts, changes)) if is_changed else part.original
    return part


def with_text_joined(pieces: Iterable[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and joined and isinstance(joined[-1], str):
            joined[-1] += piece
        elif piece:
            joined.append(piece)
    return joined


def plain_text(pieces: Iterable[Piece]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))
