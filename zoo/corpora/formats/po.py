"""gettext's PO files. The reader is our own, since polib and Babel would lose the file's wrapping and spelling."""

import codecs
import dataclasses
import gettext
import re
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

from zoo.corpora.formats.localised import turned
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning

PO_START = re.compile(r'(#[^\n]*+\n|\s)*+msg(id|ctxt) "')
_STRING = re.compile(
    r"""\s*+(?P<obsolete>\#~\s*+)?(?:(?P<keyword>msg(?:id_plural|id|ctxt|str(?:\[\d\])?))\s*+)?
        "(?P<text>(?:[^"\\]|\\[\\"ntrvbfa0-7]|\\x[\da-fA-F]{2})*+)"\s*""",
    re.VERBOSE,
)
_ENTRY_STARTS = ("#", "msgctxt", "msgid")
_MAY_FOLLOW = {
    "#": _ENTRY_STARTS,
    "msgctxt": ("msgid",),
    "msgid": ("msgstr", "msgid_plural"),
    "msgid_plural": ("msgstr[",),
    "msgstr": _ENTRY_STARTS,
    "msgstr[": ("msgstr[", *_ENTRY_STARTS),
}
_PLURAL_FORMS = re.compile(r"nplurals ?= ?([1-9]) ?; ?plural ?=([^;]+);?")


@dataclasses.dataclass
class Entry:
    """`strings` has each keyword's text. The three lists have the entry's lines, as the file spells them."""

    line: int = 1
    is_obsolete: bool = False
    strings: dict[str, str] = dataclasses.field(default_factory=dict)
    comments: list[str] = dataclasses.field(default_factory=list)
    sources: list[str] = dataclasses.field(default_factory=list)
    translations: list[str] = dataclasses.field(default_factory=list)

    @property
    def key(self) -> tuple[str | None, str | None]:
        return self.strings.get("msgctxt"), self.strings.get("msgid")

    @property
    def flags(self) -> list[str]:
        return [flag.strip() for line in self.comments if line.lstrip()[:2] == "#," for flag in line.split(",")[1:]]

    @property
    def forms(self) -> dict[str, str]:
        return {keyword: text for keyword, text in self.strings.items() if keyword.startswith("msgstr")}


class Catalogue(NamedTuple):
    """The last of the `entries` has only the comments at the file's end."""

    entries: list[Entry]

    @property
    def messages(self) -> list[Entry]:
        return [entry for entry in self.entries if any(entry.key) and not entry.is_obsolete]

    @property
    def header(self) -> Entry | None:
        return next((entry for entry in self.entries if entry.key == (None, "") and not entry.is_obsolete), None)

    @property
    def fields(self) -> dict[str, str]:
        text = self.header.strings.get("msgstr", "") if self.header else ""
        return {name: value.strip() for name, value in re.findall(r"(?m)^([\w-]+):(.*(?:\n(?![\w-]+:).+)*)", text)}


def read_catalogue(text: str, name: str) -> Catalogue:
    entries, last, keyword = [Entry()], "#", ""
    lines = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).removesuffix("\n").split("\n")
    blanks: list[str] = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            blanks.append(line)
            continue
        string = _STRING.fullmatch(line)
        if not (line.lstrip().startswith("#") or (string and (string["keyword"] or last != "#"))):
            raise CorpusError(f"{name}, line {number}: expected a comment, or a keyword and a whole string.")
        if string and not string["keyword"] and last == "#":
            string = None
        if not string or string["keyword"]:
            keyword = string["keyword"] if string else "#"
            if (kind := keyword.rstrip("0123456789]")) not in _MAY_FOLLOW[last]:
                raise CorpusError(f"{name}, line {number}: expected {' or '.join(_MAY_FOLLOW[last])} after {last}.")
            if kind in _ENTRY_STARTS and entries[-1].translations:
                entries.append(Entry())
            last = kind
        entry = entries[-1]
        if string and not entry.strings:
            entry.line, entry.is_obsolete, entry.comments, blanks = (
                number,
                bool(string["obsolete"]),
                entry.comments + blanks,
                [],
            )
        section = entry.comments if not string else entry.translations if "msgstr" in last else entry.sources
        section += [*blanks, line]
        blanks = []
        if string:
            unescaped = codecs.escape_decode(string["text"].encode())[0].decode(errors="replace")
            entry.strings[keyword] = entry.strings.get(keyword, "") + unescaped
    if "#" not in _MAY_FOLLOW[last]:
        raise CorpusError(f"{name}, line {entries[-1].line}: the last entry has no msgstr.")
    entries += [Entry()] if entries[-1].strings else []
    entries[-1].comments += blanks

    first: dict[tuple[str | None, str | None], Entry] = {}
    for entry in entries:
        if not entry.is_obsolete and first.setdefault(entry.key, entry) is not entry:
            raise CorpusError(
                f"{name}, line {entry.line}: an earlier entry has the msgid {entry.strings['msgid'][:40]!r}."
            )
    return Catalogue(entries)


def plural_rule(plural_forms: str) -> tuple[int, Callable[[int], int]]:
    """The number of forms, and each count's form. A header that states no such rule raises a `ValueError`."""
    match = _PLURAL_FORMS.fullmatch(" ".join(plural_forms.split()))
    if not match:
        raise ValueError(plural_forms)
    return int(match[1]), gettext.c2py(match[2])


def po_pairs(text: str, name: str, reading: Reading) -> Iterator[Pair]:
    catalogue = read_catalogue(text, name)
    entries, fields = catalogue.messages, catalogue.fields
    done = [entry for entry in entries if all(entry.forms.values()) and "fuzzy" not in entry.flags]
    if len(done) < len(entries):
        message = f"{name}: {len(entries) - len(done):,} of {len(entries):,} entries are fuzzy or untranslated"
        warnings.warn(f"{message}, and are left out.", ZooWarning, stacklevel=2)
    try:
        one, five = map(plural_rule(fields.get("Plural-Forms", ""))[1], (1, 5))
    except (ValueError, ArithmeticError):
        one, five = 0, 1
    # A language with one form has the plural's.
    sources = {"msgstr": "msgid", f"msgstr[{one}]": "msgid", f"msgstr[{five}]": "msgid_plural"}
    pairs = (
        (entry.strings[source], entry.strings[form])
        for entry in done
        for form, source in sources.items()
        if form in entry.strings
    )
    return turned(pairs, (fields.get("X-Source-Language"), fields.get("Language")), name, reading)
