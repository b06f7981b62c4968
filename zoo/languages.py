"""Languages' codes and names, as langcodes knows them."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import langcodes

_WITH_REGION_OR_SCRIPT = re.compile(r"([a-z]{2,3})[-_]([a-z]{4}|[a-z]{2}|\d{3})([-_][a-z]{2})?")
_TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z\d]+)*", re.IGNORECASE)
# Corpora, models and apps use both codes for one language. langcodes knows the other such cases, as `arb` for `ar`.
_WHOLE_LANGUAGE = {"nb": "no", "iw": "he", "fil": "tl", "pbt": "ps"}
_GETTEXT_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl"}
# A name counts in these languages and in its own. In all of the world's, too many words would be a language's name.
_NAMED_IN = ("en", "de", "fr", "es", "it")
_MANY_WRITERS = 500_000
_AND = {"en": "and", "de": "und", "fr": "et", "es": "y", "it": "e", "pt": "e", "nl": "en", "ro": "și", "pl": "i"}
_AND |= {"cs": "a", "sv": "och", "da": "og", "no": "og", "fi": "ja", "tr": "ve", "ru": "и", "zh": "和", "ja": "と"}
_ASKED_FOR = re.compile(r">>([\w-]+)<<|<2([\w-]+)>|(?i:translate\b.{0,40}? (?:in)?to (\w+))")


@functools.lru_cache(maxsize=1024)
def language_code(name: str) -> str:
    """`de` for `DE-at`, `deu` or `German`. What is not known stays, without its region."""
    name = name.strip().lower()
    if match := _WITH_REGION_OR_SCRIPT.fullmatch(name):
        name = match[1]
    is_code = name.isascii() and name.isalpha() and len(name) <= 3
    if not is_code:
        name = _code_of_name(name) or name
    elif len(name) == 3 and name != "src":  # that heads a column of sources, though it is also a kind of Sardinian
        import langcodes  # slow to import, and two letters need no looking up

        name = langcodes.get(name).language or name
        if len(name) == 3:
            name = langcodes.get(name).prefer_macrolanguage().language or name
    return _WHOLE_LANGUAGE.get(name, name)


@functools.lru_cache(maxsize=4096)
def parsed_language(name: str) -> "langcodes.Language | None":
    """The `language_code` of a code or a name, with any script and region that it states."""
    import langcodes

    try:
        parsed = langcodes.get(name if _TAG.fullmatch(name) else language_code(name))
    except ValueError:
        return None
    return parsed.update_dict({"language": language_code(parsed.language)}) if parsed.language else None


def standard_tag(name: str) -> str:
    """As a file or a web page states a language: `de` for `German` or `deu_Latn`, and `pt-BR` for `pt_br`."""
    import langcodes

    if not (_TAG.fullmatch(name) and langcodes.tag_is_valid(name)):
        return language_code(name)
    tag = langcodes.get(name)
    if tag.language and len(tag.language) == 3:  # two letters stay as they are, so `nb` does
        tag = tag.update_dict({"language": language_code(tag.language)})
    return tag.simplify_script().to_tag()


def matching_language(wanted: str, offered: Iterable[str]) -> str | None:
    """The one of `offered` that serves someone who wants a language. This is how a language is chosen everywhere.

    It is the same language, in no other script, and of several the nearest: `zh-TW` finds `zh-Hant`, and never
    `zh-Hans`. A code that says nothing of its script, as `zh` does, stands for any.
    """
    ours, distances = parsed_language(wanted), {}
    for name in offered:
        if name.lower().replace("_", "-") == wanted.lower().replace("_", "-"):
            return name
        theirs = parsed_language(name)
        if ours and theirs and ours.language == theirs.language and len({_script(ours), _script(theirs)} - {None}) < 2:
            # `fa` is as near to `fa-AF` as to itself, so the plainer tag breaks a tie.
            distances[name] = ours.distance(theirs), theirs.territory != ours.territory
    return min(distances, key=distances.__getitem__, default=None)


def _script(language: "langcodes.Language") -> str | None:
    """The one that it states, or that its region uses."""
    script = language.maximize().script if language.script or language.territory else None
    return "Kore" if script == "Hang" else script  # Korean goes by both


@functools.lru_cache(maxsize=1024)
def is_widely_written(code: str) -> bool:
    """Whether to take `code` for a language when nobody has asked for it. Most short words are some language's code."""
    import langcodes

    if not re.fullmatch("[a-z]{2}", code):
        return False
    language = langcodes.get(code)
    return language.language == code and language.writing_population() >= _MANY_WRITERS


def is_language(name: str) -> bool:
    import langcodes

    code = language_code(name)
    return bool(re.fullmatch("[a-z]{2,3}", code)) and langcodes.tag_is_valid(code)


@functools.lru_cache(maxsize=1024)
def is_regional(name: str) -> bool:
    """Whether it names another region or script than its language's usual one, as `de-CH` does and `de-DE` does not."""
    import langcodes

    if not (_WITH_REGION_OR_SCRIPT.fullmatch(name.lower()) and langcodes.tag_is_valid(name)):
        return False
    return langcodes.get(name).maximize() != langcodes.get(language_code(name)).maximize()


def target_language_of(prefix: str, default: str) -> str:
    """The language that a source's prefix names, as `>>deu<<` and "translate English to German:" do."""
    match = _ASKED_FOR.match(prefix)
    return language_code(match[1] or match[2] or match[3] if match else default)


def word_for_and(language: str) -> str:
    return _AND.get(language, "&")


def _code_of_name(name: str) -> str | None:
    import langcodes

    try:
        language = langcodes.find(name)
    except (LookupError, UnicodeError):
        return None
    # `find` also takes a sentence that merely begins with a name.
    names = [language.display_name(named_in) for named_in in (*_NAMED_IN, language)]
    return language.language if _unaccented(name) in map(_unaccented, names) else None


def _unaccented(name: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(letter))


def declared_language(tag: str | None) -> str | None:
    """The language that a file's header states, or None for a template's blank."""
    tag, _, modifier = (tag or "").partition("@")
    if not is_language(tag) or language_code(tag) == "und":
        return None
    if script := _GETTEXT_SCRIPTS.get(modifier):  # gettext writes sr_RS@latin for sr_Latn_RS
        return f"{language_code(tag)}_{script}"
    return tag
