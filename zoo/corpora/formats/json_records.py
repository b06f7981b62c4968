"""JSON Lines, or one JSON array: flat objects, or Hugging Face's `{"translation": {"en": ..., "de": ...}}`."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from zoo.corpora.formats.records import row_pairs
from zoo.corpora.formats.sides import choose_sides
from zoo.corpora.lines import MAX_LINE_LENGTH, one_line
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError

# An array is read whole, unlike JSON Lines.
MAX_ARRAY_LENGTH = 200_000_000
_SAMPLE = 200
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)

# Where in the file an object is, and the object.
Record = tuple[str, dict[str, Any]]


def json_lines_pairs(lines: Iterator[str], name: str, reading: Reading) -> Iterator[Pair]:
    places = ((f"{name}, line {number}", line) for number, line in enumerate(lines, start=1) if line.strip())
    return _pairs((_record(_decoded_line(line, place), place) for place, line in places), name, reading)


def json_array_pairs(pieces: Iterable[str], name: str, reading: Reading) -> Iterator[Pair]:
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        if (length := length + len(piece)) > MAX_ARRAY_LENGTH:
            raise CorpusError(f"{name}: a JSON array may have {MAX_ARRAY_LENGTH:,} characters; use JSON Lines.")
    try:
        array = _DECODER.decode("".join(kept).lstrip("\ufeff").rstrip("\x1a"))
    except json.JSONDecodeError as error:
        raise CorpusError(f"{name}, line {error.lineno}: this is not a whole JSON array: {error.msg}.") from None
    except RecursionError:
        raise CorpusError(f"{name} is nested too deeply.") from None
    records = (_record(item, f"{name}, item {number}") for number, item in enumerate(array, start=1))
    return _pairs(records, name, reading)


def _pairs(records: Iterator[Record], name: str, reading: Reading) -> Iterator[Pair]:
    head = list(itertools.islice(records, _SAMPLE))
    if not head:
        return
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    sides = choose_sides(keys, [[record.get(key) for key in keys] for _, record in head], reading, name)
    if sides is None:
        raise CorpusError(
            f"{name} has the keys {', '.join(keys)}, which do not say what the source and the target are; "
            "name them with --columns."
        )
    chosen = [keys[side] for side in sides]

    def row(place: str, record: dict[str, Any]) -> list[Any]:
        if not any(key in record for key in chosen):
            raise CorpusError(f"{place}: there is neither {chosen[0]!r} nor {chosen[1]!r}.")
        return [_text(record, key, place) if key in chosen else record.get(key) for key in keys]

    sample = list(itertools.starmap(row, head))
    yield from row_pairs(keys, sample, itertools.chain(sample, itertools.starmap(row, records)), sides, name, reading)


def _decoded_line(line: str, place: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise CorpusError(
            f"{place}: JSON Lines has one whole object on each line, and this is not one: {cause}."
        ) from None


def _record(value: Any, place: str) -> Record:
    if not isinstance(value, dict):
        raise CorpusError(f"{place}: each pair must be an object with keys, and this is a {type(value).__name__}.")
    return place, value["translation"] if isinstance(value.get("translation"), dict) else value


def _text(record: dict[str, Any], key: str, place: str) -> str:
    value = "" if record.get(key) is None else record[key]
    if not isinstance(value, str):
        raise CorpusError(f"{place}: {key!r} should be text, but is a {type(value).__name__}.")
    if len(value) > MAX_LINE_LENGTH:
        raise CorpusError(f"{place}: a segment may have {MAX_LINE_LENGTH:,} characters at most.")
    try:
        value.encode()
    except UnicodeError:
        raise CorpusError(f"{place}: {key!r} holds half of a surrogate pair, which is no character.") from None
    return one_line(value).strip()
