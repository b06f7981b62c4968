"""Translates sentences, and tries again, in another way, those that lost something."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

from zoo.corpora.lines import one_line
from zoo.text import capitals, typography
from zoo.text.alignment import TokenAlignment
from zoo.text.attempts import Attempt, attempts
from zoo.text.glossary import Glossary, Term
from zoo.text.loops import without_loops
from zoo.text.model import Draft, SentenceModel
from zoo.text.numbers.digits import numerals
from zoo.text.numbers.mending import mend_numbers
from zoo.text.sentence import Sentence, edited
from zoo.text.spans import Span
from zoo.text.terms import carried, drafts_with_terms

_LETTERS_BEFORE, _LETTERS_AFTER = regex.compile(r"(?r)\p{Cased}*"), regex.compile(r"\p{Cased}*")


class Outcome(NamedTuple):
    """A sentence's translation, with its spans put back, and its faults. The model made `draft` of `line`."""

    text: str
    line: str
    draft: Draft
    is_unspaced: bool = False
    problem: str | None = None
    lost_numbers: tuple[str, ...] = ()
    doubtful_numbers: tuple[str, ...] = ()
    lost_quotes: bool = False


class _Question(NamedTuple):
    """Equal ones are put to the model once."""

    line: str
    terms: tuple[Term, ...]
    copy: int


class Rounds:
    """Each round is one search, over the next attempt of every sentence that is not done yet."""

    def __init__(self, model: SentenceModel, glossary: Glossary) -> None:
        self.model, self.glossary = model, glossary
        self.knows = functools.cache(model.knows)

    def lines(self, sentence: Sentence) -> list[str]:
        """All that the model may be shown of the sentence at first."""
        return [self._line(attempt) for attempt in attempts(sentence, self.model.source_language)]

    def translate(self, sentences: Iterable[Sentence]) -> dict[Sentence, Outcome]:
        outcomes = self._first_outcomes(sentences, lambda attempt, outcome: True)
        # What the model lost is kept from it in a second try, as a placeholder would be.
        guarded = {
            sentence: _guarding(sentence, outcome)
            for sentence, outcome in outcomes.items()
            if (outcome.lost_numbers or outcome.doubtful_numbers or outcome.lost_quotes) and outcome.problem != "empty"
        }
        better = self._first_outcomes([sentence for sentence in guarded.values() if sentence.has_words], _is_whole)
        return outcomes | {sentence: better[other] for sentence, other in guarded.items() if other in better}

    def _first_outcomes(
        self, sentences: Iterable[Sentence], will_do: Callable[[Attempt, Outcome], bool]
    ) -> dict[Sentence, Outcome]:
        waiting = {sentence: attempts(sentence, self.model.source_language) for sentence in sentences}
        done: dict[Sentence, Outcome] = {}
        while current := [attempt for remaining in waiting.values() if (attempt := next(remaining, None))]:
            questions = list(map(self._question, current))
            with_tags = [question for question, attempt in zip(questions, current, strict=True) if attempt.has_tags]
            drafts = self._drafts(list(dict.fromkeys(questions)))
            aligned = self._alignments({question: drafts[question] for question in with_tags})
            for attempt, question in zip(current, questions, strict=True):
                tokens = aligned[question] if attempt.has_tags else None
                outcome = self._outcome(attempt, question.line, drafts[question], tokens)
                if outcome and will_do(attempt, outcome):
                    done[attempt.sentence] = outcome
                    del waiting[attempt.sentence]
        return done

    def _drafts(self, questions: list[_Question]) -> dict[_Question, Draft]:
        drafts = drafts_with_terms(self.model, [one.line for one in questions], [one.terms for one in questions])
        return dict(zip(questions, drafts, strict=True))

    def _alignments(self, drafts: dict[_Question, Draft]) -> dict[_Question, TokenAlignment]:
        alignments = self.model.alignments([one.line for one in drafts], [draft.text for draft in drafts.values()])
        return dict(zip(drafts, alignments, strict=True))

    def _question(self, attempt: Attempt) -> _Question:
        line = self._line(attempt)
        return _Question(line, tuple(carried(self._terms(attempt), attempt.source, line)), attempt.sentence.copy)

    def _terms(self, attempt: Attempt) -> list[Term]:
        """The stand-in "Bill" is not the glossary's "bill"."""
        found = self.glossary.find(attempt.source)
        return [term for term in found if attempt.source[term.start : term.end] not in attempt.stand_ins.values()]

    def _line(self, attempt: Attempt) -> str:
        """The attempt's source, as the model is used to seeing text."""
        tag = f"{attempt.sentence.tag} ".lstrip()

        def count_tokens(words: list[str]) -> list[int]:
            return self.model.count_tokens([tag + word for word in words])

        recase = capitals.in_usual_case if attempt.in_capitals else capitals.without_emphasis
        return tag + recase(typography.with_known_marks(attempt.source, self.knows), count_tokens)

    def _outcome(self, attempt: Attempt, line: str, draft: Draft, tokens: TokenAlignment | None) -> Outcome | None:
        """None if a stand-in did not come through."""
        # A term's numbers are the glossary's business.
        source, language = edited(attempt.source, list(self._terms(attempt))), self.model.target_language(line)
        whole = one_line(draft.text).strip()
        text = without_loops(whole, source).strip()
        problem = "loop" if text != whole else "limit" if draft.reached_limit else None
        has_words = any(map(str.isalnum, text))
        text, lost, doubtful = mend_numbers(source, text, self.model.source_language, language)
        text = typography.with_outer_quotes(text, source)
        if (result := attempt.restore(text, language, tokens)) is None:
            return None
        if not has_words:
            return Outcome(attempt.sentence.text, line, draft, typography.is_unspaced(source), "empty")
        lost_quotes = typography.lacks_quotes(text, source)
        return Outcome(result, line, draft, typography.is_unspaced(text), problem, lost, doubtful, lost_quotes)


def _guarding(sentence: Sentence, outcome: Outcome) -> Sentence:
    text, spans = sentence.blanked(" ", " "), []
    for numeral in numerals(text):
        if text[numeral.start : numeral.end] in outcome.lost_numbers + outcome.doubtful_numbers:
            # With any letters of its own, as in "A380".
            start, end = (
                _LETTERS_BEFORE.match(text, 0, numeral.start).start(),
                _LETTERS_AFTER.match(text, numeral.end).end(),
            )
            spans.append(Span(start, end, True))
    if outcome.lost_quotes:
        spans += [Span(match.start(), match.end(), False) for match in typography.QUOTE.finditer(text)]
    return sentence.protecting(spans)


def _is_whole(attempt: Attempt, outcome: Outcome) -> bool:
    """A number that is placed by proportion could count the wrong thing, which is worse than a warning."""
    return not (outcome.problem or outcome.lost_numbers or outcome.draft.lost_terms or attempt.leaves_nouns_out)
