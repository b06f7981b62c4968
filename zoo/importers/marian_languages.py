"""The languages that a Marian tokenizer's config names: one, a list such as `fr+es`, or a family."""

import functools

from zoo.importers.checkpoint import Checkpoint
from zoo.languages import is_language, language_code
from zoo.models import Preprocessor, Recipe
from zoo.settings.framing import Framing
from zoo.tokenizers.base import Tokenizer


def text_handling(checkpoint: Checkpoint, tokenizer: Tokenizer) -> tuple[Preprocessor, Recipe]:
    """A side with several languages has none as its own. The targets among them are known by their tags."""
    sources, targets = (_named(checkpoint.tokenizer_config.setting(key, "")) for key in ("source_lang", "target_lang"))
    source, target = (side[0] if len(side) == 1 else "und" for side in (sources, targets))
    codes = list(dict.fromkeys(map(language_code, sources)))
    framing = Framing(source_languages=codes if len(sources) > 1 else [])
    return Preprocessor(tokenizer, framing=framing), Recipe(source_language=source, target_language=target)


def _named(value: object) -> list[str]:
    """Empty for a family, whose members the config does not list."""
    names = str(value).split("+")
    return [] if any(map(_is_family, names)) else names


def _is_family(name: str) -> bool:
    """OPUS-MT names its own groups in capitals, as `ROMANCE`, and others by their ISO 639-5 code, as `zle`."""
    return name.isupper() or name in _codes_of_several() or not is_language(name)


@functools.cache
def _codes_of_several() -> set[str]:
    from langcodes.registry_parser import parse_registry

    return {entry["Subtag"] for entry in parse_registry() if entry.get("Scope") in ("collection", "special")}
