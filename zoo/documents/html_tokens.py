"""HTML, cut by the standard library's parser into tokens that together spell it exactly."""

import html
import re
from html.parser import HTMLParser
from typing import Any, NamedTuple

from zoo.documents.html_flow import Flow
from zoo.documents.html_tags import HIDDEN, Tag
from zoo.documents.parts import Code

# The syntax of Jinja, Liquid, Handlebars, ERB and PHP. It may stand anywhere, and hold quotes and brackets.
_TEMPLATE = re.compile(
    r"""( \{\{\{?[^{}]*\}\}\}? | \{%.{0,2000}?%\} | \{\#.{0,2000}?\#\} | <%.{0,2000}?%>
        | <\?(?:php|=).*?(?:\?>|\Z) | <\?.{0,2000}?\?> )""",
    re.DOTALL | re.VERBOSE,
)
_VALUE = re.compile(r"\{\{(?![#/^>!]|\s*(else|end|if|range|with)\b)|<%=|<\?=")


class Token(NamedTuple):
    """Its `kind` is `start`, `end`, `text`, `other` for a comment or a declaration, or `unfinished`."""

    kind: str
    tag: Tag
    line: int

    def add_to(self, flow: Flow) -> None:
        if self.kind == "start":
            flow.start(self.tag)
        elif self.kind == "end":
            flow.end(self.tag.name, self.tag.original)
        elif self.kind == "text":
            self._add_text(flow)
        else:
            flow.code(Code([self.tag.original]))

    def _add_text(self, flow: Flow) -> None:
        for place, part in enumerate(_TEMPLATE.split(self.tag.original)):
            if place % 2 == 0:
                flow.text(html.unescape(part), part)
            elif _VALUE.match(part):
                flow.code(Code([part], "noun"))
            else:
                flow.between_sentences([part])


def tokens_of(text: str) -> list[Token]:
    parser = _Parser()
    shown = _TEMPLATE.sub(lambda match: re.sub(".", HIDDEN, match[0]), text)
    parser.feed(shown)
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    found, (last_line, last_column) = parser.found, parser.getpos()
    if unread := shown[line_starts[last_line - 1] + last_column :]:
        # It holds back a tag or a script that has no end, and text that might go on.
        is_text = not parser.cdata_elem and not re.match(r"<[!?/A-Za-z]", unread)
        found.append(("text" if is_text else "unfinished", Tag(), parser.getpos()))
    starts = [line_starts[line - 1] + column for _, _, (line, column) in found]
    each = zip(found, [0, *starts[1:]], [*starts[1:], len(text)], strict=False)
    return [Token(kind, tag._replace(original=text[start:end]), line) for (kind, tag, (line, _)), start, end in each]


class _Parser(HTMLParser):
    cdata_elem: str | None

    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[str, Tag, tuple[int, int]]] = []

    def handle_starttag(self, tag: str, attrs: Any, is_closed: bool = False) -> None:
        attributes = {key: value or "" for key, value in reversed(attrs)}
        self.found.append(("start", Tag(tag, attributes, is_closed), self.getpos()))

    def handle_startendtag(self, tag: str, attrs: Any) -> None:
        self.handle_starttag(tag, attrs, is_closed=True)

    def handle_endtag(self, tag: str) -> None:
        self.found.append(("end", Tag(tag), self.getpos()))

    def handle_data(self, data: str) -> None:
        if not self.found or self.found[-1][0] != "text":
            self.found.append(("text", Tag(), self.getpos()))

    def handle_comment(self, data: str) -> None:
        self.found.append(("other", Tag(), self.getpos()))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser takes `<![...>` for a comment, where this parser might raise."""
        return self.parse_bogus_comment(i)

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]
