"""JSON locale files, Flutter's ARB among them, with or without comments.

The standard library checks the file. It would lose its layout and comments, so each string is replaced where it stands.
"""

import dataclasses
import json
import re
from collections.abc import Iterator

from zoo.documents.job import Job, Side
from zoo.documents.messages import Messages
from zoo.documents.parts import Part, Passage
from zoo.documents.plurals import categories
from zoo.text.segment import Edit, edited

_STRING = r'"(?:[^"\\]++|\\.?)*+"?'
_COMMENT = re.compile(rf"//[^\r\n]*|/\*.*?\*/|({_STRING}|/\*.*)", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}]|[^\s,:\[\]{{}}"]+')
_COMMENT_AFTER = re.compile(r"[ \t]*,?([ \t]*//[^\r\n]*)")
_LOCALE = re.compile(r"[a-z]{2,3}([-_][^\W_]+)*")
_NOTE_STARTS = ("@", "$", "//", "_comment")
_CHROMES_KEYS = {"message", "description", "placeholders", "meaning", "example", "hash"}
_FORMATJS_KEYS = {"defaultMessage", "id", "description", "file", "key"}
_DEEPEST = 100


@dataclasses.dataclass
class _Value:
    """An object's entry has its `key_start` at its key. An array's item has its number, or its `id`, for a key."""

    key: str | int
    key_start: int
    start: int
    end: int
    kind: str = "one value"
    string: str | None = None
    members: list["_Value"] = dataclasses.field(default_factory=list)

    def by_key(self) -> dict[str | int, "_Value"]:
        return {member.key: member for member in self.members}


def translated(text: str, job: Job) -> str:
    source = _Source(text, job)
    return job.fill([source.text[: source.root.start], *source.parts(source.root), source.text[source.root.end :]])


def filled_in(text: str, job: Job, existing: str, existing_job: Job) -> str:
    """The existing file gains the source's new keys, and its empty values are filled. The rest keeps its bytes."""
    root = _parsed(existing, existing_job)
    _declare_locale(root, existing, "target", existing_job)
    source = _Source(text, job)
    merged = _merged(source, source.root, existing, root, existing_job)
    return existing_job.fill([existing[: root.start], *merged, existing[root.end :]])


def _parsed(text: str, job: Job) -> _Value:
    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    strict = _LAST_COMMA.sub(blank, _COMMENT.sub(blank, text))
    try:
        json.loads(strict, parse_int=float)
    except json.JSONDecodeError as error:
        raise job.error(error.lineno, f"this is not JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise job.error(1, "its objects are nested too deeply") from None
    tokens = _TOKEN.finditer(strict)

    def value(key: str | int, key_start: int, first: re.Match[str], depth: int) -> _Value:
        node = _Value(key, key_start, *first.span(), string=json.loads(first[0]) if first[0][0] == '"' else None)
        if first[0] not in "[{":
            return node
        if depth == _DEEPEST:
            raise job.error(text.count("\n", 0, node.start) + 1, "its objects are nested too deeply")
        node.kind = "an array" if first[0] == "[" else "an object"
        while (token := next(tokens))[0] not in "]}":
            if node.kind == "an object":
                node.members.append(value(json.loads(token[0]), token.start(), next(tokens), depth + 1))
                continue
            node.members.append(item := value(len(node.members), token.start(), token, depth + 1))
            if (name := item.by_key().get("id")) and name.string:  # as FormatJS's have
                item.key = name.string
        node.end = token.end()
        return node

    first = next(tokens)
    return value("", first.start(), first, 0)


def _declare_locale(root: _Value, text: str, side: Side, job: Job) -> None:
    if locale := root.by_key().get("@@locale"):
        job.declare(side, locale.string, text.count("\n", 0, locale.start) + 1)


class _Source:
    """The source, with all of the target language's plural keys."""

    def __init__(self, text: str, job: Job) -> None:
        self.job, self.text, self.root = job, text, _parsed(text, job)
        _declare_locale(self.root, text, "source", job)
        if edits := sorted(self._plural_edits(self.root)):
            self.text = edited(text, edits)
            self.root = _parsed(self.text, job)
        # In Chrome's files each message is an object, whose other entries are notes. But so may a group of texts look.
        entries = [
            member.by_key().keys() for member in self.root.members if not str(member.key).startswith(_NOTE_STARTS)
        ]
        is_plain = job.name.endswith("messages.json") or any(keys - {"message", "description"} for keys in entries)
        self.is_chromes = is_plain and all({"message"} <= keys <= _CHROMES_KEYS for keys in entries)
        self.new: dict[int, Part] = dict(self._strings(self.root, ""))

    def _forms(self, key: str) -> dict[str, list[int]]:
        return categories(self.job.language("target"), ordinal="_ordinal_" in key)

    def _plural_edits(self, value: _Value) -> Iterator[Edit]:
        """i18next has a key for each form. One that the source lacks is translated from `_other`."""
        members = value.by_key()
        for other in value.members:
            yield from self._plural_edits(other)
            stem, _, ending = str(other.key).rpartition("_")
            if ending != "other" or other.string is None or not (f"{stem}_one" in members or "{{count" in other.string):
                continue
            literal, gap = self.text[other.start : other.end], _space_before(self.text, other)
            for name, counts in self._forms(str(other.key)).items():
                if (form_value := members.get(f"{stem}_{name}")) is None:
                    key = _literal(f"{stem}_{name}")
                    yield other.key_start, other.key_start, f"{key}: {literal},{gap}"
                    continue
                # "One file" will not do for 0 or 21.
                serves_more = name == "one" and {*counts} - {1, 0 if f"{stem}_zero" in members else 1}
                if serves_more and "{{count" in other.string and "{{count" not in (form_value.string or "{{count"):
                    yield form_value.start, form_value.end, literal

    def _strings(self, value: _Value, path: str) -> Iterator[tuple[int, Part]]:
        """Each that is to change, by where it starts."""
        if value.string is not None:
            counts = self._forms(path).get(path.rpartition("_")[2], ())
            parts = Messages(self.job.language("target")).parts([value.string], counts)
            yield value.start, Passage(self.text[value.start : value.end], parts, f"key {path!r}", _literal)
        strings = {member.key for member in value.members if member.string is not None}
        only = strings & {"message" if self.is_chromes else "defaultMessage" if strings <= _FORMATJS_KEYS else None}
        for member in value.members:
            is_note = value.kind == "an object" and (
                str(member.key).startswith(_NOTE_STARTS) or (only and member.key not in only)
            )
            if member.key == "@@locale" and self.job.target_tag:
                yield member.start, _literal(self.job.target_tag.replace("-", "_"))
            elif not is_note and not (member.key == "locale" and _LOCALE.fullmatch(member.string or "")):
                yield from self._strings(member, f"{path}.{member.key}" if path else str(member.key))

    def parts(self, value: _Value) -> list[Part]:
        if value.start in self.new:
            return [self.new[value.start]]
        parts: list[Part] = []
        done = value.start
        for member in value.members:
            parts += [self.text[done : member.start], *self.parts(member)]
            done = member.end
        return [*parts, self.text[done : value.end]]


def _merged(source: _Source, ours: _Value, existing: str, theirs: _Value, job: Job) -> list[Part]:
    """What takes the place of the existing value `theirs`, where the source has `ours`."""
    if theirs.end - theirs.start <= 4 and existing[theirs.start : theirs.end] in ('""', "null"):
        return source.parts(ours)
    if theirs.kind != ours.kind:
        fault = f"it has {theirs.kind} where the source has {ours.kind}, so it cannot be filled in"
        raise job.error(existing.count("\n", 0, theirs.start) + 1, fault)
    if not theirs.members and ours.members and not existing[theirs.start + 1 : theirs.end - 1].strip():
        return source.parts(ours)

    parts: list[Part] = []
    wanted, present, done = ours.by_key(), theirs.by_key(), theirs.start
    for member in theirs.members:
        if member.key in wanted:
            parts += [existing[done : member.start], *_merged(source, wanted[member.key], existing, member, job)]
            done = member.end
    if new := [member for key, member in wanted.items() if key not in present]:
        last = theirs.members[-1] if theirs.members else None
        end, gap = (last.end, _space_before(existing, last)) if last else (theirs.start + 1, "")
        parts += [existing[done:end], "," if last else ""]
        done = end
        if (comment := _COMMENT_AFTER.match(existing, end)) and "\n" in gap:  # it stays beside its own entry
            parts.append(comment[1])
            done = comment.end()
        for member in new:
            parts += [gap, source.text[member.key_start : member.start], *source.parts(member), ","]
        parts.pop()
    return [*parts, existing[done : theirs.end]]


def _space_before(text: str, member: _Value) -> str:
    start = member.key_start
    while text[start - 1].isspace():
        start -= 1
    return text[start : member.key_start]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()
