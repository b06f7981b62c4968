"""Treebanks: a file or a folder of trees in Penn brackets."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from zoo.corpora.lines import read_lines
from zoo.errors import CorpusError, ZooWarning
from zoo.trees import TRACE, Tree, read_brackets, under_root

TREEBANK_EXTENSIONS = {".mrg", ".tree", ".trees", ".ptb", ".penn", ".parse", ".gold_parse", ".psd"}
# Comments, then opening brackets up to a word or to a depth that no table's cell has.
_START = re.compile(
    r"(#[^\n]*+\s*+)*+(\*x\*|(\(\s*+[^\s()]*+\s*+)+\([^\s()]+ +[^\s()]+\s*\)\s*[()]|(\(\s*+[^\s()]*+\s*+){50})",
    re.ASCII,
)
# In the Penn historical corpora these hold an editor's notes, and a leaf such as `*pro*`, `*T*-1` or `0` is no word.
_NOTES = ("ID", "CODE", "METADATA")
_EMPTY_ELEMENT = re.compile(r"\*(\w*\*)?(-\d+)?|0(-\d+)?")


def begins_a_tree(text: str) -> bool:
    return bool(_START.match(text))


def treebank_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth: those with a treebank's suffix, or if none has, all."""
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*") if file.is_file())
    found = [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    chosen = [file for file in found if TREEBANK_EXTENSIONS & {suffix.lower() for suffix in file.suffixes}] or found
    if others := sorted(file.name for file in set(found) - set(chosen)):
        message = f"{len(others):,} files in {path}, such as {others[0]}, have no treebank's suffix and are not read."
        warnings.warn(message, ZooWarning, stacklevel=2)
    return chosen


def read_trees(path: Path, encoding: str | None = None) -> Iterator[Tree]:
    """Each tree under a `TOP`, with its function tags and traces."""
    for file in treebank_files(path):
        yield from trees_in(read_lines(file, encoding), str(file))


def trees_in(lines: Iterable[str], name: str) -> Iterator[Tree]:
    for tree in read_brackets(lines, name):
        is_historical = ".psd" in name or (not tree.label and any(child.label in _NOTES for child in tree.subtrees))
        if not is_historical:
            yield under_root([tree])
        elif (kept := _without_notes(tree)).children:
            yield under_root([kept])


def _without_notes(tree: Tree) -> Tree:
    """With empty elements as the Penn Treebank writes them."""
    if tree.word is None:
        children = (_without_notes(child) for child in tree.subtrees if child.label not in _NOTES)
        return Tree(tree.label, tuple(child for child in children if child.children))
    if _EMPTY_ELEMENT.fullmatch(tree.word) and tree.label not in (TRACE, "NUM"):
        return Tree(tree.label, (Tree(TRACE, tree.children),))
    return tree


def tree_pairs(trees: Iterable[Tree]) -> Iterator[tuple[str, str]]:
    """Each tree's words between spaces, and the tree in brackets."""
    return ((" ".join(word for word, tag in tree.tagged() if tag != TRACE), str(tree)) for tree in trees)


def read_hypotheses(path: Path, count: int, encoding: str | None = None) -> list[Tree | None]:
    """A parser's `count` trees. With one to a line, a blank line is an empty tree, and a bad one None."""
    lines = [] if path.is_dir() else [line for line in read_lines(path, encoding) if not line.startswith("#")]
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) == count:
        return [_tree_of(line) for line in lines]
    problem = f"{path} should hold {count:,} trees, or one line for each"
    try:
        trees: list[Tree | None] = list(read_trees(path, encoding) if path.is_dir() else trees_in(lines, str(path)))
    except CorpusError as error:
        raise CorpusError(f"{problem}, but it has {len(lines):,} lines, and is no treebank: {error}") from None
    if len(trees) != count:
        raise CorpusError(f"{problem}, but it has {len(trees):,} trees on {len(lines):,} lines.")
    return trees


def _tree_of(line: str) -> Tree | None:
    try:
        return under_root([child for tree in trees_in([line], "") for child in tree.subtrees])
    except CorpusError:
        return None
