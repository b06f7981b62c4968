"""From a text to its sentences, and the stretches between them that stay as they are."""

import itertools
from collections.abc import Callable, Iterator

import regex
import sentencex

from zoo.text.glossary import Glossary
from zoo.text.sentence import BARE_AMPERSAND, Sentence
from zoo.text.spans import protected_spans
from zoo.text.tags import block_ends, pairs_of
from zoo.text.terms import with_unreadable_terms_protected
from zoo.text.typography import QUOTE, without_typesetting

# Tabs too, as they part a table's cells.
_BREAK = regex.compile(r"([\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+)")
_LEAD = regex.compile(r"\s*(?:(?:[-*+•–—>]+|\#+|\d{1,2}[.)](?= +\p{Lu}))\s+)*")
_MARKUP = regex.compile(r"</\w|/>|&#?\w+;")
_LAST_SPACE = regex.compile(r"(?r)\s")
_OPENERS = regex.compile("(?r)[“「『]*")
_BOUNDARIES = [regex.compile(pattern) for pattern in (r"[.!?]\s+", r"[,;:–—]\s+|[，；、。]", r"\s+", r"\X")]

Part = str | Sentence


def split_text(
    text: str,
    *,
    language: str | None,
    knows: Callable[[str], bool],
    leading_tag: Callable[[str], str],
    glossary: Glossary,
) -> Iterator[Part]:
    """Without a `language`, each line is one sentence. A line's tag holds until another line has one."""
    tag = ""
    for line in _BREAK.split(text):
        if own_tag := leading_tag(line.lstrip()):
            indent, _, rest = line.partition(own_tag)
            tag, line = own_tag, indent + rest.lstrip()
        if not any(map(str.isalpha, line)):
            yield line
            continue
        line = without_typesetting(line)
        in_markup = bool(_MARKUP.search(line)) and not BARE_AMPERSAND.search(line)
        whole, terms = (
            Sentence(line, tuple(protected_spans(line, knows)), tag, in_markup=in_markup),
            glossary.find(line),
        )
        whole, starts = with_unreadable_terms_protected(whole, terms), [0]
        if language:
            in_terms = {place for term in terms for place in range(term.start + 1, term.end)}  # as in ".NET"
            blocks = block_ends(line, whole.spans)
            starts = sorted({*_sentence_starts(whole, language), *blocks} - in_terms)
            whole = whole.with_spans_cut_at(blocks)
        for start, end in itertools.pairwise([*starts, len(line)]):
            yield from _trimmed(whole.part(start, end))


def _sentence_starts(line: Sentence, language: str) -> list[int]:
    """Only the places are taken from the splitter, so that it can lose nothing and cut no span."""
    # The splitter would keep a whole quotation together, however many sentences it has.
    shown = QUOTE.sub(" ", line.blanked("X", " "))
    starts, place = [0], _LEAD.match(shown).end()
    for number, segment in enumerate(filter(None, map(str.strip, sentencex.segment(language, shown[place:])))):
        if (found := shown.find(segment, place)) < 0:
            continue
        goes_on = segment[0].islower() and QUOTE.search(line.text, place, found)  # "Why?" he asked.
        if number and not goes_on:
            gap = _LAST_SPACE.search(line.text, place, found)  # a tag or a mark that touches a sentence belongs to it
            starts.append(gap.end() if gap else _OPENERS.match(line.text, place, found).start())
        place = found + len(segment)
    return [start for start in starts if not line.is_inside_span(start)]


def _trimmed(sentence: Sentence) -> Iterator[Part]:
    """Indents, bullets, and emoji or tags at either end are no business of the model's."""
    if not sentence.has_words:
        yield sentence.untranslated()
        return
    shown = sentence.blanked("X", " ")
    start, end = _LEAD.match(shown).end(), len(shown.rstrip())
    # A tag whose partner is among the words may have to move with them.
    for pair in (own for outer in pairs_of(sentence.text, sentence.spans) for own in outer.with_inner()):
        if pair.opening.start < start < pair.closing.start < end:
            start = sentence.span_around(pair.opening).start
        if start < pair.opening.end < end < pair.closing.end:
            end = sentence.span_around(pair.closing).end
    yield from (sentence.text[:start], sentence.part(start, end), sentence.text[end:])


def cut_to_fit(sentence: Sentence, fits: Callable[[Sentence], bool]) -> Iterator[Part]:
    """Halves the sentence, at a clause's end if one is near the middle, until each part fits."""
    if fits(sentence):
        yield sentence
        return
    shown, length = sentence.blanked("X", "X"), len(sentence.text)
    for boundary in _BOUNDARIES:
        places = sorted((match.end() for match in boundary.finditer(shown)), key=lambda place: abs(place - length / 2))
        margin = 0 if boundary is _BOUNDARIES[-1] else length // 8
        usable = (place for place in places if margin < place < length - margin and not sentence.is_inside_span(place))
        if cut := next(usable, None):
            for part in (*_trimmed(sentence.part(0, cut)), *_trimmed(sentence.part(cut, length))):
                yield from [part] if isinstance(part, str) else cut_to_fit(part, fits)
            return
    yield sentence.text  # one cluster of characters, which has no word to translate
