"""SubRip and WebVTT: timed cues, whose lines a sentence may run over.

The readers are our own, since pysubs2 would lose the cues' numbers, ids and settings, and the notes and styles.
"""

import functools
import html
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import regex

from zoo.documents.job import Job
from zoo.documents.parts import Escape, Part, Passage, markup, prose
from zoo.text.breaks import has_ending, runs_on
from zoo.text.segment import Code, Piece

_TIME = r"(?:(\d{1,9}):)?(\d{1,2}):(\d{1,2})(?:[,.:]\d{1,3})?"
_TIMING = regex.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?", regex.DOTALL)
_STYLE = r"</?[A-Za-z][^<>]*>|\{[\\A-Za-z][^{}]*\}"
_TAG = regex.compile(rf"({_STYLE}|<[\d:.]+>|\\[Nnh])")
_LEAD = regex.compile(rf"(?:\s|{_STYLE}|[-–—♪](?!\d)|>>|&gt;&gt;)*+")
_TAIL = regex.compile(rf"(?r)(?:\s|{_STYLE}|♪)*+")
_PLAIN_LEAD = regex.compile(r"(?:\s|<v[ .][^<>]*>|\{\\[^{}]*\}|[-–—♪](?!\d))*+")
_NEW_SPEAKER = regex.compile(r"[-–—]|>>|&gt;|<v[ .]")
_NAMED_SPEAKER = regex.compile(r"\p{Lu}[\p{Lu}\d .]+:")
_WORD_TIME = regex.compile(r"<\d+:[\d:.]+>")
# Lines that are further apart than so many seconds, or more than so many, are not one sentence.
_LONGEST_PAUSE, _MOST_LINES = 3, 12
_DOTS_BEFORE, _DOTS_AFTER = regex.compile(r"(?:(?:\.{3}|…) *)?"), regex.compile(r"(?r)(?: ?(?:\.{3}|…))?")
# Not of the standard, but YouTube's files have it.
_LANGUAGE = regex.compile(r"\A(WEBVTT.*+\n(?:[^\r\n]++\r?\n)*?Language: *)([\w-]+)")


class _Line(NamedTuple):
    """A line of the file. One of a cue's text has the cue's times, in seconds."""

    number: int
    start: int
    end: int
    times: tuple[int, int] = (0, 0)


def translated_srt(text: str, job: Job) -> str:
    lines, cues, times = _lines(text), [], None
    contents = ["", *(text[line.start : line.end].strip("\ufeff\x1a \t") for line in lines), ""]
    for line, above, content, below in zip(lines, contents, contents[1:], contents[2:], strict=False):
        if content.isdecimal() and below and (not above or "-->" in below):
            _times(below, line.number + 1, job)
        elif regex.match(r"\d+:\d+(:\d+[,.]\d|.*-->)", content) or (content and not times):
            times = _times(content, line.number, job)
        elif content and times:
            cues.append(line._replace(times=times))
    return job.fill(_parts(text, cues, str, _escaped_in_srt))


def _escaped_in_srt(text: str) -> str:
    """SubRip has no escapes, so what a player would obey gets marks that only look like it."""
    text = regex.sub(r"<(/?\w[^<>]*)>", r"‹\1›", text.replace("-->", "→"))
    return regex.sub(r"<(?=[/A-Za-z])", "‹", text).replace("{\\", "(\\")


def translated_vtt(text: str, job: Job) -> str:
    if not regex.match(r"WEBVTT(\s|$)", text):
        raise job.error(1, "a WebVTT file begins with WEBVTT")
    if declared := _LANGUAGE.match(text):
        job.declare("source", declared[2], declared[1].count("\n") + 1)
    cues = []
    for _, lines in itertools.groupby(_lines(text), key=lambda line: line.start < line.end):
        block = list(lines)
        contents = [text[line.start : line.end] for line in block]
        timings = [place for place, content in enumerate(contents) if "-->" in content]
        if not any(map(str.strip, contents)) or (
            not timings and regex.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", contents[0])
        ):
            continue
        for first, end in itertools.pairwise([*(timings or [min(1, len(block) - 1)]), len(block)]):
            times = _times(contents[first], block[first].number, job)
            if end < len(block) and not contents[end - 2].strip():  # spaces on the empty line, and then an id
                end -= 1
            cues += [line._replace(times=times) for line in block[first + 1 : end]]
    translation = job.fill(_parts(text, cues, html.unescape, functools.partial(html.escape, quote=False)))
    if translation == text:
        return text
    return _LANGUAGE.sub(lambda declared: declared[1] + (job.target_tag or declared[2]), translation)


def _lines(text: str) -> list[_Line]:
    lines = regex.finditer(r"([^\r\n]*)(?:\r{0,3}\n|\r|$)", text)
    return [_Line(number, *line.span(1)) for number, line in enumerate(lines, start=1)]


def _times(line: str, number: int, job: Job) -> tuple[int, int]:
    if not (match := _TIMING.fullmatch(line)):
        raise job.error(number, f"expected a cue's two times, but found {line[:40]!r}")
    hours, minutes, seconds, end_hours, end_minutes, end_seconds = (int(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds, 3600 * end_hours + 60 * end_minutes + end_seconds


def _parts(text: str, lines: Sequence[_Line], unescape: Escape, escape: Escape) -> list[Part]:
    lines = [line for line in (_without_edges(text, line) for line in lines) if line.start < line.end]
    parts: list[Part] = []
    done = 0
    for group in _sentences(text, lines):
        # The dots that carry a sentence over stay at the edges of their lines.
        starts = [_DOTS_BEFORE.match(text, line.start, line.end).end() for line in group]
        ends = [*(_DOTS_AFTER.match(text, line.start, line.end).start() for line in group[:-1]), group[-1].end]
        pieces: list[Piece] = []
        for start, end, following in itertools.zip_longest(starts, ends, starts[1:]):
            pieces += [
                _tag(part) if place % 2 else unescape(part) for place, part in enumerate(_TAG.split(text[start:end]))
            ]
            pieces += [markup([text[end:following]], "break")] if following else []
        parts += [
            text[done : starts[0]],
            Passage(text[starts[0] : ends[-1]], [prose(pieces, escape)], f"line {group[0].number}"),
        ]
        done = ends[-1]
    return [*parts, text[done:]]


def _tag(tag: str) -> Code:
    if not (match := regex.match(r"<(/?)([A-Za-z]+)", tag)) or tag.endswith("/>"):
        return markup([tag])
    return markup([tag], "close" if match[1] else "open", match[2].lower())


def _without_edges(text: str, line: _Line) -> _Line:
    """Dashes stay where they are, and so do tags that hold the whole line."""
    start = _LEAD.match(text, line.start, line.end).end()
    end = _TAIL.match(text, start, line.end).start()
    if regex.search(r"</?[A-Za-z]", text[start:end]):
        start = _PLAIN_LEAD.match(text, line.start, line.end).end()
        end = line.start + len(text[line.start : line.end].rstrip())
    return line._replace(start=start, end=end)


def _sentences(text: str, lines: Sequence[_Line]) -> list[list[_Line]]:
    words = [_TAG.sub("", text[line.start : line.end]) for line in lines]
    # Where sentences have their full stops, a line without one goes on, even into a capital.
    is_punctuated = 4 * sum(map(has_ending, words)) >= len(words)
    groups: list[list[_Line]] = [[line] for line in lines[:1]]
    for last, line, before, after in zip(lines, lines[1:], words, words[1:], strict=False):
        goes_on = runs_on(before, after) or (not has_ending(before) and (is_punctuated or before.endswith(",")))
        lead = regex.split(r"[\r\n]", text[last.end : line.start])[-1]
        is_apart = line.times[0] - last.times[1] > _LONGEST_PAUSE or _NEW_SPEAKER.search(lead)
        # Words with times of their own must stay in their cue; and rolling captions repeat each line.
        is_apart = (
            is_apart or _NAMED_SPEAKER.match(after) or before == after or _WORD_TIME.search(text, last.start, line.end)
        )
        have_words = all(any(map(str.isalpha, side)) for side in (before, after))
        if goes_on and have_words and not is_apart and len(groups[-1]) < _MOST_LINES:
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups
