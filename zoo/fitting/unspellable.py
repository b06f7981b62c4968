"""Targets that the vocabulary cannot spell, from which a model would learn to write its unknown token."""

import collections
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any, Self

from zoo.errors import ZooWarning

_MOST_LISTED = 20


class Unspellable:
    """Counts such targets, and the characters at fault."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.characters: collections.Counter[str] = collections.Counter()
        self.targets = self.seen = 0

    def add(self, targets: Sequence[str]) -> Self:
        self.seen += len(targets)
        if self.tokenizer.spells_anything:
            return self
        targets = [unicodedata.normalize("NFC", target) for target in targets]
        unknown = self.tokenizer.unknown_characters("".join(targets), target=True)
        for target in targets:
            if not unknown.isdisjoint(target):
                self.targets += 1
                self.characters.update(character for character in target if character in unknown)
        return self

    def warn(self) -> None:
        if self.targets:
            listed = ", ".join(
                f"{character!r} ({count:,})" for character, count in self.characters.most_common(_MOST_LISTED)
            )
            message = (
                f"The vocabulary cannot spell {self.targets:,} of {self.seen:,} targets, so the model learns its "
                f"unknown token for {listed}{' and more' if len(self.characters) > _MOST_LISTED else ''}. "
                "extend_vocabulary (in a command, --extend_vocabulary) adds them."
            )
            warnings.warn(message, ZooWarning, stacklevel=3)
