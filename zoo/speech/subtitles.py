"""Text with its times, as SubRip or WebVTT."""

import html
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LINE = 42  # characters, as broadcasters advise


class Cue(NamedTuple):
    """What is said from `start` to `end`, in seconds."""

    start: float
    end: float
    text: str


def srt(cues: Iterable[Cue]) -> Iterator[str]:
    for number, cue in enumerate(cues, start=1):
        # SubRip has no escapes, so what a player would take for markup gets a look-alike.
        text = cue.text.replace("-->", "→").translate(str.maketrans("<>{}", "‹›()"))
        yield f"{number}\n{_time(cue.start, ',')} --> {_time(cue.end, ',')}\n{_in_lines(text)}\n\n"


def vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in cues:
        yield f"{_time(cue.start, '.')} --> {_time(cue.end, '.')}\n{html.escape(_in_lines(cue.text), quote=False)}\n\n"


def txt(cues: Iterable[Cue]) -> Iterator[str]:
    return (" ".join(cue.text.split()) + "\n" for cue in cues)


FORMATS = {"srt": srt, "vtt": vtt, "txt": txt}


def _in_lines(text: str) -> str:
    """Two at most, of like length."""
    text = " ".join(text.split())
    if len(text) <= _LINE:
        return text
    first, *others = textwrap.wrap(text, len(text) // 2 + 5, break_long_words=False, break_on_hyphens=False)
    return f"{first}\n{' '.join(others)}".rstrip()


def _time(seconds: float, point: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"
