"""Which source word each word of a translation comes from, and how sure the model is of it."""

from typing import NamedTuple

import numpy as np

from zoo.decoding.line_search import LineSearch
from zoo.text.alignment import TokenAlignment
from zoo.text.plain_text import Translated, Translation
from zoo.text.stretches import overlaps, spaced_words, stretches_of


class Explanation(NamedTuple):
    """Words are what spaces separate. `alignment` has `(source word, word of text)`, from 0.

    A word's confidence is the probability of its tokens, and the whole's is the geometric mean over all tokens.
    `log_prob` and `score` are the search's.
    """

    source: str
    text: str
    alignment: list[tuple[int, int]]
    word_confidences: list[float]
    confidence: float
    log_prob: float
    score: float


class Explainer:
    """Reads all sentences of these translations in one go."""

    def __init__(self, translations: list[Translation], line_search: LineSearch) -> None:
        sentences = [sentence for translation in translations for sentence in translation.sentences]
        pairs = list(dict.fromkeys(map(_as_the_model_saw, sentences)))
        lines, drafts = [line for line, _ in pairs], [draft for _, draft in pairs]
        self._alignments: dict[tuple[str, str], TokenAlignment]
        self._alignments = dict(zip(pairs, line_search.token_alignments(lines, drafts), strict=True))
        self._log_probs = dict(zip(pairs, line_search.token_log_probs(lines, drafts), strict=True))

    def sentence(self, sentence: Translated) -> Explanation:
        source, text, draft = sentence.source, sentence.outcome.text, sentence.outcome.draft
        tokens, log_probs = self._alignments[_as_the_model_saw(sentence)], self._log_probs[_as_the_model_saw(sentence)]
        of_words = log_probs[:-1] @ overlaps(stretches_of(tokens.target, text), spaced_words(text))
        confidences = np.exp(of_words).tolist(), float(np.exp(log_probs.mean()))
        return Explanation(source, text, tokens.links(source, text), *confidences, draft.log_prob, draft.score)

    def whole(self, translation: Translation) -> Explanation:
        """Its sentences as one. What was only copied, such as a bullet, has no link and full confidence."""
        source_ends, ends = ([end for _, end in spaced_words(side)] for side in (translation.source, translation.text))
        links, confidences = set(), np.ones(len(ends))
        parts = [self.sentence(sentence) for sentence in translation.sentences]
        for sentence, part in zip(translation.sentences, parts, strict=True):
            first_source = int(np.searchsorted(source_ends, sentence.source_start, side="right"))
            first = int(np.searchsorted(ends, sentence.start, side="right"))
            links |= {(first_source + i, first + j) for i, j in part.alignment}
            confidences[first : first + len(part.word_confidences)] *= part.word_confidences
        log_probs = [value for one in translation.sentences for value in self._log_probs[_as_the_model_saw(one)]]
        return Explanation(
            translation.source,
            translation.text,
            sorted(links),
            confidences.tolist(),
            float(np.exp(np.mean(log_probs or [0]))),
            log_prob=float(sum(part.log_prob for part in parts)),
            score=float(sum(part.score for part in parts)),
        )


def _as_the_model_saw(sentence: Translated) -> tuple[str, str]:
    return sentence.outcome.line, sentence.outcome.draft.text
