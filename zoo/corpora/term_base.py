"""A glossary's file: TSV, CSV or TBX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zoo.corpora.files import read_text
from zoo.corpora.formats.cells import Row, read_rows
from zoo.corpora.formats.headings import FILLERS, meanings_of, role_of
from zoo.corpora.formats.tables import find_header
from zoo.corpora.formats.tbx import tbx_languages, tbx_terms
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError
from zoo.languages import is_language

_COMMENT = re.compile(r"#+(?: |[^\t,;]*$)")  # but "#tag" may be a term
_XML_STARTS = ("<?xml", "<!", "<tbx", "<martif")


class Entry(NamedTuple):
    """`where` names its place, for a message."""

    source: str
    target: str
    where: str


def read_term_base(path: Path, languages: Pair) -> list[Entry]:
    """`languages` choose among a file's, if it names any."""
    text = _text_of(path)
    if text.lstrip().startswith(_XML_STARTS):
        terms = tbx_terms(text.lstrip(), str(path), _known(languages, str(path)))
    else:
        rows = _rows_of(text, path)
        terms = _table_terms(rows, str(path), languages) if rows else iter(())
    entries = [Entry(source, target, f"{path}, line {line}") for line, source, target in terms]
    if not entries:
        raise CorpusError(f"{path} has no terms.")
    return entries


def term_base_languages(path: Path) -> list[str]:
    """Those that the file names, in its order."""
    text = _text_of(path)
    if text.lstrip().startswith(_XML_STARTS):
        return tbx_languages(text.lstrip(), str(path))
    cells = next((cells for _, cells in _rows_of(text, path) if sum(map(bool, cells)) > 1), [])
    headings = zip(cells, meanings_of(cells, None), strict=True)
    named = [cell if is_language(cell) else meaning.language for cell, meaning in headings if meaning.language]
    return named if len(named) > 1 else []


def _text_of(path: Path) -> str:
    try:
        return "".join(read_text(path)).removeprefix("\ufeff")
    except CorpusError as error:  # --encoding is for the text to translate
        raise CorpusError(str(error).partition(" or name its encoding")[0].removesuffix(".") + ".") from None


def _rows_of(text: str, path: Path) -> list[Row]:
    lines = ("" if _COMMENT.match(line) else line for line in re.split(r"\r\n?|\n", text))
    return list(read_rows(lines, str(path), [suffix.lower() for suffix in path.suffixes]))


def _known(languages: Pair, name: str) -> Pair:
    if "und" in languages:
        raise CorpusError(f"{name} names its languages, so give the model a source_language and a target_language.")
    return languages


def _table_terms(rows: list[Row], name: str, languages: Pair) -> Iterator[tuple[int, str, str]]:
    first, width, (source, target) = _layout(rows, name, languages)
    for line, cells in rows[first:]:
        if len(cells) < 2 or any(cells[width:]):
            raise CorpusError(
                f"{name}, line {line}: expected a term and its translation, but found {' | '.join(cells)[:80]!r}. "
                f"With more columns, a header must name the two, as {languages[0]} and {languages[1]}."
            )
        cells = cells + [""] * width
        # Among several languages, one may well have no term yet.
        if width == 2 or (cells[source] and cells[target]):
            yield line, cells[source], cells[target]


def _layout(rows: list[Row], name: str, languages: Pair) -> tuple[int, int, tuple[int, int]]:
    """The first row of terms, the number of columns, and which two to read. Titles and a header may come before."""
    place = next((place for place, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    line, cells = rows[place]
    if len({meaning.language for meaning in meanings_of(cells, None)} - {None}) > 1:
        _known(languages, name)
    reading = Reading(None if "und" in languages or languages[0] == languages[1] else languages)
    try:
        _, header, sides = find_header([rows[place]], name, reading)
    except CorpusError:  # its advice is for corpora
        raise CorpusError(
            f"{name}, line {line}: the header must have one column for {languages[0]} and one for {languages[1]}."
        ) from None
    if header and sides:
        return place + 1, len(header), sides
    if len(cells) > 1 and cells[0].lower() in FILLERS and role_of(cells[1]) == "target":  # "term", "translation"
        return place + 1, len(cells), (0, 1)
    return 0, 2, (0, 1)
