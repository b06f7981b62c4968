"""HTML's running text: which tags end a sentence, which lie inside one, and whose content stays as it is."""

import collections
import html
import re
from typing import NamedTuple

from zoo.documents.breaks import runs_on
from zoo.documents.html_tags import Tag
from zoo.documents.job import Job
from zoo.documents.parts import Code, Escape, Part, Passage, Piece, Segment, plain_text, with_text_joined, written
from zoo.documents.placeholders import with_placeholders

_INLINE = set(
    "a abbr b bdi bdo big cite code data del dfn em font i img input ins kbd mark math q s samp small span strike "
    "strong sub sup svg time tt u var wbr".split()
)
_VOID = set("area base br col embed hr img input link meta param source track wbr".split())
_NOT_TEXT = set("code kbd math pre samp script style svg textarea tt var".split())
_PARAGRAPH_ENDERS = "address article aside blockquote div dl fieldset figure footer form h1 h2 h3 h4 h5 h6 header hr"
_PARAGRAPH_ENDERS += " main nav ol p pre section table ul li dd dt td th tr"
# The elements that need no end tag, and the start tags that end them.
_ENDED_BY = {"p": _PARAGRAPH_ENDERS, "li": "li", "dt": "dt dd", "dd": "dt dd", "option": "option optgroup"}
_ENDED_BY |= {"td": "td th tr tbody tfoot", "th": "td th tr tbody tfoot", "tr": "tr tbody tfoot", "head": "body"}
_DEEPEST_INLINE = 20
_SPACE = " \t\r\n\f"


class _Element(NamedTuple):
    name: str
    is_text: bool


def escaped(text: str) -> str:
    return without_templates(html.escape(text, quote=False))


def without_templates(text: str) -> str:
    """A site's generator would run `{{` and `{%`."""
    return re.sub(r"\{(?=[{%])", "&#123;", text)


class Flow:
    """Takes a document's tags and text in order, and gives its parts."""

    def __init__(self, job: Job, escape: Escape = escaped) -> None:
        self.job, self.escape = job, escape
        self._parts: list[Part] = []
        self._pieces: list[Piece] = []
        self._original: list[str] = []
        self._open = [_Element("", True)]
        self._counts: collections.Counter[str] = collections.Counter()
        self._kept: list[Part] | None = None  # the content of an inline element that is not translated

    def parts(self) -> list[Part]:
        """Those since the last call."""
        self._end_sentence()
        parts, self._parts = self._parts, []
        return parts

    @property
    def in_text(self) -> bool:
        return self._open[-1].is_text

    def text(self, text: str, original: str) -> None:
        if not original:
            return
        if not self.in_text:
            self._keep([original])
            return
        self._kept = None
        self._original.append(original)
        text = re.sub(f"[{_SPACE}]+", " ", text)
        if self._pieces and isinstance(last := self._pieces[-1], Code) and last.role == "break":
            last.parts, text = [*last.parts, _leading_space(original)], text.lstrip(" ")

        def spelt(found: str) -> str:
            """An address stays as the file has it, but what was escaped there must not become a tag or a formula."""
            was_escaped = found not in original or "<" in found or f"\\{found}" in original
            return self.escape(found) if was_escaped else found

        self._pieces += with_placeholders(text, spelt)

    def code(self, code: Code) -> None:
        if not self.in_text:
            self._keep(list(code.parts))
            return
        self._kept = None
        self._original.append(written(code.parts, {}))
        self._pieces.append(code)

    def start(self, tag: Tag) -> None:
        while tag.name not in _INLINE and tag.name in _ENDED_BY.get(block := self._innermost_block(), "").split():
            self._close(block)
        was_text = self.in_text
        is_text = tag.is_for_translation(was_text, self.job)
        parts: list[Part] = tag.parts(self.job) if is_text else [tag.original]
        holds_text = is_text and tag.name not in _NOT_TEXT
        is_empty = tag.name in _VOID or tag.is_closed
        if tag.name == "br":
            self.code(Code(parts, "break"))
        elif tag.name not in _INLINE and not self._in_noun:
            self.between_sentences(parts)
        elif was_text and not holds_text:
            self.code(Code(parts, "noun"))
            self._kept = parts
        else:
            self.code(Code(parts, name=tag.name, opens=not is_empty))
        if not is_empty:
            self._open.append(_Element(tag.name, holds_text))
            self._counts[tag.name] += 1

    def end(self, name: str, original: str) -> None:
        if name in _INLINE or (self._in_noun and self._counts[name] and not self._ends_noun(name)):
            self.code(Code([original], name=name, closes=True))
        else:
            self.between_sentences([original])
        self._close(name)

    @property
    def _in_noun(self) -> bool:
        return self._kept is not None and not self.in_text

    def _ends_noun(self, name: str) -> bool:
        """Whether it is the end of a block that holds an inline element which was never closed."""
        return next(element for element in reversed(self._open) if element.name == name).is_text

    def _innermost_block(self) -> str:
        return next((own.name for own in reversed(self._open[-_DEEPEST_INLINE:]) if own.name not in _INLINE), "")

    def _close(self, name: str) -> None:
        """With all that is still open inside it."""
        while self._counts[name]:
            closed = self._open.pop().name
            self._counts[closed] -= 1
            if closed == name:
                return

    def _keep(self, parts: list[Part]) -> None:
        if self._kept is None:
            self.between_sentences(parts)
        else:
            self._kept += parts
            self._original.append(written(parts, {}))

    def between_sentences(self, parts: list[Part]) -> None:
        self._end_sentence()
        self._parts += parts

    def _end_sentence(self) -> None:
        if original := "".join(self._original):
            # The space at its ends is the file's layout.
            before, after = _leading_space(original), original[len(original.rstrip(_SPACE)) :]
            lines = _lines(with_text_joined(self._pieces), self.escape)
            self._parts.append(Passage(original, lines, lambda text: before + text.strip(_SPACE) + after))
        self._pieces, self._original, self._kept = [], [], None


def _leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip(_SPACE))]


def _lines(pieces: list[Piece], escape: Escape) -> list[Part]:
    """A line break ends a segment, unless the sentence plainly goes on. So does each link of a menu."""
    parts: list[Part] = []
    line: list[Piece] = []
    for place, piece in enumerate(pieces):
        before, after = plain_text(line[-2:]), plain_text(pieces[place + 1 : place + 2])
        if isinstance(piece, Code) and piece.role == "break" and not runs_on(before, after):
            parts += [Segment(line, escape), *piece.parts]
            line = []
        elif isinstance(piece, Code) and piece.name == "a" and piece.opens and _ends_in_link(line):
            separator = [line.pop()] if isinstance(line[-1], str) else []
            parts += [Segment(line, escape), Segment(separator, escape)]
            line = [piece]
        else:
            line.append(piece)
    return [*parts, Segment(line, escape)]


def _ends_in_link(line: list[Piece]) -> bool:
    is_link_end = any(isinstance(own, Code) and own.name == "a" and own.closes for own in line[-2:])
    return is_link_end and not plain_text(line[-1:]).strip(" \xa0|·•/›»-–")
