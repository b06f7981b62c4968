"""An existing JSON file gains the source's new keys, and its empty values are filled. The rest keeps its bytes."""

import json
import re
from typing import NamedTuple

from zoo.documents.formats.json import messages_in, parts_between
from zoo.documents.job import Job
from zoo.documents.parts import Part, Passage

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(parse_int=float)
_EMPTY = ('""', "null")


class _Member(NamedTuple):
    """Places in the text: an object's entry begins at its key, and an array's item at its value."""

    start: int
    value_start: int
    end: int


def filled_in(text: str, job: Job, existing: str, existing_job: Job) -> str:
    messages = messages_in(text, job)
    messages_in(existing, existing_job)  # refuses what is not JSON
    ours, theirs = _root(text), _root(existing)
    merged = _Merger(text, messages, existing, existing_job).value(ours, theirs)
    return existing_job.fill([existing[: theirs.start], *merged, existing[theirs.end :]])


def _root(text: str) -> _Member:
    start = len(text) - len(text.lstrip())
    return _Member(start, start, len(text.rstrip()))


def _members(text: str, container: _Member) -> dict[str | int, _Member]:
    """By key. An array's items go by their place, or by their `id` where they have one, as FormatJS's do."""

    def after_gap(place: int) -> int:
        gap = _GAP.match(text, place)
        return gap.end() if gap else place

    members: dict[str | int, _Member] = {}
    start, is_object = after_gap(container.value_start + 1), text[container.value_start] == "{"
    while text[start] not in "]}":
        key: str | int = len(members)
        value_start = start
        if is_object:
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = after_gap(key_end)
        value, end = _DECODER.raw_decode(text, value_start)
        if not is_object and isinstance(value, dict) and isinstance(value.get("id"), str):
            key = value["id"]
        members[key] = _Member(start, value_start, end)
        start = after_gap(end)
    return members


class _Merger:
    def __init__(self, source: str, messages: dict[int, Passage], existing: str, existing_job: Job) -> None:
        self.source, self.messages, self.existing, self.job = source, messages, existing, existing_job

    def value(self, ours: _Member, theirs: _Member) -> list[Part]:
        """What takes the place of the existing value `theirs`, where the source has `ours`."""
        kept = self.existing[theirs.value_start : theirs.end]
        if kept in _EMPTY:
            return self._from_source(ours.value_start, ours.end)
        kind, source_kind = _kind(kept[0]), _kind(self.source[ours.value_start])
        if kind != source_kind:
            line = self.existing.count("\n", 0, theirs.value_start) + 1
            raise self.job.error(line, f"it has {kind} where the source has {source_kind}, so it cannot be filled in")
        return self._container(ours, theirs) if kept[0] in "{[" else [kept]

    def _container(self, ours: _Member, theirs: _Member) -> list[Part]:
        wanted, present = _members(self.source, ours), _members(self.existing, theirs)
        if not present:
            return self._from_source(ours.value_start, ours.end)
        parts: list[Part] = []
        place = theirs.value_start
        for key, member in sorted(present.items(), key=lambda item: item[1]):
            if key in wanted:
                parts += [self.existing[place : member.value_start], *self.value(wanted[key], member)]
            else:
                parts.append(self.existing[place : member.end])
            place = member.end
        before_last = self.existing[theirs.value_start : max(present.values()).start]
        indent = before_last[len(before_last.rstrip()) :]
        for key, member in wanted.items():
            if key not in present:
                parts += ["," + indent, *self._from_source(member.start, member.end)]
        return [*parts, self.existing[place : theirs.end]]

    def _from_source(self, start: int, end: int) -> list[Part]:
        return parts_between(self.source, start, end, self.messages)


def _kind(first_character: str) -> str:
    return {"{": "an object", "[": "an array"}.get(first_character, "one value")
