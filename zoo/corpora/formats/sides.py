"""Which of a file's columns, keys or language codes are the source and the target."""

from collections.abc import Sequence

from zoo.corpora.formats.columns import Rows, cells_of, holds_languages
from zoo.corpora.formats.headings import COUNTERS, FILLERS, ROLES, Meaning, meanings_of
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError
from zoo.languages import language_code


def choose_sides(headings: Sequence[str], rows: Rows, reading: Reading, name: str) -> tuple[int, int] | None:
    """The places of the source and the target among the headings over these rows, or None if they do not say."""
    if reading.columns:
        source, target = (_column(column, headings, name) for column in reading.columns)
        return source, target
    if len(headings) > 2:  # a "source_language" may hold the text, or only say "en"
        headings = [
            "" if holds_languages(cells_of(rows, place), reading.languages) else heading
            for place, heading in enumerate(headings)
        ]
    meanings = meanings_of(headings, reading.languages)
    languages = _language_places(headings, meanings, reading.languages)
    listed = ", ".join(heading for heading in headings if heading)
    if reading.languages is None and len(languages) > 2:
        raise CorpusError(f"{name} has {listed}; choose two with --languages or --columns.")

    sides = []
    for language, role in zip(reading.languages or (None, None), ROLES, strict=True):
        places = _candidates(headings, meanings, languages, language, role)
        if len(places) > 1:
            rivals = " and ".join(headings[place] for place in places)
            raise CorpusError(f"{name} has {rivals}, and either could be the {role}; choose with --columns.")
        sides += places or [-1]
    if reading.languages is None and min(sides) < 0 and len(languages) == 2:
        return languages[0], languages[1]
    if min(sides) < 0 <= max(sides):  # as in "text" and "translation"
        rest = [p for p, heading in enumerate(headings) if heading.lower() in FILLERS or p in languages]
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
    counters = COUNTERS - set(map(language_code, wanted or ()))
    return [place for place in places if headings[place].lower() not in counters]


def _candidates(
    headings: Sequence[str], meanings: Sequence[Meaning], languages: list[int], language: str | None, role: str
) -> list[int]:
    """The places that could hold one side: by its exact tag, else by its language, else by its role."""
    places = [p for p in languages if language and meanings[p][0] == language_code(language)]
    places = [p for p in places if same_tag(headings[p], language or "")] or places
    places = places or [
        p for p, (named_language, its) in enumerate(meanings) if its == role and not (named_language and language)
    ]
    if role == "source" and [headings[p].lower() for p in places] == ["source"]:  # it may name where text is from
        places += [p for p, heading in enumerate(headings) if heading.lower() == "text"]
    return places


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
