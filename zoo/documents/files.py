"""From a document's bytes to its translation's."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zoo import extras
from zoo.corpora.files import existing_file
from zoo.corpora.outputs import check_output
from zoo.documents.destination import destination
from zoo.documents.formats import html, json, po, subtitles, xliff, xliff_merging
from zoo.documents.job import Job
from zoo.documents.reading import EXTENSIONS, Document, format_of, read_file, refuse_unread_format
from zoo.documents.translators import Translates
from zoo.errors import ConfigError, CorpusError
from zoo.settings.base import check_choice

_MARK = "\ufeff"


def _translated_markdown(text: str, job: Job) -> str:
    extras.require("mdit_py_plugins", extra="documents", purpose="Markdown")
    from zoo.documents.formats import markdown

    return markdown.translated(text, job)


_TRANSLATED: dict[str, Callable[[str, Job], str]] = {
    "po": po.translated,
    "xliff": xliff.translated,
    "json": json.translated,
    "srt": subtitles.translated_srt,
    "vtt": subtitles.translated_vtt,
    "markdown": _translated_markdown,
    "html": html.translated,
    "text": lambda text, job: job.model.translate([text], **job.options)[0],
}
_FILLED_IN = {"po": po.filled_in, "xliff": xliff_merging.filled_in, "json": json.filled_in}


def translate_file(
    model: Translates,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Translates a document into the file `output`, which appears only once it is whole. See docs/documents.md.

    If `output` exists, a PO, XLIFF or JSON catalogue is filled in, plain text is replaced, and any other is refused.

    Args:
        model: Translatesthing whose `translate` takes a list of strings.
        format: `po`, `xliff`, `json`, `srt`, `vtt`, `markdown`, `html` or `text`; by default the extension's.
        encoding: For a source that is not Unicode, and does not name its encoding.
        overwrite: Replaces an output that exists.
        **options: Those of `translate`, such as `glossary` and `target_language`.
    """
    path, output = existing_file(source), Path(output).expanduser()
    check_output(output, [path])
    kind, document = _format(format, str(path)), read_file(path)
    with destination(output, kind, overwrite=overwrite) as (file, existing):
        file.write(translation_of(document, kind, encoding, model, options, existing))


def translate_document(
    model: Translates,
    content: bytes,
    name: str,
    *,
    format: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> bytes:
    """As `translate_file`, in memory. `name` gives the format, and stands in errors."""
    return translation_of(Document(name, content), _format(format, name), encoding, model, options)


def translation_of(
    document: Document,
    kind: str,
    encoding: str | None,
    model: Translates,
    options: Mapping[str, Any],
    existing: Document | None = None,
) -> bytes:
    """The translated document, or the `existing` catalogue with what it lacked."""
    if kind == "html":
        encoding = encoding or html.declared_encoding(document.content)
    job, text = Job(model, document.name, options), document.text(encoding)
    if existing is None:
        return _encoded(_TRANSLATED[kind](text.removeprefix(_MARK), job), document, text)
    existing_text, existing_job = _text_of_existing(existing), job.for_file(existing.name)
    filled = _FILLED_IN[kind](text.removeprefix(_MARK), job, existing_text.removeprefix(_MARK), existing_job)
    return _encoded(filled, existing, existing_text)


def _text_of_existing(existing: Document) -> str:
    """The source's `encoding` does not apply, as this may be an earlier output."""
    try:
        return existing.text()
    except CorpusError:
        raise CorpusError(f"{existing.name} cannot be filled in, as it is not UTF-8 text. Save it as UTF-8.") from None


def _encoded(translation: str, original: Document, text: str) -> bytes:
    """In UTF-8, with any mark that the original had. An original whose `text` has not changed keeps its bytes."""
    whole = _MARK + translation if text.startswith(_MARK) else translation
    return original.content if whole == text else whole.encode()


def _format(given: str | None, name: str) -> str:
    if not (kind := given or format_of(name)):
        refuse_unread_format(name)
        known = ", ".join(extension for extensions in EXTENSIONS.values() for extension in extensions)
        raise ConfigError(f"{name} has no extension that names its format: {known}.")
    check_choice("format", kind, tuple(EXTENSIONS))
    return kind
