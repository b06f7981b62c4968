"""The file that a document's translation goes to."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from zoo import storage
from zoo.corpora.outputs import extension_of, has_content, output_file, refuse_to_replace
from zoo.corpora.treebank import TREEBANK_EXTENSIONS
from zoo.corpora.writing import CORPUS_EXTENSIONS
from zoo.documents.reading import CATALOGUES, Document, format_of, read_file
from zoo.errors import ConfigError


class Destination(NamedTuple):
    """`existing` is a catalogue that is there already, and is to be filled in."""

    file: IO[bytes]
    existing: Document | None = None


def is_named_as_work(path: Path) -> bool:
    """Whether its name is that of a document or a corpus, and not of plain lines."""
    is_corpus = extension_of(path) in (*CORPUS_EXTENSIONS, *TREEBANK_EXTENSIONS)
    return is_corpus or format_of(path) not in (None, "text")


@contextlib.contextmanager
def destination(path: Path, kind: str, *, overwrite: bool) -> Iterator[Destination]:
    """For a document in the format `kind`. A catalogue that exists is read, and any other document is refused."""
    if kind != "text" and is_named_as_work(path) and format_of(path) != kind:
        raise ConfigError(f"The translation is in the input's format, {kind}, but {path} is named as another.")
    is_guarded = not overwrite and (kind != "text" or is_named_as_work(path))
    if is_guarded and kind not in CATALOGUES:
        refuse_to_replace(path)
    before = _fingerprint(path)
    existing = read_file(path) if is_guarded and before else None
    with output_file(path) as file:
        yield Destination(file, existing)
        if is_guarded and _fingerprint(path) != before:
            raise ConfigError(f"{path} was changed during the translation, and is left as it is. Try again.")


def _fingerprint(path: Path) -> str | None:
    return storage.fingerprint(path) if has_content(path) else None
