"""Two files whose lines, or WMT's `<seg>` elements, translate one another."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zoo.corpora.files import peek_text
from zoo.corpora.formats.markup import JSON_START, refuse_markup
from zoo.corpora.formats.wmt_xml import WMT_XML_START, WmtXml
from zoo.corpora.lines import MAX_LINE_LENGTH, line_arrivals
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError
from zoo.languages import language_code

SGML_START = re.compile(r"(<\?xml[^>]*>\s*|<!DOCTYPE[^>]*>\s*)*<(srcset|refset|tstset|mteval|doc)[\s>]", re.IGNORECASE)
_MANY_LINES = 100
_SEGMENT_TAG = re.compile(r"(<seg(?:\s[^<>]*)?>|</seg>)", re.IGNORECASE)


def read_segments(path: Path, encoding: str | None, kind: str) -> Iterator[str]:
    """One side of a corpus: a file's lines, the segments of a `.sgm` file, or those of this `kind` in WMT's XML."""
    start, pieces = peek_text(path, encoding)
    lines = itertools.chain.from_iterable(line_arrivals(pieces, str(path)))
    if WMT_XML_START.match(start):
        return iter(WmtXml(pieces, str(path)).only(kind).values())
    if SGML_START.match(start) and (".sgm" in path.name.lower() or "<seg" in start.lower()):
        return _sgml_segments(lines, path)
    refuse_markup(start, path)
    # A source may be a record, for a model that describes it.
    if JSON_START.match(start) and (kind == "hyp" or ".json" in path.name.lower()):
        raise CorpusError(f"{path} is JSON, and its markup is not sentences. Give plain text, one sentence a line.")
    return map(str.strip, lines)


def _sgml_segments(lines: Iterator[str], path: Path) -> Iterator[str]:
    """WMT's files are not XML: an ampersand is text. Like sacreBLEU, this unescapes nothing."""
    text, began = None, 0
    for number, line in enumerate(lines, start=1):
        for place, part in enumerate(_SEGMENT_TAG.split(line + " ")):
            if place % 2 == 0:
                text = text if text is None else text + part
            elif (text is None) == part.startswith("</"):
                raise CorpusError(f"{path}, line {began if text is not None else number}: a <seg> tag has no partner.")
            elif text is None and not part.endswith("/>"):
                text, began = "", number
            else:
                yield re.sub(" +", " ", text or "").strip()
                text = None
        if len(text or "") > MAX_LINE_LENGTH:
            break
    if text is not None:
        raise CorpusError(f"{path}, line {began}: a <seg> tag has no partner.")


def aligned_pairs(source: Path, target: Path, reading: Reading) -> Iterator[Pair]:
    check_order(source, target, reading.languages)
    rows = itertools.zip_longest(*_both_sides(source, target, reading.encoding))
    for count, (left, right) in enumerate(rows):
        if left is not None and right is not None:
            yield left, right
            continue
        extra = [bool(a or b) for a, b in itertools.chain([(left, right)], rows)]
        if any(extra):  # blank lines at the end of one file shift nothing
            n, m = (count, count + len(extra)) if left is None else (count + len(extra), count)
            raise CorpusError(
                f"{source} has {n} lines but {target} has {m}; line i of one must translate line i of the other."
                + _where_they_part(source, target, reading.encoding)
            )


def check_order(source: Path, target: Path, languages: Pair | None) -> None:
    """Refuses two files whose names say that they are the other way round."""
    if languages is None:
        return
    first, second = map(language_code, languages)
    named = [_language_in_name(path, (first, second)) for path in (source, target)]
    if first != second and named == [second, first]:
        raise CorpusError(
            f"{source},{target} is {second} to {first} by its names, but the direction is {first} to {second}. "
            f"Put the source first. Or, for a model from {second} to {first}, give the languages as {second},{first}."
        )


def _language_in_name(path: Path, languages: Pair) -> str | None:
    """The last that it names, as in `europarl.de-en.en` or `en/train.txt`."""
    words = re.findall(r"[A-Za-z]+", f"{path.parent.name}/{path.name}")
    return next((code for code in map(language_code, reversed(words)) if code in languages), None)


def _both_sides(source: Path, target: Path, encoding: str | None) -> tuple[Iterator[str], Iterator[str]]:
    return read_segments(source, encoding, "src"), read_segments(target, encoding, "ref")


def _where_they_part(source: Path, target: Path, encoding: str | None) -> str:
    if not (source.is_file() and target.is_file()):  # a pipe cannot be read again
        return ""
    sides = [np.fromiter(map(len, side), "float32") for side in _both_sides(source, target, encoding)]
    count = min(map(len, sides))
    if not count:
        return ""
    first, second = (np.log((lengths + 2) / (lengths.mean() + 2)) for lengths in sides)
    from_start, from_end = np.abs(first[:count] - second[:count]), np.abs(first[-count:] - second[-count:])
    strangers = np.abs(first[:count] - np.roll(second[:count], 1))
    # After a single fault, lines match counted from the end. Between several, they match no better than strangers,
    # but that takes many lines to see.
    rival = 0.3 * (from_end + strangers) if count > _MANY_LINES else from_end
    matching = int(np.argmax(np.append(0, np.cumsum(rival - from_start, dtype="float64"))))
    if matching == count:
        return f" Their lengths track each other up to line {count}, so the shorter file may be cut short."
    return f" Their lengths stop tracking each other near line {matching + 1}."
