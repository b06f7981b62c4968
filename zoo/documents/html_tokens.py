"""HTML, cut by the standard library's parser into tokens that together spell it exactly."""

import html
import re
from html.parser import HTMLParser
from typing import Any, NamedTuple

from zoo.documents.html_flow import Flow
from zoo.documents.html_tags import Tag
from zoo.documents.parts import Code


class Token(NamedTuple):
    """Its `kind` is `start`, `end`, `text`, or `other` for a comment or a declaration."""

    kind: str
    tag: Tag
    line: int

    def add_to(self, flow: Flow) -> None:
        if self.kind == "start":
            flow.start(self.tag)
        elif self.kind == "end":
            flow.end(self.tag.name, self.tag.original)
        elif self.kind == "text":
            flow.text(html.unescape(self.tag.original), self.tag.original)
        else:
            flow.code(Code([self.tag.original]))


def tokens_of(text: str) -> list[Token]:
    parser = _Parser()
    parser.feed(text)
    whole = parser.getpos()
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    found = parser.found
    if unread := text[line_starts[whole[0] - 1] + whole[1] :]:
        # It holds back a tag or a script that has no end, and text that might go on.
        is_text = not parser.cdata_elem and not re.match(r"<[!?/A-Za-z]", unread)
        found.append(("text" if is_text else "unfinished", "", {}, whole))
    starts = [line_starts[line - 1] + column for _, _, _, (line, column) in found]
    each = zip(found, [0, *starts[1:]], [*starts[1:], len(text)], strict=False)
    return [Token(kind, Tag(name, own, text[start:end]), line) for (kind, name, own, (line, _)), start, end in each]


class _Parser(HTMLParser):
    cdata_elem: str | None

    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[str, str, dict[str, str], tuple[int, int]]] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.found.append(("start", tag, {key: value or "" for key, value in reversed(attrs)}, self.getpos()))

    def handle_endtag(self, tag: str) -> None:
        self.found.append(("end", tag, {}, self.getpos()))

    def handle_data(self, data: str) -> None:
        if not self.found or self.found[-1][0] != "text":
            self.found.append(("text", "", {}, self.getpos()))

    def handle_comment(self, data: str) -> None:
        self.found.append(("other", "", {}, self.getpos()))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser takes `<![...>` for a comment, where this parser might raise."""
        return self.parse_bogus_comment(i)

    handle_startendtag = handle_starttag
    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]
