"""Which language a text is in, by py3langid."""

import functools
import re
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from zoo.languages import matching_language
from zoo.serving.directions import Directions

# A server is mostly sent what it can translate. That settles a short text, and a longer one outweighs it.
_ODDS_OF_A_SOURCE, _ODDS_OF_A_TARGET = 10, 5
_ENOUGH_CHARACTERS = 5000
_NO_LANGUAGE = "zxx"
_NOT_WORDS = re.compile(r"https?://\S+|<[^<>]*>|\{[^{}]*\}")  # links, tags and placeholders


class Detected(NamedTuple):
    """The confidence is a percentage, as LibreTranslate's is."""

    language: str
    confidence: float


class Detector:
    def __init__(self, directions: Directions) -> None:
        self._identifier = _identifier()
        labels = [label for label in self._identifier.labels if label != _NO_LANGUAGE]
        self._codes = {label: matching_language(label, directions.targets) or label for label in labels}
        self._odds = {
            code: _ODDS_OF_A_SOURCE if targets else _ODDS_OF_A_TARGET for code, targets in directions.targets.items()
        }
        self._usual = directions.examples[0].source

    def detect(self, texts: list[str]) -> Detected:
        """One language for all, as the parts of a post have."""
        sample = _NOT_WORDS.sub(" ", " ".join(texts)[:_ENOUGH_CHARACTERS]).strip()
        probabilities = dict(self._identifier.rank(sample))
        weights = {code: probabilities[label] * self._odds.get(code, 1) for label, code in self._codes.items()}
        best = max(weights, key=lambda code: (weights[code], code == self._usual))  # "42" fits all alike
        return Detected(best, round(100 * weights[best] / sum(weights.values()), 1))


@functools.cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
