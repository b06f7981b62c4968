"""Markdown: CommonMark, with GitHub's tables. A paragraph that changes comes back on one line."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from zoo.documents.front_matter import front_matter
from zoo.documents.html_flow import Flow
from zoo.documents.html_tokens import tokens_of
from zoo.documents.job import Job
from zoo.documents.markdown_inline import inline_parts, parser
from zoo.documents.markdown_marks import finished
from zoo.documents.parts import Part, Passage

# Of other dialects: stretches and lines that are not text, and marks that must begin a line.
_NOT_PROSE = re.compile(
    r"""^[ \t]*(?: \{\{[<%]\ *highlight .{0,20000}? /highlight\ *[>%]\}\} | \{\{<[^{}]*>\}\}(?=[ \t]*\r?$)
                 | \{%-?\ *(highlight|comment) .{0,20000}? end\1\ *-?%\}
                 | \$\$(?![^\n]*\$\$) .{0,5000}? \$\$ | \\\[[ \t]*\r?$ .{0,5000}? \\\] )
      | ^import\ (?:\{[^{}]*\}|[^\n]*?)\ from\ ['"] | ^export\ (?:const|default|function)\ .*?(?=\n\s*\n|\Z)
      | ^:::\ \w+\.[^\n]*(?:\n[ \t]+[^\n]*)* | <!--(?:(?!-->).){0,5000}?\n\s*\n.{0,5000}?-->""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(
    r"""(:::|!!!|\?\?\?|===\ "|--8<--|\*\[.*\]:|\[![A-Za-z]+\](?!\()).* | \[TOC\] | \{:.*\}
      | (?: (?>\{%.*?%\}|\{\{[<%].*?[>%]\}\}) \s* )+""",
    re.VERBOSE,
)
_LINE_START = re.compile(r"\[[ xX]\] +|\[\^[^\s\]]+\]: +|: +")


class _Line(NamedTuple):
    """Where a line's text is in the file, without the marks of the lists and quotations that hold it."""

    start: int
    end: int


def translated(text: str, job: Job) -> str:
    done = len(front_matter(text))
    parts: list[Part] = [text[:done]]
    for start, end, own in _passages(text, done, job):
        parts += [text[done:start], own]
        done = end
    return job.fill([*parts, text[done:]])


def _passages(text: str, first: int, job: Job) -> Iterator[tuple[int, int, Passage]]:
    line_starts = [first, *(match.end() for match in re.compile(r"\r\n?|\n").finditer(text, first)), len(text)]
    references: dict[str, Any] = {}
    done = quotations = 0
    flow = Flow(job)  # an element may open in one block of HTML, and close in a later one
    tokens = parser().parse(text[first:], references)
    fences = [(line_starts[token.map[0]], line_starts[token.map[1]]) for token in tokens if token.type == "fence"]
    shown = _NOT_PROSE.sub(lambda match: "\0" * len(match[0]), _without_code(text, fences))
    for place, token in enumerate(tokens):
        quotations += token.nesting * (token.tag == "blockquote")
        if token.type == "html_block" and not quotations:
            start, done = text.index("<", line_starts[token.map[0]]), line_starts[token.map[1]]
            for html_token in tokens_of(text[start:done]):
                html_token.add_to(flow)
            yield start, done, Passage(text[start:done], flow.parts())
        elif token.type == "inline" and not flow.in_text:  # it stays, but may close the element that makes it stay
            for tag in tokens_of("".join(own.content for own in token.children if own.type == "html_inline")):
                tag.add_to(flow)
            flow.parts()
        elif token.type == "inline" and token.content:
            is_cell, lines = tokens[place - 1].tag in ("th", "td"), []
            for number, content in enumerate(token.content.split("\n"), start=token.map[0]):
                spelt = (content.replace("|", "\\|") if is_cell else content).strip()
                start = text.find(spelt, max(done, line_starts[number]), line_starts[number + 1])
                if start < 0:
                    raise job.error(text.count("\n", 0, line_starts[number]) + 1, "this line holds a control character")
                done = start + len(spelt)
                lines.append(_Line(start, done))
            for run in _runs(text, shown, lines):
                start, end, own = run[0].start, run[-1].end, _parts(text, run, references, job)
                yield start, end, Passage(text[start:end], own, _finished_cell if is_cell else finished)


def _without_code(text: str, fences: list[tuple[int, int]]) -> str:
    """A text of the same length, in which nothing that code holds can open or close a stretch."""
    edges = [0, *itertools.chain.from_iterable(fences), len(text)]
    parts = [text[start:end] for start, end in itertools.pairwise(edges)]
    parts[1::2] = ["\n" * len(fence) for fence in parts[1::2]]
    return re.sub(r"`[^`\n]+`", lambda span: "`" * len(span[0]), "".join(parts))


def _finished_cell(text: str) -> str:
    return re.sub(r"(?<!\\)\|", r"\\|", finished(text))


def _runs(text: str, shown: str, lines: list[_Line]) -> list[list[_Line]]:
    """The lines that are read together. `shown` is the text with NULs for what is not prose."""
    runs: list[list[_Line]] = [[]]
    for line in lines:
        if shown.startswith("\0", line.start) or _DIRECTIVE.fullmatch(text, *line):
            runs.append([])
        elif mark := _LINE_START.match(text, *line):
            runs.append([_Line(mark.end(), line.end)])
        else:
            runs[-1].append(line)
    return list(filter(None, runs))


def _parts(text: str, lines: list[_Line], references: dict[str, Any], job: Job) -> list[Part]:
    joints = [text[line.end : following.start] for line, following in itertools.pairwise(lines)]
    # Two spaces at a line's end break it.
    ends = ["  \n" if joint.startswith("  ") else "\n" for joint in joints]
    content = "".join(text[line.start : line.end] + end for line, end in zip(lines, [*ends, ""], strict=True))
    return inline_parts(content, joints, references, job)
