"""Finds where a model has repeated itself."""

import regex

_REPEATS = regex.compile(r"(?P<unit>\S.{0,120}?)(?:\s*(?P<again>(?P=unit))){2,}", regex.DOTALL)
_LONG_PHRASE = 10


def _runs(text: str) -> list[tuple[regex.Match[str], int, bool]]:
    """Each run of three or more, its count, and whether it has letters."""
    runs = _REPEATS.finditer(text)
    return [(match, len(match.captures("again")) + 1, any(map(str.isalpha, match["unit"]))) for match in runs]


def without_loops(translation: str, source: str) -> str:
    """The translation with each loop cut to one round, unless the source repeats the like about as often."""
    for match, count, letters in reversed(_runs(translation)):
        least = 20 if not letters else 3 if len(match["unit"]) >= _LONG_PHRASE else 4
        if count >= least and all(count > 2 * times for _, times, kind in _runs(source) if kind == letters):
            translation = translation[: match.end("unit")] + translation[match.end() :]
    return translation
