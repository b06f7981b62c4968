"""Results as a table on standard output."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

_GAP = 3  # between two columns


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def print_wide_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """No cell is wrapped or cut. Columns that do not fit go on below, after the first column again."""
    widths = [max(map(cell_len, column)) + _GAP for column in zip(header, *rows, strict=True)]
    room, parts = _console().width + _GAP, [[0]]
    for column in range(1, len(header)):
        if len(parts[-1]) > 1 and sum(widths[place] for place in (*parts[-1], column)) > room:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        print_table([header[place] for place in part], ([row[place] for place in part] for row in rows))
        print()


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240  # so that each row is one line for grep
    return console
