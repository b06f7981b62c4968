"""What is known about a model's weights."""

import dataclasses
import re
import warnings
from pathlib import Path
from typing import Any, Literal

from zoo import storage
from zoo.errors import ConfigError, PresetError, ZooWarning
from zoo.settings import checksums
from zoo.settings.base import Settings

CARD_FILE = "card.json"
ASSETS = Path("assets", "tokenizer")
FORMAT_VERSION = 1
_DEEP = 4
_NOT_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial", re.IGNORECASE)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Card(Settings):
    """Whether weights are trained, where they came from, their licence and their scores.

    `advice` is set on a preset that has no weights yet, and says how to get some. `alignment_heads` are those whose
    attention over the source aligns words, each as `[layer, head]` from 0; and `alignment_step` says
    whether they do so as a word is the decoder's input, or its output.
    """

    description: str = ""
    trained: bool = False
    origin: str | None = None
    licence: str | None = None
    scores: dict[str, Any] = dataclasses.field(default_factory=dict)
    advice: str | None = None
    alignment_heads: list[list[int]] | None = None
    alignment_step: Literal["input", "output"] | None = None

    def aligns_at_input(self, layers: int) -> bool:
        """A deep decoder's first layers look at the word that it has read. A shallow one has none to spare for that."""
        return self.alignment_step == "input" if self.alignment_step else layers >= _DEEP

    def heads_that_align(self, layers: int, heads: int) -> list[tuple[int, int]]:
        """By default, all in the decoder's first third for its input, and all in its last layer for its output."""
        every = [(layer, head) for layer in range(layers) for head in range(heads)]
        if not self.alignment_heads:
            return every[: heads * max(1, round(layers / 3))] if self.aligns_at_input(layers) else every[-heads:]
        if unknown := [head for head in self.alignment_heads if head not in map(list, every)]:
            raise PresetError(
                f"The card's alignment_heads hold {unknown[0]!r}, which is no [layer, head] of a decoder "
                f"with {layers} layers of {heads} heads."
            )
        return [head for head in every if list(head) in self.alignment_heads]

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        return {key: value for key, value in config.items() if value or not key.startswith("alignment_")}

    def after_training(self) -> "Card":
        """The card once the weights have changed, so that the scores no longer hold."""
        suffix = "; trained further"
        origin = self.origin and self.origin.removesuffix(suffix) + suffix
        return self.replace(trained=True, origin=origin, scores={}, advice=None)

    def warn_of_licence(self) -> None:
        if _NOT_COMMERCIAL.search(self.licence or ""):
            message = f"These weights are under the licence {self.licence}, which forbids commercial use."
            warnings.warn(message, ZooWarning, stacklevel=3)

    def write(self, folder: Path) -> None:
        """With the fingerprints of the folder's vocabulary and weights, which damage or a swap would otherwise pass."""
        files = sorted((folder / ASSETS.parent).glob("*tokenizer/*"))
        assets: dict[str, Any] = {_key(path.relative_to(folder)): storage.fingerprint(path) for path in files}
        assets |= {path.name: checksums.seal(path) for path in sorted(folder.glob("*.weights.h5"))}
        storage.write_json(
            folder / CARD_FILE, {"format_version": FORMAT_VERSION, **self.get_config(), "assets": assets}
        )

    @classmethod
    def read(cls, folder: Path) -> "Card":
        path = folder / CARD_FILE
        config = storage.read_json(path, PresetError)
        version = config.pop("format_version", None)
        if version != FORMAT_VERSION:
            raise PresetError(
                f"{path} has format_version {version!r}, but this release reads {FORMAT_VERSION}. "
                "A newer format needs a newer transformer-zoo."
            )
        config.pop("assets", None)
        try:
            return cls.from_config(config)
        except ConfigError as error:
            raise PresetError(f"{path}: {error}") from None


def _recorded(folder: Path, name: str) -> Any:
    assets = storage.read_json(folder / CARD_FILE, PresetError).get("assets")
    return assets.get(name) if isinstance(assets, dict) else None


def _key(asset: Path) -> str:
    return asset.name if asset.parent == ASSETS else asset.as_posix()


def check_asset(folder: Path, asset: Path) -> None:
    """A card without fingerprints vouches for any file."""
    if _recorded(folder, _key(asset)) not in (None, storage.fingerprint(path := folder / asset)):
        raise PresetError(f"{path} is damaged, or is not the vocabulary that these weights were saved with.")


def check_weights(path: Path) -> None:
    checksums.check_seal(path, _recorded(path.parent, path.name))
