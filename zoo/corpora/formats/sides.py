"""Which of a file's columns, keys or language codes are the source and the target."""

import re
from collections.abc import Sequence
from typing import Any

from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError
from zoo.languages import is_widely_written, language_code

_ROLES = {
    "source": {"source", "src", "original", "input", "quelle", "quelltext", "ausgangstext"},
    "target": {"target", "tgt", "trg", "translation", "translated", "output", "reference", "ref"},
}
_ROLES["target"] |= {"ziel", "zieltext", "übersetzung", "traduction", "cible"}
_FILLERS = {"text", "sentence", "sentences", "segment", "string", "phrase", "words", "satz", "language", "lang"}
_FILLERS |= {"sent", "word", "term", "phrases", "content", "wort", "texte"}

Meaning = tuple[str | None, str | None]


def _language(word: str, wanted: Pair | None) -> str | None:
    """The language that `word` names, if that is a wanted or a widely written one."""
    code = language_code(word)
    return code if code in map(language_code, wanted or ()) or is_widely_written(code) else None


def meaning(heading: str, wanted: Pair | None) -> Meaning:
    """The language and the role (`source` or `target`) that a heading names. A sentence names neither."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading.strip("#: ")).lower()
    heading = re.sub(r"(?<=sch)e[rs]?\b", "", heading)  # "deutscher Text"
    if code := _language(re.sub(r"\s*\(.*\)$", "", heading), wanted):
        return code, None
    words = [word for word in re.split(r"[\s()\[\]/]+|\.(?=\w)", heading) if word]
    words = [part for word in words for part in ([word] if _language(word, wanted) else re.split("[-_]", word))]
    languages = [code for word in words if (code := _language(word, wanted))]
    roles = [role for word in words for role, names in _ROLES.items() if word in names]
    if len(languages) > 1 or len(words) != len(languages) + len(roles) + sum(word in _FILLERS for word in words):
        return None, None
    return next(iter(languages), None), next(iter(roles), None)


def choose_sides(
    headings: Sequence[str], rows: Sequence[Sequence[Any]], reading: Reading, name: str
) -> tuple[int, int] | None:
    """The places of the source and the target among the headings over these rows, or None if they do not say."""
    if reading.columns:
        source, target = (_column(column, headings, name) for column in reading.columns)
        return source, target
    if len(headings) > 2:  # a "source_language" may hold the text, or only say "en"
        headings = ["" if _holds_languages(rows, place) else heading for place, heading in enumerate(headings)]
    meanings = [meaning(heading, reading.languages) for heading in headings]
    languages = _language_places(headings, meanings, reading.languages)
    listed = ", ".join(heading for heading in headings if heading)
    if reading.languages is None and len(languages) > 2:
        raise CorpusError(f"{name} has {listed}; choose two with --languages or --columns.")

    sides = []
    for language, role in zip(reading.languages or (None, None), _ROLES, strict=True):
        places = _candidates(headings, meanings, languages, language, role)
        if len(places) > 1:
            rivals = " and ".join(headings[place] for place in places)
            raise CorpusError(f"{name} has {rivals}, and either could be the {role}; choose with --columns.")
        sides += places or [-1]
    if reading.languages is None and min(sides) < 0 and len(languages) == 2:
        return languages[0], languages[1]
    if min(sides) < 0 <= max(sides):  # as in "text" and "translation"
        rest = [p for p, heading in enumerate(headings) if heading.lower() in _FILLERS or p in languages]
        rest = [p for p in rest if p not in sides and not (reading.languages and p in languages)]
        sides[sides.index(-1)] = rest[0] if len(rest) == 1 else -1
    if min(sides) >= 0 and sides[0] != sides[1]:
        return sides[0], sides[1]
    if reading.languages and languages and len(set(meanings) - {(None, None)}) > 1:
        raise CorpusError(
            f"{name} has {listed}, not {' and '.join(reading.languages)}; choose with --languages or --columns."
        )
    return None


def _language_places(headings: Sequence[str], meanings: Sequence[Meaning], wanted: Pair | None) -> list[int]:
    """The places of the headings that name a language."""
    places = [place for place, (language, _) in enumerate(meanings) if language]
    if len(places) < 2 or len(headings) == 2:
        return places
    counters = {"id", "no"} - set(map(language_code, wanted or ()))  # seldom Indonesian or Norwegian
    return [place for place in places if headings[place].lower() not in counters]


def _candidates(
    headings: Sequence[str], meanings: Sequence[Meaning], languages: list[int], language: str | None, role: str
) -> list[int]:
    """The places that could hold one side: by its exact tag, else by its language, else by its role."""
    places = [p for p in languages if language and meanings[p][0] == language_code(language)]
    places = [p for p in places if same_tag(headings[p], language or "")] or places
    places = places or [p for p, (own, its) in enumerate(meanings) if its == role and not (own and language)]
    if role == "source" and [headings[p].lower() for p in places] == ["source"]:  # it may name where text is from
        places += [p for p, heading in enumerate(headings) if heading.lower() == "text"]
    return places


def _holds_languages(rows: Sequence[Sequence[Any]], place: int) -> bool:
    values = [str(row[place]) for row in rows if place < len(row)]
    # One "Hi" or "No" is more likely a sentence than Hindi or Norwegian.
    return bool(values) and all(_language(value, None) and (value[0].islower() or len(values) > 2) for value in values)


def same_tag(first: str, second: str) -> bool:
    return first.lower().replace("_", "-") == second.lower().replace("_", "-")


def _column(column: str, headings: Sequence[str], name: str) -> int:
    places = [place for place, heading in enumerate(headings) if heading.lower() == column.lower()]
    if column.isdecimal() and 1 <= int(column) <= len(headings):
        return int(column) - 1
    if len(places) != 1:
        listed = ", ".join(heading[:30] for heading in headings)
        raise CorpusError(
            f"--columns names {column!r}, but {name} has {'it twice' if places else listed}. Numbers count from 1."
        )
    return places[0]
