"""The tokens that name a language: `>>deu<<`, `<2de>`, `__de__`, `deu_Latn` and `de_DE`."""

import functools
import re
from collections.abc import Sequence

from zoo.errors import ConfigError
from zoo.languages import language_code, matching_language, parsed_language

_CODE = r"[a-z]{2,3}(?:[-_][^\W_]+)*"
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
    """The tag with that very code; else the one for its `matching_language`, so that `zh` is `zho_Hans`."""
    for tag in tags:
        if code_of(tag).lower() == code_of(language).lower().replace("-", "_"):
            return tag
    by_language = {_written_language(tag): tag for tag in reversed(tags)}
    found = matching_language(_language_of(language), reversed(by_language))
    return by_language[found] if found else None


@functools.lru_cache(maxsize=16)
def language_names(tags: tuple[str, ...]) -> dict[str, str]:
    """Each tag's language code, with a script or a region only where that tells two tags apart.

    NLLB's `deu_Latn` is `de`, and its `zho_Hant` is `zh-Hant`.
    """
    names = {tag: language_code(code_of(tag)) for tag in tags}
    parsed = {tag: language for tag in tags if (language := parsed_language(_language_of(tag)))}
    for tag, parsed_tag in parsed.items():
        siblings = [other for other in parsed.values() if other.language == parsed_tag.language]
        script = parsed_tag.script if any(other.script != parsed_tag.script for other in siblings) else None
        region = parsed_tag.territory if any(other.territory != parsed_tag.territory for other in siblings) else None
        names[tag] = "-".join(filter(None, [parsed_tag.language, script, region]))
    return names


def require_tag(language: str, tags: Sequence[str], side: str) -> str:
    if tag := find_tag(language, tags):
        return tag
    raise ConfigError(f"This model has no {side} language {language!r}. It has {listed(tags)}.")


def listed(tags: Sequence[str]) -> str:
    return ", ".join(sorted(map(code_of, tags)))


def nearest_tag(language: str, tags: Sequence[str]) -> str | None:
    """By Unicode's measure of how well the readers of one language follow another."""
    wanted = parsed_language(_language_of(language))

    def distance(tag: str) -> int:
        return wanted.distance(offered) if wanted and (offered := parsed_language(_language_of(tag))) else _FARTHEST

    return min(tags, key=distance, default=None)


def tag_like(model: str, language: str) -> str:
    """A new tag for the language, in the form of the tag `model`."""
    if TAG.fullmatch(language):
        return language
    if not (parsed := parsed_language(language)):
        raise ConfigError(f"{language!r} is not a language's code or name.")
    whole = parsed.maximize()
    if model.startswith(("_", "<", ">")):
        return model.replace(code_of(model), parsed.to_alpha3() if model[0] == ">" else str(parsed.language))
    return f"{parsed.to_alpha3()}_{whole.script}" if model[3] == "_" else f"{parsed.language}_{whole.territory}"


def _language_of(tag: str) -> str:
    return code_of(tag).removesuffix("_XX")  # mBART's way to name no region


def _written_language(tag: str) -> str:
    """A published model writes its usual script, where its tag names none. Our own tags drop a corpus's script."""
    language = _language_of(tag)
    parsed = parsed_language(language)
    if not parsed or tag.startswith(">>"):
        return language
    return parsed.update_dict({"script": parsed.maximize().script}).to_tag()
