"""TSV, CSV and sheets: titles, a header, and which columns hold the pair."""

import collections
import itertools
import warnings
from collections.abc import Iterable, Iterator

from zoo.corpora.formats.cells import Row
from zoo.corpora.formats.columns import Rows, cells_of, holds_keys, holds_languages
from zoo.corpora.formats.headings import Meaning, meanings_of
from zoo.corpora.formats.records import row_pairs
from zoo.corpora.formats.sides import choose_sides
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

_SAMPLE = 200
MOST_TITLES = 10


def table_pairs(rows: Iterator[Row], name: str, reading: Reading) -> Iterator[Pair]:
    head = list(itertools.islice(rows, _SAMPLE))
    if not head:
        return
    start, header, sides = find_header(head, name, reading)
    if start:
        titles = "; ".join(" ".join(filter(None, cells))[:40] for _, cells in head[:start])
        warnings.warn(f"{name} begins with a title, which is left out: {titles}", ZooWarning, stacklevel=2)
    head = head[start + 1 :] if header else head[start:]
    if header:
        used = set(range(max(place for place, cell in enumerate(header) if cell) + 1))
    elif reading.columns:
        used = set(range(max(len(cells) for _, cells in head)))
        sides = choose_sides([f"column {place + 1}" for place in used], [], reading, f"{name}, with no such header,")
    else:
        sides, used = _two_of_text(head, name, reading)
    sides = sides or (0, 1)

    def checked(rows: Iterable[Row]) -> Iterator[list[str]]:
        for number, cells in rows:
            stray = len(cells) > 2 and any(cell and place not in used for place, cell in enumerate(cells))
            if stray or len(cells) <= max(sides):
                raise _misshapen(name, number, cells)
            if cells != header:  # files that were joined repeat it
                yield cells

    headings, sample = header or [""] * (max(used) + 1), list(checked(head))
    yield from row_pairs(headings, sample, itertools.chain(sample, checked(rows)), sides, name, reading)


def find_header(rows: list[Row], name: str, reading: Reading) -> tuple[int, list[str] | None, tuple[int, int] | None]:
    """The number of title rows, the header after them, and the columns that it chooses."""
    first = next((place for place, (_, cells) in enumerate(rows[:MOST_TITLES]) if sum(map(bool, cells)) > 1), 0)
    for place, (_, cells) in enumerate(rows[:MOST_TITLES]):
        if sum(sum(map(bool, above)) > 1 for _, above in rows[:place]) > 2:
            break  # those are pairs, and this one may be "Source" and "Ziel"
        below = [row for _, row in rows[place + 1 :]]
        is_header = _is_header(cells, [row for _, row in rows[first:]], reading, is_first=place == first)
        if (
            is_header
            and not _languages_follow(cells, below, reading)
            and (sides := choose_sides(cells, below, reading, name))
        ):
            return place, cells, sides
    # Without a header, a row with a delimiter and one empty side is a pair, unless an empty row sets it apart.
    if first and rows[first][0] > rows[first - 1][0] + 1:
        return first, None, None
    return next((place for place, (_, cells) in enumerate(rows[: first + 1]) if len(cells) > 1), 0), None, None


def _languages_follow(cells: list[str], below: Rows, reading: Reading) -> bool:
    """Under "Source" and "Target" may stand the languages' names, which say more."""
    if reading.columns or not reading.languages or not below:
        return False
    in_this_row, following = (meanings_of(list(filter(None, row)), reading.languages) for row in (cells, below[0]))
    languages = {meaning.language for meaning in following}
    names_a_language = any(meaning.language for meaning in in_this_row)
    return not names_a_language and languages == set(map(language_code, reading.languages))


def _is_header(cells: list[str], rows: Rows, reading: Reading, *, is_first: bool) -> bool:
    if names := {column.lower() for column in reading.columns or () if not column.isdecimal()}:
        return names <= {cell.lower() for cell in cells}
    if len(cells) > 2:  # a language that every row repeats is no heading
        cells = [cell for place, cell in enumerate(cells) if not _is_language_column(rows, place, reading)]
    meanings = set(meanings_of(cells, reading.languages)) - {Meaning()}
    if is_first:
        return len(meanings) > 1 or (bool(meanings) and "text" in (cell.lower() for cell in cells))
    # Further down, "no" and "ja" are more likely a pair than Norwegian and Japanese.
    wanted = set(map(language_code, reading.languages or ("en",)))
    return len(meanings) > 1 and (wanted <= {code for code, _ in meanings} or all(role for _, role in meanings))


def _is_language_column(rows: Rows, place: int, reading: Reading) -> bool:
    return len(rows) > 1 and holds_languages(cells_of(rows, place), reading.languages)


def _two_of_text(rows: list[Row], name: str, reading: Reading) -> tuple[tuple[int, int], set[int]]:
    """Without a header: the two columns that are not keys, languages or Tatoeba's credit; and all that are used."""
    width = collections.Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    columns = [
        [cell for cell in column if cell] for column in zip(*(c for _, c in rows if len(c) == width), strict=True)
    ]
    used = text = [place for place, column in enumerate(columns) if column]
    if len(text) > 2:
        text = [p for p in text if not all(cell.isdecimal() or cell.startswith("CC-BY") for cell in columns[p])]
    if len(text) > 2:
        text = [p for p in text if not (holds_keys(columns[p]) or holds_languages(columns[p], reading.languages))]
    if len(used) < 2:
        return (0, 1), {0, 1}
    if len(text) != 2:
        raise CorpusError(
            f"{name} has {len(used)} columns, and no header says which are the source and the target. "
            "Choose with --columns, as in --columns=1,2, or give two line-aligned files as SOURCE,TARGET."
        )
    return (text[0], text[1]), set(used)


def _misshapen(name: str, number: int, cells: list[str]) -> CorpusError:
    found = "one cell" if len(cells) == 1 else f"{len(cells)} cells, which do not match the header or the other rows"
    return CorpusError(
        f"{name}, line {number}: expected a source and a target, but found {found}. "
        "Mend the row, or give two line-aligned files as SOURCE,TARGET."
    )
