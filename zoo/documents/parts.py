"""What every format makes of a file: strings that stay as they are, and prose to translate."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

from zoo.text.finding import with_codes_found
from zoo.text.segment import Code, Piece, Role, Segment

Escape = Callable[[str], str]


class Untranslatable(Exception):
    """Says why a passage must stay as it is."""


@dataclasses.dataclass(frozen=True)
class Markup(Code):
    """A code of the file's own syntax. Its parts may hold prose of their own, as an image's `alt` is."""

    parts: Sequence["Part"] = ()


def markup(parts: Sequence["Part"], role: Role = "mark", name: str = "", keeps_order: bool = False) -> Markup:
    return Markup("\N{OBJECT REPLACEMENT CHARACTER}", role, name, keeps_order, parts=parts)


@dataclasses.dataclass(eq=False)
class Prose:
    """A segment in a file.

    Args:
        escape: Writes text in the file's syntax.
        escape_code: The same for the codes that were found in the text, if they differ.
        finish: Changes the translation while it still has its markers.
    """

    segment: Segment
    escape: Escape = str
    escape_code: Escape | None = None
    finish: Escape = str


def prose(pieces: Iterable[Piece], escape: Escape = str, escape_code: Escape | None = None) -> Prose:
    """For text that people read as it is, and no program formats: only the file's own escapes apply."""
    return Prose(dataclasses.replace(with_codes_found(Segment.of(pieces)), escapes=()), escape, escape_code)


@dataclasses.dataclass(eq=False)
class Passage:
    """A message or a paragraph, which the report names by its `place`. It is translated whole, or keeps its bytes.

    `finish` has the last word on a translation, and may raise `Untranslatable`.
    """

    original: str
    parts: Sequence["Part"]
    place: str
    finish: Escape = str


Part = str | Prose | Passage | Untranslatable


def prose_in(parts: Iterable[Part]) -> Iterator[Prose]:
    for part in parts:
        if isinstance(part, Passage):
            yield from prose_in(part.parts)
        elif isinstance(part, Prose):
            yield part
            yield from prose_in(
                inner for code in part.segment.codes if isinstance(code, Markup) for inner in code.parts
            )
