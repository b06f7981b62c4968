"""Finds where a model has repeated itself."""

import regex

_REPEATS = regex.compile(r"(?P<unit>\S.{0,120}?)(?:\s*(?P<again>(?P=unit))){2,}", regex.DOTALL)
_LONG_PHRASE = 10


def _loops(text: str) -> list[tuple[regex.Match[str], int]]:
    """Each run of a phrase three times or more, or of a short word four times or more; and its count."""
    runs = [(match, len(match.captures("again")) + 1) for match in _REPEATS.finditer(text)]
    return [
        (match, count)
        for match, count in runs
        if count >= (3 if len(match["unit"]) >= _LONG_PHRASE else 4 if any(map(str.isalpha, match[0])) else 20)
    ]


def without_loops(translation: str, source: str) -> str:
    """The translation with each loop cut to one round, unless the source repeats itself about as much."""
    if not (loops := _loops(translation)):
        return translation
    allowed = 2 * max(
        (
            len(match.captures("again")) + 1
            for match in _REPEATS.finditer(source)
            if len(match["unit"]) > 1 or len(match[0]) > 3
        ),
        default=0,
    )
    for match, count in reversed(loops):
        if count > allowed:
            translation = translation[: match.end("unit")] + translation[match.end() :]
    return translation
