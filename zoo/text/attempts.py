"""What a model is shown of a sentence, and how its protected spans get into the translation."""

import bisect
from collections.abc import Iterator

import numpy as np
import regex

from zoo.languages import word_for_and
from zoo.text.alignment import TokenAlignment, best_cut
from zoo.text.capitals import is_in_capitals
from zoo.text.sentence import Edit, Sentence, edited
from zoo.text.spans import Span
from zoo.text.stretches import overlaps, words_and_marks
from zoo.text.tags import Pair, Placer, closed_gaps, has_far_partner, nested_edits, pairs_of, tags_in

_NAMES = ("Tom", "John", "Ken", "Bob", "Jim", "Bill", "Jack", "Paul")
_NUMBERS = ("20", "30", "50", "40", "60", "70", "80", "90")
_NUMERIC = regex.compile(r"\P{L}*\d\P{L}*[CF]?|%[^sS@]*[dfiu]")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}\p{N}]+(?:['’.,-][\p{L}\p{M}\p{N}]+)*")
_PUNCTUATION = regex.compile(r"\p{P}+")
_SPACES = regex.compile(r"[\s\x1c-\x1f]+")
_AMPERSANDS = ("&", "&amp;", "&#38;")


def attempts(sentence: Sentence, language: str) -> Iterator["Attempt"]:
    """Ways to show a sentence in this language, best first. The last leaves the spans out, and cannot fail."""
    nouns, lower = [span for span in sentence.spans if span.noun], sentence.blanked(" ", " ").lower()
    numeric = [bool(_NUMERIC.fullmatch(sentence.text[span.start : span.end])) for span in nouns]
    # Each gets a stand-in of its own kind. Models may spell numbers out or respell names; then all get one kind.
    for kinds in dict.fromkeys((tuple(numeric), (False,) * len(nouns), (True,) * len(nouns))) if nouns else ():
        free = [(word for word in words if word.lower() not in lower) for words in (_NAMES, _NUMBERS)]
        if all(chosen := [next(free[kind], "") for kind in kinds]):
            yield Attempt(sentence, dict(zip(nouns, chosen, strict=True)), language)
    yield Attempt(sentence, {}, language)


class Attempt:
    """The sentence with a word standing in for each of some spans, and the other spans left out.

    An ampersand is shown as the word for it, since without one the model would drop what follows.
    """

    def __init__(self, sentence: Sentence, stand_ins: dict[Span, str], language: str) -> None:
        self.sentence, self.stand_ins, self._language = sentence, stand_ins, language
        self.in_capitals = is_in_capitals(sentence.blanked(" ", " "))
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
            if self._is_ampersand(span):
                text += word_for_and(language)
            # A direction mark lies inside a word, but a dash or an emoji between two parts them.
            elif text[-1:].isalnum() and after.isalnum() and sentence.text[span.start].isprintable():
                text += " "
        self._shown = text + sentence.text[sentence.spans[-1].end if sentence.spans else 0 :]
        self.source = _SPACES.sub(" ", self._shown).strip()

    @property
    def leaves_nouns_out(self) -> bool:
        return any(span.noun for span in self._places)

    @property
    def has_tags(self) -> bool:
        return bool(tags_in(self.sentence.text, self._places))

    def restore(self, translation: str, language: str, tokens: TokenAlignment | None) -> str | None:
        """The translation with every span in it, or None unless each stand-in came through exactly once.

        With `tokens`, what was left out is placed by them, and else by proportion.
        """
        translation = translation.upper() if self.in_capitals else translation
        edits: list[Edit] = []
        for span, word in self.stand_ins.items():
            word = word.upper() if self.in_capitals else word
            found = list(regex.finditer(rf"(?<![\p{{Latin}}\d]){word}(?=[sS]?(?![\p{{Latin}}\d]))", translation))
            if len(found) != 1:
                return None
            (start, end), (left, right) = found[0].span(), self._neighbours(span)
            # A span that touched a word was shown apart from it.
            start -= left.isalnum() and translation[start - 1 : start] == " "
            end += right.isalnum() and translation[end : end + 1] == " "
            edits.append((start, end, self._content(span)))
        ampersands = self._ampersands(translation, language)
        pairs = pairs_of(self.sentence.text, self.sentence.spans) if tokens else []
        left_out = _without_tags_of(pairs, [span for span in self._places if span not in ampersands])
        loose = list(zip(left_out, self._insertions(left_out, translation, tokens), strict=True))
        if tokens and pairs:
            self._place_pairs(pairs, loose, translation, tokens)
            edits += closed_gaps(self.sentence.text, pairs, translation)
        edits += [*ampersands.values(), *nested_edits(self.sentence.text, pairs, loose, (0, len(translation)))]
        return self.sentence.escaped(edited(translation, sorted(edits, key=lambda edit: edit[:2])))

    def _place_pairs(
        self, pairs: list[Pair], loose: list[tuple[Span, Edit]], translation: str, tokens: TokenAlignment
    ) -> None:
        ours, theirs = words_and_marks(self._shown), words_and_marks(translation)
        text, holdings = self.sentence.text, {}
        for pair in (own for outer in pairs for own in outer.with_inner()):
            holdings[pair.opening] = overlaps([(self._place(pair.opening), self._place(pair.closing))], ours)[0]
        is_word = np.array([translation[start].isalnum() for start, _ in theirs], bool)
        is_source_word = np.array([self._shown[start].isalnum() for start, _ in ours], bool)
        strengths = tokens.strengths(self._shown, ours, translation, theirs)
        outside = [(span, at) for span, (at, _, _) in loose if not any(pair.holds(span) for pair in pairs)]
        walls = [(tag, at) for span, at in outside for tag in tags_in(text, [span]) if has_far_partner(text, tag)]
        Placer(strengths, holdings, theirs, is_word, is_source_word).place(pairs, (0, len(translation)), walls)

    def _place(self, part: Span) -> int:
        """Where in the shown text it was left out."""
        return self._places[self.sentence.span_around(part)]

    def _content(self, span: Span) -> str:
        return self.sentence.arriving(span)

    def _neighbours(self, part: Span) -> tuple[str, str]:
        span = self.sentence.span_around(part)
        return self.sentence.text[max(0, span.start - 1) : span.start], self.sentence.text[span.end : span.end + 1]

    def _is_ampersand(self, span: Span) -> bool:
        return self._content(span) in _AMPERSANDS and all(map(str.isspace, self._neighbours(span)))

    def _ampersands(self, translation: str, language: str) -> dict[Span, Edit]:
        """The source's nth "and" is the translation's nth."""
        places = {span: place for span, place in self._places.items() if self._is_ampersand(span)}
        if not places:
            return {}
        ours, theirs = (
            list(regex.finditer(rf"(?i)(?<!\p{{Cased}})(?:{word_for_and(own)}|&)(?!\p{{Cased}})", text))
            for text, own in ((self._shown, self._language), (translation, language))
        )
        partners = {mine.start(): other for mine, other in zip(ours, theirs, strict=False)}
        found = {span: partners[place] for span, place in places.items() if place in partners}
        return {span: (word.start(), word.end(), self._content(span)) for span, word in found.items()}

    def _insertions(self, spans: list[Span], translation: str, tokens: TokenAlignment | None) -> Iterator[Edit]:
        """Puts each span that was left out beside the word that it touched, or as far through the words as it was."""
        ours, theirs = (list(_WORD.finditer(text)) for text in (self._shown, translation))
        ends, spelt = [word.end() for word in ours], [word[0] for word in theirs]
        if tokens and spans:
            strengths = tokens.strengths(self._shown, [w.span() for w in ours], translation, [w.span() for w in theirs])
        earliest = least = 0
        for span in spans:
            place, content, (left, right) = self._place(span), self._content(span), self._neighbours(span)
            passed = bisect.bisect_right(ends, place)
            opens = bool(right.strip()) and (not left.strip() or left == "(") and not span.noun  # as "<b>" does
            touched = ours[passed : passed + 1] if opens else ours[passed - 1 : passed] if left.isalnum() else []
            if touched and spelt.count(touched[0][0]) == 1:
                count = spelt.index(touched[0][0]) + (not opens)
            elif tokens and 0 < passed < len(ours):
                count = best_cut(strengths, passed)
            else:
                count = round(passed * len(theirs) / max(1, len(ours)))
            # What opens gets a word to hold, so that no link is left without text.
            count = min(max(count, least), len(theirs) - bool(opens and theirs and passed < len(ours)))
            least = count + (opens and right.isalnum())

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


def _without_tags_of(pairs: list[Pair], spans: list[Span]) -> list[Span]:
    """What is left of the spans."""
    tags = sorted(tag for outer in pairs for pair in outer.with_inner() for tag in (pair.opening, pair.closing))
    parts = []
    for span in spans:
        inside = [edge for tag in tags if span.start <= tag.start < span.end for edge in tag[:2]]
        edges = [span.start, *inside, span.end]
        parts += [
            Span(start, end, span.noun) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end
        ]
    return parts
