"""What SubRip and WebVTT share: timed cues, whose lines a sentence may run over."""

import dataclasses
from collections.abc import Callable, Sequence

import regex

from zoo.documents.breaks import has_ending, runs_on
from zoo.documents.job import Job
from zoo.documents.parts import Code, Escape, Part, Passage, Piece, Segment
from zoo.documents.placeholders import with_placeholders
from zoo.text.tags import meaning_of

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


@dataclasses.dataclass
class Line:
    """A line of a cue's text: where it is in the file, and its cue's times in seconds."""

    start: int
    end: int
    times: tuple[int, int]


def numbered_lines(text: str) -> list[tuple[int, str, int]]:
    """Each line's number, its text without the ending, and where it starts."""
    lines = regex.finditer(r"([^\r\n]*)(?:\r*\n|\r|$)", text)
    return [(number, line[1], line.start()) for number, line in enumerate(lines, start=1)]


def times_of(line: str, number: int, job: Job) -> tuple[int, int]:
    if not (match := _TIMING.fullmatch(line)):
        raise job.error(number, f"expected a cue's two times, but found {line[:40]!r}")
    hours, minutes, seconds, end_hours, end_minutes, end_seconds = (int(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds, 3600 * end_hours + 60 * end_minutes + end_seconds


def cue_parts(text: str, lines: Sequence[Line], unescape: Callable[[str], str], escape: Escape) -> list[Part]:
    lines = [line for line in (_without_edges(text, line) for line in lines) if line.start < line.end]
    parts: list[Part] = []
    done = 0
    for group in _sentences(text, lines):
        pieces: list[Piece] = []
        for line, following in zip(group, [*group[1:], None], strict=True):
            for place, part in enumerate(_TAG.split(text[line.start : line.end])):
                pieces += [_code(part)] if place % 2 else with_placeholders(unescape(part), escape)
            if following:
                pieces.append(Code([text[line.end : following.start]], "break"))
        start, end = group[0].start, group[-1].end
        parts += [text[done:start], Passage(text[start:end], [Segment(pieces, escape)])]
        done = end
    return [*parts, text[done:]]


def _code(tag: str) -> Code:
    if not regex.match(r"</?[A-Za-z]", tag):
        return Code([tag])
    name, opens, closes = meaning_of(tag)
    return Code([tag], "mark", name.partition(".")[0], opens, closes)


def _without_edges(text: str, line: Line) -> Line:
    """Dashes stay where they are, and so do tags that hold the whole line."""
    start = _LEAD.match(text, line.start, line.end).end()
    end = _TAIL.match(text, start, line.end).start()
    if regex.search(r"</?[A-Za-z]", text[start:end]):
        start = _PLAIN_LEAD.match(text, line.start, line.end).end()
        end = line.start + len(text[line.start : line.end].rstrip())
    return Line(start, end, line.times)


def _sentences(text: str, lines: Sequence[Line]) -> list[list[Line]]:
    words = [_TAG.sub("", text[line.start : line.end]) for line in lines]
    # Where sentences have their full stops, a line without one goes on, even into a capital.
    is_punctuated = 4 * sum(map(has_ending, words)) >= len(words)
    groups: list[list[Line]] = [[line] for line in lines[:1]]
    for last, line, before, after in zip(lines, lines[1:], words, words[1:], strict=False):
        goes_on = runs_on(before, after) or (not has_ending(before) and (is_punctuated or before.endswith(",")))
        lead = regex.split(r"[\r\n]", text[last.end : line.start])[-1]
        is_apart = line.times[0] - last.times[1] > _LONGEST_PAUSE or _NEW_SPEAKER.search(lead)
        # Words with times of their own must stay in their cue; and rolling captions repeat each line.
        is_apart = (
            is_apart or _NAMED_SPEAKER.match(after) or before == after or _WORD_TIME.search(text, last.start, line.end)
        )
        have_words = all(any(map(str.isalpha, own)) for own in (before, after))
        if goes_on and have_words and not is_apart and len(groups[-1]) < _MOST_LINES:
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups
