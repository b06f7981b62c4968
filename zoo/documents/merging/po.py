"""An existing PO file gains the source's new entries, at its end, and then its empty translations are filled."""

import re

from zoo.corpora.formats.po import read_catalogue
from zoo.documents.formats.po import declare_languages, spelt_entries, translated, with_line_feeds
from zoo.documents.job import Job

_OBSOLETE_ENTRY = re.compile(
    r"^(?:#~ *msg(?:ctxt|id).*\n(?:#~ *\".*\n)*+)++(?:#~ *msgstr.*\n(?:#~ *\".*\n)*+)++", re.MULTILINE
)
_EARLIER_SOURCE_OF_REVIVED = re.compile(r"^#~\|(?=.*\n(?:#~\|.*\n)*msg)", re.MULTILINE)

# An entry's context and its source.
Key = tuple[str | None, str]


def filled_in(text: str, job: Job, existing: str, existing_job: Job) -> str:
    declare_languages(read_catalogue(text, job.name).metadata, text, job)
    wanted = _entries(with_line_feeds(text))
    read_catalogue(existing, existing_job.name)  # a fault is named by its line before any line moves
    merged = _with_wanted_revived(with_line_feeds(existing), wanted)

    present = _entries(merged)
    for key, entry in reversed(present.items()):
        if key in wanted and _has_plural(wanted[key]) and not _has_plural(entry):
            singular = merged[entry.end("ids") : entry.end()].replace("msgstr", "msgstr[0]", 1)
            merged = merged[: entry.start("ids")] + wanted[key]["ids"] + singular + merged[entry.end() :]
    merged += "".join(_as_appended(entry) for key, entry in wanted.items() if key not in present)
    return translated(merged.replace("\n", "\r\n" if "\r\n" in existing else "\n"), existing_job)


def _entries(text: str) -> dict[Key, re.Match[str]]:
    return {_key(entry): entry for entry in spelt_entries(text)}


def _key(entry: re.Match[str]) -> Key:
    """The same however its strings are wrapped."""
    strings = dict(re.findall(r'(msg\w+)\s*"(.*)"', re.sub(r'"[ \t]*\n\s*"', "", entry["ids"])))
    return strings.get("msgctxt"), strings.get("msgid", "")


def _has_plural(entry: re.Match[str]) -> bool:
    return bool(re.search(r"^\s*msgid_plural", entry["ids"], re.MULTILINE))


def _with_wanted_revived(existing: str, wanted: dict[Key, re.Match[str]]) -> str:
    """A message that has come back gets its old translation, as with msgmerge."""
    missing = wanted.keys() - _entries(existing).keys()

    def revived(obsolete: re.Match[str]) -> str:
        lines = re.sub(r"^#~ *", "", obsolete[0], flags=re.MULTILINE)
        keys = missing & _entries(lines).keys()
        missing.difference_update(keys)
        return lines if keys else obsolete[0]

    return _EARLIER_SOURCE_OF_REVIVED.sub("#|", _OBSOLETE_ENTRY.sub(revived, existing))


def _as_appended(entry: re.Match[str]) -> str:
    """With its own comments, but without any obsolete entry that stood before it."""
    comments = re.sub(r"(?s)\A.*^#~[^\n]*\n", "", entry["comments"], flags=re.MULTILINE)
    return "\n" + comments.lstrip() + entry[0].removeprefix(entry["comments"])
