"""Languages' codes and names, as langcodes knows them."""

import functools
import re
import unicodedata

_WITH_REGION_OR_SCRIPT = re.compile(r"([a-z]{2,3})[-_]([a-z]{4}|[a-z]{2}|\d{3})([-_][a-z]{2})?")
# Corpora use these for the language as a whole.
_WHOLE_LANGUAGE = {"nb": "no", "cmn": "zh"}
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
    elif len(name) == 3:
        import langcodes  # slow to import, and two letters need no looking up

        name = langcodes.get(name).language or name
    return _WHOLE_LANGUAGE.get(name, name)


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
    tag = (tag or "").partition("@")[0]  # gettext writes sr@latin
    return tag if is_language(tag) and language_code(tag) != "und" else None
