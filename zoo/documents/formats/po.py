"""gettext's catalogues. Each empty translation is filled, and marked fuzzy."""

import re
from typing import Any, NamedTuple

from zoo import extras
from zoo.corpora.formats.po import plural_rule, read_catalogue
from zoo.documents.job import Job
from zoo.documents.messages import message_parts
from zoo.documents.parts import Part, Passage

_PRINTF = {f"{language}-format" for language in ("c", "objc", "python", "php", "perl", "javascript", "sh-printf")}
_ENTRY = re.compile(
    r"""^(?P<comments>(?:[ \t]*(?:\#.*)?\n)*+)
        (?:(?P<ids>(?:\s*msg(?:ctxt|id).*\n(?:\s*".*\n)*+)++) (?:\s*msgstr.*\n(?:\s*".*\n)*+)++ | \Z)""",
    re.MULTILINE | re.VERBOSE,
)


class _Form(NamedTuple):
    keyword: str
    source: str
    translation: str


def translated(text: str, job: Job) -> str:
    catalogue = read_catalogue(text, job.name)
    entries, header = [entry for entry in catalogue if not entry.obsolete], dict(catalogue.metadata)
    declare_languages(header, text, job)
    _complete_header(header, job, has_plurals=any(entry.msgid_plural for entry in entries))

    forms = [_forms(entry, header, job, text) for entry in entries]
    gaps = [(entry, form) for entry, own in zip(entries, forms, strict=True) for form in own if not form.translation]
    new = iter(job.fill_each([_parts(form.source, entry) for entry, form in gaps]))
    remaining = iter(forms)
    fields = _string("msgstr", "".join(f"{key}: {value}\n" for key, value in header.items()))

    # polib would wrap every line anew, so the strings are replaced where they stand.
    def filled(entry: re.Match[str]) -> str:
        if not entry["ids"]:  # the comments at the file's end
            return entry[0]
        if _is_header(entry):
            return entry[0] if header == catalogue.metadata else entry["comments"] + entry["ids"] + fields
        own = next(remaining, [])
        if all(form.translation for form in own):
            return entry[0]
        strings = [_string(form.keyword, form.translation or next(new)) for form in own]
        return _with_fuzzy(entry["comments"]) + entry["ids"] + "".join(strings)

    lines = with_line_feeds(text)
    has_header = any(map(_is_header, _ENTRY.finditer(lines)))
    lines = ("" if has_header else f'msgid ""\n{fields}\n') + _ENTRY.sub(filled, lines)
    return lines.replace("\n", "\r\n" if "\r\n" in text else "\n")


def declare_languages(header: dict[str, str], text: str, job: Job) -> None:
    job.declare("source", header.get("X-Source-Language"), _line_of("X-Source-Language", text))
    job.declare("target", header.get("Language"), _line_of("Language", text))


def with_line_feeds(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).removesuffix("\n") + "\n"


def spelt_entries(lines: str) -> list[re.Match[str]]:
    """The entries as they stand in the text, each with its `comments` and `ids`. The header is none."""
    return [entry for entry in _ENTRY.finditer(lines) if entry["ids"] and not _is_header(entry)]


def _is_header(entry: re.Match[str]) -> bool:
    return bool(re.fullmatch(r'\s*msgid(\s+"")+\s*', entry["ids"] or ""))


def _parts(source: str, entry: Any) -> list[Part]:
    return [Passage(source, message_parts([source], is_printf=bool(_PRINTF.intersection(entry.flags))))]


def _string(keyword: str, text: str) -> str:
    escape = extras.require("polib", extra="documents", purpose="A PO file").escape
    lines = re.findall(r".*\n|.+", text)
    return f"{keyword} " + "".join(f'"{escape(line)}"\n' for line in (lines if len(lines) == 1 else ["", *lines]))


def _with_fuzzy(comments: str) -> str:
    """Flags come before any note of an earlier source, and after an obsolete entry, whose flags are its own."""
    lines = re.findall(r".*\n", comments)
    first = max((place + 1 for place, line in enumerate(lines) if line.startswith("#~")), default=0)
    place = next((place for place in range(first, len(lines)) if lines[place].startswith(("#,", "#|"))), len(lines))
    if place == len(lines) or lines[place].startswith("#|"):
        lines.insert(place, "#, fuzzy\n")
    elif "fuzzy" not in lines[place]:
        lines[place] = f"#, fuzzy,{lines[place][2:]}"
    return "".join(lines)


def _line_of(field: str, text: str) -> int:
    return text.count("\n", 0, max(0, text.find(f'"{field}:'))) + 1


def _complete_header(header: dict[str, str], job: Job, *, has_plurals: bool) -> None:
    if job.target_tag and header.get("Language", "") in ("", "LANGUAGE"):
        header["Language"] = job.target_tag.replace("-", "_")
    if "charset=utf-8" not in header.get("Content-Type", "").lower():
        header["Content-Type"] = "text/plain; charset=UTF-8"
    rule = header.get("Plural-Forms", "")
    if "INTEGER" in rule or (has_plurals and not rule):
        header["Plural-Forms"] = _usual_plural_forms(job.language("target"))


def _usual_plural_forms(language: str | None) -> str:
    plurals = extras.require("babel.messages.plurals", extra="documents", purpose="A PO file")
    forms = str(plurals.get_plural(language if language in plurals.PLURALS else "en"))
    if "1000000" not in forms:
        return forms
    # Unicode gives the Romance languages a third form, for millions, which gettext's own rules do not have.
    return f"nplurals=2; plural={'(n > 1)' if plural_rule(forms)[1](0) == 0 else '(n != 1)'};"


def _forms(entry: Any, header: dict[str, str], job: Job, text: str) -> list[_Form]:
    """As many as the language has, though a template has two; more only if the entry has translations for more."""
    if not entry.msgid_plural:
        return [_Form("msgstr", entry.msgid, entry.msgstr)] if entry.msgid else []
    plural_forms = header["Plural-Forms"]
    try:
        count, rule = plural_rule(plural_forms)
        one, two, twenty_one = map(rule, (1, 2, 21))
    except (ValueError, ArithmeticError):
        raise job.error(_line_of("Plural-Forms", text), f"{plural_forms!r} is no rule for plural forms") from None
    # Russian's first form is for 21 too, so there "One file" will not do.
    shows_count = all(entry.msgid.count(mark) == entry.msgid_plural.count(mark) for mark in "%{")
    singular = one if one != two and (one != twenty_one or shows_count) else None
    count = max([count, *(form + 1 for form, own in entry.msgstr_plural.items() if own)])
    sources = [entry.msgid if form == singular else entry.msgid_plural for form in range(count)]
    return [_Form(f"msgstr[{form}]", own, entry.msgstr_plural.get(form, "")) for form, own in enumerate(sources)]
