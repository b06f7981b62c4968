"""A document's format, its bytes and its text."""

import io
import os
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from zoo.corpora.encodings import decode_stream
from zoo.corpora.files import unpacked
from zoo.corpora.outputs import extension_of
from zoo.errors import ConfigError, CorpusError

EXTENSIONS = {
    "po": (".po", ".pot"),
    "xliff": (".xliff", ".xlf"),
    "json": (".json", ".jsonc", ".arb"),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm", ".xhtml"),
    "text": (".txt",),
}
CATALOGUES = ("po", "xliff", "json")
# Their keys and markup would be translated too, if they were taken as lines.
_NOT_READ = """.adoc .ass .docx .dtd .ftl .ini .ipynb .js .json5 .jsonl .mdx .mo .odt .pdf .php .plist .properties .qmd
    .resw .resx .rmd .rst .rtf .sbv .ssa .strings .stringsdict .svg .tex .tmx .toml .ts .ttml .vue .xaml .xcstrings
    .xml .yaml .yml"""
MAX_BYTES = 50_000_000


class Document(NamedTuple):
    name: str
    content: bytes

    def text(self, encoding: str | None = None) -> str:
        return "".join(decode_stream(io.BytesIO(self.content), self.name, encoding))


def format_of(name: str | os.PathLike[str]) -> str | None:
    extension = extension_of(PurePath(name))
    return next((kind for kind, extensions in EXTENSIONS.items() if extension in extensions), None)


def refuse_unread_format(name: str | os.PathLike[str]) -> None:
    if (extension := extension_of(PurePath(name))) in _NOT_READ.split():
        raise ConfigError(
            f"{name} is a {extension} file, which is not read. If it is in one of the formats {', '.join(EXTENSIONS)}, "
            "name that with --format; --format=text translates every line, keys and markup too."
        )


def read_file(path: Path) -> Document:
    with unpacked(path) as stream:
        return read_stream(stream, str(path))


def read_stream(stream: IO[bytes], name: str) -> Document:
    if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise CorpusError(f"{name} is too large: a document may have {MAX_BYTES:,} bytes at most.")
    return Document(name, content)
