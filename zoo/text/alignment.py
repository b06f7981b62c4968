"""From a model's attention between tokens to links between words."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.text.stretches import Stretch, overlaps, spaced_words, stretches_of, words_and_marks

_LINKED = 0.35
# Names and numbers are mostly copied, which helps a small model's vague attention.
_FOR_SAME_SPELLING, _SHORTEST_SAME = 0.5, 3
# What a word that has no link costs a run, so that it is left out at the run's ends.
_UNLINKED = 0.15


class TokenAlignment(NamedTuple):
    """What each token spells, and the attention over the source's for each of the target's."""

    source: list[str]
    target: list[str]
    weights: np.ndarray

    @classmethod
    def by_spelling(cls, source: str, target: str) -> "TokenAlignment":
        """For a model that shows no attention: each word has the nearest spelt alike, or else the one as far along."""
        ours, theirs = ([text[start:end].lower() for start, end in words_and_marks(text)] for text in (source, target))
        weights = np.zeros((len(theirs), len(ours)))
        for row, word in enumerate(theirs if ours else []):
            along = row * len(ours) // len(theirs)
            alike = [place for place, our_word in enumerate(ours) if our_word == word]
            weights[row, min(alike, key=lambda place: abs(place - along), default=along)] = 1 if alike else 0.5
        return cls(ours, theirs, weights)

    def strengths(
        self, source: str, source_words: Sequence[Stretch], target: str, target_words: Sequence[Stretch]
    ) -> np.ndarray:
        """`(source words, target words)`, from 0 to 1: how far each of two words has the other's attention alone."""
        in_source = overlaps(source_words, stretches_of(self.source, source))
        in_target = overlaps(stretches_of(self.target, target), target_words)
        weights = in_source @ self.weights.T @ in_target / np.maximum(in_target.sum(axis=0), 1)
        ours, theirs = _spelt_once(source, source_words), _spelt_once(target, target_words)
        for word in ours.keys() & theirs.keys():
            weights[ours[word], theirs[word]] += _FOR_SAME_SPELLING
        sharpened = weights**2
        return sharpened / np.sqrt(sharpened.sum(axis=0) * sharpened.sum(axis=1, keepdims=True) + 1e-12)

    def links(self, source: str, target: str) -> list[tuple[int, int]]:
        strengths = self.strengths(source, spaced_words(source), target, spaced_words(target))
        return [(i, j) for i, j in np.argwhere(strengths > _LINKED).tolist()]


def _spelt_once(text: str, words: Sequence[Stretch]) -> dict[str, int]:
    spellings = [text[start:end].lower() for start, end in words]
    counts = collections.Counter(spellings)
    return {word: place for place, word in enumerate(spellings) if counts[word] == 1 and len(word) >= _SHORTEST_SAME}


def best_run(strengths: np.ndarray, rows: np.ndarray, is_free: np.ndarray, may_end: np.ndarray) -> tuple[float, range]:
    """The run of free target words that best translates the source words of `rows`, and its merit.

    `may_end` says which words can be the run's first or last. If none can, the run is empty.
    """
    gains = strengths[rows].sum(axis=0) - strengths[~rows].sum(axis=0) - _UNLINKED
    best, first, total = (-np.inf, range(0)), None, 0.0
    for place, gain in enumerate(gains.tolist()):
        if not is_free[place]:
            first = None
            continue
        if may_end[place] and (first is None or total < 0):
            first, total = place, 0.0
        total += gain
        if first is not None and may_end[place] and total > best[0]:
            best = total, range(first, place + 1)
    return best


def best_cut(strengths: np.ndarray, before: int) -> int:
    """How many target words go with the first so many source words."""
    gains = strengths[:before].sum(axis=0) - strengths[before:].sum(axis=0)
    return int(np.argmax(np.cumsum([0, *gains])))
