"""Rows that say their own languages, and may run either way."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from zoo.corpora.formats.columns import Rows, cells_of, holds_languages
from zoo.corpora.formats.headings import meanings_of, role_of
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

_BOTH_HEADING = re.compile(r"(?i)pair|direction|richtung|^lp$|lang(uage)?s$")
_BOTH = re.compile(r"(\w+?) ?(?:-+>?|[_2→>]) ?(\w+)")


class Directions(NamedTuple):
    """The columns that name the languages of the two chosen ones. One column may hold `de-en` or the like."""

    first: int | None
    second: int | None

    def of(self, row: Sequence[Any]) -> Pair:
        """The two languages. One that the row does not name is empty."""
        first, second = (str(row[place] or "") if place is not None and place < len(row) else "" for place in self)
        if self.first == self.second:
            first, second = both.groups() if (both := _BOTH.fullmatch(first)) else (first, second)
        return first and language_code(first), second and language_code(second)


def find_directions(
    headings: Sequence[str], rows: Rows, sides: tuple[int, int], reading: Reading, name: str
) -> Directions | None:
    """Headings are empty where a table has none."""
    if all(meanings_of([headings[side] for side in sides], reading.languages)[side].language for side in (0, 1)):
        return None
    others = [place for place in range(len(headings)) if place not in sides and cells_of(rows, place)]
    roles = [role_of(headings[side]) for side in sides]
    is_turned = roles == ["target", "source"] or (roles != ["source", "target"] and sides[0] > sides[1])
    for place in others:
        if _BOTH_HEADING.search(headings[place]) and all(map(_BOTH.fullmatch, cells_of(rows, place))):
            if is_turned:
                raise CorpusError(f"{name} says each row's direction in {headings[place]}; turn it with --languages.")
            return Directions(place, place)

    places = [place for place in others if holds_languages(cells_of(rows, place), reading.languages)]
    by_role = {role_of(headings[place]): place for place in places}
    if by_role.keys() & {"source", "target"} and (len(places) != 2 or None not in by_role):
        found = by_role.get("source"), by_role.get("target")
    elif len(places) == 2:
        found = places[0], places[1]
    elif any(len(set(cells_of(rows, place))) > 1 for place in places) and not reading.columns:
        raise CorpusError(
            f"{name} names several languages in column {places[0] + 1}, but not whose they are. Call it source_lang "
            f"or target_lang; or take every row as it is, with --columns={sides[0] + 1},{sides[1] + 1}."
        )
    else:
        return None
    return Directions(*found[::-1] if is_turned else found)


def wanted_languages(directions: Directions, rows: Rows, reading: Reading, name: str) -> Pair:
    """Those asked for, else the first row's. Where all rows agree, `--columns` decides."""
    found = list(dict.fromkeys(map(directions.of, rows)))
    if reading.languages and not (reading.columns and len(found) == 1):
        return language_code(reading.languages[0]), language_code(reading.languages[1])
    if len(languages := sorted({language for pair in found for language in pair} - {""})) > 2:
        raise CorpusError(f"{name} has the languages {', '.join(languages)}; choose two with --languages.")
    first, second = found[0]
    rest = next((language for language in languages if language not in found[0]), "")
    return first or rest, second or rest


def turned_to(wanted: Pair, rows: Iterable[tuple[Pair, Pair]], name: str) -> Iterator[Pair]:
    """From each row's languages and texts, the pairs in the wanted languages and order."""

    def fits(languages: Pair, asked: Pair) -> bool:
        return all(not language or language == other for language, other in zip(languages, asked, strict=True))

    kept, others = 0, dict[Pair, int]()
    for languages, (first, second) in rows:
        if not any(languages):
            raise CorpusError(f"{name} has a row that names no language, unlike the others: {first[:40]!r}.")
        if fits(languages, wanted) or fits(languages, wanted[::-1]):
            kept += 1
            yield (first, second) if fits(languages, wanted) else (second, first)
        else:
            others[languages] = others.get(languages, 0) + 1
    listed = ", ".join("-".join(filter(None, languages))[:20] for languages in list(others)[:5])
    if not kept:
        raise CorpusError(f"{name} has {listed}, not {' and '.join(wanted)}; choose with --languages.")
    if others:
        message = f"{name}: {sum(others.values()):,} rows in other languages ({listed}) are left out."
        warnings.warn(message, ZooWarning, stacklevel=2)
