"""A program's message, as PO, XLIFF and JSON files hold them: with lines, placeholders, and ICU's plurals."""

import itertools
import warnings
from collections.abc import Iterator, Sequence

import regex

from zoo.documents.breaks import has_ending, runs_on
from zoo.documents.parts import Code, Escape, Part, Piece, Segment, plain_text, with_text_joined, written
from zoo.documents.placeholders import with_placeholders
from zoo.errors import ZooWarning

_CASE = r"\s*=?[\w-]+\s*\{"
_CHOICE = rf"\{{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\s*\d+)?{_CASE}"
_ICU = regex.compile(rf"(?P<start>{_CHOICE})|(?P<next>\}}{_CASE})|(?P<end>\}}\s*\}})|(?P<count>#)|\{{[^{{}}]*\}}")
# Placeholders that may hold a bar of their own.
_WITH_BARS = r"\{\{[^{}]*\}\}|\{\d+,\s*choice,(?:[^{}]|\{[^{}]*\}){0,200}\}"
# A line's end, a tab, or the bar between Vue's or Symfony's plural forms.
_BOUNDARY = regex.compile(rf"(?:{_WITH_BARS})(*SKIP)(*FAIL)|((?<! ) *+(?:(?:[\p{{Cc}}\u2028\u2029]\s*)+|\|+ *))")
# Ruby's `%{name}`, Qt's `%1` and Symfony's `%name%` leave other per cent signs alone.
_OF_PRINTF = regex.compile(r"%(?![{<]|L?\d$|\w+%$)")
_DEEPEST = 20


def message_parts(
    pieces: Sequence[Piece], escape: Escape = str, *, is_printf: bool = False, is_wrapped: bool = False
) -> list[Part]:
    """`escape` is that of the file around the message. If it `is_wrapped`, an indented line goes on from the last."""
    text = plain_text(pieces)
    message = _Message(text, escape, is_printf, is_wrapped)
    if regex.search(_CHOICE, text):
        pieces = message.with_choices(with_text_joined(pieces))
    return message.parts(pieces, message.guarded)


class _Message:
    def __init__(self, text: str, escape: Escape, is_printf: bool, is_wrapped: bool) -> None:
        self.escape, self.is_printf, self.is_wrapped = escape, is_printf, is_wrapped
        found = with_placeholders(text, is_printf=is_printf)
        codes = [written(piece.parts, {}) for piece in found if isinstance(piece, Code)]
        # What has a meaning in this message, the model may not add to it. Nor do we touch what it has as text.
        harmless = {"{": "(", "}": ")"} if "{" in text else {}
        harmless |= {"|": "/"} if "|" in text else {}
        harmless |= {"%": "%%"} if is_printf or any(map(_OF_PRINTF.match, codes)) else {}
        harmless |= {"'": "’"} if regex.search(r"\{\d", text) else {}  # Java takes any apostrophe for a quote
        harmless |= {"<": "&lt;"} if any(code.startswith("<") for code in codes) else {}
        as_text = plain_text(found).replace("|", "")  # a bar ends a segment, and so is in none
        self.harmless = str.maketrans({mark: other for mark, other in harmless.items() if mark not in as_text})
        # In ICU's syntax, an apostrophe before a placeholder would quote it.
        self.curls_apostrophes = "{" in text and "'{" not in text

    def guarded(self, text: str) -> str:
        text = text[:-1] + "’" if self.curls_apostrophes and text.endswith("'") and text[-2:-1].isalpha() else text
        return self.escape(text.translate(self.harmless))

    def guarded_in_case(self, text: str) -> str:
        """In a choice's case, `#` would stand for the count."""
        return self.guarded(text.replace("#", "\N{FULLWIDTH NUMBER SIGN}"))

    def parts(self, pieces: Sequence[Piece], guarded: Escape) -> list[Part]:
        """A segment for each line, or for several that a sentence runs over."""
        parts: list[Part] = []
        line: list[Piece] = []
        pieces = with_text_joined(pieces)
        for place, piece in enumerate(pieces, start=1):
            if isinstance(piece, Code):
                line.append(piece)
                continue
            first, *rest = _BOUNDARY.split(piece)
            line += with_placeholders(first, self.escape, is_printf=self.is_printf)
            for before, boundary, after in zip([first, *rest[1::2]], rest[::2], rest[1::2], strict=False):
                is_inside = bool(line) and (bool(after) or place < len(pieces))
                is_wrap = self.is_wrapped and is_inside and boundary.endswith((" ", "\t")) and not has_ending(before)
                if boundary.count("\n") == 1 and (is_wrap or runs_on(before, after)):
                    line.append(Code([self.escape(boundary)], "break"))
                else:
                    parts += [Segment(line, guarded), self.escape(boundary)]
                    line = []
                line += with_placeholders(after, self.escape, is_printf=self.is_printf)
        return [*parts, Segment(line, guarded)]

    def with_choices(self, pieces: list[Piece]) -> list[Piece]:
        """Each of ICU's choices becomes one noun, whose cases are translated each by itself."""
        case: list[Piece] = []
        outer: list[tuple[list[Piece], list[Part]]] = []
        for kind, piece in itertools.chain.from_iterable(map(_icu_tokens, pieces)):
            if isinstance(piece, Code) or not (kind == "start" or (kind and outer)):
                case.append(piece)
            elif kind == "count":
                case.append(Code(["#"], "number"))
            elif kind == "start":
                if len(outer) == _DEEPEST:
                    break
                outer.append((case, [self.escape(piece)]))
                case = []
            else:
                outer[-1][1].extend([*self.parts(case, self.guarded_in_case), self.escape(piece)])
                case = []
                if kind == "end":
                    case, choice = outer.pop()
                    case.append(Code(choice, "noun"))
        if not outer:
            return case
        message = f"{plain_text(pieces)[:60]!r} has a choice that does not end or is too deep, and is left as it is."
        warnings.warn(message, ZooWarning, stacklevel=2)
        return [piece if isinstance(piece, Code) else Code([self.escape(piece)]) for piece in pieces]


def _icu_tokens(piece: Piece) -> Iterator[tuple[str | None, Piece]]:
    if isinstance(piece, Code):
        yield None, piece
        return
    end = 0
    for match in _ICU.finditer(piece):
        yield from ((None, piece[end : match.start()]), (match.lastgroup, match[0]))
        end = match.end()
    yield None, piece[end:]
