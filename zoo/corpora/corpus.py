"""The one reader of corpora. It tells a file's format from its content."""

import dataclasses
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from zoo.corpora import treebank
from zoo.corpora.audio_table import audio_pairs
from zoo.corpora.files import existing_file, peek_text, read_text
from zoo.corpora.formats.aligned import SGML_START, aligned_pairs
from zoo.corpora.formats.cells import read_rows
from zoo.corpora.formats.json_records import json_array_pairs, json_lines_pairs
from zoo.corpora.formats.markup import JSON_START, refuse_markup
from zoo.corpora.formats.po import PO_START, po_pairs
from zoo.corpora.formats.tables import table_pairs
from zoo.corpora.formats.tmx import tmx_pairs
from zoo.corpora.formats.wmt_xml import WMT_XML_START, WmtXml
from zoo.corpora.formats.workbook import is_workbook, workbook_rows
from zoo.corpora.formats.xliff import XLIFF_START, xliff_pairs
from zoo.corpora.lines import line_arrivals
from zoo.corpora.reading import Pair, Reading, announced
from zoo.corpora.tokenised_text import warn_if_preprocessed
from zoo.errors import CorpusError

CorpusSpec = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_SAMPLE = 1000
_NOT_PLAIN = {".tsv", ".csv", ".json", ".jsonl", ".ndjson", ".xlsx", ".tmx", ".po", ".xliff", ".xlf", ".parquet"}
_XML_START = re.compile(r"<\?xml|<tmx[\s>]|<!DOCTYPE tmx|<!--.*<tmx[\s>]", re.DOTALL)


class Corpus(NamedTuple):
    """`targets[i]` translates `sources[i]`. From a treebank, they are words between spaces, and trees in brackets."""

    sources: list[str]
    targets: list[str]

    @classmethod
    def read(cls, corpus: CorpusSpec, reading: Reading) -> "Corpus":
        pairs = list(stream_pairs(corpus, reading))
        return cls([source for source, _ in pairs], [target for _, target in pairs])


def read_corpus(
    corpus: CorpusSpec,
    *,
    languages: str | Sequence[str] | None = None,
    columns: str | Sequence[str | int] | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Reads a corpus in any format of docs/corpora.md. A pair with an empty side keeps its place.

    Args:
        corpus: One file of pairs; two line-aligned files, as `"SOURCE,TARGET"` or two paths; or a treebank.
        languages: The source's and the target's, as in `"en,de"`, which choose the sides of a file that names its
            languages. By default a file's two are taken in its own order.
        columns: The source's and the target's column or key, by name or by number from 1.
        encoding: For text that is not UTF-8 or UTF-16.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "pairs.csv").write_text("German;English\\nGuten Tag.;Good day.\\n")
        ...     read_corpus(Path(folder, "pairs.csv"), languages="en,de")
        Corpus(sources=['Good day.'], targets=['Guten Tag.'])
    """
    return Corpus.read(corpus, Reading.of(languages=languages, columns=columns, encoding=encoding))


def corpus_files(corpus: CorpusSpec) -> list[Path]:
    """The one or two files that `corpus` names, or a treebank's folder. They must exist."""
    if isinstance(corpus, str | os.PathLike):
        name = os.fspath(corpus)
        corpus = [name] if os.path.exists(os.path.expanduser(name)) else name.split(",")
    if len(corpus) not in (1, 2):
        raise CorpusError(f"A corpus is one file or SOURCE,TARGET, but {len(corpus)} files were named.")
    return [existing_file(name, or_folder=len(corpus) == 1) for name in corpus]


def stream_pairs(corpus: CorpusSpec, reading: Reading | None = None) -> Iterator[Pair]:
    """The pairs one by one. Formats that large corpora come in are read in constant memory."""
    paths, reading = corpus_files(corpus), reading or Reading()
    name = ",".join(map(str, paths))
    if reading.texts_alone:
        yield from _texts_in(paths, reading)
        return
    if reading.audio:
        yield from _clips_in(paths, reading)
        return
    if reading.has_one_language:  # it cannot choose the sides
        reading = dataclasses.replace(reading, languages=None)
    if len(paths) == 2 and reading.trees:
        raise CorpusError(f"A parser's corpus is one file or folder of trees, but {name} is two files.")
    if len(paths) == 2:
        pairs = announced(aligned_pairs(paths[0], paths[1], reading), name, paths[0].name, paths[1].name, reading)
    else:
        pairs = _pairs_in(paths[0], reading)
    head = list(itertools.islice(pairs, _SAMPLE))
    if not head:
        raise CorpusError(f"{name} holds no {'trees' if reading.trees else 'pairs'}.")
    if not holds_trees(head[0][1]):
        for side, lines in zip(("source", "target"), zip(*head, strict=True), strict=True):
            warn_if_preprocessed(lines, f"The {side} side of {name}")
    yield from itertools.chain(head, pairs)


def _texts_in(paths: list[Path], reading: Reading) -> Iterator[Pair]:
    """A language model's corpus. Each line that is not blank is the target of an empty source."""
    path = paths[0]
    if len(paths) == 2 or path.is_dir() or reading.columns or _NOT_PLAIN & {part.lower() for part in path.suffixes}:
        raise CorpusError(
            f"A language model's corpus is one plain text file with a text on each line, not "
            f"{','.join(map(str, paths))}{' with --columns' if reading.columns else ''}. For pairs, give --prompt."
        )
    lines = itertools.chain.from_iterable(line_arrivals(read_text(path, reading.encoding), str(path)))
    texts = filter(str.strip, lines)
    if (first := next(texts, None)) is None:
        raise CorpusError(f"{path} holds no text.")
    yield from (("", text) for text in itertools.chain([first], texts))


def _clips_in(paths: list[Path], reading: Reading) -> Iterator[Pair]:
    path = paths[0]
    if len(paths) == 2 or path.is_dir():
        raise CorpusError("A speech corpus is one table, with a column of sound files and a column of text.")
    if is_workbook(path):
        rows = workbook_rows(path)
    else:
        lines = itertools.chain.from_iterable(line_arrivals(read_text(path, reading.encoding), str(path)))
        rows = read_rows(lines, str(path), [suffix.lower() for suffix in path.suffixes])
    pairs = audio_pairs(rows, path, reading)
    if (first := next(pairs, None)) is None:
        raise CorpusError(f"{path} holds no clips.")
    yield from itertools.chain([first], pairs)


def holds_trees(target: str) -> bool:
    """Whether a corpus with this target came from a treebank."""
    return target.startswith(("(TOP (", "(TOP)"))


def _pairs_in(path: Path, reading: Reading) -> Iterator[Pair]:
    if path.is_dir():
        if reading.trees is False:
            raise CorpusError(f"{path} is a folder, and only a parser's treebank can be one; name a file.")
        return treebank.tree_pairs(treebank.read_trees(path, reading.encoding))
    if is_workbook(path) and not reading.trees:
        return table_pairs(workbook_rows(path), str(path), reading)
    name, (start, pieces) = str(path), peek_text(path, reading.encoding)
    lines = itertools.chain.from_iterable(line_arrivals(pieces, name))
    suffixes = [suffix.lower() for suffix in path.suffixes]

    if reading.trees or (treebank.begins_a_tree(start) and not {".tsv", ".csv"} & set(suffixes)):
        if reading.trees is False:
            raise CorpusError(f"{path} holds trees, which need a parser's preset, such as transformer_tiny_parser.")
        return treebank.tree_pairs(treebank.trees_in(lines, name))
    if SGML_START.match(start):
        raise CorpusError(f"{path} holds one side of a corpus; give both as SOURCE.sgm,TARGET.sgm.")
    if WMT_XML_START.match(start):
        return WmtXml(pieces, name).pairs(reading)
    if XLIFF_START.match(start) or {".xliff", ".xlf"} & set(suffixes[-1:]):
        return xliff_pairs("".join(pieces), name, reading)
    if PO_START.match(start) or ".po" in suffixes[-1:]:
        return po_pairs("".join(pieces), name, reading)
    if _XML_START.match(start) or ".tmx" in suffixes:
        return tmx_pairs(pieces, name, reading)
    if JSON_START.match(start) or {".jsonl", ".json", ".ndjson"} & set(suffixes):
        return json_array_pairs(pieces, name, reading) if start[:1] == "[" else json_lines_pairs(lines, name, reading)
    refuse_markup(start, path)
    return table_pairs(read_rows(lines, name, suffixes), name, reading)
