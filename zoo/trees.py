"""Constituency trees: as Penn Treebank brackets, and as the sequences that a parser predicts."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from zoo.errors import CorpusError

__all__ = ["Tree"]

ROOT = "TOP"
TRACE = "-NONE-"
MAX_DEPTH = 200
# Only ASCII spaces part words: treebanks hold words with thin spaces inside.
_TOKEN = re.compile(r"[()]|[^\s()]+", re.ASCII)
_ROOT_LINE = re.compile(r"\(\s*(ROOT|TOP)?\s*(\(|$)")
_WORD = re.compile(r"\S+", re.ASCII)


@dataclasses.dataclass(frozen=True)
class Tree:
    """A constituent, or a part of speech over one word. It prints as Penn brackets.

    Args:
        label: Such as `"NP"` or `"NN"`.
        children: Trees, or the one word. A word holds real parentheses, which print as `-LRB-` and `-RRB-`.

    Example:
        >>> tree = Tree.from_string("( (S (NP-SBJ (NNS Mice)) (VP (VBD ran) (NP (-NONE- *)))) )")
        >>> print(tree.simplified())
        (TOP (S (NP (NNS Mice)) (VP (VBD ran))))
        >>> tree.simplified().words(), tree.simplified().symbols()[:4]
        (['Mice', 'ran'], ['(S', '(NP', 'NNS', ')NP'])
    """

    label: str
    children: tuple["Tree | str", ...] = ()

    @classmethod
    def from_string(cls, text: str) -> "Tree":
        """Reads one tree. A root that is unlabelled or `ROOT` becomes `TOP`; a tree without one is given one."""
        trees = list(read_brackets(text.split("\n"), repr(text[:40])))
        if len(trees) != 1:
            raise CorpusError(f"Expected one tree, but {text[:40]!r} holds {len(trees)}.")
        return under_root(trees)

    def __str__(self) -> str:
        parts = [escape(child) if isinstance(child, str) else str(child) for child in self.children]
        return f"({' '.join([self.label, *parts])})"

    @property
    def word(self) -> str | None:
        """The word, if this is a part of speech."""
        return self.children[0] if self.children and isinstance(self.children[0], str) else None

    @property
    def subtrees(self) -> list["Tree"]:
        return [child for child in self.children if isinstance(child, Tree)]

    def tagged(self) -> list[tuple[str, str]]:
        """Each word, with its part of speech."""
        if self.word is not None:
            return [(self.word, self.label)]
        return [pair for child in self.subtrees for pair in child.tagged()]

    def words(self) -> list[str]:
        return [word for word, _ in self.tagged()]

    def simplified(self) -> "Tree":
        """The tree that a parser learns: no function tags, no traces, and no constituents that held only traces."""
        if self.word is not None:
            return self
        children = [child.simplified() for child in self.subtrees if child.label != TRACE]
        return Tree(category(self.label), tuple(child for child in children if child.children))

    def symbols(self) -> list[str]:
        """What lies under this node, as opening brackets, parts of speech and labelled closing brackets."""
        symbols = []
        for child in self.subtrees:
            symbols += [child.label] if child.word else [f"({child.label}", *child.symbols(), f"){child.label}"]
        return symbols

    @classmethod
    def from_symbols(cls, symbols: Sequence[str], words: Sequence[str]) -> "Tree":
        """The inverse of `symbols`, under a `TOP`."""
        stack: list[tuple[str, list[Tree]]] = [(ROOT, [])]
        left = list(reversed(words))
        for symbol in symbols:
            if symbol.startswith("("):
                stack.append((symbol[1:], []))
            elif symbol == f"){stack[-1][0]}" and len(stack) > 1 and stack[-1][1]:
                label, children = stack.pop()
                stack[-1][1].append(Tree(label, tuple(children)))
            elif left and not symbol.startswith(")"):
                stack[-1][1].append(Tree(symbol, (left.pop(),)))
            else:
                break
        else:
            if len(stack) == 1 and not left:
                return Tree(ROOT, tuple(stack[0][1]))
        raise CorpusError(f"{' '.join(symbols)[:80]!r} is not a tree over {len(words)} words.")


def category(label: str) -> str:
    """A constituent's label without function tags and indices: `NP` for `NP-SBJ=2`."""
    return re.split("[-=]", label, maxsplit=1)[0] or label


def escape(word: str) -> str:
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def unescape(word: str) -> str:
    return word.replace("-LRB-", "(").replace("-RRB-", ")")


def split_at_spaces(sentence: str) -> list[str]:
    return [unescape(word) for word in _WORD.findall(sentence)]


def under_root(trees: Sequence[Tree]) -> Tree:
    """The trees under one `TOP`, which stands in for any roots that they have."""
    while len(trees) == 1 and trees[0].label in ("", "ROOT", ROOT) and trees[0].word is None:
        trees = trees[0].subtrees
    return Tree(ROOT, tuple(trees))


def read_brackets(lines: Iterable[str], name: str) -> Iterator[Tree]:
    """Each outermost pair of brackets in the lines, however they are laid out."""
    stack: list[tuple[list[str], list[Tree]]] = []  # the label and any word, and the subtrees, of each open bracket
    began = number = 0

    def broken(problem: str) -> CorpusError:
        where = "" if began in (0, number) else f" This tree began on line {began}."
        return CorpusError(f"{name}, line {number}: {problem}.{where}")

    for number, line in enumerate(lines, start=1):
        if not stack and line.lstrip().startswith(("#", "*x*")):  # a comment, or the Penn Treebank's copyright notice
            continue
        if stack and _ROOT_LINE.match(line) and stack[-1] != ([], []):
            break  # a new tree begins, so the last was not closed
        for token in _TOKEN.findall(line):
            if token == "(":
                began = began or number
                lacks_root = bool(stack) and stack[0][0][:1] not in ([], ["ROOT"], [ROOT])  # and will be given one
                if len(stack) + lacks_root >= MAX_DEPTH:
                    raise broken(f"the tree is more than {MAX_DEPTH} brackets deep")
                if stack and (len(stack[-1][0]) > 1 or (len(stack) > 1 and not stack[-1][0])):
                    raise broken("a bracket opens after a word, or inside one that has no label")
                stack.append(([], []))
            elif not stack:
                raise broken(f"{token[:40]!r} stands outside any tree")
            elif token != ")":
                if len(stack[-1][0]) > 1 or stack[-1][1]:
                    raise broken(f"the word {token[:40]!r} has no part of speech of its own")
                stack[-1][0].append(token)
            else:
                (label, *word), children = stack[-1][0] or [""], stack.pop()[1]
                if not (word or children) and (stack or label not in ("", "ROOT", ROOT)):
                    raise broken(f"({label}) holds nothing")
                tree = Tree(label, (*map(unescape, word), *children))
                if stack:
                    stack[-1][1].append(tree)
                else:
                    began = 0
                    yield tree
    if stack:
        number = began
        raise broken(f"the tree that begins here lacks {len(stack)} ')'")
