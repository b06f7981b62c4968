"""JSON locale files. Each string is replaced where it stands, so the file's layout stays."""

import json
import re
from collections.abc import Iterator
from typing import Any

from zoo.documents.job import Job
from zoo.documents.messages import message_parts
from zoo.documents.parts import Part, Passage

_STRING = re.compile(r"""("(?:[^"\\]++|\\.)*+")""")
_LOCALE = re.compile(r"[a-z]{2,3}([-_][^\W_]+)*")
_NOTE_STARTS = ("@", "$", "//", "_comment")
_CHROMES_KEYS = {"message", "description", "placeholders", "meaning", "example", "hash"}


class _Object(list[tuple[str, Any]]):
    """Its entries in order, with any that repeat a key."""


def translated(text: str, job: Job) -> str:
    return job.fill(parts_between(text, 0, len(text), messages_in(text, job)))


def messages_in(text: str, job: Job) -> dict[int, Passage]:
    """The strings to translate, by where each starts."""
    try:
        root = json.loads(text, object_pairs_hook=_Object, parse_int=float)
        is_text = list(_strings(root, True, "message" if _is_chromes(root) else None))
    except json.JSONDecodeError as error:
        raise job.error(error.lineno, f"this is not JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise job.error(1, "its objects are nested too deeply") from None
    return {
        literal.start(): Passage(literal[0], message_parts([json.loads(literal[0])]), _literal)
        for literal, is_own in zip(_STRING.finditer(text), is_text, strict=True)
        if is_own
    }


def parts_between(text: str, start: int, end: int, messages: dict[int, Passage]) -> list[Part]:
    parts: list[Part] = []
    for literal in _STRING.finditer(text, start, end):
        parts += [text[start : literal.start()], messages.get(literal.start(), literal[0])]
        start = literal.end()
    return [*parts, text[start:end]]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _is_chromes(root: Any) -> bool:
    """There each message is an object, whose other entries are notes. With any other key, it is a group of texts."""
    if not isinstance(root, _Object):
        return False
    entries = [value for key, value in root if not key.startswith(_NOTE_STARTS)]
    return all(isinstance(own, _Object) and {"message"} <= dict(own).keys() <= _CHROMES_KEYS for own in entries)


def _strings(value: Any, is_text: bool, message_key: str | None) -> Iterator[bool]:
    """For each string in the file's order, keys too, whether it is to be translated."""
    if isinstance(value, str):
        yield is_text
    elif isinstance(value, _Object):
        texts = {key for key, inner in value if isinstance(inner, str)}
        only = texts & {message_key, "defaultMessage"}  # FormatJS has such objects too
        for key, inner in value:
            is_locale = key == "locale" and isinstance(inner, str) and _LOCALE.fullmatch(inner)
            is_note = key.startswith(_NOTE_STARTS) or is_locale or (only and key not in only)
            yield False
            yield from _strings(inner, is_text and not is_note, message_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, is_text, message_key)
