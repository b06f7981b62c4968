"""HTML's running text: which tags end a sentence, which lie inside one, and whose content stays as it is."""

import collections
import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from zoo.documents.html_tokens import TEMPLATE, TEMPLATE_MASK, Token
from zoo.documents.job import Job
from zoo.documents.parts import Escape, Markup, Part, Passage, markup, prose
from zoo.languages import is_language, language_code
from zoo.text.breaks import runs_on
from zoo.text.segment import Code, Piece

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
_TEMPLATES_VALUE = re.compile(r"\{\{(?![#/^>!]|\s*(else|end|if|range|with)\b)|<%=|<\?=")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s"'/=>]++)\s*+=\s*+("[^"]*"|'[^']*'|[^\s>]+)""")
_SEEN = ("alt", "title", "placeholder", "label", "aria-label", "aria-description")
_SEEN_META = re.compile(r"(?i)((og|twitter):)?(description|title|keywords)")
# Classes: Google's for text that stays, Mastodon's for tags and names, and those of fonts that draw a word as an icon.
_KEPT_CLASSES = {"notranslate", "hashtag", "mention", "h-card"}
_ICON = re.compile(r"\bmaterial-(icons|symbols)\b|\bmat-icon\b")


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

    def __init__(self, job: Job, line: int = 1, escape: Escape = escaped, escape_code: Escape | None = None) -> None:
        self.job, self.line, self.escape, self.escape_code = job, line, escape, escape_code
        self._parts: list[Part] = []
        self._pieces: list[Piece] = []
        self._original: list[str] = []
        self._open = [_Element("", True)]
        self._counts: collections.Counter[str] = collections.Counter()
        self._kept: list[Part] | None = None  # the content of an inline element that is not translated

    def parts(self) -> list[Part]:
        """Those since the last call."""
        self._end_passage()
        parts, self._parts = self._parts, []
        return parts

    @property
    def in_text(self) -> bool:
        return self._open[-1].is_text

    def add(self, tokens: Sequence[Token]) -> None:
        for place, token in enumerate(tokens, start=1):
            if not self._pieces:
                self.line = token.line
            if token.kind in ("start", "empty"):
                self._start(_with_value(token, tokens[place : place + 1]))
            elif token.kind == "end":
                self._end(token.name, token.original)
            elif token.kind == "text":
                for number, part in enumerate(TEMPLATE.split(token.original)):
                    if number % 2 == 0:
                        self.text(html.unescape(part), part)
                    elif _TEMPLATES_VALUE.match(part):
                        self.code(markup([part], "word"))
                    else:
                        self.between_passages([part])
            else:
                self.code(markup([token.original]))

    def text(self, text: str, original: str) -> None:
        if not self.in_text:
            self._keep([original])
        elif original:
            self._kept = None
            self._original.append(original)
            # The file's line breaks at either end are kept apart, in case they turn out to be layout.
            words = text.strip(_SPACE)
            before, _, after = text.partition(words) if words else (text, "", "")
            first, last = (Code(space, name="layout") if "\n" in space else space for space in (before, after))
            self._pieces += filter(None, [first, re.sub(f"[{_SPACE}]+", " ", words), last])

    def code(self, code: Markup) -> None:
        if not self.in_text:
            self._keep(list(code.parts))
            return
        self._kept = None
        self._original.append(_spelling(code.parts))
        self._pieces.append(code)

    def between_passages(self, parts: list[Part]) -> None:
        self._end_passage()
        self._parts += parts

    def _start(self, tag: Token) -> None:
        while tag.name not in _INLINE and tag.name in _ENDED_BY.get(block := self._innermost_block(), "").split():
            self._close(block)
        was_text, is_text = self.in_text, self._is_for_translation(tag)
        is_icon = bool(_ICON.search(f"{tag.name} {tag.attributes.get('class')}"))
        parts: list[Part] = self._attribute_parts(tag) if is_text else [tag.original]
        holds_text = is_text and tag.name not in _NOT_TEXT and not is_icon
        is_empty = tag.name in _VOID or tag.kind == "empty"
        if tag.name == "br":
            self.code(markup(parts, "break"))
        elif tag.name not in _INLINE and not self._in_kept:
            self.between_passages(parts)
        elif was_text and not holds_text:
            self.code(markup(parts, "mark" if is_icon else "word"))
            self._kept = parts
        else:
            self.code(markup(parts, "mark" if is_empty else "open", tag.name))
        if not is_empty:
            self._open.append(_Element(tag.name, holds_text))
            self._counts[tag.name] += 1

    def _end(self, name: str, original: str) -> None:
        if name in _INLINE or (self._in_kept and self._counts[name] and not self._ends_kept(name)):
            self.code(markup([original], "close", name))
        else:
            self.between_passages([original])
        self._close(name)

    def _is_for_translation(self, tag: Token) -> bool:
        """A quotation in another language is not."""
        choice, language = tag.attributes.get("translate"), tag.attributes.get("lang")
        if (choice or "").lower() == "no" or _KEPT_CLASSES.intersection(tag.attributes.get("class", "").split()):
            return False
        if language and is_language(language) and self.job.language("source") not in (None, language_code(language)):
            return False
        return self.in_text or choice is not None

    def _attribute_parts(self, tag: Token) -> list[Part]:
        parts: list[Part] = []
        done = 0
        for match in _ATTRIBUTE.finditer(tag.original):
            key = match[1].lower()
            if TEMPLATE_MASK in tag.attributes.get(key, TEMPLATE_MASK):
                continue
            if _is_seen(tag, key):
                text = prose(
                    [" ".join(tag.attributes[key].split())],
                    lambda translation: without_templates(html.escape(translation)),
                )
                parts += [tag.original[done : match.start(2)], Passage(match[2], ['"', text, '"'], f"line {tag.line}")]
                done = match.end()
            elif key in ("lang", "xml:lang") and (language := self.job.target_tag):
                parts += [tag.original[done : match.start(2)], f'"{html.escape(language)}"']
                done = match.end()
        return [*parts, tag.original[done:]]

    @property
    def _in_kept(self) -> bool:
        return self._kept is not None and not self.in_text

    def _ends_kept(self, name: str) -> bool:
        """Whether it is the end of a block that holds an inline element which was never closed."""
        return next(element for element in reversed(self._open) if element.name == name).is_text

    def _innermost_block(self) -> str:
        return next(
            (opened.name for opened in reversed(self._open[-_DEEPEST_INLINE:]) if opened.name not in _INLINE), ""
        )

    def _close(self, name: str) -> None:
        """With all that is still open inside it."""
        while self._counts[name]:
            closed = self._open.pop().name
            self._counts[closed] -= 1
            if closed == name:
                return

    def _keep(self, parts: list[Part]) -> None:
        if self._kept is None:
            self.between_passages(parts)
        else:
            self._kept += parts
            self._original.append(_spelling(parts))

    def _end_passage(self) -> None:
        original = "".join(self._original)
        if original.strip(_SPACE):
            text = prose(_with_boundaries(self._pieces), self.escape, self.escape_code)
            self._parts.append(Passage(original, [text], f"line {self.line}"))
        else:
            self._parts.append(original)
        self._pieces, self._original, self._kept = [], [], None


def _spelling(parts: Sequence[Part]) -> str:
    return "".join(part.original if isinstance(part, Passage) else str(part) for part in parts)


def _is_seen(tag: Token, key: str) -> bool:
    if key == "content" and tag.name == "meta":
        return bool(_SEEN_META.fullmatch(tag.attributes.get("name") or tag.attributes.get("property", "")))
    if key == "value" and tag.name == "input":  # a named button's value is sent to the server
        return tag.attributes.get("type") in ("button", "submit", "reset") and "name" not in tag.attributes
    return key in _SEEN and tag.name not in ("link", "style")


def _with_value(tag: Token, following: Sequence[Token]) -> Token:
    """An `<option>` without a value submits its text, and must go on submitting the source's."""
    if tag.name != "option" or "value" in tag.attributes or not following or following[0].kind != "text":
        return tag
    parts = TEMPLATE.split(re.sub(f"[{_SPACE}]+", " ", following[0].original).strip(" "))
    if not any(map(str.isalpha, "".join(parts[::2]))):
        return tag
    parts[::2] = [part.replace('"', "&quot;") for part in parts[::2]]
    return tag._replace(original=f'{tag.original[:7]} value="{"".join(parts)}"{tag.original[7:]}')


def _with_boundaries(pieces: list[Piece]) -> list[Piece]:
    """A `<br>` ends a sentence, unless that plainly goes on. So does each link of a menu."""
    words = [
        place for place, piece in enumerate(pieces) if (piece.is_word if isinstance(piece, Code) else piece.strip())
    ] or [0]
    settled: list[Piece] = []
    for place, piece in enumerate(pieces):
        last = settled[-1] if settled else ""
        if isinstance(piece, Code) and piece.name == "layout":
            if isinstance(last, Markup) and last.role in ("break", "boundary"):
                settled[-1] = markup([*last.parts, piece.text], last.role)
                continue
            piece = " " if words[0] < place < words[-1] else markup([piece.text])
        elif isinstance(piece, Markup) and piece.role == "break":
            if not runs_on(_text_of(settled[-4:]), _text_of(pieces[place + 1 : place + 3])):
                piece = markup(piece.parts, "boundary")
        elif isinstance(piece, Code) and (piece.role, piece.name) == ("open", "a"):
            for back, earlier in enumerate(reversed(settled[-4:])):
                if isinstance(earlier, Code) and (earlier.role, earlier.name) == ("close", "a"):
                    settled.insert(len(settled) - back, markup([], "boundary"))
                    settled.append(markup([], "boundary"))
                if isinstance(earlier, Code) or earlier.strip(" \xa0|·•/›»-–"):
                    break
        settled.append(piece)
    return settled


def _text_of(pieces: list[Piece]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))
