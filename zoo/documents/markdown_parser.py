"""markdown-it, with GitHub's tables and the extensions of the common site generators."""

import bisect
import functools
import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

DEEPEST = 100
TEMPLATE = re.compile(r"\{\{[<%].{0,2000}?[>%]\}\}|\{%.{0,2000}?%\}|\{\{[^{}]{0,2000}\}\}", re.DOTALL)
# No plugin reads these. Inline: attributes such as a heading's id, LaTeX's formulas, and a site's templates.
_INLINE = {
    "attributes": re.compile(r"\{(?::? ?[#.]|/\*)[^{}]{0,200}\}"),
    "formula": re.compile(
        r"""\\\( (?: \w{1,2} | (?=[^\\]{0,500}(?:[=+^_(]|\\[A-Za-z{])) .{1,500}? ) \\\)
          | \\\[ (?=[^\\]{0,500}(?:[=^]|\\[A-Za-z{])) .{1,500}? \\\]""",
        re.VERBOSE | re.DOTALL,
    ),
    "template": TEMPLATE,
}
# Blocks that are not prose, by how their first line begins and what ends them.
_BLOCKS = {
    re.compile(opening): re.compile(closing)
    for opening, closing in {
        r"\{\{[<%] *highlight": r"/highlight *[>%]\}\}",
        r"\{\{<[^}]*$": r">\}\}",
        r"\{%-? *highlight": r"endhighlight *-?%\}",
        r"\{%-? *comment": r"endcomment *-?%\}",
        r"\$\$(?!.*\$\$)": r"\$\$",
        r"\\\[\s*$": r"\\\]",
        r"""import (?=\{[^}]*$|.* from ['"])|export (const|default|function) |::: \w+\.""": r"(?=\n[ \t]*\n|\n?\Z)",
    }.items()
}


def _with_spelling(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    """The token of a link or a piece of code also says how it was spelt."""
    start, count = state.pos, len(state.tokens)
    if not rule(state, silent):
        return False
    if not silent and len(state.tokens) > count:
        token = state.tokens[-1]
        label_start = start + 1 if state.src[start] == "!" else start
        token.meta["spelling"] = state.src[start : state.pos]
        if state.src[label_start] == "[":
            label_end = state.md.helpers.parseLinkLabel(state, label_start)
            label, target = state.src[label_start + 1 : label_end], state.src[label_end : state.pos]
            # A link whose text is also its reference's name must keep that name.
            token.meta["spelling"] = f"][{label}]" if target in ("]", "][]") else target
    return True


def _other_inline(state: StateInline, silent: bool) -> bool:
    for kind, pattern in _INLINE.items():
        if match := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push(kind, "", 0).meta["spelling"] = match[0]
            state.pos = match.end()
            return True
    return False


def _other_block(state: StateBlock, line: int, last_line: int, silent: bool) -> bool:
    start, found = state.bMarks[line] + state.tShift[line], state.env.setdefault("closings", {})
    for opening, closing in _BLOCKS.items():
        if not (match := opening.match(state.src, start, state.eMarks[line])):
            continue
        if closing not in found or (found[closing] and found[closing].start() < match.end()):  # none is sought twice
            found[closing] = closing.search(state.src, match.end())
        if found[closing]:
            if not silent:
                state.line = min(bisect.bisect_left(state.eMarks, found[closing].end(), line) + 1, last_line)
            return True
    return False


PARSER = MarkdownIt("commonmark", {"maxNesting": DEEPEST}).enable(["table", "strikethrough"]).disable("text_join")
PARSER.use(admon_plugin).use(deflist_plugin).use(
    footnote_plugin, inline=False, move_to_end=False, always_match_refs=True
)
# Its rule for blocks would take a paragraph that only begins with a formula, and all up to the next one.
PARSER.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True).disable("math_block")
PARSER.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered here
for _name, _rule in (("backticks", "backtick"), ("link", "link"), ("image", "image"), ("autolink", "autolink")):
    PARSER.inline.ruler.at(_name, functools.partial(_with_spelling, getattr(rules_inline, _rule)))
PARSER.inline.ruler.before("text", "other_inline", _other_inline)
PARSER.block.ruler.after("code", "other_block", _other_block, {"alt": ["paragraph"]})
