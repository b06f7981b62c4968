"""gettext's PO files, as polib reads them."""

import functools
import gettext
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from zoo import extras
from zoo.corpora.formats.localised import turned
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning

PO_START = re.compile(r'(#[^\n]*+\n|\s)*+msg(id|ctxt) "')
# polib would misread anything else without a word, such as a string with no end or an escape that it does not know.
_LINE = re.compile(r"""\s*(#.*|(msg(id|id_plural|ctxt|str(\[\d\])?)\s+)?"([^"\\]|\\[\\"ntrvbf])*+"\s*)?""")
# gettext needs no space after a comment's mark, but polib does.
_UNSPACED_COMMENT = re.compile(r"^[ \t]*#(?:~\|?|[.:,|])?+(?=\S)", re.MULTILINE)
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


def read_catalogue(text: str, name: str) -> Any:
    polib = extras.require("polib", extra="documents", purpose="A PO file")
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    for number, line in enumerate(lines, start=1):
        if not _LINE.fullmatch(line):
            raise CorpusError(f"{name}, line {number}: expected a comment, or a whole string with plain escapes.")
    _check_order(lines, name)
    # Given a string, polib would open any file of that name.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "catalogue.po")
        path.write_text(_UNSPACED_COMMENT.sub(r"\g<0> ", "\n".join(lines)), "utf-8")
        try:
            catalogue = polib.pofile(str(path), encoding="utf-8")
        except OSError as error:
            place = re.search(r"line \d+", str(error))
            raise CorpusError(
                f"{name}, {place[0] if place else 'line 1'}: this is out of place in a PO file."
            ) from None
    seen = {(None, "")}  # polib has taken the header out
    for entry in (entry for entry in catalogue if not entry.obsolete):
        if (key := (entry.msgctxt, entry.msgid)) in seen:
            raise CorpusError(
                f"{name}, line {entry.linenum or 1}: an earlier entry has the msgid {entry.msgid[:40]!r}."
            )
        seen.add(key)
    return catalogue


def _check_order(lines: list[str], name: str) -> None:
    """polib would join or drop the parts of a broken entry without a word."""
    last, last_number = "#", 1
    for number, line in enumerate(lines, start=1):
        if keyword := re.match(r"\s*(#|msgstr\[|\w+)", line):
            if keyword[1] not in _MAY_FOLLOW[last]:
                raise CorpusError(f"{name}, line {number}: expected {' or '.join(_MAY_FOLLOW[last])} after {last}.")
            last, last_number = keyword[1], number
    if "#" not in _MAY_FOLLOW[last]:
        raise CorpusError(f"{name}, line {last_number}: the last entry has no msgstr.")


@functools.lru_cache(maxsize=16)  # each plural entry asks, and the rule is compiled
def plural_rule(plural_forms: str) -> tuple[int, Callable[[int], int]]:
    """The number of forms, and each count's form. A header that states no such rule raises a `ValueError`."""
    match = _PLURAL_FORMS.fullmatch(" ".join(plural_forms.split()))
    if not match:
        raise ValueError(plural_forms)
    return int(match[1]), gettext.c2py(match[2])


def po_pairs(text: str, name: str, reading: Reading) -> Iterator[Pair]:
    catalogue = read_catalogue(text, name)
    entries = [entry for entry in catalogue if not entry.obsolete]
    done = [entry for entry in entries if entry.translated()]
    if len(done) < len(entries):
        message = f"{name}: {len(entries) - len(done):,} of {len(entries):,} entries are fuzzy or untranslated"
        warnings.warn(f"{message}, and are left out.", ZooWarning, stacklevel=2)
    languages = catalogue.metadata.get("X-Source-Language"), catalogue.metadata.get("Language")
    try:
        one, five = map(plural_rule(catalogue.metadata.get("Plural-Forms", ""))[1], (1, 5))
    except (ValueError, ArithmeticError):
        one, five = 0, 1
    return turned((pair for entry in done for pair in _pairs_of(entry, one, five)), languages, name, reading)


def _pairs_of(entry: Any, singular: int, plural: int) -> list[Pair]:
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    sources = {singular: entry.msgid, plural: entry.msgid_plural}  # a language with one form has the plural's
    return [(source, entry.msgstr_plural[form]) for form, source in sources.items() if form in entry.msgstr_plural]
