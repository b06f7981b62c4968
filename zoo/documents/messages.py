"""A program's message, as PO, XLIFF and JSON files hold them: with lines, placeholders, and ICU's choices."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyicumessageformat
import regex

from zoo.documents.parts import Escape, Part, Prose, Untranslatable, markup
from zoo.documents.plurals import categories
from zoo.text.breaks import has_ending, runs_on
from zoo.text.finding import UNKNOWN, with_codes_found
from zoo.text.segment import MARKER, Code, Piece, Segment
from zoo.text.syntaxes import COUNT, ICU, IN_MESSAGES, QUOTED, Syntax

_CHOICE = regex.compile(r"\{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal)\s*+,")
_ICU = pyicumessageformat.Parser({"require_other": False, "maximum_depth": 20})
_OPENING, _CLOSING = ({"type": "syntax", "text": brace} for brace in "{}")

Tokens = Iterator[Mapping[str, str]]


@dataclasses.dataclass(frozen=True)
class Messages:
    """How a file holds its messages.

    Args:
        language: The target's, whose plural forms a message is given.
        declared: The syntaxes that the file says a message has.
        is_wrapped: An indented line goes on from the last.
    """

    language: str | None
    escape: Escape = str
    declared: tuple[Syntax, ...] = ()
    is_wrapped: bool = False

    def parts(self, pieces: Iterable[Piece], counts: Sequence[int] = ()) -> list[Part]:
        """`counts` are those that the message serves, if it is a plural form."""
        source = Segment.of(pieces)
        # Only Java's and ICU's messages double their apostrophes.
        declared = self.declared + ((QUOTED,) if "''" in source.text and "{" in source.text else ())
        if _CHOICE.search(source.text):
            tokens: list[Mapping[str, str]] = []
            try:
                _ICU.parse(source.text, tokens)
            except SyntaxError as error:
                return [Untranslatable(f"is no valid ICU message ({error})")]
            icu = dataclasses.replace(self, declared=(*declared, ICU))
            return [icu._prose(icu._icu_pieces(iter(tokens), source), counts)]
        message = dataclasses.replace(self, declared=declared)._prose(source.pieces(), counts)
        if not message.segment.has_words and any(code.name == UNKNOWN for code in message.segment.codes):
            return [Untranslatable("looks like code, and not like words")]
        return [message]

    def _prose(self, pieces: list[Piece], counts: Sequence[int]) -> Prose:
        segment = with_codes_found(Segment.of(pieces), self.declared, IN_MESSAGES)
        if QUOTED in self.declared:
            segment = segment.with_text(segment.text.replace("''", "'"))
        segment = self._with_breaks(segment)

        codes = list(segment.codes)
        if counts and (numbers := [place for place, code in enumerate(codes) if code.role == "number"]):
            codes[numbers[0]] = dataclasses.replace(codes[numbers[0]], shown=str(counts[0]))
        segment = dataclasses.replace(segment, codes=tuple(codes))

        accelerators = [place for place, code in segment.placed_codes().items() if code.name == "accelerator"]
        if len(accelerators) != 1:
            return Prose(segment, self.escape)
        before, marker, after = segment.text.partition(segment.text[accelerators[0]])
        finish = functools.partial(_with_accelerator, marker, after[0])
        return Prose(segment.with_text(before + after), self.escape, finish=finish)

    def _with_breaks(self, segment: Segment) -> Segment:
        """A line's end is a boundary, unless a sentence runs over it."""
        ends = [place for place, code in segment.placed_codes().items() if code.role == "boundary"]
        breaks = []
        for last, place, following in zip([-1, *ends], ends, [*ends[1:], len(segment)], strict=False):
            code, before, after = (
                segment.code(segment.text[place]),
                segment.text[last + 1 : place],
                segment.text[place + 1 : following],
            )
            is_wrap = (
                self.is_wrapped and before and after and code.text.endswith((" ", "\t")) and not has_ending(before)
            )
            if code.text.count("\n") == 1 and (is_wrap or runs_on(before, after)):
                breaks.append((place, place + 1, Code(code.text, "break")))
        return segment.with_codes(breaks)

    def _icu_pieces(self, tokens: Tokens, whole: Segment) -> list[Piece]:
        """Up to the end of a case."""
        pieces: list[Piece] = []
        for token in tokens:
            if token == _CLOSING:
                break
            if token == _OPENING:
                pieces += self._argument(tokens, whole)
            else:
                pieces += whole.with_text(token["text"]).pieces()
        return pieces

    def _argument(self, tokens: Tokens, whole: Segment) -> list[Piece]:
        """A choice becomes one word, whose cases are translated each by itself."""
        text, kind, selector = "{", "", ""
        head, cases = "", {}
        for token in tokens:
            if token == _OPENING:
                cases[selector], text = (text, self._icu_pieces(tokens, whole)), ""
                continue
            if token["type"] == "type":
                kind = token["text"]
            elif token["type"] == "selector":
                selector = token["text"]
                if not cases:
                    head, text = text.rstrip(), text[len(text.rstrip()) :]
            text += token["text"]
            if token == _CLOSING:
                break
        if not cases or MARKER.search(head + text + "".join(lead for lead, _ in cases.values())):
            return (
                whole.with_text(text).pieces()
                if not cases
                else [markup([Untranslatable("has a tag between its cases")])]
            )

        forms = categories(self.language, ordinal=kind == "selectordinal") if kind != "select" else {}
        in_case = dataclasses.replace(self, declared=(*self.declared, COUNT)) if kind != "select" else self
        parts: list[Part] = [self.escape(head)]
        for name, (lead, pieces) in _with_all_forms(cases, forms).items():
            parts += [self.escape(lead) + "{", in_case._prose(pieces, forms.get(name, ())), "}"]
        return [markup([*parts, self.escape(text)], "word")]


def _with_all_forms(
    cases: dict[str, tuple[str, list[Piece]]], forms: Mapping[str, list[int]]
) -> dict[str, tuple[str, list[Piece]]]:
    """A form that the source lacks is translated from `other`. So is "One file", where `one` serves 0 or 21 too."""
    if "other" not in cases:
        return cases
    complete, (lead, pieces) = {name: case for name, case in cases.items() if name != "other"}, cases["other"]
    for name, counts in forms.items():
        serves_more = any(count != 1 and f"={count}" not in cases for count in counts)
        if name not in cases or (name == "one" and serves_more and _codes(cases[name][1]) < _codes(pieces)):
            complete[name] = lead.replace("other", name), pieces
    return complete | {"other": cases["other"]}


def _codes(pieces: list[Piece]) -> int:
    return sum(piece.count("{") + piece.count("#") if isinstance(piece, str) else 1 for piece in pieces)


def _with_accelerator(marker: str, letter: str, translation: str) -> str:
    """Before the same letter, or else before the first. Scripts without case name the key in brackets."""
    for pattern in (rf"\b{letter}", letter, r"\p{Cased}"):
        if match := regex.search(rf"&\w+;(*SKIP)(*FAIL)|{pattern}", translation, regex.IGNORECASE):
            return translation[: match.start()] + marker + translation[match.start() :]
    return f"{translation}({marker}{letter.upper()})"
