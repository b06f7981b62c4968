"""Sets a model to a pair of languages, for one call or for good."""

from typing import Any

from zoo.errors import ConfigError
from zoo.languages import language_code, matching_language, target_language_of
from zoo.settings.framing import LANGUAGE
from zoo.settings.recipe import Recipe
from zoo.tokenizers.language_tags import code_of, find_tag, language_names, require_tag

_UNKNOWN = ("und", "mul")


def directed(preprocessor: Any, recipe: Recipe, source: str | None, target: str | None) -> tuple[Any, Recipe]:
    """The preprocessor and the recipe for these languages. One that the model lacks is refused."""
    if source is None and target is None:
        return preprocessor, recipe
    if recipe.task == "transcription":
        return preprocessor.set_to(recipe, source, target)
    tokenizer, framing = preprocessor.tokenizer, preprocessor.framing
    tags = tokenizer.language_tags if tokenizer.has_vocabulary else []
    if source is not None:
        if framing.source_start == LANGUAGE:
            source = code_of(require_tag(source, tags, "source"))
            preprocessor = preprocessor.with_framing(source_language=source)
        elif framing.source_languages and not matching_language(source, framing.source_languages):
            raise ConfigError(
                f"This model has no source language {source!r}. It has {', '.join(sorted(framing.source_languages))}."
            )
        elif not tags:
            _check_own(source, recipe.source_language, "source")
        recipe = recipe.replace(source_language=language_code(source))
    if target is not None:
        if tags:
            target = code_of(require_tag(target, tags, "target"))
            preprocessor = preprocessor.with_framing(target_language=target)
            tag = tokenizer.leading_tag(preprocessor.source_prefix)
            preprocessor.source_prefix = preprocessor.source_prefix.removeprefix(f"{tag} " if tag else "")
        elif framing.offered_prefixes and not preprocessor.source_prefix:
            preprocessor = preprocessor.with_framing()
            preprocessor.source_prefix = _offered_prefix(target, framing.offered_prefixes)
        else:
            _check_own(target, target_language_of(preprocessor.source_prefix, recipe.target_language), "target")
        recipe = recipe.replace(target_language=language_code(target))
    return preprocessor, recipe


def directed_if_multilingual(
    preprocessor: Any, recipe: Recipe, source: str | None, target: str | None
) -> tuple[Any, Recipe]:
    """For the languages of a corpus, on which any other model may be scored or trained as it is."""
    tokenizer = preprocessor.tokenizer
    if recipe.task == "transcription":
        return directed(preprocessor, recipe, source, target)
    if not tokenizer.has_vocabulary or not tokenizer.language_tags or tokenizer.leading_tag(preprocessor.source_prefix):
        return preprocessor, recipe
    is_imported = not preprocessor.framing.target_start and not preprocessor.framing.source_languages
    if is_imported and target and not find_tag(target, tokenizer.language_tags):
        target = None  # each source may have a tag of its own, and a warning follows if not
    return directed(preprocessor, recipe, source, target)


def _check_own(language: str, known: str, side: str) -> None:
    if language_code(known) not in _UNKNOWN and not matching_language(language, [known]):
        raise ConfigError(f"This model has no {side} language {language!r}. It has {known}.")


def _offered_prefix(language: str, prefixes: list[str]) -> str:
    offered = {target_language_of(prefix, "und"): prefix for prefix in prefixes}
    if not (found := matching_language(language, offered)):
        raise ConfigError(
            f"This model has no target language {language!r}. It has {', '.join(sorted(offered.keys() - {'und'}))}."
        )
    return offered[found]


def offered_languages(preprocessor: Any, recipe: Recipe) -> tuple[list[str], list[str]]:
    """The source and target languages that a call may ask for. Of several, a model that is set to one offers that."""
    tokenizer, framing = preprocessor.tokenizer, preprocessor.framing
    names = language_names(tuple(tokenizer.language_tags))

    def tagged(chosen: str | None) -> list[str]:
        if not chosen:
            return sorted(set(names.values()))
        tag = find_tag(chosen, tokenizer.language_tags)
        return [names[tag] if tag else language_code(code_of(chosen))]

    sources = framing.source_languages or [language_code(recipe.source_language)]
    if framing.source_start == LANGUAGE:
        sources = tagged(framing.source_language)
    targets = [target_language_of(preprocessor.source_prefix, recipe.target_language)]
    if names:
        targets = tagged(tokenizer.leading_tag(preprocessor.source_prefix) or framing.target_language)
    elif framing.offered_prefixes and not preprocessor.source_prefix:
        targets = sorted({target_language_of(prefix, "und") for prefix in framing.offered_prefixes})
    return [code for code in sources if code not in _UNKNOWN], [code for code in targets if code not in _UNKNOWN]
