"""From a segment to its sentences, and the stretches between them that stay as they are."""

import itertools
from collections.abc import Callable, Iterator, Set

import regex
import sentencex

from zoo.text.segment import MARKER, Role, Segment
from zoo.text.typography import QUOTE

_LEAD = regex.compile(r"\s*(?:(?:[-*+•–—>]+|\#+|\d{1,2}[.)](?= +\p{Lu}))\s+)*")
_LAST_SPACE = regex.compile(r"(?r)\s")
_OPENERS = regex.compile("(?r)[“「『]*")
_CUTS = [regex.compile(pattern) for pattern in (r"[.!?]\s+", r"[,;:–—]\s+|[，；、。]", r"\s+", r"\X")]
# The splitter's time grows faster than its text, so it gets so many characters at once.
_WINDOW = 5000

Part = str | Segment


def wordless_pairs(segment: Segment) -> Iterator[tuple[int, int, Role]]:
    """A pair that holds no word has none to follow, and so moves as one code."""
    text, codes, done = segment.masked("X"), segment.placed_codes(), 0
    counts = (
        letter.isalnum() or (place in codes and codes[place].role in ("boundary", "break"))
        for place, letter in enumerate(text)
    )
    words_before = [0, *itertools.accumulate(counts)] if codes else []
    for start, end in segment.pairs().items():
        if start >= done and words_before[start] == words_before[end]:
            done = end + 1
            is_word = text[start:end].strip() and segment.text[start - 1 : start] == " "  # "Click <b>+</b>."
            yield start, done, "word" if is_word else "mark"


def sentences_of(segment: Segment, language: str | None, uncut: Set[int]) -> Iterator[Part]:
    """Without a `language`, only boundaries end a sentence. None starts at one of the places `uncut`."""
    boundaries = [place for place, code in segment.placed_codes().items() if code.role == "boundary"]
    edges = [0, *(edge for place in boundaries for edge in (place, place + 1)), len(segment)]
    for first, last in itertools.pairwise(edges):
        line = segment.with_text(segment.text[first:last])
        starts = _later_starts(line, language) if language and line.has_words else []
        cuts = [place for place in starts if first + place not in uncut]
        for start, end in itertools.pairwise([0, *cuts, len(line)]):
            yield from _trimmed(line.with_text(line.text[start:end]))


def _later_starts(line: Segment, language: str) -> Iterator[int]:
    """Only the places are taken from the splitter, so that it can lose nothing."""
    # The splitter would keep a whole quotation together, however many sentences it has.
    shown = QUOTE.sub(" ", line.masked("X")).replace("X.", "ɘ.")  # which is no initial
    spaced = MARKER.sub(lambda marker: " " if line.code(marker[0]).role == "break" else marker[0], line.text)
    place, is_first = _LEAD.match(shown).end(), True
    for sentence in _split(shown[place:], language):
        if (found := shown.find(sentence, place)) < 0:
            continue
        goes_on = sentence[0].islower() and QUOTE.search(spaced, place, found)  # "Why?" he asked.
        if not is_first and not goes_on:
            gap = _LAST_SPACE.search(spaced, place, found)  # a tag or a mark that touches a sentence belongs to it
            yield gap.end() if gap else _OPENERS.match(spaced, place, found).start()
        place, is_first = found + len(sentence), False


def _split(text: str, language: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        sentences = list(filter(None, map(str.strip, sentencex.segment(language, window))))
        if start + _WINDOW < len(text) and len(sentences) > 1 and (last := window.rfind(sentences[-1])) > 0:
            window, sentences = window[:last], sentences[:-1]  # the last may go on
        yield from sentences
        start += len(window)


def _trimmed(sentence: Segment) -> list[Part]:
    """Indents, bullets, and emoji or tags at either end are no business of the model's."""
    if not sentence.has_words:
        return [sentence.text]
    text, shown = sentence.text, sentence.masked("X")
    start, end = _LEAD.match(shown).end(), len(shown.rstrip())
    # A tag whose partner is among the words may have to move with them.
    for opening, closing in sentence.pairs().items():
        if opening < start <= closing < end:
            start = opening
        if start <= opening < end <= closing:
            end = closing + 1
    return [text[:start], sentence.with_text(text[start:end]), text[end:]]


def cut_to_fit(sentence: Segment, fits: Callable[[Segment], bool]) -> Iterator[Part]:
    """Halves the sentence, at a clause's end if one is near the middle, until each part fits."""
    if fits(sentence):
        yield sentence
        return
    text, length = sentence.text, len(sentence)
    for pattern in _CUTS:
        margin = 0 if pattern is _CUTS[-1] else length // 8
        if places := [match.end() for match in pattern.finditer(text) if margin < match.end() < length - margin]:
            cut = min(places, key=lambda place: abs(place - length / 2))
            for part in (*_trimmed(sentence.with_text(text[:cut])), *_trimmed(sentence.with_text(text[cut:]))):
                yield from [part] if isinstance(part, str) else cut_to_fit(part, fits)
            return
    yield text  # one cluster of characters, which has no word to translate
