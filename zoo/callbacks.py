"""Keras callbacks."""

from typing import Any

import keras

from zoo.errors import CorpusError
from zoo.metrics import score
from zoo.metrics.bleu_tokenisers import choose_tokeniser
from zoo.tokenizers.strings import as_pairs

__all__ = ["BleuCallback"]


class BleuCallback(keras.callbacks.Callback):
    """Adds sacreBLEU on held-out pairs to each epoch's logs, where `EarlyStopping` and the like can watch it.

    Args:
        sources, targets: The held-out pairs.
        name: The score's name in the logs.
        beam_size: By default the recipe's; 1 is the fastest.
        tokenize: One of sacreBLEU's tokenisers; by default that of the model's target language.

    Example:
        >>> scorer = BleuCallback(["Good day."], ["Guten Tag."])
        >>> callbacks = [scorer, keras.callbacks.EarlyStopping("val_bleu", mode="max", patience=2)]
    """

    def __init__(
        self,
        sources: Any,
        targets: Any,
        *,
        name: str = "val_bleu",
        beam_size: int | None = None,
        tokenize: str | None = None,
    ) -> None:
        super().__init__()
        self.sources, self.targets = as_pairs(sources, targets)
        if not self.sources:
            raise CorpusError("BleuCallback needs at least one pair.")
        self.score_name = name
        self.beam_size = beam_size
        self.tokenize = tokenize and choose_tokeniser("und", tokenize)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if logs is not None:
            hypotheses = self.model.best_translations(self.sources, beam_size=self.beam_size)
            options = {"language": self.model.target_language, "tokenize": self.tokenize}
            logs[self.score_name] = score(hypotheses, self.targets, ["bleu"], **options)["bleu"]
