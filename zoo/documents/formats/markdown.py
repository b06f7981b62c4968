"""Markdown's blocks. markdown-it says which lines hold text, and each is replaced where it stands."""

import collections
import itertools
import re
import unicodedata
import urllib.parse
from collections.abc import Iterator

from markdown_it.token import Token
from markdown_it.utils import EnvType

from zoo.documents.front_matter import front_matter
from zoo.documents.html_flow import Flow
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.markdown_inline import Inline
from zoo.documents.markdown_parser import DEEPEST, PARSER
from zoo.documents.parts import Part, Passage, Untranslatable
from zoo.text.stretches import Stretch

# A line that is for the site's generator, but for any title.
_DIRECTIVE = re.compile(
    r""":::++[\w-]++\[(?P<in_brackets>[^\]]*+)\].* | :::++\ ?[\w-]++\ ++(?P<after_type>[^{\s].*) | :::.*
      | ///++[^|]*+(?:\|\ *+(?P<after_bar>.*))? | \[![A-Za-z]+\](?!\()[+-]?\ *+(?P<of_callout>.*)
      | (?:--8<--|\*\[[^\]]*+\]:).* | \[TOC\] | \{:.*\} | (?: (?>\{%.*?%\}|\{\{[<%].*?[>%]\}\}) \s*+ )+""",
    re.VERBOSE,
)
_CHECKBOX = re.compile(r"(?:\[[ xX]\] +)?")
_QUOTED_TITLE = re.compile(r'"([^\r\n]*)"')
_FRAGMENT = re.compile(r"""(?:\]\(|\]: *|href=["'])#([\w%.-]+)""")

Found = tuple[int, int, Passage]


def translated(text: str, job: Job) -> str:
    if "\0" in text:
        raise job.error(text.count("\n", 0, text.index("\0")) + 1, "this line holds a NUL byte")
    parts: list[Part] = []
    done = 0
    for start, end, passage in _Reader(text, job).passages():
        parts += [text[done:start], passage]
        done = end
    return job.fill([*parts, text[done:]])


def _blocks(text: str, environment: EnvType) -> list[Token]:
    tokens: list[Token] = []
    text = re.sub(r"\r\n?", "\n", text)
    # The plugin would end an admonition at a second empty line, as MkDocs does not, unless that is indented too.
    text = re.sub(r"(?<!\n)\n{3,}+(?=( {4,}+)\S)", lambda gap: gap[1].join(gap[0]), text)
    PARSER.block.parse(text, PARSER, environment, tokens)
    return tokens


class _Reader:
    def __init__(self, text: str, job: Job) -> None:
        self.text, self.job, settings = text, job, front_matter(text)
        # The front matter becomes blank lines, and MkDocs' tabs are read as its admonitions are.
        shown = re.sub(r"[^\r\n]", " ", settings) + text[len(settings) :]
        self.shown = re.sub(r'(?m)^([ \t>]*+)===(?=[+!]? ")', r"\1!!!", shown)
        self.line_starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
        self.environment: EnvType = {}
        self.flow = Flow(job)  # an element may open in one block of HTML, and close in a later one
        self.fragments = {_anchor_key(fragment): fragment for fragment in _FRAGMENT.findall(text)}
        self.headings: collections.Counter[str] = collections.Counter()
        self.done = 0

    def passages(self) -> Iterator[Found]:
        tokens = _blocks(self.shown, self.environment)
        for before, token in itertools.pairwise([Token("", "", 0), *tokens]):
            first = token.map[0] if token.map else 0
            if token.level >= DEEPEST - 1 and token.map:
                raise self.job.error(first + 1, "its lists or quotations are nested too deeply")
            if token.type == "html_block":
                yield self._html(re.sub(r"(?m)^ +$", "", token.content), first)
            elif token.type == "admonition_open":
                if title := _QUOTED_TITLE.search(self.text, self.line_starts[first], self.line_starts[first + 1]):
                    yield self._inline([title.span(1)], first, "title")
            elif token.type != "inline" or not token.content or before.type == "admonition_title_open":
                continue
            elif self.flow.in_text:
                kind = (
                    "cell"
                    if before.tag in ("th", "td")
                    else "heading"
                    if before.type == "heading_open"
                    else "paragraph"
                )
                yield from self._text(token.content, first, kind)
            else:  # it stays, but may close the element that makes it stay
                children = PARSER.parseInline(token.content)[0].children or []
                self.flow.add(tokens_of("".join(child.content for child in children if child.type == "html_inline")))
                self.flow.parts()

    def _find(self, content: str, line: int) -> Stretch:
        """Where a line's content is, without the marks of the lists and quotations that hold it."""
        content = content.strip()
        start = self.shown.find(content, max(self.done, self.line_starts[line]), self.line_starts[line + 1])
        if start < 0:
            raise self.job.error(line + 1, "this line holds a control character")
        self.done = start + len(content)
        return start, self.done

    def _html(self, content: str, first: int) -> Found:
        lines = content.strip().split("\n")
        places = [self._find(line, number) for number, line in enumerate(lines, start=first)]
        start, end = places[0][0], places[-1][1]
        # Its later lines get the marks of the quotations and lists around it again.
        margin = re.sub(r"[^>\s]", " ", self.text[self.line_starts[first] : start]).removesuffix(
            content[: content.index("<")]
        )
        joint = ("\r\n" if "\r\n" in self.text[start:end] else "\n") + margin

        def finish(translation: str) -> str:
            if [token.type for token in _blocks(translation, {})] != ["html_block"]:
                raise Untranslatable("would no longer be a block of HTML")
            return translation.replace("\n", joint)

        self.flow.add(tokens_of(content.strip(), first + 1))
        return start, end, Passage(self.text[start:end], self.flow.parts(), f"line {first + 1}", finish)

    def _text(self, content: str, first: int, kind: str) -> Iterator[Found]:
        """The lines between directives are read together."""
        run: list[Stretch] = []
        lines = (content.replace("|", "\\|") if kind == "cell" else content).split("\n")
        for number, line in enumerate(lines, start=first):
            start, end = self._find(line, number)
            if not (directive := _DIRECTIVE.fullmatch(self.text, start, end)):
                checkbox = _CHECKBOX.match(self.text, start, end)
                run.append((checkbox.end() if checkbox and not run else start, end))
                continue
            if run:
                yield self._inline(run, number - len(run), kind)
            if directive.lastgroup:
                yield self._inline([directive.span(directive.lastgroup)], number, "title")
            run = []
        if run:
            yield self._inline(run, first + len(lines) - len(run), kind)

    def _inline(self, lines: list[Stretch], first: int, kind: str) -> Found:
        joints = [self.text[end:start] for (_, end), (start, _) in itertools.pairwise(lines)]
        ends = ["  \n" if joint.startswith("  ") else "\n" for joint in joints]  # two spaces at a line's end break it
        content = "".join(
            self.text[start:end] + ending for (start, end), ending in zip(lines, [*ends, ""], strict=True)
        )
        inline = Inline(content, joints, self.environment, first + 1, self.job)
        anchor = self._anchor(inline.tokens) if kind == "heading" else ""

        def finish(translation: str) -> str:
            text = inline.finished(translation)
            if kind == "paragraph" and [token.tag for token in _blocks(re.sub(r"[\r\n][\s>]*", "\n", text), {})] != [
                "p",
                "",
                "p",
            ]:
                raise Untranslatable("would no longer be a paragraph")
            return re.sub(r"(?<!\\)\|", r"\\|", text) if kind == "cell" else text + anchor

        start, end = lines[0][0], lines[-1][1]
        return start, end, Passage(self.text[start:end], inline.parts(), f"line {first + 1}", finish)

    def _anchor(self, heading: list[Token]) -> str:
        """A heading that the page links to keeps its old anchor, so the link works however a site makes anchors."""
        key = _anchor_key("".join(token.content for token in heading if token.type.startswith(("text", "code"))))
        fragment = self.fragments.get(key + str(self.headings[key] or ""))  # the second of a name is `name-1`
        self.headings[key] += 1
        has_id = any(token.type == "attributes" for token in heading)
        return f'<a id="{fragment}"></a>' if fragment and not has_id else ""


def _anchor_key(text: str) -> str:
    """What a heading and its anchor have in common."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", urllib.parse.unquote(text)).lower()))
