"""A sentence that runs over several lines is translated whole, and then broken at the same share of its length."""

import regex

from zoo.text.segment import MARKER, Segment, edited

_ENDING = regex.compile(r"""(?r)(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St))[.!?…:;。！？♪\])]["'’”»«“\s]*""")
# Before a word, but not before a mark, or what Markdown would take for a list's number.
_GAP = regex.compile(
    rf""" +(?=[\p{{L}}"“„«¿¡(…]|\d++(?![.)] )|{MARKER.pattern})|(?<=\S)(?=[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}])"""
)
# In characters: how much further we go to break after a comma, and to keep a pair of tags on one line.
_FOR_A_COMMA, _FOR_A_PAIR = 8, 1000


def has_ending(line: str) -> bool:
    return bool(_ENDING.match(line))


def runs_on(line: str, following: str) -> bool:
    """Whether the two lines are plainly of one sentence."""
    trails_off = line.rstrip().endswith(("...", "…"))
    return bool(line.strip()) and (trails_off or not has_ending(line)) and following.lstrip(" .…")[:1].islower()


def without_breaks(sentence: Segment) -> Segment:
    return sentence.with_text(edited(sentence.text, [(place, place + 1, " ") for place in _breaks(sentence)]))


def with_breaks(translation: str, source: Segment) -> str:
    """With too few words to go round, a line gets an ellipsis, as an empty one would end a subtitle."""
    if not (breaks := _breaks(source)):
        return translation
    translation += " …" * (len(breaks) - len(_GAP.findall(translation)))
    gaps, pairs = [gap.span() for gap in _GAP.finditer(translation)], source.with_text(translation).pairs()
    costs = []
    for start, _ in gaps:
        splits_a_pair = any(opening < start <= closing for opening, closing in pairs.items())
        follows_a_word = MARKER.sub("", translation[:start])[-1:].isalnum()
        costs.append((_FOR_A_PAIR if splits_a_pair else 0) + (_FOR_A_COMMA if follows_a_word else 0))
    edits, first = [], 0
    for number, place in enumerate(breaks, start=1):
        wanted = place * len(translation) / len(source)
        free = range(first, len(gaps) - (len(breaks) - number))  # each later break needs a gap too
        best = min(free, key=lambda gap: abs(gaps[gap][0] - wanted) + costs[gap])
        edits.append((gaps[best][0], gaps[best][1], source.text[place]))
        first = best + 1
    return edited(translation, edits)


def _breaks(sentence: Segment) -> list[int]:
    return [place for place, code in sentence.placed_codes().items() if code.role == "break"]
