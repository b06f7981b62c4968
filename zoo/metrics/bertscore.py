"""BERTScore (Zhang et al. 2020): each token is matched with the most similar one of the other text."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

import zoo
from zoo.errors import ConfigError
from zoo.metrics.base import Metric, References, Score

DEFAULT_ENCODER = "hf://google-bert/bert-base-multilingual-cased"
_KEYS = ("bertscore", "bertscore_precision", "bertscore_recall")
_LINES_AT_ONCE = 256


class Tokens(Protocol):
    @property
    def vectors(self) -> np.ndarray: ...

    @property
    def is_text(self) -> np.ndarray: ...


class TokenReader(Protocol):
    layer: int

    def __call__(self, texts: Sequence[str]) -> Sequence[Tokens]: ...


class Encoder(Protocol):
    """A `TextEncoder`, which cannot be imported without Keras."""

    name: str
    token_reader: Callable[[int | None], TokenReader]


class BertScore(Metric):
    """BERTScore with an encoder of your choice, for the `metrics` of `score`. It loads the encoder at once.

    As with the bert-score package's defaults, the scores go up to 1, and have no idf weights and no rescaling.

    Args:
        encoder: A `TextEncoder`, or anything that `zoo.from_preset` takes. By default multilingual BERT.
        layer: The block whose output is compared, from 1. By default the one three quarters of the way up.
    """

    def __init__(self, encoder: str | os.PathLike[str] | Encoder | None = None, layer: int | None = None) -> None:
        super().__init__("bertscore", lambda references: functools.partial(self._measure, references))
        encoder = DEFAULT_ENCODER if encoder is None else encoder
        if isinstance(encoder, str | os.PathLike):
            name, model = os.fspath(encoder), zoo.from_preset(encoder)
        else:
            name, model = getattr(encoder, "name", repr(encoder)), encoder
        if not hasattr(model, "token_reader"):
            raise ConfigError(f"BERTScore needs an encoder alone, such as bert_base, and {name} is not one.")
        self._read: TokenReader = model.token_reader(layer)
        self._signature = f"model:{name.removeprefix('hf://')}|layer:{self._read.layer}|idf:no|rescale:no"

    def _measure(self, references: References, hypotheses: Sequence[str]) -> dict[str, Score]:
        lines, found = list(zip(hypotheses, references.by_line(), strict=True)), []
        for start in range(0, len(lines), _LINES_AT_ONCE):
            part = lines[start : start + _LINES_AT_ONCE]
            texts = list(dict.fromkeys(text for line, right in part for text in (line, *right)))
            tokens = dict(zip(texts, self._read([text.strip() for text in texts]), strict=True))
            found += [np.max([_match(tokens[line], tokens[one]) for one in right], axis=0) for line, right in part]
        signature = f"{references.signature}|{self._signature}"
        return {key: Score.mean_of(values, signature) for key, values in zip(_KEYS, np.transpose(found), strict=True)}


def _match(hypothesis: Tokens, reference: Tokens) -> tuple[float, float, float]:
    """F1, precision and recall. A start or end token may be another's match, but needs none itself."""
    if not (hypothesis.is_text.any() and reference.is_text.any()):
        return 0.0, 0.0, 0.0
    cosines = hypothesis.vectors @ reference.vectors.T
    precision, recall = cosines.max(axis=1)[hypothesis.is_text].mean(), cosines.max(axis=0)[reference.is_text].mean()
    return 2 * precision * recall / (precision + recall), precision, recall
