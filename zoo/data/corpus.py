"""Parallel corpora: two line-aligned files, or one of tab-separated pairs."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from zoo.data.lines import read_lines
from zoo.errors import CorpusError

CorpusSpec = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Pair = tuple[str, str]


class Corpus(NamedTuple):
    """`targets[i]` translates `sources[i]`."""

    sources: list[str]
    targets: list[str]


def read_corpus(corpus: CorpusSpec) -> Corpus:
    """Reads one TSV file, or two line-aligned files given as `"SOURCE,TARGET"` or as a pair of paths.

    Files may be gzipped. A pair with an empty side keeps its place.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "pairs.tsv").write_text("Good day.\\tGuten Tag.\\n")
        ...     read_corpus(Path(folder, "pairs.tsv"))
        Corpus(sources=['Good day.'], targets=['Guten Tag.'])
    """
    pairs = list(stream_pairs(corpus))
    return Corpus([source for source, _ in pairs], [target for _, target in pairs])


def corpus_files(corpus: CorpusSpec) -> list[Path]:
    """The one or two files that `corpus` names, which must exist."""
    if isinstance(corpus, str | os.PathLike):
        name = os.fspath(corpus)
        corpus = [name] if Path(name).exists() else name.split(",")
    if len(corpus) not in (1, 2):
        raise CorpusError(f"A corpus is one file or SOURCE,TARGET, but {len(corpus)} files were named.")
    return [existing_file(name) for name in corpus]


def existing_file(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if path.is_dir() or not path.exists():
        raise CorpusError(f"{path} {'is a folder, not a file' if path.is_dir() else 'does not exist'}.")
    return path


def stream_pairs(corpus: CorpusSpec) -> Iterator[Pair]:
    """The pairs one by one, in constant memory."""
    paths = corpus_files(corpus)
    empty = True
    if ".mrg" in paths[0].suffixes:
        from zoo.data.treebank import read_trees
        yield from ((" ".join(tree.simplified().words()), str(tree)) for tree in read_trees(paths[0]))
        return
    for pair in _tab_separated(*paths) if len(paths) == 1 else _line_aligned(*paths):
        empty = False
        yield pair
    if empty:
        raise CorpusError(f"{','.join(map(str, paths))} holds no pairs.")


def _line_aligned(source: Path, target: Path) -> Iterator[Pair]:
    rows = itertools.zip_longest(read_lines(source), read_lines(target))
    for count, (left, right) in enumerate(rows):
        if left is not None and right is not None:
            yield left, right
            continue
        extra = [bool((a or b or "").strip()) for a, b in itertools.chain([(left, right)], rows)]
        if any(extra):  # blank lines at the end of one file shift nothing
            n, m = (count, count + len(extra)) if left is None else (count + len(extra), count)
            raise CorpusError(
                f"{source} has {n} lines but {target} has {m}; line i of one must translate line i of the other."
            )


def _tab_separated(path: Path) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        cells = line.split("\t")
        while len(cells) > 2 and not cells[-1].strip():
            cells.pop()
        if len(cells) == 3 and cells[2].startswith("CC-BY"):  # Tatoeba's credit
            cells.pop()
        if len(cells) != 2:
            raise CorpusError(
                f"{path}, line {number}: expected a source and a target with one tab between them, but found "
                f"{len(cells) - 1} tabs. Give two line-aligned files as SOURCE,TARGET."
            )
        yield cells[0], cells[1]
