"""Which of a server's models translates from which language into which."""

from collections.abc import Mapping
from typing import NamedTuple

import langcodes

from zoo.errors import ConfigError
from zoo.languages import is_language, language_code, matching_language, standard_tag
from zoo.serving.sharing import SharedModel

# The codes of LibreTranslate's own models, which its older clients send.
_OLD_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}
# Apps look a language up in the list as they spell it. Discourse has `no` and `zh`; LibreTranslate `nb` and `zh-Hans`.
_ALSO_LISTED_AS = {"no": "nb", "zh-Hans": "zh"}


class Direction(NamedTuple):
    """`pair` has the languages as the model names them; `source` and `target` are as the client asked for them."""

    model: SharedModel
    pair: tuple[str, str]
    source: str
    target: str


class Directions:
    """Where two models have the same direction, the first has it."""

    def __init__(self, models: Mapping[str, SharedModel]) -> None:
        self.models: dict[tuple[str, str], SharedModel] = {}
        self.examples: list[Direction] = []
        for name, model in models.items():
            sources, targets = model.languages
            pairs = [(source, target) for source in sources for target in targets]
            pairs = [(source, target) for source, target in pairs if source != target] or pairs
            if not pairs:
                raise ConfigError(f"{name} does not know its languages; give --source_language and --target_language.")
            if not (new := [pair for pair in pairs if pair not in self.models]):
                raise ConfigError(f"{name} would never be asked, as an earlier preset has all of its languages.")
            self.models |= dict.fromkeys(new, model)
            self.examples.append(Direction(model, new[0], *new[0]))
        # Every language is a key, also one that is only a target.
        self.targets: dict[str, list[str]] = {code: [] for pair in self.models for code in pair}
        for source, target in self.models:
            self.targets[source].append(target)

    def listed(self) -> list[dict[str, object]]:
        """The languages, as LibreTranslate lists them."""

        def spellings(code: str) -> set[str]:
            return {code, _ALSO_LISTED_AS.get(code, code)}

        targets = {name: its_targets for code, its_targets in self.targets.items() for name in sorted(spellings(code))}
        targets |= self.targets
        return [
            {**described(code), "targets": sorted({name for target in its_targets for name in spellings(target)})}
            for code, its_targets in targets.items()
        ]

    def find(self, source: str, target: str) -> Direction | None:
        """None if the two are one language, so that there is nothing to translate."""
        source, target = (_OLD_CODES.get(name.lower(), name) for name in (source, target))
        served_source, served_target = (matching_language(name, self.targets) for name in (source, target))
        is_same = served_source == served_target and is_language(source)
        is_same = is_same and language_code(source) == language_code(target)
        if is_same and (served_source, served_target) not in self.models:
            return None
        if served_source and (found := matching_language(target, self.targets[served_source])):
            pair = served_source, found
            return Direction(self.models[pair], pair, standard_tag(source), standard_tag(target))
        if sources := sorted(code for code, its_targets in self.targets.items() if served_target in its_targets):
            raise ConfigError(
                f"This server cannot translate {_named(source)} into {_named(target)}. "
                f"It can from {', '.join(sources)}."
            )
        known = sorted({code for _, code in self.models})
        raise ConfigError(f"This server cannot translate into {_named(target)}. It can into {', '.join(known)}.")


def described(code: str) -> dict[str, str]:
    return {"code": code, "name": langcodes.get(code).display_name() if langcodes.tag_is_valid(code) else code}


def _named(code: str) -> str:
    name = described(code)["name"]
    return code if name == code else f"{name} ({code})"
