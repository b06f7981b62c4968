"""JSON locale files. Each string is replaced where it stands, so the file's layout stays."""

import json
import re
from collections.abc import Iterator
from typing import Any

from zoo.documents.job import Job
from zoo.documents.messages import message_parts
from zoo.documents.parts import Part, Passage

_STRING = re.compile(r"""("(?:[^"\\]++|\\.)*+")""")
# In Chrome's and FormatJS's files, each message is an object, whose other entries are notes.
_MESSAGE_KEYS = ("message", "defaultMessage")
_NOTE_KEYS = ("description", "placeholders", "id")


class _Object(list[tuple[str, Any]]):
    """Its entries in order, with any that repeat a key."""


def translated(text: str, job: Job) -> str:
    try:
        root = json.loads(text, object_pairs_hook=_Object, parse_int=float)
        is_text = list(_strings(root, True, 1 if _holds_messages(root) else -1))
    except json.JSONDecodeError as error:
        raise job.error(error.lineno, f"this is not JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise job.error(1, "its objects are nested too deeply") from None
    between_and_strings = _STRING.split(text)
    parts: list[Part] = list(between_and_strings)
    for place, is_own in zip(range(1, len(parts), 2), is_text, strict=True):
        if is_own:
            literal = between_and_strings[place]
            parts[place] = Passage(literal, message_parts([json.loads(literal)]), _literal)
    return job.fill(parts)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _holds_messages(root: Any) -> bool:
    def is_message(value: Any) -> bool:
        keys = {key for key, _ in value} if isinstance(value, _Object) else set()
        return bool(keys.intersection(_MESSAGE_KEYS)) and keys <= {*_MESSAGE_KEYS, *_NOTE_KEYS}

    return isinstance(root, _Object) and all(is_message(value) for _, value in root)


def _strings(value: Any, is_text: bool, levels_to_notes: int) -> Iterator[bool]:
    """For each string in the file's order, keys too, whether it is to be translated."""
    if isinstance(value, str):
        yield is_text
    elif isinstance(value, _Object):
        for key, inner in value:
            is_note = key.startswith(("@", "$", "//", "_comment")) or (levels_to_notes == 0 and key in _NOTE_KEYS)
            yield False
            yield from _strings(inner, is_text and not is_note, levels_to_notes - 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, is_text, levels_to_notes - 1)
