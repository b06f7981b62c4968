"""gettext's catalogues. Each empty translation is filled, and marked fuzzy."""

import itertools

import babel
import babel.messages.plurals
import babel.plural
import regex

from zoo.corpora.formats.po import Catalogue, Entry, plural_rule, read_catalogue
from zoo.documents.job import Job
from zoo.documents.messages import Messages
from zoo.documents.parts import Passage, Untranslatable
from zoo.documents.plurals import categories, counts_by_form
from zoo.text.syntaxes import DECLARED

# These let a translation number its directives, as in `%2$d %1$s`, and so change their order.
_MAY_NUMBER = {"c-format", "objc-format", "php-format", "java-printf-format"}
_DIRECTIVE = regex.compile(r"%%(*SKIP)(*FAIL)|%(?:(?P<number>\d+)\$)?")
_PLAIN_DIRECTIVE = regex.compile(r"%[-+ #0]*+\d*+(?:\.\d+)?(?:hh?|ll?|[zjtL])?[cdfgisuxX@]")
_ESCAPES = str.maketrans(
    {character: f"\\{letter}" for character, letter in zip('\\"\n\t\r\v\b\f\a', '\\"ntrvbfa', strict=True)}
)


def translated(text: str, job: Job) -> str:
    return _filled(read_catalogue(text, job.name), text, job)


def filled_in(text: str, job: Job, existing: str, existing_job: Job) -> str:
    """The existing file gains the source's new entries at its end, and then its empty translations are filled."""
    source, catalogue = read_catalogue(text, job.name), read_catalogue(existing, existing_job.name)
    _declare_languages(source, text, job)
    present = {entry.key: entry for entry in sorted(catalogue.entries, key=lambda entry: not entry.is_obsolete)}
    for wanted in source.messages:
        if (entry := present.get(wanted.key)) is None:
            wanted.comments = ["", *filter(str.strip, wanted.comments)]
            catalogue.entries.append(wanted)
            continue
        if entry.is_obsolete:  # a message that has come back gets its old translation, as with msgmerge
            entry.is_obsolete, entry.comments = False, [line.replace("#~|", "#|", 1) for line in entry.comments]
            entry.sources, entry.translations = (
                [regex.sub(r"^\s*#~ *", "", line) for line in lines] for lines in (entry.sources, entry.translations)
            )
        if "msgid_plural" in wanted.strings and "msgid_plural" not in entry.strings:
            entry.strings |= {"msgid_plural": wanted.strings["msgid_plural"], "msgstr[0]": entry.strings.pop("msgstr")}
            entry.sources, entry.translations = wanted.sources, _lines("msgstr[0]", entry.strings["msgstr[0]"])
    return _filled(catalogue, existing, existing_job)


def _filled(catalogue: Catalogue, text: str, job: Job) -> str:
    _declare_languages(catalogue, text, job)
    fields = _complete_header(catalogue, job)
    try:
        has_plurals = any("msgid_plural" in entry.strings for entry in catalogue.messages)
        count, rule = plural_rule(fields["Plural-Forms"]) if has_plurals else (0, int)
        counts = [counts_by_form(rule).get(form, []) for form in range(count)]
    except (ValueError, ArithmeticError):
        raise job.error(
            _line_of("Plural-Forms", text), f"{fields['Plural-Forms']!r} is no rule for plural forms"
        ) from None
    gaps = [(entry, _gaps(entry, counts, job)) for entry in catalogue.messages]
    translations = iter(job.fill_each([passage for _, passages in gaps for passage in passages.values()]))
    for entry, passages in gaps:
        new = {keyword: found for keyword, found in zip(passages, translations, strict=False) if found is not None}
        if not passages or len(new) < len(passages):
            continue
        forms = {keyword: found for keyword, found in entry.forms.items() if found} | new
        entry.translations = [line for keyword in sorted(forms) for line in _lines(keyword, forms[keyword])]
        _mark_fuzzy(entry)
    lines = [line for entry in catalogue.entries for line in (*entry.comments, *entry.sources, *entry.translations)]
    return ("\r\n" if "\r\n" in text else "\n").join([*lines, ""])


def _declare_languages(catalogue: Catalogue, text: str, job: Job) -> None:
    job.declare("source", catalogue.fields.get("X-Source-Language"), _line_of("X-Source-Language", text))
    job.declare("target", catalogue.fields.get("Language"), _line_of("Language", text))


def _line_of(field: str, text: str) -> int:
    return text.count("\n", 0, max(0, text.find(f'"{field}:'))) + 1


def _complete_header(catalogue: Catalogue, job: Job) -> dict[str, str]:
    fields = catalogue.fields
    if job.target_tag and fields.get("Language", "") in ("", "LANGUAGE"):
        fields["Language"] = job.target_tag.replace("-", "_")
    if "charset=utf-8" not in fields.get("Content-Type", "").lower():
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    rule, language = fields.get("Plural-Forms", ""), job.language("target")
    if "INTEGER" in rule or (not rule and any("msgid_plural" in entry.strings for entry in catalogue.messages)):
        if language in babel.messages.plurals.PLURALS or not categories(language):
            fields["Plural-Forms"] = str(babel.messages.plurals.get_plural(language if categories(language) else "en"))
        else:
            fields["Plural-Forms"] = babel.plural.to_gettext(babel.Locale.parse(language).plural_form)
    if fields != catalogue.fields:
        if not (header := catalogue.header):
            catalogue.entries[0].comments.insert(0, "")
            catalogue.entries.insert(0, header := Entry(sources=['msgid ""']))
        header.translations = _lines("msgstr", "".join(f"{name}: {value}\n" for name, value in fields.items()))
    return fields


def _gaps(entry: Entry, counts: list[list[int]], job: Job) -> dict[str, Passage]:
    """The empty translations, by keyword. There are as many forms as the language has, though a template has two."""
    singular, plural = entry.strings["msgid"], entry.strings.get("msgid_plural")
    if plural is None:
        return {"msgstr": _message(singular, [], entry, job)} if singular and not entry.strings["msgstr"] else {}
    if any(text for keyword, text in entry.forms.items() if int(keyword[7]) >= len(counts)):
        fault = Untranslatable(f"has more plural forms than the language's {len(counts)}")
        return {"msgstr": Passage("", [fault], _place(entry))}
    gaps = {}
    # French's first form is for 0 too, and Russian's for 21, so there "One file" will not do.
    shows_count = all(singular.count(mark) == plural.count(mark) for mark in "%{$~")
    for form, form_counts in enumerate(counts):
        if not entry.strings.get(keyword := f"msgstr[{form}]"):
            is_singular = form_counts == [1] or (form_counts[:1] == [1] and shows_count)
            gaps[keyword] = _message(singular if is_singular else plural, form_counts, entry, job)
    return gaps


def _message(source: str, counts: list[int], entry: Entry, job: Job) -> Passage:
    formats = [flag.removesuffix("-format") for flag in entry.flags if flag.endswith("-format")]
    declared = tuple(syntax for name in formats for syntax in DECLARED.get(name, ()))
    messages, place = Messages(job.language("target"), declared=declared), _place(entry)
    directives = list(_DIRECTIVE.finditer(source)) if _MAY_NUMBER.intersection(entry.flags) else []
    if len(directives) < 2 or not all(_PLAIN_DIRECTIVE.match(source, directive.start()) for directive in directives):
        return Passage(source, messages.parts([source], counts), place)
    numbers = itertools.count(1)
    numbered = _DIRECTIVE.sub(lambda _: f"%{next(numbers)}$", source)
    return Passage(source, messages.parts([numbered], counts), place, _without_needless_numbers)


def _place(entry: Entry) -> str:
    return f"msgid {entry.strings['msgid'][:60]!r}"


def _without_needless_numbers(translation: str) -> str:
    numbers = [int(number) for number in _DIRECTIVE.findall(translation)]
    return _DIRECTIVE.sub("%", translation) if numbers == sorted(numbers) else translation


def _lines(keyword: str, text: str) -> list[str]:
    lines = [f'"{line.translate(_ESCAPES)}"' for line in regex.findall(r".*\n|.+", text)]
    return [f"{keyword} {lines[0]}"] if len(lines) == 1 else [f'{keyword} ""', *lines]


def _mark_fuzzy(entry: Entry) -> None:
    """Flags come before any note of an earlier source."""
    lines = entry.comments
    place = next((place for place, line in enumerate(lines) if line.startswith(("#,", "#|"))), len(lines))
    if place == len(lines) or lines[place].startswith("#|"):
        lines.insert(place, "#, fuzzy")
    elif "fuzzy" not in entry.flags:
        lines[place] = f"#, fuzzy,{lines[place][2:]}"
