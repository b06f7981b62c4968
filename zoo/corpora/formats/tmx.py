"""TMX translation memories. No DTD is fetched, and no entity of the file's own is expanded."""

import collections
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

import regex
from defusedxml import DefusedXmlException, ElementTree

from zoo.corpora.formats.sides import same_tag
from zoo.corpora.lines import MAX_LINE_LENGTH, one_line
from zoo.corpora.reading import Pair, Reading, announced
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

_SAMPLE = 200
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original document's formatting, not its text.
_CODES = ("bpt", "ept", "it", "ph", "ut")
# These, and any other element, stand alone and may be a line break. `x` is XLIFF's, which some tools leave in.
_AROUND_TEXT = ("bpt", "ept", "it", "hi", "sub", "g", "bx", "ex", "mrk")
_GAP = "\0"  # where a stand-alone code was; XML cannot hold this character
_SPACED = r"(?![\p{Han}\p{Hiragana}\p{Katakana}])\w"
_BETWEEN_WORDS = regex.compile(rf"(?<={_SPACED}|[.,:;!?)%]){_GAP}+(?={_SPACED}|[(„«¿¡])")

# Each variant's language and text.
Unit = list[Pair]


def tmx_pairs(pieces: Iterable[str], name: str, reading: Reading) -> Iterator[Pair]:
    if reading.columns:
        raise CorpusError(f"{name} is TMX, which has no columns; choose its sides with --languages.")
    collector = _Collector(name)
    units = collector.units(pieces)
    head = list(itertools.islice(units, _SAMPLE))
    found = dict.fromkeys(language_code(tag) for unit in head for tag, _ in unit)
    if not head:
        return
    if not reading.languages and len(found) != 2:
        raise CorpusError(f"{name} has the languages {', '.join(found) or 'none'}; choose two with --languages.")
    # Units may differ in direction, but a corpus has one: that of most.
    wanted = reading.languages or sorted(found, key=lambda code: -collector.source_languages[code])
    pairs = _pairs(itertools.chain(head, units), wanted, found, name)
    yield from announced(pairs, name, wanted[0], wanted[1], reading)


def _pairs(units: Iterable[Unit], wanted: Sequence[str], found: Iterable[str], name: str) -> Iterator[Pair]:
    kept = lacking = 0
    for unit in units:
        source, target = (_variant(unit, language, name) for language in wanted)
        if source is None or target is None:
            lacking += 1
        else:
            kept += 1
            yield source, target
    if not kept:
        raise CorpusError(f"{name} has {', '.join(found)}, not {' and '.join(wanted)}; choose with --languages.")
    if lacking:
        message = f"{name}: {lacking:,} of {kept + lacking:,} units lack {' or '.join(wanted)}, and are left out."
        warnings.warn(message, ZooWarning, stacklevel=2)


def _variant(unit: Unit, language: str, name: str) -> str | None:
    """A language that is asked for with a region matches that region alone."""
    loose = not re.search("[-_]", language)
    near = [variant for variant in unit if loose and language_code(variant[0]) == language_code(language)]
    matches = [variant for variant in unit if same_tag(variant[0], language)] or near
    if len(tags := sorted({tag.lower() for tag, _ in matches})) > 1:
        raise CorpusError(f"{name} has both {' and '.join(tags)} in one unit; name one in --languages.")
    return matches[0][1] if matches else None


class _Collector:
    """Gathers units as the XML parser meets them, so that no tree is kept."""

    def __init__(self, name: str) -> None:
        self.name, self._default_source, self._began = name, "", False
        self.source_languages: collections.Counter[str] = collections.Counter()
        self._done: list[Unit] = []
        self._unit: Unit = []
        self._language, self._codes = "", 0
        self._text: str | None = None

    def units(self, pieces: Iterable[str]) -> Iterator[Unit]:
        parser = ElementTree.XMLParser(target=self)
        try:
            for number, piece in enumerate(pieces):
                parser.feed(piece if number else piece.lstrip("\ufeff \t\r\n"))
                yield from self._done
                self._done.clear()
            parser.close()
        except DefusedXmlException:
            raise CorpusError(f"{self.name} declares XML entities, which TMX forbids; none is expanded.") from None
        except ElementTree.ParseError as error:
            raise CorpusError(f"{self.name} is not well-formed XML: {error}.") from None
        yield from self._done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        if not self._began and tag != "tmx":
            raise CorpusError(
                f"{self.name} is XML with the root <{tag}>; of XML, only TMX, XLIFF and WMT's test sets are read."
            )
        self._began = True
        if tag == "header":
            self._default_source = attributes.get("srclang", "")
        elif tag == "tu":
            self.source_languages[language_code(attributes.get("srclang") or self._default_source)] += 1
        elif tag == "tuv":
            self._language = attributes.get(_LANGUAGE) or attributes.get("lang", "")
        elif tag == "seg":
            self._text = ""
        elif tag not in _AROUND_TEXT:
            self.data(_GAP)
        if tag in _CODES:
            self._codes += 1

    def data(self, text: str) -> None:
        if self._text is not None and not self._codes:
            self._text += text
            if len(self._text) > MAX_LINE_LENGTH:
                raise CorpusError(f"{self.name}: a segment may have {MAX_LINE_LENGTH:,} characters at most.")

    def end(self, tag: str) -> None:
        tag = tag.rpartition("}")[2]
        if tag in _CODES:
            self._codes -= 1
        elif tag == "seg":
            text = _BETWEEN_WORDS.sub(" ", self._text or "").replace(_GAP, "")
            self._unit.append((self._language, re.sub("[ \t]+", " ", one_line(text)).strip()))
            self._text = None
        elif tag == "tu":
            self._done.append(self._unit)
            self._unit = []

    def close(self) -> None:
        """The parser asks for a result, and the units are handed over already."""
