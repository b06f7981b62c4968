"""XLIFF 1.2 and 2, as lxml reads them. No DTD is fetched, and no entity of the file's own is expanded."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from zoo.corpora.formats.localised import turned
from zoo.corpora.reading import Pair, Reading
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

XLIFF_START = re.compile(r"(<[?!][^>]*+>\s*+|<!--.*?-->\s*+)*+<(\w+:)?xliff[\s>]", re.DOTALL)
# Version 2 has no state for a machine's work, but lets a tool name one.
BY_MACHINE = "zoo:machine-translated"
# The other inline elements hold the original document's formatting, or nothing.
AROUND_TEXT = ("g", "mrk", "pc")


class Unit(NamedTuple):
    """A `trans-unit`, or in version 2 a `segment`."""

    element: Any
    source: Any
    target: Any

    @property
    def is_for_translation(self) -> bool:
        choices = (element.get("translate") for element in (self.element, *self.element.iterancestors()))
        return next(filter(None, choices), "yes") != "no"

    @property
    def is_unfilled(self) -> bool:
        """Some tools begin each target as a copy of its source."""
        if self.target is None:
            return True
        source, target = text_of(self.source).strip(), text_of(self.target).strip()
        is_new = self.target.get("state", self.element.get("state")) in ("new", "needs-translation", "initial")
        return (not target and (bool(source) or not len(self.target))) or (is_new and target == source)

    def unfilled_sentences(self) -> list[tuple[Any, Any]]:
        """Where version 1.2 has cut a unit into sentences: the source and the target of each that is still empty."""
        sources = {mark.get("mid"): mark for mark in self.element.iterfind("{*}seg-source//{*}mrk[@mtype='seg']")}
        targets = self.element.iterfind("{*}target//{*}mrk[@mtype='seg']")
        return [
            (sources[mark.get("mid")], mark)
            for mark in targets
            if mark.get("mid") in sources and not len(mark) and not mark.text
        ]


class Xliff:
    def __init__(self, text: str, name: str) -> None:
        parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, strip_cdata=False)
        # Space before the declaration is not allowed, but common. After it, it keeps the lines' numbers.
        text = re.sub(r"\A(\s+)(<\?xml[^>]*>)", r"\2\1", text.removeprefix("\ufeff"))
        try:
            self.root = etree.fromstring(text.encode(), parser)
        except etree.XMLSyntaxError as error:
            raise CorpusError(f"{name}, line {error.lineno}: this is not well-formed XML ({error.msg}).") from None
        dtd = self.root.getroottree().docinfo.internalDTD
        if (dtd is not None and dtd.entities()) or next(self.root.iter(etree.Entity), None) is not None:
            raise CorpusError(f"{name}, line 1: it declares XML entities, and none is expanded.")
        if name_of(self.root) != "xliff":
            raise CorpusError(f"{name}, line {self.root.sourceline}: its root is <{name_of(self.root)}>, not <xliff>.")
        self.name, self.namespace = name, self.root.tag.removesuffix("xliff")
        self.is_version_2 = self.root.get("version", "").startswith("2") or ":2." in self.namespace
        self.language_keys = ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")

    def language_holders(self) -> list[Any]:
        return [self.root] if self.is_version_2 else self.root.findall(f"{self.namespace}file")

    def languages(self, holder: Any) -> tuple[str | None, str | None]:
        """A template may give the source's language as the target's too."""
        source, target = map(holder.get, self.language_keys)
        target = target or holder.xpath("string(.//*[local-name() = 'target']/@xml:lang)") or None
        is_the_sources = source and target and target.lower() in (source.lower(), source.lower().partition("-")[0])
        return source, None if is_the_sources else target

    def units(self, holder: Any) -> Iterator[Unit]:
        for element in holder.iter(self.namespace + ("segment" if self.is_version_2 else "trans-unit")):
            source, target = (element.find(self.namespace + side) for side in ("source", "target"))
            if source is None:
                raise CorpusError(f"{self.name}, line {element.sourceline}: this <{name_of(element)}> has no <source>.")
            yield Unit(element, source, target)


def name_of(element: Any) -> str:
    """Empty for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def xliff_pairs(text: str, name: str, reading: Reading) -> Iterator[Pair]:
    xliff = Xliff(text, name)
    holders: dict[tuple[str | None, str | None], list[Unit]] = {}
    for holder in xliff.language_holders():
        holders.setdefault(xliff.languages(holder), []).extend(xliff.units(holder))
    done = {languages: [unit for unit in units if _is_done(unit)] for languages, units in holders.items()}
    total, kept = (sum(map(len, groups.values())) for groups in (holders, done))
    if kept < total:
        message = f"{name}: {total - kept:,} of {total:,} units are untranslated or await review, and are left out."
        warnings.warn(message, ZooWarning, stacklevel=2)
    target_languages = {language_code(target) for (_, target), units in done.items() if target and units}
    if not reading.languages and len(target_languages) > 1:
        raise CorpusError(f"{name} has translations into several languages; a corpus has one.")
    for languages, units in done.items():
        pairs = [(text_of(unit.source), text_of(unit.target)) for unit in units]
        yield from turned(pairs, languages, name, reading) if pairs else ()


def _is_done(unit: Unit) -> bool:
    if not unit.is_for_translation or unit.is_unfilled or unit.unfilled_sentences():
        return False
    state = unit.element.get("state")
    if state == "initial" or (state == "translated" and unit.element.get("subState") == BY_MACHINE):
        return False
    return not unit.target.get("state", "").startswith(("new", "needs-"))


def text_of(element: Any) -> str:
    """As in TMX, inline codes are dropped, and one that stands alone leaves a space."""
    inner = [
        (text_of(child) if name_of(child) in AROUND_TEXT else " " if name_of(child) in ("x", "ph") else "")
        + (child.tail or "")
        for child in element
    ]
    return re.sub(r"[ \t\n]+", " ", "".join([element.text or "", *inner]))
