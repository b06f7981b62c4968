"""What a column's heading or a key says: a language, a role, or both."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from zoo.corpora.reading import Pair
from zoo.languages import is_widely_written, language_code

ROLES = {
    "source": {"source", "src", "original", "input", "quelle", "quelltext", "ausgangstext"},
    "target": {"target", "tgt", "trg", "translation", "translated", "output", "reference", "ref"},
}
ROLES["target"] |= {"ziel", "zieltext", "übersetzung", "traduction", "cible"}
FILLERS = {"text", "sentence", "sentences", "segment", "string", "phrase", "words", "satz", "language", "lang"}
FILLERS |= {"sent", "word", "term", "phrases", "content", "wort", "texte"}
COUNTERS = {"id", "no"}  # seldom Indonesian or Norwegian
_MOST_WORDS = 7
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A code's region or script is no language of its own, as the "CA" of "fr-CA" would be.
_REGION_OR_SCRIPT = re.compile(r"(?<![^\W_])([a-zA-Z]{2,3})[-_](?:[A-Z]{2}|[A-Z][a-z]{3})(?![^\W_])")


class Meaning(NamedTuple):
    language: str | None = None
    role: str | None = None


def named_language(word: str, wanted: Pair | None) -> str | None:
    """The language that `word` names, if that is a wanted or a widely written one."""
    code = language_code(word)
    return code if code in map(language_code, wanted or ()) or is_widely_written(code) else None


def meanings_of(headings: Sequence[str], wanted: Pair | None) -> list[Meaning]:
    """Headings with words of their own, such as `Name DE`, count only if plainer ones do not settle both sides."""
    plain = [_plain_meaning(heading, wanted) for heading in headings]
    if sum(any(one) and heading.lower() not in COUNTERS for one, heading in zip(plain, headings, strict=True)) > 1:
        return plain
    return [one if any(one) else _loose_meaning(heading, wanted) for one, heading in zip(plain, headings, strict=True)]


def role_of(heading: str) -> str | None:
    words = {word.lower() for word in re.findall(r"[^\W\d_]+", _CAMEL_HUMP.sub(" ", heading))}
    roles = [role for role, names in ROLES.items() if words & names]
    return roles[0] if len(roles) == 1 else None


def _plain_meaning(heading: str, wanted: Pair | None) -> Meaning:
    """Of a heading that has no other words than a language, a role and the like of "text"."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading.strip("#: ")).lower()
    heading = re.sub(r"(?<=sch)e[rs]?\b", "", heading)  # "deutscher Text"
    if code := named_language(re.sub(r"\s*\(.*\)$", "", heading), wanted):
        return Meaning(code)
    words = [word for word in re.split(r"[\s()\[\]/]+|\.(?=\w)", heading) if word]
    words = [part for word in words for part in ([word] if named_language(word, wanted) else re.split("[-_]", word))]
    languages = [code for word in words if (code := named_language(word, wanted))]
    roles = [role for word in words for role, names in ROLES.items() if word in names]
    if len(languages) > 1 or len(words) != len(languages) + len(roles) + sum(word in FILLERS for word in words):
        return Meaning()
    return Meaning(next(iter(languages), None), next(iter(roles), None))


def _loose_meaning(heading: str, wanted: Pair | None) -> Meaning:
    """Of `description_de`, `sentence_deu_Latn` or `German - Germany`. A sentence has none."""
    if len(heading.split()) > _MOST_WORDS or heading.endswith((".", "!", "?")):
        return Meaning()
    heading = _REGION_OR_SCRIPT.sub(lambda tag: tag[1] if named_language(tag[1], wanted) else tag[0], heading)
    asked_for, languages = set(map(language_code, wanted or ())), []
    for word in re.findall(r"[^\W\d_]+", _CAMEL_HUMP.sub("_", heading)):
        code = named_language(word, wanted)
        # Between spaces, "it" and "de" are more likely words than codes.
        is_word = len(word) <= 3 and not word.isupper() and word in heading.split()
        if code and (code in asked_for or not (is_word or code in COUNTERS)):
            languages.append(code)
    # In "German (CH)" and "French - CA" the first is the language.
    languages = [code for code in languages if code in asked_for] or languages[:1]
    return Meaning(languages[0], role_of(heading)) if len(set(languages)) == 1 else Meaning()
