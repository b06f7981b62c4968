"""Which of a server's models translates from which language into which."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import langcodes

from zoo.errors import ConfigError
from zoo.languages import language_code


class Direction(NamedTuple):
    model: Any
    source: str
    target: str

    @property
    def options(self) -> dict[str, str]:
        return {"source_language": self.source, "target_language": self.target}


class Directions:
    """Where two models have the same direction, the first has it."""

    def __init__(self, models: Mapping[str, Any]) -> None:
        self._models: dict[tuple[str, str], Any] = {}
        self.examples: list[Direction] = []
        for name, model in models.items():
            sources, targets = model.languages
            pairs = [(source, target) for source in sources for target in targets]
            pairs = [(source, target) for source, target in pairs if source != target] or pairs
            if not pairs:
                raise ConfigError(f"{name} does not know its languages; give --source_language and --target_language.")
            if not (new := [pair for pair in pairs if pair not in self._models]):
                raise ConfigError(f"{name} would never be asked, as an earlier preset has all of its languages.")
            self._models |= dict.fromkeys(new, model)
            self.examples.append(Direction(model, *new[0]))

    def languages(self) -> list[dict[str, Any]]:
        """As LibreTranslate lists them."""
        targets: dict[str, list[str]] = {code: [] for pair in self._models for code in pair}
        for source, target in self._models:
            targets[source].append(target)
        return [described(code) | {"targets": sorted(own)} for code, own in targets.items()]

    def find(self, source: str, target: str) -> Direction:
        """`auto` will do where only one source is possible."""
        wanted = language_code(target)
        if not (sources := [own for own, other in self._models if other == wanted]):
            known = ", ".join(sorted({own for _, own in self._models}))
            raise ConfigError(f"{target} is not supported as a target language. This server has {known}.")
        code = self.only(sources) if source == "auto" else language_code(source)
        if code not in sources:
            raise ConfigError(
                f"{source} is not supported as a source for {target}. This server has {', '.join(sources)}."
            )
        # A model may know more of a language than its code, as NLLB does of zh-Hant.
        return Direction(self._models[code, wanted], code if source == "auto" else source, target)

    def only(self, sources: list[str] | None = None) -> str:
        """The one source language that there is, of these or of all."""
        sources = sorted(set(sources or (source for source, _ in self._models)))
        if len(sources) > 1:
            raise ConfigError(f"This server does not detect languages. Give source as one of {', '.join(sources)}.")
        return sources[0]


def described(code: str) -> dict[str, Any]:
    return {"code": code, "name": langcodes.get(code).display_name() if langcodes.tag_is_valid(code) else code}
