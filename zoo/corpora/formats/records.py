"""From rows with chosen sides to pairs, for tables and JSON alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from zoo.corpora.formats.columns import Rows, check_both_are_text
from zoo.corpora.formats.directions import find_directions, turned_to, wanted_languages
from zoo.corpora.reading import Pair, Reading, announced


def row_pairs(
    headings: Sequence[str],
    sample: Rows,
    rows: Iterable[Sequence[Any]],
    sides: tuple[int, int],
    name: str,
    reading: Reading,
) -> Iterator[Pair]:
    """`sample` is the first of the `rows`. Headings are empty where a table has none."""
    if not reading.columns:
        check_both_are_text(sample, sides, name, reading.languages)
    source, target = sides
    first, second = (
        f"column {side + 1} ({headings[side][:40]!r})" if headings[side] else f"column {side + 1}" for side in sides
    )
    if not sample or not (directions := find_directions(headings, sample, sides, reading, name)):
        return announced(((row[source], row[target]) for row in rows), name, first, second, reading)
    wanted = wanted_languages(directions, sample, reading, name)
    pairs = turned_to(wanted, ((directions.of(row), (row[source], row[target])) for row in rows), name)
    chosen = f"whichever of {first} and {second} its row calls {wanted[0]}" if wanted[0] else first
    return announced(pairs, name, chosen, "the other", reading)
