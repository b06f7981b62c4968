"""SubRip subtitles."""

import re

from zoo.documents.cues import Line, cue_parts, numbered_lines, times_of
from zoo.documents.job import Job


def translated(text: str, job: Job) -> str:
    lines, cues, times = numbered_lines(text), [], None
    contents = ["", *(line.strip("\ufeff\x1a \t") for _, line, _ in lines), ""]
    for (number, line, start), above, own, below in zip(lines, contents, contents[1:], contents[2:], strict=False):
        is_number = own.isdecimal() and bool(below) and (not above or "-->" in below)
        if is_number:
            times_of(below, number + 1, job)
        elif re.match(r"\d+:\d+(:\d+[,.]\d|.*-->)", own) or (own and not times):
            times = times_of(line, number, job)
        elif own and times:
            cues.append(Line(start, start + len(line), times))
    return job.fill(cue_parts(text, cues, str, _escaped))


def _escaped(text: str) -> str:
    """SubRip has no escapes, so what a player would obey gets marks that only look like it."""
    text = re.sub(r"<(/?\w[^<>]*)>", r"‹\1›", text.replace("-->", "→"))
    return re.sub(r"<(?=[/A-Za-z])", "‹", text).replace("{\\", "(\\")
