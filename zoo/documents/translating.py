"""From a document's bytes to its translation's."""

import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo.corpora.files import existing_file
from zoo.corpora.outputs import check_output
from zoo.documents.destination import destination
from zoo.documents.job import Job
from zoo.documents.reading import EXTENSIONS, Document, format_of, read_file
from zoo.errors import ConfigError, CorpusError
from zoo.settings.base import check_choice

_MARK = "\ufeff"


def translate_file(
    model: Any,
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
        model: Anything whose `translate` takes a list of strings.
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
    model: Any, content: bytes, name: str, *, format: str | None = None, encoding: str | None = None, **options: Any
) -> bytes:
    """As `translate_file`, in memory. `name` gives the format, and stands in errors."""
    return translation_of(Document(name, content), _format(format, name), encoding, model, options)


def translation_of(
    document: Document,
    kind: str,
    encoding: str | None,
    model: Any,
    options: Mapping[str, Any],
    existing: Document | None = None,
) -> bytes:
    """The translated document, or the `existing` catalogue with what it lacked."""
    job, text = Job(model, document.name, options), document.text(encoding)
    if existing is None:
        format_module = importlib.import_module(f"zoo.documents.formats.{kind}")
        return _encoded(format_module.translated(text.removeprefix(_MARK), job), document, text)
    merging, existing_text = importlib.import_module(f"zoo.documents.merging.{kind}"), _text_of_existing(existing)
    filled = merging.filled_in(
        text.removeprefix(_MARK), job, existing_text.removeprefix(_MARK), job.for_file(existing.name)
    )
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
        known = ", ".join(extension for own in EXTENSIONS.values() for extension in own)
        raise ConfigError(f"{name} has no extension that names its format: {known}.")
    check_choice("format", kind, tuple(EXTENSIONS))
    return kind
