"""HTML, cut by the standard library's parser into tokens that together spell it exactly."""

import re
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import NamedTuple

# The syntax of Jinja, Liquid, Handlebars, ERB and PHP. It may stand anywhere, and hold quotes and brackets.
TEMPLATE = re.compile(
    r"""( \{\{\{?[^{}]*\}\}\}? | \{%.{0,2000}?%\} | \{\#.{0,2000}?\#\} | <%.{0,2000}?%>
        | <\?(?:php|=).*?(?:\?>|\Z) | <\?.{0,2000}?\?> )""",
    re.DOTALL | re.VERBOSE,
)
# The parser sees this in place of each character of that syntax.
TEMPLATE_MASK = "\ue000"

Attributes = list[tuple[str, str | None]]


class Token(NamedTuple):
    """Its `kind` is `start`, `empty` for `<a/>`, `end`, `text`, `other` as for a comment, or `unfinished`."""

    kind: str
    name: str = ""
    attributes: Mapping[str, str] = {}
    original: str = ""
    line: int = 0


def tokens_of(text: str, first_line: int = 1) -> list[Token]:
    parser = _Parser()
    shown = TEMPLATE.sub(lambda match: re.sub(".", TEMPLATE_MASK, match[0]), text)
    parser.feed(shown)
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    last_line, last_column = parser.getpos()
    if unread := shown[line_starts[last_line - 1] + last_column :]:
        # It holds back a tag or a script that has no end, and text that might go on.
        is_text = not parser.cdata_elem and not re.match(r"<[!?/A-Za-z]", unread)
        parser.note(Token("text" if is_text else "unfinished"))
    starts = [line_starts[line - 1] + column for _, (line, column) in parser.found]
    each = zip(parser.found, [0, *starts[1:]], [*starts[1:], len(text)], strict=False)
    return [
        token._replace(original=text[start:end], line=first_line + line - 1) for (token, (line, _)), start, end in each
    ]


class _Parser(HTMLParser):
    cdata_elem: str | None

    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[Token, tuple[int, int]]] = []

    def note(self, token: Token) -> None:
        if not (self.found and token.kind == self.found[-1][0].kind == "text"):
            self.found.append((token, self.getpos()))

    def handle_starttag(self, tag: str, attrs: Attributes, kind: str = "start") -> None:
        self.note(Token(kind, tag, {key: value or "" for key, value in reversed(attrs)}))

    def handle_startendtag(self, tag: str, attrs: Attributes) -> None:
        self.handle_starttag(tag, attrs, "empty")

    def handle_endtag(self, tag: str) -> None:
        self.note(Token("end", tag))

    def handle_data(self, data: str) -> None:
        self.note(Token("text"))

    def handle_comment(self, data: str) -> None:
        self.note(Token("other"))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser takes `<![...>` for a comment, where this parser might raise."""
        return self.parse_bogus_comment(i)

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]
