"""What a model is shown of a sentence: a stand-in for each code that is a word, and nothing for the others."""

import itertools
from collections.abc import Callable, Iterator

import regex

from zoo.languages import word_for_and
from zoo.text.breaks import without_breaks
from zoo.text.capitals import is_in_capitals
from zoo.text.segment import MARKER, Segment

_NAMES = ("Tom", "John", "Ken", "Bob", "Jim", "Bill", "Jack", "Paul")
_NUMBERS = (
    "20",
    "30",
    "50",
    "40",
    "60",
    "70",
    "80",
    "90",
    *(str(number) for number in range(22, 999) if number % 10 > 1),
)
_MARKERS = regex.compile(f"{MARKER.pattern}+")
_WORD = regex.compile(r"\w")
_SPACES = regex.compile(r"[\s\x1c-\x1f]+")
_AMPERSANDS = ("&", "&amp;", "&#38;")


def attempts(source: Segment, language: str, knows: Callable[[str], bool]) -> Iterator["Attempt"]:
    """Ways to show a sentence in this language, best first. The last may leave all codes out."""
    sentence = without_breaks(source)
    words = {run: [sentence.code(marker) for marker in sentence.text[run.start : run.stop]] for run in _runs(sentence)}
    words = {run: codes for run, codes in words.items() if codes[0].is_word}
    taken, as_written = sentence.masked().lower(), {}
    for run, (code, *others) in words.items():
        if not others and code.shown.lower() not in taken and all(map(knows, code.shown)):
            as_written[run], taken = code.shown, f"{taken} {code.shown.lower()}"

    # Each gets a stand-in of its own kind. Models may spell numbers out or respell names; then all get one kind.
    are_numbers = tuple(all(code.role == "number" for code in codes) for codes in words.values())
    choices = []
    for kinds in (are_numbers, (False,) * len(words), (True,) * len(words)):
        names, numbers = ((word for word in free if word.lower() not in taken) for free in (_NAMES, _NUMBERS))
        choices.append(
            {
                run: next(numbers if kind else names, "") or next(numbers, "")
                for run, kind in zip(words, kinds, strict=True)
            }
        )
    choices = [choices[0] | as_written, *choices, {}]
    for number, choice in enumerate(choices):
        if choice not in choices[:number]:
            attempt = Attempt(source, sentence, choice, language)
            if not attempt.is_guesswork:
                yield attempt


def _runs(sentence: Segment) -> Iterator[range]:
    """The places of codes that touch, and are all words or all not."""
    for match in _MARKERS.finditer(sentence.text):
        start = match.start()
        for _, markers in itertools.groupby(match[0], key=lambda marker: sentence.code(marker).is_word):
            end = start + len(list(markers))
            yield range(start, end)
            start = end


class Attempt:
    """One way to show a sentence. An ampersand is shown as the word for it, or the model would drop what follows.

    Attributes:
        sentence: The `source` without its line breaks. The runs of codes are places in this.
        shown: Its text for the model, of which `line` has the spaces tidied.
        places: Where in `shown` each run of codes was. Those without a stand-in are `left_out`.
    """

    def __init__(self, source: Segment, sentence: Segment, stand_ins: dict[range, str], language: str) -> None:
        self.source, self.sentence, self.stand_ins, self.language = source, sentence, stand_ins, language
        self.in_capitals = is_in_capitals(sentence.text)
        self.places: dict[range, int] = {}
        shown, done = "", 0
        for run in _runs(sentence):
            shown, done = shown + sentence.text[done : run.start], run.stop
            _, after = self.neighbours(run)
            if run in stand_ins:
                if shown[-1:].isalnum():
                    shown += " "
                self.places[run] = len(shown)
                shown += f"{stand_ins[run]} " if after.isalnum() else stand_ins[run]
                continue
            if after in tuple(".,;:!?"):
                shown = shown.rstrip()
            self.places[run] = len(shown)
            if self.is_ampersand(run):
                shown += word_for_and(language)
            elif (
                (shown[-1:].isalnum() or self._is_after_comma(run))
                and after.isalnum()
                and not self._is_inside_word(run)
            ):
                shown += " "
        self.shown = shown + sentence.text[done:]
        self.left_out = [run for run in self.places if run not in stand_ins]
        self.line = _SPACES.sub(" ", self.shown).strip()

    def markers(self, run: range) -> str:
        return self.sentence.text[run.start : run.stop]

    def neighbours(self, run: range) -> tuple[str, str]:
        return self.sentence.text[run.start - 1 : run.start], self.sentence.text[run.stop : run.stop + 1]

    def is_ampersand(self, run: range) -> bool:
        code = self.sentence.code(self.markers(run)[0])
        return len(run) == 1 and code.text in _AMPERSANDS and all(map(str.isspace, self.neighbours(run)))

    def _is_after_comma(self, run: range) -> bool:
        return self.neighbours(run)[0] == "," and self.sentence.code(self.markers(run)[0]).role == "mark"

    def _is_inside_word(self, run: range) -> bool:
        """A direction mark is, and so is the tag in "<b>M</b>y". But a dash or an emoji between letters parts them."""
        codes, (left, right) = list(map(self.sentence.code, self.markers(run))), self.neighbours(run)
        if {code.role for code in codes} in ({"open"}, {"close"}):
            return left.isalpha() and right.isalpha() and not (left.islower() and right.isupper())
        return all(regex.fullmatch(r"\p{Cf}+", code.text) for code in codes)

    @property
    def words_left_out(self) -> list[range]:
        return [run for run in self.left_out if self.sentence.code(self.markers(run)[0]).is_word]

    @property
    def is_guesswork(self) -> bool:
        """Whether it leaves out several words whose roles nothing else shows, as a place at either end would."""
        text, runs = self.sentence.text, self.words_left_out
        inner = [run for run in runs if all(map(_WORD.search, (text[: run.start], text[run.stop :])))]
        return len(inner) > 1 or sum(self.sentence.code(text[run.start]).keeps_order for run in runs) > 1

    @property
    def has_tags(self) -> bool:
        """Whether it has codes that are placed by alignment."""
        return any(
            code.role in ("open", "close", "mark") and not code.is_prose
            for code in self.sentence.placed_codes().values()
        )
