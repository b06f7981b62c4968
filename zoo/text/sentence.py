"""One sentence: what the model is shown of it, and how its protected spans get into the translation."""

import bisect
import dataclasses
from collections.abc import Iterator

import regex

from zoo.text.spans import Span

_NAMES = ("Tom", "John", "Ken", "Bob", "Jim", "Bill", "Jack", "Paul")
_NUMBERS = ("20", "30", "50", "40", "60", "70", "80", "90")
_NUMERIC = regex.compile(r"\P{L}*\d\P{L}*[CF]?|%[^sS@]*[dfiu]")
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
        numeric = [bool(_NUMERIC.fullmatch(self.text[span.start : span.end])) for span in nouns]
        # Each gets a stand-in of its own kind. Models may spell numbers out or respell names; then all get one kind.
        for kinds in dict.fromkeys((tuple(numeric), (False,) * len(nouns), (True,) * len(nouns))) if nouns else ():
            free = [(word for word in words if word.lower() not in lower) for words in (_NAMES, _NUMBERS)]
            if all(chosen := [next(free[kind], "") for kind in kinds]):
                yield Attempt(self, dict(zip(nouns, chosen, strict=True)))
        yield Attempt(self, {})


class Attempt:
    """The sentence with a word standing in for each of some spans, and the other spans left out."""

    def __init__(self, sentence: Sentence, stand_ins: dict[Span, str]) -> None:
        self.sentence, self.stand_ins = sentence, stand_ins
        text, self._places = "", {}
        for span, before in zip(sentence.spans, [0, *(span.end for span in sentence.spans)], strict=False):
            text += sentence.text[before : span.start]
            _, after = self._neighbours(span)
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
            (start, end), (left, right) = found[0].span(), self._neighbours(span)
            # A span that touched a word was shown apart from it.
            start -= left.isalnum() and translation[start - 1 : start] == " "
            end += right.isalnum() and translation[end : end + 1] == " "
            edits.append((start, end, self.sentence.text[span.start : span.end]))
        return _edited(translation, sorted([*edits, *self._insertions(translation)], key=lambda edit: edit[:2]))

    def _neighbours(self, span: Span) -> tuple[str, str]:
        return self.sentence.text[max(0, span.start - 1) : span.start], self.sentence.text[span.end : span.end + 1]

    def _insertions(self, translation: str) -> Iterator[Edit]:
        """Puts each span that was left out beside the word that it touched, or as far through the words as it was."""
        ours, theirs = (list(_WORD.finditer(text)) for text in (self._shown, translation))
        ends, spelt = [word.end() for word in ours], [word[0] for word in theirs]
        earliest = 0
        for span, place in self._places.items():
            content, (left, right) = self.sentence.text[span.start : span.end], self._neighbours(span)
            passed = bisect.bisect_right(ends, place)
            opens = bool(right.strip()) and not left.strip() and not span.noun  # as "<b>" does
            touched = ours[passed : passed + 1] if opens else ours[passed - 1 : passed] if left.isalnum() else []
            if touched and spelt.count(touched[0][0]) == 1:
                count = spelt.index(touched[0][0]) + (not opens)
            else:
                count = round(passed * len(theirs) / max(1, len(ours)))

            if count == 0 or (opens and count < len(theirs)):
                at, content = theirs[count].start() if theirs else 0, content + " " * (span.noun or not right.strip())
            else:
                at = self._after_word(translation, theirs[count - 1].end(), place)
                content = " " * (not left.strip() or (span.noun and not left.isalnum())) + content
            earliest = max(earliest, at)
            joins = left.isalnum() and right.isalnum() and translation[earliest : earliest + 1] == " "  # as in "and/or"
            yield earliest, earliest + joins, content

    def _after_word(self, translation: str, word_end: int, place: int) -> int:
        """A span that ended the sentence, or followed punctuation, does so in the translation too."""
        at = word_end if self._shown[place:].strip() else len(translation)
        follows_punctuation = _PUNCTUATION.match(self._shown[:place].rstrip()[-1:])
        return match.end() if follows_punctuation and (match := _PUNCTUATION.match(translation, at)) else at


def _edited(text: str, edits: list[Edit]) -> str:
    parts, done = [], 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])
