"""An existing XLIFF file gains the source's new and changed units, and then its missing targets are filled."""

import copy
from collections.abc import Iterator

from lxml.etree import _Element as Element

from zoo.corpora.formats.xliff import Xliff, name_of, text_of
from zoo.documents.formats.xliff import declare_languages, with_targets_filled
from zoo.documents.job import Job

_UNITS = ("{*}trans-unit", "{*}unit")


def filled_in(text: str, job: Job, existing: str, existing_job: Job) -> str:
    source, merged = Xliff(text, job.name), Xliff(existing, existing_job.name)
    if (source.namespace, source.is_version_2) != (merged.namespace, merged.is_version_2):
        raise existing_job.error(merged.root.sourceline, f"it is not in the same version of XLIFF as {job.name}")
    for holder in source.language_holders():
        declare_languages(source, holder, job)

    files, existing_files = source.root.findall("{*}file"), merged.root.findall("{*}file")
    for file in files:
        # Tools give a translated file a name of its own.
        is_only = len(files) == len(existing_files) == 1
        partner = existing_files[0] if is_only else _partner(file, merged.root)
        if partner is None:
            _append(merged.root, copy.deepcopy(file))
        else:
            _merge_units(file, partner)
    return with_targets_filled(merged, existing_job).replace("\n", "\r\n" if "\r\n" in existing else "\n")


def _merge_units(file: Element, existing_file: Element) -> None:
    present = dict(_units_by_key(existing_file))
    for key, unit in _units_by_key(file):
        if key not in present:
            _append(_same_place(unit.getparent(), existing_file), copy.deepcopy(unit))
        elif _words(present[key], "source") != _words(unit, "source"):
            _renew(present[key], unit)


def _units_by_key(file: Element) -> Iterator[tuple[tuple[str, int], Element]]:
    """Ids should be unique, but some tools repeat them or leave them out."""
    seen: dict[str, int] = {}
    for unit in file.iter(*_UNITS):
        name = unit.get("id") or _words(unit, "source")
        seen[name] = seen.get(name, 0) + 1
        yield (name, seen[name]), unit


def _words(unit: Element, side: str) -> str:
    """One side's text, however the unit is wrapped or cut into sentences."""
    sides = unit.xpath(f"(. | *[local-name() = 'segment' or local-name() = 'ignorable'])/*[local-name() = '{side}']")
    return " ".join("".join(map(text_of, sides)).split())


def _partner(container: Element, parent: Element) -> Element | None:
    """The child of `parent` that is the same file, body or group."""

    def name(element: Element) -> str | None:
        return element.get("id") or element.get("original") or element.get("resname")

    return next((child for child in parent.iterchildren(container.tag) if name(child) == name(container)), None)


def _same_place(container: Element, existing_file: Element) -> Element:
    """The existing file's body or group for one of the source's. It is made if need be."""
    if name_of(container) == "file":
        return existing_file
    parent = _same_place(container.getparent(), existing_file)
    partner = _partner(container, parent)
    if partner is None:
        partner = parent.makeelement(container.tag, container.attrib)
        _append(parent, partner)
    return partner


def _append(parent: Element, child: Element) -> None:
    """Indented as the other children are."""
    child.tail = parent[-1].tail if len(parent) else parent.text
    if len(parent):
        parent[-1].tail = parent.text
    parent.append(child)


def _renew(old: Element, unit: Element) -> None:
    """The source has changed under the same id. The old translation would now be wrong, so it moves to a note."""
    new, namespace = copy.deepcopy(unit), unit.tag.removesuffix(name_of(unit))
    new_notes = {note.text for note in new.iter("{*}note")}
    notes = [note for note in old.iter("{*}note") if note.text not in new_notes]
    if translation := _words(old, "target"):
        notes.append(new.makeelement(f"{namespace}note"))
        notes[-1].text = f"The earlier source “{_words(old, 'source')}” was translated as “{translation}”."
    holder: Element = new
    if notes and name_of(new) == "unit":  # version 2 keeps its notes together, before the text
        if new.find("{*}notes") is None:
            new.insert(0, new.makeelement(f"{namespace}notes"))
        holder = new.find("{*}notes")
    for note in [*notes, *old.findall("{*}alt-trans")]:
        _append(holder, note)
    new.tail = old.tail
    old.getparent().replace(old, new)
