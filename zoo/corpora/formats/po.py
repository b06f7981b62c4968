"""gettext's PO files, as polib reads them."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo import extras
from zoo.corpora.formats.localised import turned
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning

PO_START = re.compile(r'(#[^\n]*+\n|\s)*+msg(id|ctxt) "')
# polib would misread anything else without a word, such as a string with no end or an escape that it does not know.
_LINE = re.compile(r"""\s*(#.*|(msg(id|id_plural|ctxt|str(\[\d\])?)\s+)?"([^"\\]|\\[\\"ntrvbf])*+"\s*)?""")


def read_catalogue(text: str, name: str) -> Any:
    polib = extras.require("polib", extra="documents", purpose="A PO file")
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    for number, line in enumerate(lines, start=1):
        if not _LINE.fullmatch(line):
            raise CorpusError(f"{name}, line {number}: expected a comment, or a whole string with plain escapes.")
    keywords = [(number, line.split()[0]) for number, line in enumerate(lines, 1) if line.lstrip().startswith("msg")]
    if keywords and not keywords[-1][1].startswith("msgstr"):
        raise CorpusError(f"{name}, line {keywords[-1][0]}: the last entry has no msgstr.")
    # Given a string, polib would open any file of that name.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "catalogue.po")
        path.write_text("\n".join(lines), "utf-8")
        try:
            return polib.pofile(str(path), encoding="utf-8")
        except OSError as error:
            place = re.search(r"line \d+", str(error))
            raise CorpusError(
                f"{name}, {place[0] if place else 'line 1'}: this is out of place in a PO file."
            ) from None


def po_pairs(text: str, name: str, reading: Reading) -> Iterator[Pair]:
    catalogue = read_catalogue(text, name)
    entries = [entry for entry in catalogue if not entry.obsolete]
    done = [entry for entry in entries if entry.translated()]
    if len(done) < len(entries):
        message = f"{name}: {len(entries) - len(done):,} of {len(entries):,} entries are fuzzy or untranslated"
        warnings.warn(f"{message}, and are left out.", ZooWarning, stacklevel=2)
    languages = catalogue.metadata.get("X-Source-Language"), catalogue.metadata.get("Language")
    return turned((pair for entry in done for pair in _pairs_of(entry)), languages, name, reading)


def _pairs_of(entry: Any) -> list[Pair]:
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    forms = [form for _, form in sorted(entry.msgstr_plural.items())]
    if len(forms) == 6:  # as in Arabic, whose first is for none
        return [(entry.msgid, forms[1]), (entry.msgid_plural, forms[3])]
    return [(entry.msgid, forms[0]), (entry.msgid_plural, forms[1])] if forms[1:] else [(entry.msgid_plural, forms[0])]
