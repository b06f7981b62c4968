"""From a table's lines to its cells: the delimiter, and whether quotation marks are text."""

import collections
import csv
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence

from zoo.errors import CorpusError, ZooWarning

# The number of the line on which a row begins, and its cells.
Row = tuple[int, list[str]]

# A spreadsheet takes a cell that begins so for a formula, unless an apostrophe comes first. We write a space after it,
# so that the mark is never that of a sentence such as "'=' expected".
TEXT_MARK = "' "
FORMULA = re.compile(f"(?:{TEXT_MARK})*[=+@-]")

_SAMPLE = 2000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_DOUBLED = re.compile(r'(^|\t)"[^"\t]*(""[^"\t]*)+"(\t|$)')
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
        cells = [_unmarked(cell.strip()) for cell in cells]
        if any(cells):
            yield number, cells


def _unmarked(cell: str) -> str:
    return cell.removeprefix(TEXT_MARK) if cell.startswith(TEXT_MARK) and FORMULA.match(cell) else cell


def _delimiter(lines: list[str], name: str) -> str:
    """The one that cuts the most rows into the same number of cells. In prose, a space follows a comma."""
    filled = [line for line in lines if line.strip()]
    if 2 * sum("\t" in line for line in filled) >= len(filled):
        return "\t"
    merits = {}
    for delimiter in "\t,;":
        try:
            rows = [row for row in csv.reader(filled, delimiter=delimiter) if len(row) > 1]
        except csv.Error:  # the real reading will name the line
            rows = [line.split(delimiter) for line in filled if delimiter in line]
        even = max(collections.Counter(map(len, rows)).values(), default=0)
        tight = sum(not any(cell.startswith(" ") or cell.count('"') % 2 for cell in row) for row in rows)
        merits[delimiter] = even + tight
    best = max(merits, key=merits.__getitem__)
    if merits[","] and merits[","] == merits[";"] == merits[best]:
        raise CorpusError(f"{name} could be cut at commas or at semicolons; put sep=, or sep=; on its first line.")
    return best


def _quoted_rows(lines: Iterator[str], delimiter: str, name: str, first: int) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("it runs over other rows")
            yield number, [cell.replace("\n", " ") for cell in cells]
            number = first + reader.line_num
    except csv.Error as error:
        raise CorpusError(
            f"{name}, line {number}: a cell is too long, or its quotation marks are not a spreadsheet's ({error})."
        ) from None


def _tab_rows(lines: Iterator[str], name: str) -> Iterator[Row]:
    """Both readings agree up to the first quotation mark, so the lines from there on decide."""
    earlier_tabs = 0
    for number, line in enumerate(lines, start=1):
        if '"' in line:
            break
        earlier_tabs = line.count("\t") or earlier_tabs
        yield number, line.split("\t")
    else:
        return
    ahead = [line, *itertools.islice(lines, _SAMPLE)]
    lines = itertools.chain(ahead, lines)
    if _spreadsheet_wrote(ahead, earlier_tabs):
        yield from _quoted_rows(lines, "\t", name, number)
        return
    warned = False
    for later, line in enumerate(lines, start=number):
        if not warned and (warned := '""' in line and bool(_DOUBLED.search(line))):
            message = f"{name}, line {later} has a spreadsheet's quoting, unlike other lines; all its marks are kept."
            warnings.warn(message, ZooWarning, stacklevel=2)
        yield later, line.split("\t")


def _spreadsheet_wrote(lines: list[str], earlier_tabs: int) -> bool:
    """Whether every quotation mark is a spreadsheet's, and some would make no sense as text."""
    text, cells, place = "\n".join(lines) + "\n", [], 0
    while match := _TAB_CELL.match(text, place):
        cells.append(match[1])
        place = match.end()
    cut_off = len(lines) > _SAMPLE and text.count("\n", place) < 20
    if place < len(text) and not cut_off:
        # R quotes its header and escapes with backslashes, for which the strict reader will name the line.
        return not earlier_tabs and bool(re.fullmatch(r'("[\w-]+"\t)+"[\w-]+"', lines[0])) and '\\"' in text
    quoted, plain = ([cell for cell in cells if cell.startswith('"') == kind] for kind in (True, False))
    if any("\n" in cell for cell in quoted) and not any("\t" in cell for cell in quoted):
        # A cell's line break leaves lines with fewer tabs than a row has.
        tabs = {line.count("\t") for line in lines if line.strip()}
        return len(tabs | {earlier_tabs or max(tabs)}) > 1
    if any("\t" in cell for cell in quoted):
        # A speech that runs over several pairs looks the same, but then every line is a whole row.
        return len({"\t" in line for line in lines if line.strip()}) > 1 or not any("\n" in cell for cell in quoted)
    if any('""' in cell[1:-1] for cell in quoted):
        return True
    everything = not earlier_tabs and len(quoted) > 2 and all(not cell or cell.isdecimal() for cell in plain)
    for_commas = len(quoted) > 2 and all("," in cell for cell in quoted) and not any("," in cell for cell in plain)
    return everything or for_commas
