"""The one way from a segment to its translation: split, show stand-ins, search, place the codes, and check."""

import collections
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from zoo.corpora.lines import one_line
from zoo.errors import ZooWarning
from zoo.text import capitals, typography
from zoo.text.alignment import TokenAlignment
from zoo.text.checking import OUT_OF_ORDER, fault_of
from zoo.text.finding import unreadable
from zoo.text.glossary import Glossary, Term
from zoo.text.loops import without_loops
from zoo.text.model import Draft, SentenceModel
from zoo.text.numbers.digits import numerals
from zoo.text.numbers.mending import mend_numbers
from zoo.text.placing import with_codes_placed
from zoo.text.segment import MARKER, Role, Segment, edited
from zoo.text.splitting import Part, cut_to_fit, sentences_of, wordless_pairs
from zoo.text.stand_ins import Attempt, attempts
from zoo.text.terms import carried, drafts_with_terms, warn_of_lost_terms, with_unreadable_terms_hidden

_LONG = "was too long for the model, and was translated in parts"
_LIMIT = "reached the length limit, so its translation is cut short"
_LOOP = "made the model loop, so its translation is cut short"
_FOREIGN = "has no word in letters that the model knows"
_EMPTY = "got no words from the model"
_LETTERS_BEFORE, _LETTERS_AFTER = regex.compile(r"(?r)\p{Cased}*"), regex.compile(r"\p{Cased}*")
_CONTROL = regex.compile(rf"[\p{{Cc}}\p{{Cs}}\ufffe\uffff]|{MARKER.pattern}")
# In one sentence. Placing them takes time by the square of their number.
_MOST_CODES = 100


class Outcome(NamedTuple):
    """A sentence and its translation. The model made `draft` of `line`. With a `fault`, `text` is the source again."""

    source: str
    text: str
    line: str
    draft: Draft
    fault: str | None = None
    problem: str | None = None
    lost_numbers: tuple[str, ...] = ()
    doubtful_numbers: tuple[str, ...] = ()
    lost_quotes: bool = False


class Result(NamedTuple):
    """A segment's translation, with its markers. With a `fault`, some of it could not be translated."""

    text: str
    fault: str | None = None


class Gap(NamedTuple):
    """What lies between sentences."""

    source: str
    text: str
    fault: str | None = None


def translate_segments(
    segments: Sequence[Segment], model: SentenceModel, *, split_sentences: bool = True, glossary: Glossary | None = None
) -> list[Result]:
    """The caller reports each fault, as it knows where the segment stands."""
    pipeline, results = Pipeline(model, split_sentences, glossary), []
    for segment, parts in zip(segments, pipeline.translate(segments), strict=True):
        sentences = [part for part in parts if isinstance(part, Outcome)]
        faults = [part.fault for part in sentences or parts if part.fault]
        if sentences:  # a foreign word beside them is no reason to leave all
            pipeline.note_faults(segment, [part for part in parts if isinstance(part, Gap)])
        results.append(Result("".join(part.text for part in parts), faults[0] if faults else None))
    pipeline.warn()
    return results


class Pipeline:
    """One call's work. Equal lines are searched once, unless `each_anew` says that the model draws at random."""

    def __init__(
        self, model: SentenceModel, split_sentences: bool, glossary: Glossary | None, each_anew: bool = False
    ) -> None:
        self.model, self.glossary, self.each_anew = model, glossary or Glossary(), each_anew
        self.language = model.source_language if split_sentences else None
        self.model_knows = functools.cache(model.knows)
        # A prefix and a tag count too, and must leave room for some text.
        self.most_tokens = max(model.longest_source, model.count_tokens([""])[0] + 5)
        self.problems: dict[str, list[str]] = collections.defaultdict(list)
        self.warnings: list[str] = []
        self.lost_terms: list[tuple[str, Draft]] = []

    def translate(self, segments: Sequence[Segment]) -> list[list[Outcome | Gap]]:
        split = list(map(self._split, segments))
        sentences = [part for _, parts in split for part in parts if isinstance(part, Segment)]
        outcomes = self._outcomes(sentences, lambda attempt, outcome: True)

        # What the model lost is kept from it in a second try, as a placeholder would be.
        doubted = [
            row
            for row, outcome in enumerate(outcomes)
            if outcome.lost_numbers or outcome.doubtful_numbers or outcome.lost_quotes
        ]
        guarded = {row: sentences[row].hiding(_what_was_lost(sentences[row], outcomes[row])) for row in doubted}
        guarded = {row: sentence for row, sentence in guarded.items() if sentence.has_words}
        for row, outcome in zip(guarded, self._outcomes(list(guarded.values()), _is_whole), strict=True):
            if not outcome.fault:
                outcomes[row] = outcome

        for sentence, outcome in zip(sentences, outcomes, strict=True):
            source = sentence.written()
            if outcome.problem:
                self.problems[outcome.problem].append(source)
            if numbers := " and ".join(dict.fromkeys(outcome.lost_numbers)):
                self.warnings.append(
                    f"The translation of {source[:60]!r} lacks {numbers}, or has another number for it."
                )
            if outcome.draft.lost_terms:
                self.lost_terms.append((source, outcome.draft))
        remaining = iter(outcomes)
        return [self._joined(segment, parts, remaining) for segment, parts in split]

    def _knows(self, character: str) -> bool:
        return character in typography.RESPELT or character.isspace() or self.model_knows(character)

    def _split(self, segment: Segment) -> tuple[Segment, list[Part]]:
        """The segment with all hidden that this model cannot read; and its sentences, each short enough."""
        if not segment.has_words and not self.glossary:
            return segment, [segment.text]
        segment = segment.hiding(unreadable(segment, self._knows))
        segment = with_unreadable_terms_hidden(segment, self.glossary)
        segment = segment.hiding(wordless_pairs(segment))
        in_terms = {place for term in self.glossary.find(segment.text) for place in range(term.start + 1, term.end)}
        parts: list[Part] = []
        for part in sentences_of(segment, self.language, in_terms):
            pieces = [part] if isinstance(part, str) else list(cut_to_fit(part, self._fits))
            if isinstance(part, Segment) and len(pieces) > 1:
                self.problems[_LONG].append(part.written())
            parts += pieces
        return segment, parts

    def _attempts(self, sentence: Segment) -> Iterator[Attempt]:
        return attempts(sentence, self.model.source_language, self.model_knows)

    def _fits(self, sentence: Segment) -> bool:
        if len(MARKER.findall(sentence.text)) > _MOST_CODES:
            return False
        return max(self.model.count_tokens(list(map(self._line, self._attempts(sentence))))) <= self.most_tokens

    def _outcomes(self, sentences: list[Segment], will_do: Callable[[Attempt, Outcome], bool]) -> list[Outcome]:
        """Each round is one search, over the next attempt of every sentence that is not done yet."""
        waiting = dict(enumerate(map(self._attempts, sentences)))
        outcomes: dict[int, Outcome] = {}
        while current := {row: attempt for row, others in waiting.items() if (attempt := next(others, None))}:
            for (row, attempt), answer in zip(current.items(), self._search(list(current.values())), strict=True):
                outcomes[row] = self._outcome(attempt, *answer)
                if not outcomes[row].fault and not will_do(attempt, outcomes[row]):
                    outcomes[row] = outcomes[row]._replace(fault="is no better")
                # If the language wants another order, other stand-ins would only hide that.
                if outcomes[row].fault in (None, OUT_OF_ORDER):
                    del waiting[row]
        return [outcomes[row] for row in range(len(sentences))]

    def _search(self, attempts: list[Attempt]) -> list[tuple[str, Draft, TokenAlignment | None]]:
        questions = []
        for row, attempt in enumerate(attempts):
            line = self._line(attempt)
            questions.append((line, tuple(carried(self._terms(attempt), attempt.line, line)), row * self.each_anew))
        distinct = list(dict.fromkeys(questions))
        found = drafts_with_terms(self.model, [line for line, _, _ in distinct], [terms for _, terms, _ in distinct])
        drafts = dict(zip(distinct, found, strict=True))
        answers = [(question[0], drafts[question]) for question in questions]

        with_tags = [answer if attempt.has_tags else None for answer, attempt in zip(answers, attempts, strict=True)]
        pairs = list(dict.fromkeys(filter(None, with_tags)))
        alignments = self.model.alignments([line for line, _ in pairs], [draft.text for _, draft in pairs])
        aligned = dict(zip(pairs, alignments, strict=True))
        return [
            (*answer, aligned[tagged] if tagged else None) for answer, tagged in zip(answers, with_tags, strict=True)
        ]

    def _terms(self, attempt: Attempt) -> list[Term]:
        """The stand-in "Bill" is not the glossary's "bill"."""
        found = self.glossary.find(attempt.line)
        return [term for term in found if attempt.line[term.start : term.end] not in attempt.stand_ins.values()]

    def _line(self, attempt: Attempt) -> str:
        """The attempt's line, as the model is used to seeing text."""
        tag = f"{attempt.sentence.tag} ".lstrip()

        def count_tokens(words: list[str]) -> list[int]:
            return self.model.count_tokens([tag + word for word in words])

        recase = capitals.in_usual_case if attempt.in_capitals else capitals.without_emphasis
        return tag + recase(typography.with_known_marks(attempt.line, self.model_knows), count_tokens)

    def _outcome(self, attempt: Attempt, line: str, draft: Draft, tokens: TokenAlignment | None) -> Outcome:
        source, language = attempt.source, self.model.target_language(line)
        shown = edited(attempt.line, self._terms(attempt))  # a term's numbers are the glossary's business
        whole = _CONTROL.sub(" ", one_line(draft.text)).strip()
        text = without_loops(whole, shown).strip()
        problem = _LOOP if text != whole else _LIMIT if draft.reached_limit else None
        text, lost, doubtful = mend_numbers(shown, text, self.model.source_language, language)
        text = typography.with_outer_quotes(text, shown)

        is_garbled = any(word in doubtful for word in attempt.stand_ins.values())  # and so may the words around it be
        placed = None if is_garbled else with_codes_placed(attempt, text, language, tokens)
        translation = source.with_text(placed or "")
        fault = fault_of(translation, source) if any(map(str.isalnum, text)) else _EMPTY
        if fault:
            return Outcome(source.revealed(), source.revealed(), line, draft, fault)
        lost_quotes = typography.lacks_quotes(text, shown)
        text = translation.revealed(with_terms=True)
        return Outcome(source.revealed(), text, line, draft, None, problem, lost, doubtful, lost_quotes)

    def _joined(self, segment: Segment, parts: list[Part], outcomes: Iterator[Outcome]) -> list[Outcome | Gap]:
        def gap(stretches: list[str]) -> Gap:
            skipped = segment.with_text("".join(stretches))
            text = skipped.revealed(with_terms=True)
            is_readable = all(map(self._knows, filter(str.isalpha, text)))
            return Gap(skipped.revealed(), text, None if is_readable else _FOREIGN)

        joined: list[Outcome | Gap] = []
        between: list[str] = []
        for part in parts:
            if isinstance(part, str):
                between.append(part)
                continue
            before = gap(between)
            if joined:
                text = typography.respaced(segment.with_text(before.text), joined[-1].source, joined[-1].text)
                before = before._replace(text=text)
            joined += [before, next(outcomes)]
            between = []
        last = gap(between)
        if joined and segment.with_text(last.text).written().startswith(":"):  # as in Sphinx's "An example::"
            joined[-1] = joined[-1]._replace(text=joined[-1].text.removesuffix("."))
        return [*joined, last]

    def note_faults(self, segment: Segment, parts: Sequence[Outcome | Gap]) -> None:
        for part in (part for part in parts if part.fault):
            source, problem = segment.with_text(part.source).written(), f"{part.fault}, and is left as it was"
            if part.fault == _FOREIGN:
                self.problems[problem].append(source)
            else:
                self.warnings.append(f"{source[:60]!r} {problem}.")

    def warn(self) -> None:
        """What needs a look gets a warning of its own. The other problems get one for each kind."""
        for problem, examples in self.problems.items():
            first, *others = dict.fromkeys(examples)
            more = f" The same goes for {len(others):,} more." if others else ""
            self.warnings.append(f"{first[:60]!r} {problem}.{more}")
        for message in dict.fromkeys(self.warnings):
            warnings.warn(message, ZooWarning, stacklevel=5)
        warn_of_lost_terms(self.lost_terms)


def _what_was_lost(sentence: Segment, outcome: Outcome) -> list[tuple[int, int, Role]]:
    text, end, lost = sentence.text, 0, outcome.lost_numbers + outcome.doubtful_numbers
    losses: list[tuple[int, int, Role]] = []
    for numeral in numerals(text):
        if numeral.start >= end and text[numeral.start : numeral.end] in lost:
            start = _LETTERS_BEFORE.match(text, end, numeral.start).start()  # with its own letters, as in "19th"
            end = _LETTERS_AFTER.match(text, numeral.end).end()
            losses.append((start, end, "number" if (start, end) == numeral[:2] else "word"))
    if outcome.lost_quotes:
        losses += [(match.start(), match.end(), "mark") for match in typography.QUOTE.finditer(text)]
    return sorted(losses)


def _is_whole(attempt: Attempt, outcome: Outcome) -> bool:
    """A number that is placed by proportion could count the wrong thing, which is worse than a warning."""
    return not (outcome.problem or outcome.lost_numbers or outcome.draft.lost_terms or attempt.words_left_out)
