"""Splits running English into words as the Penn Treebank does, but rewrites no character."""

import re

from zoo.trees import split_at_spaces

_CLITIC = r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b"
_LETTER = r"[\w\u0300-\u036f]"


def _pattern(joiners: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?:https?://|www\.)\S*[\w/]
        | (?<=\w){_CLITIC}
        | (?:(?!(?<=\w){_CLITIC}){_LETTER} | (?<=\w)(?!{_CLITIC})[{joiners}](?=\w) | (?<=\d)[,:](?=\d))+
        | \.\.\.+ | --+ | `` | '' | .""",
        re.VERBOSE | re.IGNORECASE | re.DOTALL,
    )


_WORDS = {True: _pattern(r".'’&@"), False: _pattern(r".'’&@/-")}
_ABBREVIATION = re.compile(r"(?:\w\.)*[A-Za-z]|Mr|Mrs|Ms|Dr|Prof|St|Jr|Inc|Co|Corp|Ltd|No|Figs?|al|vs|etc|Ph\.D")


def split_words(sentence: str, *, split_hyphens: bool) -> list[str]:
    """Parts punctuation and clitics from words. Newer treebanks part hyphens and slashes too.

    Example:
        >>> split_words("Dr. Lee's well-fed mice (2.5 g) didn't run.", split_hyphens=False)
        ['Dr.', 'Lee', "'s", 'well-fed', 'mice', '(', '2.5', 'g', ')', 'did', "n't", 'run', '.']
    """
    chunks = [_WORDS[split_hyphens].findall(chunk) for chunk in split_at_spaces(sentence)]
    words: list[str] = []
    for number, chunk in enumerate(chunks, start=1):
        for place, word in enumerate(chunk):
            # The sentence's own full stop is a word, even after an abbreviation.
            if word == "." and place and number < len(chunks) and _ABBREVIATION.fullmatch(words[-1]):
                words[-1] += word
            else:
                words.append(word)
    return words
