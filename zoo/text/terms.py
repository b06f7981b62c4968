"""Gets a glossary's terms into translations, each where its source word belongs.

A translation that has its terms is kept. Otherwise the source is searched again with the terms written into it: a
model copies them, and makes the words around agree. Any that is still missing replaces the words aligned to its source.
"""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from zoo.errors import ZooWarning
from zoo.text.alignment import TokenAlignment, best_run
from zoo.text.glossary import Glossary, Term
from zoo.text.model import Draft, SentenceModel
from zoo.text.segment import Code, Segment, edited
from zoo.text.stretches import overlaps, runs_spelt_as, stretches_of, words_and_marks

# With a weaker link, a word that is spelt as the term translates something else.
_LEAST_STRENGTH = 0.1
# So many letters may inflect a term. A longer word may be another term, as "Automobil" is beside "Auto".
_INFLECTION = 2
# A word that begins with a term is a compound of it, if it is this strongly linked to another source word too.
COMPOUND, _PART_OF_COMPOUND = 40, 0.25


def drafts_with_terms(model: SentenceModel, lines: list[str], terms: Sequence[Sequence[Term]]) -> list[Draft]:
    drafts = model.drafts(lines)
    rows = [row for row, its_terms in enumerate(terms) if its_terms]
    trials = _trials(model, {row: (lines[row], terms[row]) for row in rows}, [drafts[row] for row in rows])

    hinted = {row: trial.with_terms_written_in() for row, trial in trials.items() if trial.unsettled}
    hinted = {row: hint for row, hint in hinted.items() if model.count_tokens([hint[0]])[0] <= model.longest_source}
    for row, trial in _trials(model, hinted, model.drafts([line for line, _ in hinted.values()])).items():
        if trial.faults < trials[row].faults and not trial.draft.reached_limit:
            trials[row] = trial
    return [trials[row].finished() if row in trials else draft for row, draft in enumerate(drafts)]


def _trials(
    model: SentenceModel, sources: Mapping[int, tuple[str, Sequence[Term]]], drafts: list[Draft]
) -> dict[int, "_Trial"]:
    if not sources:
        return {}
    alignments = model.alignments([line for line, _ in sources.values()], [draft.text for draft in drafts])
    each = zip(sources.items(), drafts, alignments, strict=True)
    return {row: _Trial(line, terms, draft, tokens) for (row, (line, terms)), draft, tokens in each}


class _Trial:
    """A draft, and the run of its words that each term has.

    `unsettled` terms are not there as words of their own. Of those, the `missing` begin no compound either.
    """

    def __init__(self, line: str, terms: Sequence[Term], draft: Draft, tokens: TokenAlignment) -> None:
        self.line, self.terms, self.draft = line, terms, draft
        source_words, self.words = words_and_marks(line), words_and_marks(draft.text)
        self.strengths = tokens.strengths(line, source_words, draft.text, self.words)
        self.rows = dict(zip(terms, overlaps([term[:2] for term in terms], source_words), strict=True))
        self.runs: dict[Term, range] = {}
        self.is_free = np.ones(len(self.words), bool)

        self._claim_strongest(self._occurrences(_INFLECTION))
        self.unsettled = [term for term in terms if term not in self.runs]
        self._claim_strongest([found for found in self._occurrences(COMPOUND) if self._translates_more(*found)])
        self.missing = [term for term in terms if term not in self.runs]
        self.faults = len(self.missing), len(self.unsettled)

    def _occurrences(self, ending: int) -> list[tuple[Term, range]]:
        text = self.draft.text
        return [(term, run) for term in self.terms for run in runs_spelt_as(term.target, text, ending=ending)]

    def _translates_more(self, term: Term, run: range) -> bool:
        """As "Goldmedaille" does for "gold medal", but "Bahnhof" not for "station"."""
        return self.strengths[~self.rows[term]][:, run].max(initial=0) >= _PART_OF_COMPOUND

    def _claim_strongest(self, occurrences: list[tuple[Term, range]]) -> None:
        for term, run in sorted(occurrences, key=lambda found: -self._strength(*found)):
            if term not in self.runs:
                self._claim(term, run)

    def _strength(self, term: Term, run: range) -> float:
        return self.strengths[self.rows[term]][:, run].max(initial=0)

    def _claim(self, term: Term, run: range) -> None:
        if self.is_free[run].all() and self._strength(term, run) >= _LEAST_STRENGTH:
            self.runs[term], self.is_free[run] = run, False

    def with_terms_written_in(self) -> tuple[str, list[Term]]:
        line, terms, done = "", [], 0
        for term in self.terms:
            line += self.line[done : term.start]
            text = (
                _in_place(term.target, self.line, term.start)
                if term in self.unsettled
                else self.line[term.start : term.end]
            )
            terms.append(Term(len(line), len(line) + len(text), term.target))
            line, done = line + text, term.end
        return line + self.line[done:], terms

    def finished(self) -> Draft:
        text = self.draft.text
        is_word = np.array([text[start].isalnum() for start, _ in self.words], bool)
        for term in self.missing:
            self._claim(term, best_run(self.strengths, self.rows[term], self.is_free, is_word)[1])
        edits = []
        for term, run in self.runs.items():
            start, end = self.words[run[0]][0], self.words[run[-1]][1]
            target = _in_place(term.target, text, start)
            if term in self.missing:
                edits.append((start, end, target))
            else:  # each word gets the glossary's case, and keeps its ending
                for place, (first, last) in zip(run, words_and_marks(target), strict=False):
                    edits.append((self.words[place][0], self.words[place][0] + last - first, target[first:last]))
        lost = tuple(term.target for term in self.terms if term not in self.runs)
        return self.draft._replace(text=edited(text, sorted(edits)), lost_terms=lost)


def _in_place(target: str, text: str, start: int) -> str:
    """A term in small letters takes over the capital that begins a sentence."""
    begins_sentence = text[start : start + 1].isupper() and not any(map(str.isalnum, text[:start]))
    return target[0].upper() + target[1:] if begins_sentence and target.split()[0].islower() else target


def carried(terms: Sequence[Term], source: str, line: str) -> list[Term]:
    """The terms' places in a line that is the source, but for its case and marks."""
    if not terms or line == source:
        return list(terms)
    edges = [0, *(edge for term in terms for edge in term[:2]), len(source)]
    places = stretches_of([source[start:end] for start, end in itertools.pairwise(edges)], line)
    return [Term(*place, term.target) for term, place in zip(terms, places[1::2], strict=True)]


def with_unreadable_terms_hidden(segment: Segment, glossary: Glossary) -> Segment:
    """The model would never see a term such as "R&D" or "user_id" whole, so it arrives as a placeholder does."""
    if not glossary or not (codes := segment.placed_codes()):
        return segment
    spellings = [codes[place].text if place in codes else letter for place, letter in enumerate(segment.text)]
    places = {edge: place for place, edge in enumerate([0, *itertools.accumulate(map(len, spellings))])}
    found = []
    for term in glossary.find("".join(spellings)):
        if term.start in places and term.end in places:
            start, end = places[term.start], places[term.end]
            inner = [codes[place] for place in range(start, end) if place in codes]
            if inner and all(code.is_word or code.role == "mark" for code in inner):
                found.append((start, end, Code(segment.text[start:end], "word", is_prose=True, term=term.target)))
    return segment.with_codes(found)


def warn_of_lost_terms(drafts: Iterable[tuple[str, Draft]]) -> None:
    for source, draft in drafts:
        if terms := " or ".join(map(repr, dict.fromkeys(draft.lost_terms))):
            message = f"The translation of {source[:60]!r} has no place for the glossary's {terms}."
            warnings.warn(message, ZooWarning, stacklevel=4)
