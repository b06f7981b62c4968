"""Text in capitals, which a model that learned from ordinary text cannot read."""

from collections.abc import Callable

import regex

_WORD = regex.compile(r"(?<![\w'’])\p{Lu}[\p{Lu}\p{M}ß]*(?:['’]\p{Lu}+)*(?!\w)")
# In ordinary text, capitals that take this many more pieces than the same word in small letters are emphasis.
# With fewer, the model has met them, and they are more likely an abbreviation.
_PIECES_OF_EMPHASIS = 2

CountTokens = Callable[[list[str]], list[int]]


def is_in_capitals(text: str) -> bool:
    letters = regex.findall(r"[^\P{L}ß]", text)
    return len(letters) > 1 and all(map(str.isupper, letters))


def in_usual_case(text: str, count_tokens: CountTokens) -> str:
    """Each word as the vocabulary spells it in the fewest pieces, which tells "Mary" and "NASA" from "tired"."""

    def usual(match: regex.Match[str]) -> str:
        word = match[0]
        if word == "I" or word.startswith(("I'", "I’")):
            return word.capitalize()
        forms = [word.lower(), word.capitalize(), word]
        if _is_first(match):
            del forms[0]
        counts = count_tokens(forms)
        return forms[counts.index(min(counts))]

    return regex.sub(r"(?<=\w['’])S\b", "s", _WORD.sub(usual, text))  # a stand-in's possessive


def without_emphasis(text: str, count_tokens: CountTokens) -> str:
    """Ordinary text with its common words in small letters: "I am VERY tired"."""

    def plain(match: regex.Match[str]) -> str:
        word = match[0]
        form = word.capitalize() if _is_first(match) else word.lower()
        nothing, capitals, small = count_tokens(["", word, form])
        return form if small - nothing == 1 and capitals - small >= _PIECES_OF_EMPHASIS else word

    return _WORD.sub(lambda match: plain(match) if len(match[0]) > 2 else match[0], text)


def _is_first(word: regex.Match[str]) -> bool:
    return not regex.search(r"\w", word.string, endpos=word.start())
