"""What a column holds, judged by its first cells: text, languages or keys."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from zoo.corpora.formats.headings import FILLERS, meanings_of, named_language
from zoo.corpora.reading import Pair
from zoo.errors import CorpusError

Rows = Sequence[Sequence[Any]]

_MOST_LANGUAGES, _LONGEST_NAME = 100, 30
_RARE_CODE = re.compile(r"[a-z]{3}(_[A-Z][a-z]{3})?")
_TOKEN = re.compile(r"[\w.:/#@$\[\]-]+", re.ASCII)
_SIGN_OF_KEY = re.compile(r"\w[.:/]\w|_|\d|[a-z][A-Z]")
_KEY_HEADINGS = {"id", "key", "keys", "index", "identifier", "nr", "#", "name"}


def cells_of(rows: Rows, place: int) -> list[str]:
    return [str(row[place]) for row in rows if place < len(row) and row[place]]


def holds_languages(cells: list[str], wanted: Pair | None) -> bool:
    distinct = set(cells)
    if 2 * len(distinct) <= len(cells) and all(map(_RARE_CODE.fullmatch, distinct)) and len(cells) > 3:
        return True
    # One "Hi" or "No" is more likely a sentence than Hindi or Norwegian.
    is_plain = len(cells) > 2 or all(cell[0].islower() or cell.isupper() or len(cell) > 3 for cell in cells)
    if not cells or not is_plain or len(distinct) > _MOST_LANGUAGES or max(map(len, distinct)) > _LONGEST_NAME:
        return False
    return sum(bool(named_language(cell, wanted)) for cell in cells) >= 0.9 * len(cells)  # some may be mistyped


def holds_keys(cells: list[str]) -> bool:
    """Such as `menu.item_0`, `okButton` or `17`, each once."""
    return 2 * len(set(cells)) > len(cells) and _look_like_keys(cells)


def _look_like_keys(cells: list[str]) -> bool:
    return all(map(_TOKEN.fullmatch, cells)) and 2 * sum(bool(_SIGN_OF_KEY.search(cell)) for cell in cells) > len(cells)


def check_both_are_text(rows: Rows, sides: tuple[int, int], name: str, wanted: Pair | None) -> None:
    """Refuses a list of one language's strings, which has two columns but no pairs."""
    for place, other in (sides, sides[::-1]):
        cells, beside = cells_of(rows, place), cells_of(rows, other)
        if cells and beside and cells[0].lower() in _KEY_HEADINGS and _heads_text(beside[0], wanted):
            kind = "keys"
        elif len(cells) > 1 and all(map(str.islower, cells)) and holds_languages(cells, wanted):
            kind = "" if all(len(text.split()) == 1 for text in beside) else "language codes"
        else:
            kind = "keys" if _are_keys_of(cells, beside) or _are_keys_of(cells[1:], beside[1:], least=3) else ""
        if kind:
            raise CorpusError(
                f"{name} holds {kind} and one language, not pairs: column {place + 1} has {cells[-1][:40]!r}. "
                f"If that is text to translate, say so with --columns={sides[0] + 1},{sides[1] + 1}."
            )


def _heads_text(heading: str, wanted: Pair | None) -> bool:
    return heading.lower() in {*FILLERS, "value", "message"} or any(meanings_of([heading], wanted)[0])


def _are_keys_of(cells: list[str], beside: list[str], least: int = 1) -> bool:
    if (
        len(cells) < least
        or not holds_keys(cells)
        or _look_like_keys(beside)
        or not any(map(str.isalpha, "".join(beside)))
    ):
        return False
    if not all(map(str.isdecimal, cells)):
        return True
    # Numbers may be a side, with their names as the other. Ids count up, or stand beside sentences.
    counts_up = len(cells) > 1 and all((len(a), a) < (len(b), b) for a, b in itertools.pairwise(cells))
    return counts_up or 2 * sum(text.endswith((".", "!", "?", "。")) for text in beside) > len(beside)
