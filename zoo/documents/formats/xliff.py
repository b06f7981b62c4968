"""XLIFF 1.2 and 2. Each missing target is filled, in a state that asks for review."""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree
from lxml.etree import _Element as Element

from zoo.corpora.formats.xliff import AROUND_TEXT, BY_MACHINE, Unit, Xliff, name_of
from zoo.documents.job import Job
from zoo.documents.messages import message_parts
from zoo.documents.parts import Code, Part, Piece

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
    gaps: list[tuple[Any, Any]] = []
    for holder in xliff.language_holders():
        declare_languages(xliff, holder, job)
        if language := xliff.languages(holder)[1] or job.target_tag:
            holder.set(xliff.language_keys[1], language)
        for unit in xliff.units(holder):
            gaps += _gaps(unit, xliff)

    for (_, target), content in zip(gaps, job.fill_each([_parts(source) for source, _ in gaps]), strict=True):
        filled = etree.fromstring(f"<target>{content}</target>")
        target.text = filled.text
        target.extend(filled)
    body = etree.tostring(xliff.root.getroottree(), encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _gaps(unit: Unit, xliff: Xliff) -> list[tuple[Any, Any]]:
    """Each source to translate, and the empty element for its translation. The unit is marked for review."""
    if not unit.is_for_translation:
        return []
    if unit.is_unfilled:
        # Where a tool has cut a source into sentences, the target must have the same cuts.
        source = next(unit.element.iterchildren(f"{xliff.namespace}seg-source"), unit.source)
        target = _emptied_target(unit, source, xliff.namespace)
        gaps = [(source, target)]
    else:
        target, gaps = unit.target, unit.unfilled_sentences()
    if gaps and xliff.is_version_2:
        unit.element.attrib.update({"state": "translated", "subState": BY_MACHINE})
    elif gaps:
        target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
        unit.element.attrib.pop("approved", None)
    return gaps


def _emptied_target(unit: Unit, source: Any, namespace: str) -> Any:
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


def _parts(source: Any) -> list[Part]:
    if not any(child.get("mtype") == "seg" for child in source.iterdescendants("*")):
        is_wrapped = source.xpath("string(ancestor-or-self::*[@xml:space][1]/@xml:space)") != "preserve"
        return message_parts(list(_pieces(source)), _escaped, is_wrapped=is_wrapped)
    parts: list[Part] = [_escaped(source.text or "")]
    for child in source.iterchildren("*"):
        opening, closing = _tags(child)
        parts += [opening, *_parts(child), closing] if name_of(child) in AROUND_TEXT else [_whole(child)]
        parts.append(_escaped(child.tail or ""))
    return parts


def _pieces(element: Any) -> Iterator[Piece]:
    yield element.text or ""
    children = iter(element)
    for child in children:
        name, is_protected = name_of(child), child.get("translate") == "no" or child.get("mtype") == "protected"
        if name in AROUND_TEXT and not is_protected:
            opening, closing = _tags(child)
            yield Code([opening], name=opening, opens=True)
            yield from _pieces(child)
            yield Code([closing], name=opening, closes=True)
        elif name == "sm" and is_protected:
            kept, start = [_whole(child)], child.get("id")
            while child.get("startRef") != start and (following := next(children, None)) is not None:
                kept += [_escaped(child.tail or ""), _whole(following)]
                child = following
            yield Code(kept, "noun")
        elif name in _OPENS + _CLOSES:
            pair = child.get("rid") or child.get("startRef") or child.get("id", "")
            yield Code([_whole(child)], name=pair, opens=name in _OPENS, closes=name in _CLOSES)
        elif name and (tag := _ANGULAR_TAG.fullmatch(child.get("equiv") or child.get("id", ""))):
            yield Code([_whole(child)], name=tag[2], opens=tag[1] == "START", closes=tag[1] == "CLOSE")
        else:
            is_mark = name in ("", "it", "cp") or child.get("ctype") == "lb" or child.get("type") == "fmt"
            yield Code(
                [_whole(child)], "mark" if is_mark else "noun", keeps_order=child.get("canReorder", "yes") != "yes"
            )
        yield child.tail or ""


def _escaped(text: str) -> str:
    return escape(text, {"\r": "&#13;"})


def _whole(element: Any) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def _tags(element: Any) -> tuple[str, str]:
    empty = etree.Element(element.tag, element.attrib, nsmap=element.nsmap)
    empty.text = ""
    opening, mark, closing = _whole(empty).rpartition("</")
    return opening, mark + closing
