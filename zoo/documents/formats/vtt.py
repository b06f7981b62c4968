"""WebVTT subtitles."""

import functools
import html
import itertools
import re

from zoo.documents.cues import Line, cue_parts, numbered_lines, times_of
from zoo.documents.job import Job

# Not of the standard, but YouTube's files have it.
_LANGUAGE = re.compile(r"\A(WEBVTT.*\n(?:[^\r\n]+\r?\n)*?Language: *)([\w-]+)")


def translated(text: str, job: Job) -> str:
    if not re.match(r"WEBVTT(\s|$)", text):
        raise job.error(1, "a WebVTT file begins with WEBVTT")
    if declared := _LANGUAGE.match(text):
        job.declare("source", declared[2], declared[1].count("\n") + 1)
    cues = []
    for is_filled, lines in itertools.groupby(numbered_lines(text), key=lambda line: bool(line[1])):
        block = list(lines)
        if not is_filled or not any(line.strip() for _, line, _ in block):
            continue
        timings = [place for place, (_, line, _) in enumerate(block) if "-->" in line]
        if not timings and re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", block[0][1]):
            continue
        for first, end in itertools.pairwise([*(timings or [min(1, len(block) - 1)]), len(block)]):
            times = times_of(block[first][1], block[first][0], job)
            if end < len(block) and not block[end - 2][1].strip():  # spaces on the empty line, and then an id
                end -= 1
            cues += [Line(start, start + len(line), times) for _, line, start in block[first + 1 : end]]
    translation = job.fill(cue_parts(text, cues, html.unescape, functools.partial(html.escape, quote=False)))
    if translation == text:
        return text
    return _LANGUAGE.sub(lambda declared: declared[1] + (job.target_tag or declared[2]), translation)
