"""Marks that say how text looks, not what it means, and that a model may never have seen."""

import unicodedata
from collections.abc import Callable

import regex

from zoo.text.segment import Segment

QUOTE = regex.compile('["“”„‟«»「」『』]')
# Joiners shape emoji and some scripts, so they go only beside letters that have no use for them.
_INVISIBLE = regex.compile(r"[\u00ad\u200b\u2060\ufeff]|(?<=\p{Cased})[\u200c-\u200f]+|[\u200c-\u200f]+(?=\p{Latin})")
_LIGATURE = regex.compile("[\ufb00-\ufb06Ĳĳ]")
_ESCAPED_APOSTROPHE = regex.compile(r"(?<=\p{L})&(?:apos|rsquo|#0?39|#x27|#8217);(?=\p{L})")
# If a model lacks one of a set, it is shown the plain mark for all of them.
_PLAIN_MARKS = {"‘’": "'", "“”": '"', "„": '"', "«»": '"', "‐‑": "-"}
RESPELT = frozenset("".join(_PLAIN_MARKS))
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


def without_typesetting(text: str) -> str:
    """Without the soft hyphens, zero-width spaces and ligatures that come with text from a PDF or a web page."""
    text = _ESCAPED_APOSTROPHE.sub("'", _INVISIBLE.sub("", text))
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def with_known_marks(source: str, knows: Callable[[str], bool]) -> str:
    for marks, plain in _PLAIN_MARKS.items():
        if any(mark in source for mark in marks) and not all(map(knows, marks)):
            source = regex.sub(f"[{marks}]", plain, source)
    return source


def with_outer_quotes(translation: str, source: str) -> str:
    """Puts back a quotation mark that began or ended the source, if the model dropped it."""
    if lacks_quotes(translation, source) and QUOTE.match(source) and not QUOTE.match(translation):
        translation = source[0] + translation
    ending = rf"({QUOTE.pattern})[.,!?]?$"
    closing = regex.search(ending, source)
    if lacks_quotes(translation, source) and closing and not regex.search(ending, translation):
        translation += closing[1]
    return translation


def lacks_quotes(translation: str, source: str) -> bool:
    """Two quotations may rightly become one, but not none, and not half of one."""
    ours, theirs = len(QUOTE.findall(source)), len(QUOTE.findall(translation))
    return theirs < ours and (theirs == 0 or (ours - theirs) % 2 == 1)


def _is_unspaced(text: str) -> bool:
    """Whether it is Chinese or Japanese, which put no space between sentences."""
    return bool(_UNSPACED.search(text)) and not regex.search(r"\p{Hangul}", text)


def respaced(gap: Segment, source: str, translation: str) -> str:
    """What lay after a sentence and before the next, as its translation's script would have it."""
    text, was_unspaced, is_unspaced = gap.text, _is_unspaced(source), _is_unspaced(translation)
    if is_unspaced and not was_unspaced and not text.strip(" "):
        return ""
    if was_unspaced and not is_unspaced and not regex.search(r"[^\S\u3000]", text):
        roles = {place: code.role for place, code in gap.placed_codes().items()}
        if not {"boundary", "break"} & set(roles.values()):
            openers = (
                place for place, character in enumerate(text) if roles.get(place) == "open" or character in "[(“「『"
            )
            place = next(openers, len(text))
            return f"{text[:place]} {text[place:]}".replace("\u3000", "")
    return text
