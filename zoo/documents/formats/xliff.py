"""XLIFF 1.2 and 2. Each missing target is filled, in a state that asks for review."""

import functools
import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from lxml import etree
from lxml.etree import _Element as Element

from zoo.corpora.formats.xliff import AROUND_TEXT, BY_MACHINE, Unit, Xliff, name_of, text_of
from zoo.documents.job import Job
from zoo.documents.messages import Messages
from zoo.documents.parts import Part, Passage, Untranslatable, markup
from zoo.text.segment import Piece

_XML = "{http://www.w3.org/XML/1998/namespace}"
_OPENS, _CLOSES = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
# Angular writes each of a template's tags as a placeholder with such a name.
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.*?)(_\d+)?")


def translated(text: str, job: Job) -> str:
    return with_targets_filled(Xliff(text, job.name), job).replace("\n", "\r\n" if "\r\n" in text else "\n")


def declare_languages(xliff: Xliff, holder: Element, job: Job) -> None:
    source, target = xliff.languages(holder)
    job.declare("source", source, holder.sourceline)
    job.declare("target", target, holder.sourceline)


def with_targets_filled(xliff: Xliff, job: Job) -> str:
    gaps: list[tuple[Unit, Element, Element | None]] = []
    for holder in xliff.language_holders():
        declare_languages(xliff, holder, job)
        if language := xliff.languages(holder)[1] or job.target_tag:
            holder.set(xliff.language_keys[1], language)
        for unit in filter(lambda unit: unit.is_for_translation, xliff.units(holder)):
            # Where a tool has cut a source into sentences, the target must have the same cuts.
            whole = next(unit.element.iterchildren(f"{xliff.namespace}seg-source"), unit.source)
            gaps += (
                [(unit, whole, None)]
                if unit.is_unfilled
                else [(unit, *sentence) for sentence in unit.unfilled_sentences()]
            )

    reader = _Reader(xliff, job.language("target"))
    passages = [reader.passage(unit, source) for unit, source, _ in gaps]
    for (unit, source, target), content in zip(gaps, job.fill_each(passages), strict=True):
        if content is None:
            continue
        target = _emptied_target(unit, source, xliff.namespace) if target is None else target
        filled = _element(content)
        target.text = filled.text
        target.extend(filled)
        if xliff.is_version_2:
            unit.element.attrib.update({"state": "translated", "subState": BY_MACHINE})
        else:
            whole = unit.element.find(f"{xliff.namespace}target")
            whole.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
            unit.element.attrib.pop("approved", None)
    body = etree.tostring(xliff.root.getroottree(), encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _emptied_target(unit: Unit, source: Element, namespace: str) -> Element:
    if unit.target is not None:
        del unit.target[:]
        unit.target.attrib.pop(f"{_XML}lang", None)  # it may be the source's, and the file states the target's
        return unit.target
    target = unit.element.makeelement(f"{namespace}target")
    if space := source.get(key := f"{_XML}space"):
        target.set(key, space)
    unit.element.insert(unit.element.index(source) + 1, target)
    target.tail, source.tail = source.tail, unit.element.text
    return target


class _Reader:
    """Makes a passage of a source."""

    def __init__(self, xliff: Xliff, language: str | None) -> None:
        self.language = language
        # An `<sm translate="no">` holds up to its `<em>`, which may be in a later segment.
        self.is_kept: dict[Element, bool] = {}
        self.is_keeping = False
        for unit in xliff.root.iter("{*}unit"):
            opened: set[str] = set()
            for node in (node for source in unit.iter("{*}source") for node in source.iter("*")):
                if name_of(node) == "sm" and node.get("translate") == "no":
                    opened.add(node.get("id"))
                elif name_of(node) == "em":
                    opened.discard(node.get("startRef"))
                self.is_kept[node] = bool(opened)

    def passage(self, unit: Unit, source: Element) -> Passage:
        holder = unit.element if name_of(unit.element) == "trans-unit" else unit.element.getparent()
        original = _escaped(source.text or "") + "".join(_whole(child) + _escaped(child.tail or "") for child in source)
        return Passage(
            original, self._parts(source), f"unit {holder.get('id')!r}", functools.partial(_if_it_fits, holder)
        )

    def _parts(self, source: Element) -> list[Part]:
        if not any(child.get("mtype") == "seg" for child in source.iterdescendants("*")):
            is_wrapped = source.xpath("string(ancestor-or-self::*[@xml:space][1]/@xml:space)") != "preserve"
            self.is_keeping = self.is_kept.get(source, False)
            return Messages(self.language, _escaped, is_wrapped=is_wrapped).parts(self._pieces(source))
        parts: list[Part] = [_escaped(source.text or "")]
        for child in source.iterchildren("*"):
            opening, closing = _tags(child)
            parts += [opening, *self._parts(child), closing] if name_of(child) in AROUND_TEXT else [_whole(child)]
            parts.append(_escaped(child.tail or ""))
        return parts

    def _pieces(self, element: Element) -> Iterator[Piece]:
        yield self._text(element.text)
        for child in element:
            name, keeps_order = name_of(child), child.get("canReorder", "yes") != "yes"
            self.is_keeping = self.is_kept.get(child, self.is_keeping)
            if name in AROUND_TEXT and child.get("translate") != "no" and child.get("mtype") != "protected":
                opening, closing = _tags(child)
                yield markup([opening], "open", opening, keeps_order)
                yield from self._pieces(child)
                yield markup([closing], "close", opening)
            elif name in _OPENS + _CLOSES:
                pair = child.get("rid") or child.get("startRef") or child.get("id", "")
                yield markup([_whole(child)], "open" if name in _OPENS else "close", pair, keeps_order)
            elif name and (tag := _ANGULAR_TAG.fullmatch(child.get("equiv") or child.get("id", ""))):
                yield markup([_whole(child)], "open" if tag[1] == "START" else "close", tag[2])
            else:
                is_mark = name in ("", "it", "cp") or child.get("ctype") == "lb" or child.get("type") == "fmt"
                yield markup([_whole(child)], "mark" if is_mark else "word", keeps_order=keeps_order)
            yield self._text(child.tail)

    def _text(self, text: str | None) -> Piece:
        return markup([_escaped(text)], "word") if text and self.is_keeping else text or ""


def _if_it_fits(unit: Element, content: str) -> str:
    """A width in pixels, which is the default unit, is not ours to judge."""
    text, limit, size_unit = text_of(_element(content)), unit.get("maxwidth", ""), unit.get("size-unit")
    size = {"char": len(text), "glyph": len(text), "byte": len(text.encode())}.get(size_unit, 0)
    if limit.isdecimal() and size > int(limit):
        raise Untranslatable(f"has a maxwidth of {limit}, and {text[:60]!r} is wider")
    return content


def _element(content: str) -> Element:
    return etree.fromstring(f"<target>{content}</target>")


def _escaped(text: str) -> str:
    return escape(text, {"\r": "&#13;"})


def _whole(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def _tags(element: Element) -> tuple[str, str]:
    empty = etree.Element(element.tag, element.attrib, nsmap=element.nsmap)
    empty.text = ""
    opening, mark, closing = _whole(empty).rpartition("</")
    return opening, mark + closing
