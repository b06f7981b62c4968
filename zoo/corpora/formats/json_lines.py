"""JSON Lines: flat objects, or Hugging Face's `{"translation": {"en": ..., "de": ...}}`."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from zoo.corpora.formats.sides import choose_sides
from zoo.corpora.lines import one_line
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError

_SAMPLE = 200


def json_pairs(lines: Iterator[str], name: str, reading: Reading) -> Iterator[Pair]:
    places = ((f"{name}, line {number}", line) for number, line in enumerate(lines, start=1) if line.strip())
    records = ((place, _record(line, place)) for place, line in places)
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
    for place, record in itertools.chain(head, records):
        if not any(key in record for key in chosen):
            raise CorpusError(f"{place}: there is neither {chosen[0]!r} nor {chosen[1]!r}.")
        yield _text(record, chosen[0], place), _text(record, chosen[1], place)


def _record(line: str, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line, strict=False, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply")
        raise CorpusError(
            f"{place}: JSON Lines has one whole object on each line, and this is not one: {cause}."
        ) from None
    if not isinstance(record, dict):
        raise CorpusError(f"{place}: JSON Lines has one object on each line, and this is a {type(record).__name__}.")
    return record["translation"] if isinstance(record.get("translation"), dict) else record


def _text(record: dict[str, Any], key: str, place: str) -> str:
    value = "" if record.get(key) is None else record[key]
    if not isinstance(value, str):
        raise CorpusError(f"{place}: {key!r} should be text, but is a {type(value).__name__}.")
    try:
        value.encode()
    except UnicodeError:
        raise CorpusError(f"{place}: {key!r} holds half of a surrogate pair, which is no character.") from None
    return one_line(value).strip()
