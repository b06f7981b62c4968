"""Puts a sentence's codes into its translation: a word at its stand-in, and the others by the words beside them."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from zoo.languages import word_for_and
from zoo.text.alignment import TokenAlignment, best_cut, best_run
from zoo.text.breaks import with_breaks
from zoo.text.numbers.words import count_in_words
from zoo.text.segment import Edit, Segment, edited
from zoo.text.stand_ins import Attempt
from zoo.text.stretches import Stretch, overlaps, words_and_marks

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}\p{N}]+(?:['’.,-][\p{L}\p{M}\p{N}]+)*")
_PUNCTUATION = regex.compile(r"\p{P}+| \p{P}+(?!\S)")
_LETTERS_BEFORE, _LETTERS_AFTER = regex.compile(r"(?r)\w*"), regex.compile(r"\w*")

# A code's place in the source, and the edit that puts it into the translation.
Loose = tuple[int, Edit]


@dataclasses.dataclass
class _Pair:
    """The places of two codes, the pairs between them, and the stretch of the translation that it comes to hold."""

    opening: int
    closing: int
    inner: list["_Pair"]
    place: Stretch = (0, 0)

    def holds(self, place: int) -> bool:
        return self.opening < place < self.closing


def with_codes_placed(attempt: Attempt, translation: str, language: str, tokens: TokenAlignment | None) -> str | None:
    """None unless each stand-in came through exactly once. Without `tokens`, codes are placed by proportion."""
    if translation == attempt.line:
        return attempt.source.text
    translation = translation.upper() if attempt.in_capitals else translation
    edits: list[Edit] = []
    links: list[tuple[int, Stretch]] = []
    for run, word in attempt.stand_ins.items():
        if len(found := _stand_in_places(word, translation, language)) != 1:
            return None
        (start, end), (left, right) = found[0], attempt.neighbours(run)
        links.append((attempt.places[run], found[0]))
        # A code that touched a word was shown apart from it.
        if left.isalnum() and translation[start - 1 : start] == " ":
            start -= 1
        if right.isalnum() and translation[end : end + 1] == " ":
            end += 1
        edits.append((start, end, attempt.markers(run)))

    ampersands, pairs = _ampersands(attempt, translation, language), _nested(attempt.sentence)
    loose = list(_insertions(attempt, [run for run in attempt.left_out if run not in ampersands], translation, tokens))
    if pairs:
        placer = _Placer(attempt, translation, tokens or TokenAlignment.by_spelling(attempt.line, translation), links)
        placer.place(pairs, (0, len(translation)), loose)
        edits += placer.closed_gaps
    edits += [*ampersands.values(), *_nested_edits(attempt.sentence.text, pairs, loose, (0, len(translation)))]
    return with_breaks(edited(translation, sorted(edits, key=lambda edit: edit[:2])), attempt.source)


def _stand_in_places(word: str, translation: str, language: str) -> list[Stretch]:
    """A name may have gained a genitive's "s", and a number may have been spelt out."""
    spellings = f"{regex.escape(word)}|{regex.escape(word.upper())}"
    pattern = rf"(?<![\p{{Latin}}\d]|\d[.,])(?:{spellings})(?=[sS]?(?![\p{{Latin}}\d]|(?<=\d)[.,]\d))"
    if word.isdecimal() and not regex.search(pattern, translation):
        pattern = rf"(?fi)(?<![\w-])(?:{count_in_words(int(word), language)})(?![\w-])"
    return [match.span() for match in regex.finditer(pattern, translation)]


def _nested(sentence: Segment) -> list[_Pair]:
    """The outermost pairs."""
    around = [_Pair(-1, len(sentence), [])]
    for opening, closing in sentence.pairs().items():
        while not around[-1].holds(opening):
            around.pop()
        around[-1].inner.append(pair := _Pair(opening, closing, []))
        around.append(pair)
    return around[0].inner


def _ampersands(attempt: Attempt, translation: str, language: str) -> dict[range, Edit]:
    """The source's nth "and" is the translation's nth."""
    runs = {place: run for run, place in attempt.places.items() if attempt.is_ampersand(run)}
    ours, theirs = (
        regex.finditer(rf"(?i)(?<!\p{{Cased}})(?:{word_for_and(its_language)}|&)(?!\p{{Cased}})", text if runs else "")
        for text, its_language in ((attempt.shown, attempt.language), (translation, language))
    )
    found = {runs[mine.start()]: other for mine, other in zip(ours, theirs, strict=False) if mine.start() in runs}
    return {run: (word.start(), word.end(), attempt.markers(run)) for run, word in found.items()}


def _insertions(
    attempt: Attempt, runs: list[range], translation: str, tokens: TokenAlignment | None
) -> Iterator[Loose]:
    """Puts each code that is in no pair beside the word that it touched, or as far through the words as it was."""
    shown, paired = attempt.shown, set(itertools.chain(*attempt.sentence.pairs().items()))
    ours, theirs = (list(_WORD.finditer(text)) for text in (shown, translation))
    ends, spelt = [word.end() for word in ours], [word[0] for word in theirs]
    if tokens and runs:
        strengths = tokens.strengths(
            shown, [word.span() for word in ours], translation, [word.span() for word in theirs]
        )
    earliest = least = 0
    for run in runs:
        if not (places := [place for place in run if place not in paired]):
            continue
        (left, right), is_word = attempt.neighbours(run), run in attempt.words_left_out
        passed = bisect.bisect_right(ends, attempt.places[run])
        leans_right = bool(right.strip()) and (not left.strip() or left == "(") and not is_word  # as "<b>" does
        touched = ours[passed : passed + 1] if leans_right else ours[passed - 1 : passed] if left.isalnum() else []
        if touched and spelt.count(touched[0][0]) == 1:
            index = spelt.index(touched[0][0])
            count = index if leans_right else index + 1
        elif tokens and 0 < passed < len(ours):
            count = best_cut(strengths, passed)
        else:
            count = round(passed * len(theirs) / max(1, len(ours)))
        # What opens gets a word to hold, so that no link is left without text.
        most = len(theirs) - 1 if leans_right and theirs and passed < len(ours) else len(theirs)
        count = min(max(count, least), most)
        least = count + 1 if leans_right and right.isalnum() else count

        contents = [attempt.sentence.text[place] for place in places]
        if count == 0 or (leans_right and count < len(theirs)):
            at = theirs[count].start() if theirs else 0
            if is_word or not right.strip():
                contents[-1] += " "
        else:
            at = _after_word(translation, theirs[count - 1].end(), shown, attempt.places[run])
            if not left.strip() or (is_word and not left.isalnum()):
                contents[0] = " " + contents[0]
        earliest = max(earliest, at)
        was_unspaced = (left.isalnum() or left == ",") and right.isalnum()  # as in "and→or"
        joins = was_unspaced and translation[earliest : earliest + 1] == " "
        for place, content in zip(places, contents, strict=True):
            yield place, (earliest, earliest + joins, content)


def _after_word(translation: str, word_end: int, shown: str, place: int) -> int:
    """A code that ended the sentence, or followed punctuation, does so in the translation too."""
    at = word_end if shown[place:].strip() else len(translation)
    follows_punctuation = _PUNCTUATION.match(shown[:place].rstrip()[-1:])
    return match.end() if follows_punctuation and (match := _PUNCTUATION.match(translation, at)) else at


class _Placer:
    """Gives each pair the run of words that translates its own, inside its parent's and apart from its siblings'."""

    def __init__(
        self, attempt: Attempt, translation: str, tokens: TokenAlignment, links: list[tuple[int, Stretch]]
    ) -> None:
        self.text, self.codes, self.translation = attempt.sentence.text, attempt.sentence.placed_codes(), translation
        self.in_shown = {place: at for run, at in attempt.places.items() for place in run}
        self.ours, self.theirs = words_and_marks(attempt.shown), words_and_marks(translation)
        self.strengths = tokens.strengths(attempt.shown, self.ours, translation, self.theirs)
        for place, stretch in links:  # where a stand-in went is certain
            self.strengths[
                np.ix_(overlaps([(place, place + 1)], self.ours)[0], overlaps([stretch], self.theirs)[0])
            ] = 100
        self.is_our_word = np.array([attempt.shown[start].isalnum() for start, _ in self.ours], bool)
        self.is_their_word = np.array([translation[start].isalnum() for start, _ in self.theirs], bool)
        self.closed_gaps: list[Edit] = []

    def place(self, pairs: list[_Pair], bounds: Stretch, loose: Sequence[Loose]) -> None:
        # No pair may cross a tag whose partner is elsewhere; and one that keeps its order may not pass its like.
        walls = [
            (place, min(max(at, bounds[0]), bounds[1]))
            for place, (at, _, _) in loose
            if self.codes[place].role in ("open", "close") and not any(pair.holds(place) for pair in pairs)
        ]
        ordered: list[tuple[int, int]] = []
        is_free = np.ones(len(self.theirs), bool)

        def best(pair: _Pair) -> tuple[float, Stretch]:
            limits = walls + ordered if self.codes[pair.opening].keeps_order else walls
            start = max((at for place, at in limits if place < pair.opening), default=bounds[0])
            end = min((at for place, at in limits if place > pair.closing), default=bounds[1])
            rows = overlaps([(self.in_shown[pair.opening], self.in_shown[pair.closing])], self.ours)[0]
            # Punctuation ends the run only if it ended the source's.
            are_words = self.is_our_word[rows]
            may_end = self.is_their_word | (not are_words[:1].all() or not are_words[-1:].all())
            merit, run = best_run(self.strengths, rows, is_free & overlaps([(start, end)], self.theirs)[0], may_end)
            return merit, (self.theirs[run[0]][0], self.theirs[run[-1]][1]) if run else (end, end)

        for pair in sorted(pairs, key=lambda pair: -best(pair)[0]):  # the surest chooses first
            _, pair.place = best(pair)
            is_free[overlaps([pair.place], self.theirs)[0]] = False
            if self.codes[pair.opening].keeps_order:
                ordered += zip((pair.opening, pair.closing), pair.place, strict=True)
            self.place(pair.inner, pair.place, [code for code in loose if pair.holds(code[0])])
            if not pair.inner:
                self._fit_into_word(pair)

    def _fit_into_word(self, pair: _Pair) -> None:
        """A pair that held a part of a word, as in H<sub>2</sub>O, does so again where the rest was copied."""
        (start, end), held, translation = pair.place, self.text[pair.opening + 1 : pair.closing], self.translation
        before = _LETTERS_BEFORE.match(self.text, 0, pair.opening)[0] if held[:1].isalnum() else ""
        after = _LETTERS_AFTER.match(self.text, pair.closing + 1)[0] if held[-1:].isalnum() else ""
        if before and translation.endswith(f"{before} ", 0, start):
            self.closed_gaps.append((start - 1, start, ""))
        elif before and translation[start : end - 1].lower().startswith(before.lower()):
            start += len(before)
        if after and regex.match(rf" {after}\b", translation, pos=end):
            self.closed_gaps.append((end, end + 1, ""))
        elif after and translation[start + 1 : end].lower().endswith(after.lower()):
            end -= len(after)
        elif after and not before and len(held) == 1 and start < end:  # an initial
            end = regex.match(r"\X", translation, pos=start).end()
        pair.place = start, end


def _nested_edits(text: str, pairs: list[_Pair], loose: list[Loose], bounds: Stretch) -> list[Edit]:
    """The placed pairs' codes and the other insertions, in order. Each stays within the same pairs as in `text`."""
    groups: list[tuple[Stretch, int, list[Edit]]] = []
    for place, (start, end, content) in loose:
        if any(pair.holds(place) for pair in pairs):
            continue
        at = min(max(start, bounds[0]), bounds[1])
        for pair in pairs:
            first, last = pair.place
            if first < at < last:
                at = first if place < pair.opening else last
        # Any space that it replaces goes by an edit of its own, so that the insertions at one place keep their order.
        removals = [(start, end, "")] if at == start < end else []
        groups.append(((at, at), place, [(at, at, content), *removals]))
    for pair in pairs:
        start, end = pair.place
        inner = _nested_edits(text, pair.inner, [code for code in loose if pair.holds(code[0])], pair.place)
        groups.append(
            (pair.place, pair.opening, [(start, start, text[pair.opening]), *inner, (end, end, text[pair.closing])])
        )
    return [edit for _, _, edits in sorted(groups) for edit in edits]
