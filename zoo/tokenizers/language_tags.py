"""The tokens that name a language: `>>deu<<`, `<2de>`, `__de__`, `deu_Latn` and `de_DE`."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from zoo.errors import ConfigError
from zoo.languages import language_code

_CODE = r"[a-z]{2,3}(?:[-_]\w+)*"
# These two are written in a source's text. The others are placed by the preprocessor.
WRITTEN_TAG = re.compile(rf">>({_CODE})<<|<2({_CODE})>")
TAG = re.compile(rf"{WRITTEN_TAG.pattern}|__([a-z]{{2,3}})__|([a-z]{{3}}_[A-Z][a-z]{{3}}|[a-z]{{2}}_[A-Z]{{2}})")
_FARTHEST = 1000


def code_of(tag: str) -> str:
    """`deu` for `>>deu<<`. What is no tag stays."""
    match = TAG.fullmatch(tag)
    return next(filter(None, match.groups())) if match else tag


def written_tag(language: str) -> str:
    """The tag that our own models have for a language."""
    return f">>{language_code(language)}<<"


def find_tag(language: str, tags: Sequence[str]) -> str | None:
    """The tag with that very code; else the nearest for that language, so that `zh` is `zho_Hans`."""
    exact = [tag for tag in tags if code_of(tag).lower() == code_of(language).lower().replace("-", "_")]
    wanted = _parsed(language)
    alike = [tag for tag in tags if wanted and (own := _parsed(tag)) and own.language == wanted.language]
    if wanted and wanted.script:  # Serbian in Latin letters is not Serbian in Cyrillic
        alike = [tag for tag in alike if _parsed(tag).maximize().script == wanted.script]
    return next(iter(exact), None) or nearest_tag(language, alike)


def require_tag(language: str, tags: Sequence[str], side: str) -> str:
    if tag := find_tag(language, tags):
        return tag
    raise ConfigError(f"This model has no {side} language {language!r}. It has {listed(tags)}.")


def listed(tags: Sequence[str]) -> str:
    return ", ".join(sorted(map(code_of, tags)))


def nearest_tag(language: str, tags: Sequence[str]) -> str | None:
    """By Unicode's measure of how well the readers of one language follow another."""
    wanted = _parsed(language)

    def distance(tag: str) -> int:
        return wanted.distance(own) if wanted and (own := _parsed(tag)) else _FARTHEST

    return min(tags, key=distance, default=None)


def tag_like(model: str, language: str) -> str:
    """A new tag for the language, in the form of the tag `model`."""
    if TAG.fullmatch(language):
        return language
    if not (parsed := _parsed(language)):
        raise ConfigError(f"{language!r} is not a language's code or name.")
    whole = parsed.maximize()
    if model.startswith(("_", "<", ">")):
        return model.replace(code_of(model), parsed.to_alpha3() if model[0] == ">" else parsed.language)
    return f"{parsed.to_alpha3()}_{whole.script}" if model[3] == "_" else f"{parsed.language}_{whole.territory}"


@functools.lru_cache(maxsize=4096)
def _parsed(name: str) -> Any:
    import langcodes  # slow to import

    code = code_of(name).removesuffix("_XX")  # mBART's way to name no region
    code = code if re.fullmatch(_CODE, code, re.IGNORECASE) else language_code(code)
    try:
        parsed = langcodes.get(code).prefer_macrolanguage()
    except ValueError:
        return None
    return parsed.update_dict({"language": language_code(parsed.language)}) if parsed.language else None
