"""From a table's lines to its cells: the delimiter, and whether quotation marks are text."""

import collections
import csv
import itertools
import re
from collections.abc import Iterator, Sequence

from zoo.errors import CorpusError

# The number of the line on which a row begins, and its cells.
Row = tuple[int, list[str]]

_SAMPLE = 2000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_TAB_CELL = re.compile(rf'({_QUOTED.pattern}|[^\t\n"]*+)([\t\n])')


def read_rows(lines: Iterator[str], name: str, suffixes: Sequence[str]) -> Iterator[Row]:
    """Every row that is not wholly empty."""
    head = list(itertools.islice(lines, _SAMPLE))
    if head and (hint := re.fullmatch(r"sep=([,;\t|])\s*", head[0])):  # Excel's own way to say it
        delimiter, head[0] = hint[1], ""
    else:
        delimiter = "\t" if ".tsv" in suffixes and any("\t" in line for line in head) else _delimiter(head, name)
    lines = itertools.chain(head, lines)
    for number, cells in _tab_rows(lines, name) if delimiter == "\t" else _quoted_rows(lines, delimiter, name, 1):
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield number, cells


def _delimiter(lines: list[str], name: str) -> str:
    """The one that cuts the most rows into the same number of cells. In prose, a space follows a comma."""
    filled = [line for line in lines if line.strip()]
    if 2 * sum("\t" in line for line in filled) >= len(filled):
        return "\t"
    merits = {}
    for delimiter in "\t,;":
        try:
            rows = [row for row in csv.reader(filled, delimiter=delimiter) if len(row) > 1]
        except csv.Error:
            continue
        even = max(collections.Counter(map(len, rows)).values(), default=0)
        tight = sum(not any(cell.startswith(" ") or cell.count('"') % 2 for cell in row) for row in rows)
        merits[delimiter] = even + tight
    best = max(merits, key=merits.__getitem__, default="\t")
    if merits.get(",") and merits.get(",") == merits.get(";") == merits[best]:
        raise CorpusError(f"{name} could be cut at commas or at semicolons; put sep=, or sep=; on its first line.")
    return best


def _quoted_rows(lines: Iterator[str], delimiter: str, name: str, first: int) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            yield number, [cell.replace("\n", " ") for cell in cells]
            number = first + reader.line_num
    except csv.Error as error:
        raise CorpusError(
            f"{name}, line {number}: a cell in quotation marks is not closed as a spreadsheet would ({error})."
        ) from None


def _tab_rows(lines: Iterator[str], name: str) -> Iterator[Row]:
    """Both readings agree up to the first quotation mark, so the lines from there on decide."""
    number = tabs = 0
    for number, line in enumerate(lines, start=1):
        if '"' in line:
            break
        tabs = line.count("\t") or tabs
        yield number, line.split("\t")
    else:
        return
    ahead = [line, *itertools.islice(lines, _SAMPLE)]
    lines = itertools.chain(ahead, lines)
    if _spreadsheet_wrote(ahead, tabs):
        yield from _quoted_rows(lines, "\t", name, number)
    else:
        yield from enumerate((line.split("\t") for line in lines), start=number)


def _spreadsheet_wrote(lines: list[str], tabs: int) -> bool:
    """Whether every quotation mark is a spreadsheet's, and some would make no sense as text."""
    text, cells, place = "\n".join(lines) + "\n", [], 0
    while match := _TAB_CELL.match(text, place):
        cells.append(match[1])
        place = match.end()
    cut_off = len(lines) > _SAMPLE and text.count("\n", place) < 20
    if place < len(text) and not cut_off:
        return False
    quoted, plain = ([cell for cell in cells if cell.startswith('"') == kind] for kind in (True, False))
    if any("\n" in cell or "\t" in cell for cell in quoted):
        # A speech that runs over several pairs looks the same, but then every line is a whole row.
        return len({line.count("\t") for line in lines if line.strip()} | ({tabs} if tabs else set())) > 1
    if any('""' in cell[1:-1] for cell in quoted):
        return True
    everything = not tabs and len(quoted) > 2 and all(not cell or cell.isdecimal() for cell in plain)
    for_commas = len(quoted) > 2 and all("," in cell for cell in quoted) and not any("," in cell for cell in plain)
    return everything or for_commas
