"""The one model of marked-up text: prose, with codes in it. XLIFF and Okapi have the same."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import Literal

import regex

from zoo.errors import CorpusError

# Each code stands in the text as one character, from the planes that Unicode has not assigned.
MARKER = regex.compile("[\U00040000-\U000dffff]")
_FIRST_MARKER, _MOST_CODES = 0x40000, 0xA0000
_NO_TEXT = regex.compile(rf"{MARKER.pattern}|\p{{Cs}}")
_AROUND_MARKERS = regex.compile(f"({MARKER.pattern})")

Role = Literal["word", "number", "open", "close", "mark", "boundary", "break"]
# Patterns that would have a meaning in prose, each with what to write in its place.
Escapes = tuple[tuple[str, str], ...]
# A stretch of a text, and what takes its place.
Edit = tuple[int, int, str]


@dataclasses.dataclass(frozen=True)
class Code:
    """What must arrive as it is.

    Args:
        role: A `word` or a `number` has a part in the sentence, and a `mark` only a place. An `open` and a `close`
            of one `name` hold words. No sentence crosses a `boundary`, but one runs on over a line's `break`.
        keeps_order: It may not change places with its like, as `%s` may not.
        shown: What the model is shown for it at first, if not a stand-in.
        is_prose: It is a stretch of the segment's own text, which is kept from this model only.
        term: What a glossary makes of such a stretch.
    """

    text: str
    role: Role = "mark"
    name: str = ""
    keeps_order: bool = False
    shown: str = ""
    is_prose: bool = False
    term: str = ""

    @property
    def is_word(self) -> bool:
        return self.role in ("word", "number")


Piece = str | Code


@dataclasses.dataclass(frozen=True)
class Segment:
    """`text` has a marker for each code. A translation is another text with the same markers.

    Args:
        escapes: What keeps the model's words from being read as the syntax around them.
        grammar: The pattern of that syntax, by which a translation is read again.
        tag: It goes before each sentence to pick a target language, as `>>deu<<` does.
    """

    text: str
    codes: tuple[Code, ...] = ()
    escapes: Escapes = ()
    grammar: str = ""
    tag: str = ""

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Segment":
        parts, found, length = [], [], 0
        for piece in pieces:
            if isinstance(piece, Code):
                found.append((length, length, piece))
                continue
            found += [
                (length + match.start(), length + match.end(), Code(match[0])) for match in _NO_TEXT.finditer(piece)
            ]
            parts.append(piece)
            length += len(piece)
        return cls("".join(parts)).with_codes(found)

    def __len__(self) -> int:
        return len(self.text)

    def code(self, marker: str) -> Code:
        return self.codes[ord(marker) - _FIRST_MARKER]

    def placed_codes(self) -> dict[int, Code]:
        return {match.start(): self.code(match[0]) for match in MARKER.finditer(self.text)}

    def pieces(self) -> list[Piece]:
        parts = _AROUND_MARKERS.split(self.text)
        return [self.code(part) if place % 2 else part for place, part in enumerate(parts) if part]

    def with_text(self, text: str) -> "Segment":
        return dataclasses.replace(self, text=text)

    def with_codes(self, found: Iterable[tuple[int, int, Code]]) -> "Segment":
        """Each code takes the place of a stretch. They come in order, and do not overlap."""
        codes, edits = list(self.codes), []
        for start, end, code in found:
            if len(codes) == _MOST_CODES:
                raise CorpusError(f"A paragraph may have {_MOST_CODES:,} tags at most: {self.text[:40]!r}...")
            edits.append((start, end, chr(_FIRST_MARKER + len(codes))))
            codes.append(code)
        return dataclasses.replace(self, text=edited(self.text, edits), codes=tuple(codes)) if edits else self

    def hiding(self, stretches: Iterable[tuple[int, int, Role]]) -> "Segment":
        """With these stretches of its text as codes, until `revealed`."""

        def hidden(start: int, end: int, role: Role) -> Code:
            inner = [self.code(marker) for marker in MARKER.findall(self.text, start, end)]
            return Code(self.text[start:end], role, keeps_order=any(code.keeps_order for code in inner), is_prose=True)

        return self.with_codes((start, end, hidden(start, end, role)) for start, end, role in stretches)

    def revealed(self, *, with_terms: bool = False) -> str:
        def shown(marker: regex.Match[str]) -> str:
            code = self.code(marker[0])
            if with_terms and code.term:
                return code.term
            return MARKER.sub(shown, code.text) if code.is_prose else marker[0]

        return MARKER.sub(shown, self.text)

    def escaped(self) -> str:
        text = self.revealed()
        for pattern, replacement in self.escapes:
            text = regex.sub(pattern, replacement, text)
        return text

    def written(self) -> str:
        """As plain text, with each code spelt out."""
        return MARKER.sub(lambda marker: self.code(marker[0]).text, self.escaped())

    def masked(self, word: str = " ", other: str = " ") -> str:
        """The text with one of these characters for each code."""
        return MARKER.sub(lambda marker: word if self.code(marker[0]).is_word else other, self.text)

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, self.text))

    def pairs(self) -> dict[int, int]:
        """The place of each code that opens a pair, in order, and that of the one that closes it."""
        opened: list[tuple[int, str]] = []
        counts: collections.Counter[str] = collections.Counter()
        pairs = {}
        for place, code in self.placed_codes().items():
            if code.role == "open":
                opened.append((place, code.name))
                counts[code.name] += 1
            while code.role == "close" and counts[code.name]:
                start, name = opened.pop()
                counts[name] -= 1
                if name == code.name:
                    pairs[start] = place
                    break
        return dict(sorted(pairs.items()))


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, done = [], 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])
