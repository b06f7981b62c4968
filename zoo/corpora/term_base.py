"""A glossary's file: TSV, CSV or TBX."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zoo.corpora.files import peek_text
from zoo.corpora.formats.cells import Row, read_rows
from zoo.corpora.formats.headings import FILLERS, meanings_of, role_of
from zoo.corpora.formats.tables import find_header
from zoo.corpora.formats.tbx import tbx_terms
from zoo.corpora.lines import line_arrivals
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError
from zoo.languages import language_code

_SAMPLE = 200


class Entry(NamedTuple):
    """`where` names its place, for a message."""

    source: str
    target: str
    where: str


def read_term_base(path: Path, languages: Pair) -> list[Entry]:
    """`languages` choose among a file's, if it names any."""
    start, pieces = peek_text(path, None)
    if start.startswith(("<?xml", "<!", "<tbx", "<martif")):
        terms = tbx_terms(pieces, str(path), languages)
    else:
        lines = itertools.chain.from_iterable(line_arrivals(pieces, str(path)))
        rows = read_rows(lines, str(path), [suffix.lower() for suffix in path.suffixes])
        terms = _table_terms([row for row in rows if not _is_comment(row)], str(path), languages)
    entries = [Entry(source, target, f"{path}, line {line}") for line, source, target in terms]
    if not entries:
        raise CorpusError(f"{path} has no terms.")
    return entries


def _is_comment(row: Row) -> bool:
    _, cells = row
    return cells[0].startswith("#") and not any(cells[1:])


def _table_terms(rows: list[Row], name: str, languages: Pair) -> Iterator[tuple[int, str, str]]:
    if not rows:
        return
    is_known = "und" not in languages and len(set(map(language_code, languages))) == 2
    try:
        titles, header, sides = find_header(rows[:_SAMPLE], name, Reading(languages if is_known else None))
    except CorpusError:  # its advice is for corpora
        raise CorpusError(
            f"{name}, line {rows[0][0]}: the header must have one column for {languages[0]} and one for {languages[1]}."
        ) from None
    if header and not is_known and any(meaning.language for meaning in meanings_of(header, None)):
        raise CorpusError(f"{name} names its languages, so the model needs a source_language and a target_language.")
    first = rows[0][1]
    if not header and len(first) > 1 and first[0].lower() in FILLERS and role_of(first[1]) == "target":
        titles, header = 0, first  # "term" and "translation"
    source, target = sides or (0, 1)
    for line, cells in rows[titles + 1 :] if header else rows:
        width = len(header or "12")
        if len(cells) < 2 or any(cells[width:]):
            raise CorpusError(
                f"{name}, line {line}: expected a term and its translation, but found {' | '.join(cells)[:80]!r}. "
                f"With more columns, a header must name the two, as {languages[0]} and {languages[1]}."
            )
        cells = cells + [""] * width
        # Among several languages, one may well have no term yet.
        if width == 2 or (cells[source] and cells[target]):
            yield line, cells[source], cells[target]
