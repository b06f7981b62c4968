"""The text of one Markdown paragraph, heading or cell."""

import collections
import html
import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from markdown_it.utils import EnvType

from zoo.documents.html_flow import Flow, without_templates
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.markdown_parser import PARSER, TEMPLATE
from zoo.documents.parts import Part, Passage, Untranslatable, markup, prose

_SYNTAX = re.compile(
    r"""[\\`*\[\]<~] | (?<![^\W_])_ | _(?![^\W_]) | &(?=\#?\w+;) | (?<=\ )\#(?=\#*$)
      | ^> | ^([-+\#=:])(?=\1*(?:\s|$))""",
    re.VERBOSE,
)
# It stands for each space in a template, which would end a link's address. Unicode reserves it for such uses.
_MASKED_SPACE = "\ufdd0"
# Whether a mark such as `*` works depends on its neighbours. Until those are known, NULs set off its two spellings.
_EMPHASIS = re.compile("\0([^\0]*)\0([^\0]*)\0")
_TITLE = re.compile(r"""(\]\([^"]*\s)("[^"]*"|'[^']*')(\s*\))""")


class Inline:
    """`joints` has what stands in the file between each two of the content's lines, such as a quotation's mark."""

    def __init__(self, content: str, joints: Sequence[str], environment: EnvType, line: int, job: Job) -> None:
        self.environment, self.line, self.job = environment, line, job
        self.tokens = self._parsed(content)
        self.was_escaped = {token.content for token in _flat(self.tokens) if token.type == "text_special"}
        self.closed_shortcodes = set(re.findall(r"\{\{[<%]\s*/([\w-]+)", content))
        lines = zip(joints, content.split("\n"), strict=False)
        self.hard_joints = (joint for joint, line in lines if line.endswith(("  ", "\\")))

    def _parsed(self, content: str) -> list[Token]:
        shown = TEMPLATE.sub(lambda template: template[0].replace(" ", _MASKED_SPACE), content)
        return PARSER.parseInline(shown, self.environment)[0].children or []

    def finished(self, translation: str) -> str:
        """With Markdown's marks for emphasis, or else with HTML's tags, if it then has the source's structure."""
        for spelling in (r"\1", r"\2"):
            text = _EMPHASIS.sub(spelling, translation.replace("!\0[", "\\!\0["))
            if _structure(self._parsed(re.sub(r"[\r\n][\s>]*", "\n", text))) == _structure(self.tokens):
                return text
        raise Untranslatable("would have other markup than its source")

    def _escaped(self, text: str) -> str:
        """A dollar sign is escaped only in a paragraph that does so, as some dialects would show the backslash."""
        text = re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", text))
        return without_templates(text.replace("$", "\\$") if "$" in self.was_escaped else text)

    def _escaped_code(self, code: str) -> str:
        """An address or a wiki's link stays as the file has it, but what was escaped there must not become markup."""
        is_plain = any(map(str.isalnum, code)) and "](" not in code and not self.was_escaped.intersection(code)
        return code if is_plain else self._escaped(code)

    def parts(self, children: Sequence[Token] | None = None) -> list[Part]:
        flow, tokens = (
            Flow(self.job, self.line, self._escaped, self._escaped_code),
            iter(self.tokens if children is None else children),
        )
        for token in tokens:
            if token.markup == "autolink":
                token = next(candidate for candidate in tokens if candidate.type == "link_close")
            spelling = _on_one_line(token.meta.get("spelling", token.markup + token.content + token.markup))
            if token.type == "text_special" and token.content in "\t\n\r ":
                flow.code(markup([token.markup]))
            elif token.type in ("text", "text_special", "softbreak"):
                text = " " if token.type == "softbreak" else _on_one_line(token.content)
                flow.text(text, token.markup if token.type == "text_special" else text)
            elif token.type == "hardbreak":
                joint = next(self.hard_joints, "\n")
                flow.code(markup([joint if joint.startswith("  ") else f"\\{joint}"], "break"))
            elif token.type == "html_inline":
                flow.add(tokens_of(spelling, self.line))
            elif token.type == "link_open":
                flow.code(markup(["\0[\0[\0"], "open", "a"))
            elif token.type == "link_close" and token.markup != "autolink":
                flow.code(markup(self._target(spelling), "close", "a"))
            elif token.type == "image":
                flow.code(markup(["![", *self.parts(token.children or []), *self._target(spelling)]))
            elif token.type == "template" and self._is_statement(spelling):
                flow.between_passages([spelling])
            elif token.tag in ("em", "strong", "s"):
                slash = "/" if token.nesting < 0 else ""
                flow.code(
                    markup([f"\0{token.markup}\0<{slash}{token.tag}>\0"], "close" if slash else "open", token.tag)
                )
            elif token.type == "footnote_ref":
                flow.code(markup([f"[^{token.meta['label']}]"]))
            else:
                flow.code(markup([spelling], "mark" if token.type == "attributes" else "word"))
        return flow.parts()

    def _is_statement(self, template: str) -> bool:
        """Liquid's tags, and Hugo's that come in pairs, hold text. The others stand for a word."""
        shortcode = re.match(r"\{\{[<%]\s*/?([\w-]+)", template)
        return template.startswith("{%") or bool(shortcode and shortcode[1] in self.closed_shortcodes)

    def _target(self, target: str) -> list[Part]:
        """A link's address stays, and its title is translated."""
        if not (match := _TITLE.fullmatch(target)) or "\\" in match[2] or TEMPLATE.search(target):
            return [target]

        def escape(text: str) -> str:
            return html.escape(text, quote=False).replace("\\", "\\\\").replace('"', '\\"')

        title = prose([html.unescape(match[2][1:-1])], escape)
        return [match[1], Passage(match[2], ['"', title, '"'], f"line {self.line}"), match[3]]


def _on_one_line(text: str) -> str:
    return text.replace("\n", " ").replace(_MASKED_SPACE, " ")


def _flat(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _flat(token.children or [])


def _structure(tokens: Sequence[Token]) -> collections.Counter[str]:
    """The elements and their addresses, however they are spelt."""
    found: collections.Counter[str] = collections.Counter()
    for token in _flat(tokens):
        if token.type == "html_inline":
            found[re.split(r"[\s>]", token.content)[0]] += 1
        elif token.type not in ("text", "text_special", "softbreak"):
            address = token.attrs.get("href", token.attrs.get("src", ""))
            found[f"<{'/' if token.nesting < 0 else ''}{token.tag or token.type}{address}"] += 1
    return found
