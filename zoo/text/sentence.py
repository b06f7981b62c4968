"""One sentence, and the spans in it that a model must not touch."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterable

import regex

from zoo.text.spans import Span, in_order

_LETTER = regex.compile(r"\p{L}")
BARE_AMPERSAND = regex.compile(r"&(?!#?\w+;)")

# A stretch of a text, and what takes its place.
Edit = tuple[int, int, str]


@dataclasses.dataclass(frozen=True)
class Sentence:
    """`tag` goes before the text to pick a target language, as `>>deu<<` does.

    `terms` has what a glossary puts in place of some spans. Sentences that differ in `copy` are translated
    apart. `in_markup` says that its line has tags or entities, and no bare ampersand.
    """

    text: str
    spans: tuple[Span, ...] = ()
    tag: str = ""
    terms: tuple[tuple[Span, str], ...] = ()
    copy: int = 0
    in_markup: bool = False

    def part(self, start: int, end: int) -> "Sentence":
        """A stretch that cuts no span."""
        first, last = (bisect.bisect_left(self.spans, (place,)) for place in (start, end))
        spans = tuple(Span(span.start - start, span.end - start, span.noun) for span in self.spans[first:last])
        first, last = (bisect.bisect_left(self.terms, place, key=lambda term: term[0].start) for place in (start, end))
        terms = tuple((Span(own.start - start, own.end - start, True), term) for own, term in self.terms[first:last])
        return dataclasses.replace(self, text=self.text[start:end], spans=spans, terms=terms)

    def escaped(self, translation: str) -> str:
        return BARE_AMPERSAND.sub("&amp;", translation) if self.in_markup else translation

    def untranslated(self) -> str:
        """What stands for a sentence that has nothing for the model."""
        return self.escaped(self.arriving(Span(0, len(self.text), False)))

    def protecting(self, spans: Iterable[Span]) -> "Sentence":
        return dataclasses.replace(self, spans=tuple(in_order([*self.spans, *spans])))

    def with_spans_cut_at(self, places: list[int]) -> "Sentence":
        spans = []
        for start, end, noun in self.spans:
            inside = places[bisect.bisect_right(places, start) : bisect.bisect_left(places, end)]
            spans += [Span(first, last, noun) for first, last in itertools.pairwise([start, *inside, end])]
        return dataclasses.replace(self, spans=tuple(spans))

    def span_around(self, part: Span) -> Span:
        return self.spans[bisect.bisect_left(self.spans, (part.start + 1,)) - 1]

    def arriving(self, span: Span) -> str:
        """What a span is in the translation."""
        own = [(start - span.start, end - span.start, term) for (start, end, _), term in self.terms]
        return edited(self.text[span.start : span.end], [edit for edit in own if 0 <= edit[0] < span.end - span.start])

    def is_inside_span(self, place: int) -> bool:
        earlier = bisect.bisect_left(self.spans, (place,))
        return earlier > 0 and self.spans[earlier - 1].end > place

    def blanked(self, noun: str, other: str) -> str:
        """The text with one of these characters for each that is protected."""
        edits = [(start, end, (noun if is_noun else other) * (end - start)) for start, end, is_noun in self.spans]
        return edited(self.text, edits)

    @property
    def has_words(self) -> bool:
        return bool(_LETTER.search(self.blanked(" ", " ")))


def edited(text: str, edits: list[Edit]) -> str:
    parts, done = [], 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])
