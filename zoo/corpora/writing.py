"""Writes pairs so that our reader, and a spreadsheet, read them back the same."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from zoo.corpora.formats.cells import FORMULA, TEXT_MARK
from zoo.corpora.formats.tables import MOST_TITLES, find_header
from zoo.corpora.lines import one_line
from zoo.corpora.outputs import check_output, extension_of, output_file
from zoo.corpora.reading import Pair, Reading
from zoo.errors import ConfigError, CorpusError

_NOT_WRITTEN = (".csv", ".json", ".tmx", ".xml", ".sgm", ".po", ".pot", ".xliff", ".xlf", ".xlsx")
_TABLES = (".tsv", ".jsonl", ".ndjson")
CORPUS_EXTENSIONS = (*_TABLES, *_NOT_WRITTEN)


def output_files(name: str, inputs: Sequence[Path]) -> list[Path]:
    """One file, or two as `SOURCE,TARGET`."""
    paths = [Path(os.path.expanduser(part)) for part in name.split(",")]
    refused = _NOT_WRITTEN if len(paths) == 1 else CORPUS_EXTENSIONS
    if len(paths) > 2 or len(set(paths)) < len(paths) or any(extension_of(path) in refused for path in paths):
        raise ConfigError(f"--output takes a .tsv or .jsonl file, or two files as SOURCE,TARGET, not {name!r}.")
    for path in paths:
        check_output(path, inputs)
    return paths


def write_pairs(paths: Sequence[Path], pairs: Iterable[Pair]) -> None:
    """Whole or not at all."""
    rows: Iterator[tuple[str, ...]]
    if len(paths) == 2:
        rows = ((one_line(source), one_line(target)) for source, target in pairs)
    elif extension_of(paths[0]) in (".jsonl", ".ndjson"):
        rows = ((json.dumps({"source": source, "target": target}, ensure_ascii=False),) for source, target in pairs)
    else:
        rows = ((f"{text_cell(source)}\t{text_cell(target)}",) for source, target in _with_any_header(iter(pairs)))
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(output_file(path)) for path in paths]
        for lines in rows:
            for file, line in zip(files, lines, strict=True):
                file.write(f"{line}\n".encode())


def text_cell(text: str) -> str:
    """Quoted as spreadsheets quote, and marked as text where it would pass for a formula."""
    text = one_line(text).replace("\t", " ").strip()
    if FORMULA.match(text):
        text = TEXT_MARK + text
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _with_any_header(pairs: Iterator[Pair]) -> Iterator[Pair]:
    """A header is needed where a pair would pass for one, as "it" and "es" would for Italian and Spanish."""
    head = list(itertools.islice(pairs, MOST_TITLES))
    try:
        _, header, _ = find_header([(number, list(pair)) for number, pair in enumerate(head)], "", Reading())
        needs_header = header is not None
    except CorpusError:
        needs_header = True
    return itertools.chain([("source", "target")] if needs_header else [], head, pairs)
