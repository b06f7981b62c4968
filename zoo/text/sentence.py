"""One sentence: what the model is shown of it, and how its protected spans get into the translation."""

import bisect
import dataclasses
from collections.abc import Iterator

import regex

from zoo.text.spans import Span

# Models copy names best. Those that respell names, as into another script, still copy numbers.
_STAND_INS = (
    ("Tom", "John", "Ken", "Bob", "Jim", "Bill", "Jack", "Paul"),
    ("20", "30", "50", "40", "60", "70", "80", "90"),
)
_LETTER = regex.compile(r"\p{L}")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}\p{N}]+(?:['’.,-][\p{L}\p{M}\p{N}]+)*")
_PUNCTUATION = regex.compile(r"\p{P}+")
_SPACES = regex.compile(r"[\s\x1c-\x1f]+")

# A stretch of a translation, and what takes its place.
Edit = tuple[int, int, str]


@dataclasses.dataclass(frozen=True)
class Sentence:
    """Text, and the spans in it that the model must not touch."""

    text: str
    spans: tuple[Span, ...] = ()

    def part(self, start: int, end: int) -> "Sentence":
        """A stretch that cuts no span."""
        first, last = (bisect.bisect_left(self.spans, (place,)) for place in (start, end))
        spans = tuple(Span(span.start - start, span.end - start, span.noun) for span in self.spans[first:last])
        return Sentence(self.text[start:end], spans)

    def is_inside_span(self, place: int) -> bool:
        earlier = bisect.bisect_left(self.spans, (place,))
        return earlier > 0 and self.spans[earlier - 1].end > place

    def blanked(self, noun: str, other: str) -> str:
        """The text with one of these characters for each that is protected."""
        return _edited(
            self.text,
            [(start, end, (noun if is_noun else other) * (end - start)) for start, end, is_noun in self.spans],
        )

    @property
    def has_words(self) -> bool:
        return bool(_LETTER.search(self.blanked(" ", " ")))

    def attempts(self) -> Iterator["Attempt"]:
        """Ways to show the sentence, best first. The last leaves the spans out, and cannot fail."""
        nouns, lower = [span for span in self.spans if span.noun], self.blanked(" ", " ").lower()
        for choices in _STAND_INS if nouns else ():
            free = [word for word in choices if word.lower() not in lower]
            if len(free) >= len(nouns):
                yield Attempt(self, dict(zip(nouns, free, strict=False)))
        yield Attempt(self, {})


class Attempt:
    """The sentence with a word standing in for each of some spans, and the other spans left out."""

    def __init__(self, sentence: Sentence, stand_ins: dict[Span, str]) -> None:
        self.sentence, self.stand_ins = sentence, stand_ins
        text, self._places = "", {}
        for span, before in zip(sentence.spans, [0, *(span.end for span in sentence.spans)], strict=False):
            text += sentence.text[before : span.start]
            after = sentence.text[span.end : span.end + 1]
            if span in stand_ins:
                text += " " * text[-1:].isalnum() + stand_ins[span] + " " * after.isalnum()
                continue
            if after in tuple(".,;:!?"):
                text = text.rstrip()
            self._places[span] = len(text)
            # A soft hyphen lies inside a word, but a dash or an emoji between two parts them.
            if text[-1:].isalnum() and after.isalnum() and sentence.text[span.start].isprintable():
                text += " "
        self._shown = text + sentence.text[sentence.spans[-1].end if sentence.spans else 0 :]
        self.source = _SPACES.sub(" ", self._shown).strip()

    def restore(self, translation: str) -> str | None:
        """The translation with every span in it, or None unless each stand-in came through exactly once."""
        edits: list[Edit] = []
        for span, word in self.stand_ins.items():
            found = list(regex.finditer(rf"(?<![\p{{Latin}}\d]){word}(?=s?(?![\p{{Latin}}\d]))", translation))
            if len(found) != 1:
                return None
            edits.append((found[0].start(), found[0].end(), self.sentence.text[span.start : span.end]))
        return _edited(translation, sorted([*edits, *self._insertions(translation)], key=lambda edit: edit[:2]))

    def _insertions(self, translation: str) -> Iterator[Edit]:
        """Puts each span that was left out as far through the translation's words as it was through the source's."""
        text, ours = self.sentence.text, [match.end() for match in _WORD.finditer(self._shown)]
        words = [match.span() for match in _WORD.finditer(translation)] or [(0, len(translation))]
        earliest = 0
        for span, place in self._places.items():
            passed = bisect.bisect_right(ours, place)
            count = round(passed * len(words) / max(1, len(ours)))
            left, right = text[span.start - 1 : span.start] if span.start else "", text[span.end : span.end + 1]
            content = text[span.start : span.end]
            if count == 0 or (count < len(words) and right.strip() and not left.strip() and not span.noun):
                at, content = words[count][0], content + " " * (span.noun or not right.strip())  # as "<b>" opens
            else:
                at = (
                    len(translation) if passed == len(ours) and not self._shown[place:].strip() else words[count - 1][1]
                )
                if _PUNCTUATION.match(self._shown[:place].rstrip()[-1:]):
                    at = match.end() if (match := _PUNCTUATION.match(translation, at)) else at
                content = " " * (span.noun or not left.strip()) + content
            earliest = max(earliest, at)
            follows = translation[earliest : earliest + 1]
            yield earliest, earliest, content + " " * (span.noun and content[-1] != " " and follows.isalnum())


def _edited(text: str, edits: list[Edit]) -> str:
    parts, done = [], 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])
