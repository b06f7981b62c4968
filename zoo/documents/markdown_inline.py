"""The text of one Markdown paragraph, heading or cell, as markdown-it reads it."""

import functools
import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

from zoo import extras
from zoo.documents.html_flow import Flow, without_templates
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.markdown_marks import LINK_START, emphasis
from zoo.documents.parts import Code, Part, Passage, Segment
from zoo.documents.placeholders import with_placeholders

_SYNTAX = re.compile(
    r"""[\\`*\[\]<~] | (?<![^\W_])_ | _(?![^\W_]) | &(?=\#?\w+;) | (?<=\ )\#(?=\#*$)
      | ^> | ^([-+\#=])(?=\1*(?:\s|$))""",
    re.VERBOSE,
)
# Of other dialects: a footnote's mark, a heading's id, mathematics, and the templates of Hugo and Jekyll.
_MARK = re.compile(r"\[\^[^\s\]]+\]|\{:? ?[#.][^{}]*\}")
_FORMULA = re.compile(
    r"""\\\( (?: \w{1,2} | (?=[^\\]{0,500}(?:[=+^_(]|\\[A-Za-z{])) .{1,500}? ) \\\)
      | \\\[ (?=[^\\]{0,500}(?:[=^]|\\[A-Za-z{])) .{1,500}? \\\]
      | \$\$[^$]+\$\$ | \$[^\s$](?:[^$]*[^\s$])?\$(?!\w)""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE = re.compile(r"\{\{[<%].{0,2000}?[>%]\}\}|\{%.{0,2000}?%\}|\{\{[^{}]{0,2000}\}\}", re.DOTALL)
_DIALECTS = {"mark": _MARK, "formula": _FORMULA, "template": _TEMPLATE}
# It stands for each space in a template, which would end a link's address. Unicode reserves it for such uses.
_HIDDEN_SPACE = "\ufdd0"
_TITLE = re.compile(r"""(\]\(.*\s)("[^"]*"|'[^']*')(\s*\))""")


def escaped(text: str) -> str:
    return without_templates(re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", text)))


def _escaped_with_dollars(text: str) -> str:
    """For a paragraph that escapes them. Elsewhere it may do harm, as some dialects would show the backslash."""
    return escaped(text).replace("$", "\\$")


@functools.cache
def parser() -> Any:
    """CommonMark with GitHub's tables. Its tokens for links and code also say how they were spelt."""
    library = extras.require("markdown_it", extra="documents", purpose="Markdown")
    markdown = library.MarkdownIt("commonmark").enable(["table", "strikethrough"])
    markdown.validateLink = lambda url: True  # nothing is rendered here
    for name, rule in (("backticks", "backtick"), ("link", "link"), ("image", "image"), ("autolink", "autolink")):
        markdown.inline.ruler.at(name, functools.partial(_with_spelling, getattr(library.rules_inline, rule)))
    markdown.inline.ruler.before("text", "other_dialects", _other_dialects)
    markdown.block.ruler.at("reference", functools.partial(_unless_footnote, library.rules_block.reference))
    return markdown


def _unless_footnote(rule: Any, state: Any, line: int, *others: Any) -> bool:
    """A footnote of one word would pass for a link's address."""
    return not state.src.startswith("[^", state.bMarks[line] + state.tShift[line]) and rule(state, line, *others)


def _with_spelling(rule: Any, state: Any, silent: bool) -> bool:
    start, count = state.pos, len(state.tokens)
    if not rule(state, silent):
        return False
    if not silent and len(state.tokens) > count:
        token, label_start = state.tokens[-1], start + (state.src[start] == "!")
        token.meta["spelling"] = state.src[start : state.pos]
        if state.src[label_start] == "[":
            label_end = state.md.helpers.parseLinkLabel(state, label_start)
            label, target = state.src[label_start + 1 : label_end], state.src[label_end : state.pos]
            # A link whose text is also its reference's name must keep that name.
            token.meta["target"] = f"][{label}]" if target in ("]", "][]") else target
    return True


def _other_dialects(state: Any, silent: bool) -> bool:
    for kind, pattern in _DIALECTS.items():
        if match := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push(kind, "", 0).meta["spelling"] = match[0]
            state.pos = match.end()
            return True
    return False


def inline_parts(content: str, joints: Sequence[str], references: dict[str, Any], job: Job) -> list[Part]:
    """`joints` has what stands in the file between each two of the content's lines, such as a quotation's mark."""
    flow = Flow(job, _escaped_with_dollars if "\\$" in content else escaped)
    hard_joints = (
        joint for joint, line in zip(joints, content.split("\n"), strict=False) if line.endswith(("  ", "\\"))
    )
    shown = _TEMPLATE.sub(lambda template: template[0].replace(" ", _HIDDEN_SPACE), content)
    _add(parser().parseInline(shown, references)[0].children, flow, hard_joints, content)
    return flow.parts()


def _add(children: Sequence[Any], flow: Flow, hard_joints: Iterator[str], content: str) -> None:
    tokens = iter(children)
    for token in tokens:
        spelling = {key: _on_one_line(value) for key, value in token.meta.items() if isinstance(value, str)}
        if token.type in ("text", "text_special", "softbreak"):
            text = " " if token.type == "softbreak" else token.content.replace(_HIDDEN_SPACE, " ")
            flow.text(text, text if text in content else flow.escape(text))
        elif token.type == "hardbreak":
            joint = next(hard_joints, "\n")
            flow.code(Code([joint if joint.startswith("  ") else f"\\{joint}"], "break"))
        elif token.type == "html_inline":
            for own in tokens_of(_on_one_line(token.content)):
                own.add_to(flow)
        elif token.type == "link_open" and token.markup == "autolink":
            closing = next(own for own in tokens if own.type == "link_close")
            flow.code(Code([_on_one_line(closing.meta["spelling"])], "noun"))
        elif token.type == "link_open":
            flow.code(Code([LINK_START], name="a", opens=True))
        elif token.type == "link_close":
            flow.code(Code(_target(spelling["target"]), name="a", closes=True))
        elif token.type == "image":
            description = Flow(flow.job, flow.escape)
            _add(token.children or [], description, hard_joints, content)
            flow.code(Code(["![", *description.parts(), *_target(spelling["target"])]))
        elif token.type == "template" and _is_statement(spelling["spelling"], content):
            flow.between_sentences([spelling["spelling"]])
        elif token.nesting:
            opens = token.nesting > 0
            flow.code(Code([emphasis(token.markup, opens=opens)], name=token.tag, opens=opens, closes=not opens))
        else:
            flow.code(Code([spelling["spelling"]], "mark" if token.type == "mark" else "noun"))


def _on_one_line(text: str) -> str:
    return text.replace("\n", " ").replace(_HIDDEN_SPACE, " ")


def _is_statement(template: str, content: str) -> bool:
    """Liquid's tags, and Hugo's that come in pairs, hold text. The others stand for a word."""
    shortcode = re.match(r"\{\{[<%]\s*/?([\w-]+)", template)
    return template.startswith("{%") or bool(shortcode and shortcode[1] in _closed_shortcodes(content))


@functools.lru_cache(maxsize=1)  # so that a paragraph is scanned once, however many it has
def _closed_shortcodes(content: str) -> set[str]:
    return set(re.findall(r"\{\{[<%]\s*/([\w-]+)", content))


def _target(target: str) -> list[Part]:
    """A link's address stays, and its title is translated."""
    if not (match := _TITLE.fullmatch(target)) or "\\" in match[2] or _TEMPLATE.search(target):
        return [target]

    def escape(text: str) -> str:
        return html.escape(text, quote=False).replace("\\", "\\\\").replace('"', '\\"')

    title = Segment(with_placeholders(html.unescape(match[2][1:-1]), escape), escape)
    return [match[1], Passage(match[2], ['"', title, '"']), match[3]]
