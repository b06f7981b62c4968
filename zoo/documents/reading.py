"""A document's format, its bytes and its text."""

import io
import os
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from zoo.corpora.encodings import decode_stream
from zoo.corpora.files import unpacked
from zoo.corpora.outputs import extension_of
from zoo.errors import CorpusError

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
# Each has a module in `merging` too.
CATALOGUES = ("po", "xliff", "json")
MAX_BYTES = 50_000_000


class Document(NamedTuple):
    name: str
    content: bytes

    def text(self, encoding: str | None = None) -> str:
        return "".join(decode_stream(io.BytesIO(self.content), self.name, encoding))


def format_of(name: str | os.PathLike[str]) -> str | None:
    extension = extension_of(PurePath(name))
    return next((kind for kind, own in EXTENSIONS.items() if extension in own), None)


def read_file(path: Path) -> Document:
    with unpacked(path) as stream:
        return read_stream(stream, str(path))


def read_stream(stream: IO[bytes], name: str) -> Document:
    if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise CorpusError(f"{name} is too large: a document may have {MAX_BYTES:,} bytes at most.")
    return Document(name, content)
