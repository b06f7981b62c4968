"""From a document's bytes to its translation's."""

import importlib
import io
import os
from pathlib import Path, PurePath
from typing import IO, Any

from zoo import storage
from zoo.corpora.encodings import decode_stream
from zoo.corpora.files import existing_file, unpacked
from zoo.documents.job import Job
from zoo.errors import ConfigError, CorpusError
from zoo.settings.base import check_choice

# Each has a module in `formats`, with a function `translated(text, job)`.
EXTENSIONS = {
    "po": (".po", ".pot"),
    "xliff": (".xliff", ".xlf"),
    "json": (".json",),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm", ".xhtml"),
    "text": (".txt",),
}
MAX_BYTES = 50_000_000
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def format_of(name: str | os.PathLike[str]) -> str | None:
    suffixes = [suffix for suffix in PurePath(os.fspath(name).lower()).suffixes if suffix not in _PACKED]
    return next((kind for kind, own in EXTENSIONS.items() if suffixes and suffixes[-1] in own), None)


def translate_file(
    model: Any,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> None:
    """Translates a document into the file `output`, which appears only once it is whole. See docs/documents.md.

    Args:
        model: Anything whose `translate` takes a list of strings.
        format: `po`, `xliff`, `json`, `srt`, `vtt`, `markdown`, `html` or `text`; by default the extension's.
        encoding: For a file that is not Unicode, and does not name its encoding.
        **options: Those of `translate`, such as `glossary` and `target_language`.
    """
    path, output = existing_file(source), Path(output).expanduser()
    if output.exists() and output.samefile(path):
        raise ConfigError(f"The output {output} would overwrite the input.")
    with unpacked(path) as stream:
        content = read_document(stream, str(path))
    with storage.atomic_file(output) as file:
        file.write(translate_document(model, content, str(path), format=format, encoding=encoding, **options))


def read_document(stream: IO[bytes], name: str) -> bytes:
    if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise CorpusError(f"{name} is too large: a document may have {MAX_BYTES:,} bytes at most.")
    return content


def translate_document(
    model: Any, content: bytes, name: str, *, format: str | None = None, encoding: str | None = None, **options: Any
) -> bytes:
    """As `translate_file`, in memory. `name` gives the format, and stands in errors."""
    if not (format := format or format_of(name)):
        known = ", ".join(extension for own in EXTENSIONS.values() for extension in own)
        raise ConfigError(f"{name} has no extension that names its format: {known}.")
    check_choice("format", format, tuple(EXTENSIONS))
    whole = "".join(decode_stream(io.BytesIO(content), name, encoding))
    text = whole.removeprefix("\ufeff")
    translation = importlib.import_module(f"zoo.documents.formats.{format}").translated(text, Job(model, name, options))
    return content if translation == text else (whole[: len(whole) - len(text)] + translation).encode()
