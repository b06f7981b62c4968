"""Labelled bracket scores by the rules of EVALB (Sekine and Collins), from 0 to 100."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from zoo.errors import ConfigError, CorpusError
from zoo.metrics.base import Measure, References, Score
from zoo.trees import TRACE, Tree, category

Pairs = frozenset[frozenset[str]]


@dataclasses.dataclass(frozen=True)
class Rules:
    """EVALB's parameters; by default those of `COLLINS.prm`."""

    labelled: bool = True
    cutoff: int = 40
    deleted: frozenset[str] = frozenset({"TOP", TRACE, ",", ":", "``", "''", "."})
    deleted_for_length: frozenset[str] = frozenset({TRACE})
    equal_labels: Pairs = frozenset({frozenset({"ADVP", "PRT"})})
    equal_words: Pairs = frozenset()

    @classmethod
    def from_lines(cls, lines: Iterable[str], name: str) -> Self:
        """Reads a `.prm` file. `DEBUG` and `MAX_ERROR` have no effect: no number of errors stops the scoring."""
        given: dict[str, list[Any]] = collections.defaultdict(list)
        for number, line in enumerate(lines, start=1):
            match line.split():
                case ["LABELED" | "CUTOFF_LEN" | "DEBUG" | "MAX_ERROR" as key, value, *_] if value.isdecimal():
                    given[key].append(int(value))
                case ["DELETE_LABEL" | "DELETE_LABEL_FOR_LENGTH" as key, value]:
                    given[key].append(value)
                case ["EQ_LABEL" | "EQ_WORD" as key, first, second]:
                    given[key].append(frozenset({first, second}))
                case [first, *_] if not first.startswith("#"):
                    raise ConfigError(f"{name}, line {number}: {line.strip()[:60]!r} is no EVALB setting that we know.")
        sets = (frozenset(given[key]) for key in ("DELETE_LABEL", "DELETE_LABEL_FOR_LENGTH", "EQ_LABEL", "EQ_WORD"))
        return cls(bool([1, *given["LABELED"]][-1]), [40, *given["CUTOFF_LEN"]][-1], *sets)


class _Bracket(NamedTuple):
    label: str
    start: int
    end: int


def _same(first: str, second: str, equal: Pairs) -> bool:
    return first == second or {first, second} in equal


def _brackets(tree: Tree, kept: Sequence[bool], rules: Rules) -> list[_Bracket]:
    """The constituents below the root, as spans of the words that are `kept`."""
    brackets, counted = [], iter(kept)

    def visit(node: Tree, start: int) -> int:
        if node.word is not None:
            return start + next(counted)
        end, label = start, category(node.label)
        for child in node.subtrees:
            end = visit(child, end)
        if node is not tree and end > start and not any(_same(label, x, rules.equal_labels) for x in rules.deleted):
            brackets.append(_Bracket(label, start, end))
        return end

    visit(tree, 0)
    return brackets


def _compare(gold: Tree, test: Tree | None, rules: Rules, gold_tags: bool) -> dict[str, int]:
    """One sentence's counts."""
    if test is None:
        return {"errors": 1}
    sides = gold.tagged(), test.tagged()
    kept = [[tag not in rules.deleted for _, tag in side] for side in sides]
    if gold_tags and len(sides[0]) == len(sides[1]):
        kept[1] = kept[0]
    expected, found = ([x for x, keep in zip(*pair, strict=True) if keep] for pair in zip(sides, kept, strict=True))
    if not (sides[1] if gold_tags else found):
        return {"skipped": 1}
    words = list(zip(expected, found, strict=False))
    if len(expected) != len(found) or not all(_same(a[0], b[0], rules.equal_words) for a, b in words):
        return {"errors": 1}

    wanted, offered = _brackets(gold, kept[0], rules), _brackets(test, kept[1], rules)
    unmatched = list(offered)
    for bracket in wanted:
        for other in unmatched:
            if other[1:] == bracket[1:] and (not rules.labelled or _same(other[0], bracket[0], rules.equal_labels)):
                unmatched.remove(other)
                break
    matched = len(offered) - len(unmatched)
    crossing = sum(
        any(a.start < b.start < a.end < b.end or b.start < a.start < b.end < a.end for a in wanted) for b in unmatched
    )
    return {
        "valid": 1,
        "matched": matched,
        "gold_brackets": len(wanted),
        "test_brackets": len(offered),
        "complete": matched == len(wanted) == len(offered),
        "crossing": crossing,
        "words": len(words),
        "right_tags": sum(_same(a[1], b[1], rules.equal_labels) for a, b in words),
    }


def _summary(sentences: list[dict[str, int]]) -> dict[str, Any]:
    total: collections.Counter[str] = collections.Counter()
    for counts in sentences:
        total.update(counts)

    def share(part: str, *wholes: str) -> float:
        return 100 * len(wholes) * total[part] / max(1, sum(total[whole] for whole in wholes))

    return {
        "precision": share("matched", "test_brackets"),
        "recall": share("matched", "gold_brackets"),
        "f1": share("matched", "test_brackets", "gold_brackets"),
        "complete_match": share("complete", "valid"),
        "tagging_accuracy": share("right_tags", "words"),
        "average_crossing": share("crossing", "valid") / 100,
        "sentences": len(sentences),
        **{key: total[key] for key in ("errors", "skipped", "valid", "matched", "gold_brackets", "test_brackets")},
    }


def bracket_scores(
    hypotheses: Sequence[Tree | None], gold: Sequence[Tree], rules: Rules | None = None, *, gold_tags: bool = False
) -> dict[str, Any]:
    """The scores of all sentences, and under `"short"` of those within the rules' cutoff.

    An empty hypothesis is skipped. One that is None, or has other words than the gold tree, is an error.
    With `gold_tags` the gold tree says which words are punctuation, so that a wrong tag is not such an error.
    """
    if len(hypotheses) != len(gold) or not gold:
        raise CorpusError(f"There are {len(hypotheses)} hypotheses for {len(gold)} gold trees; each needs one.")
    rules = rules or Rules()
    sentences = [_compare(tree, test, rules, gold_tags) for tree, test in zip(gold, hypotheses, strict=True)]
    lengths = (sum(tag not in rules.deleted_for_length for _, tag in tree.tagged()) for tree in gold)
    short = [counts for counts, length in zip(sentences, lengths, strict=True) if length <= rules.cutoff]
    return _summary(sentences) | {"short": {"cutoff": rules.cutoff, **_summary(short)}}


def parser_scores(hypotheses: Sequence[str], gold: Sequence[str], rules: Rules | None = None) -> dict[str, Any]:
    """For the trees of our own parsers, in brackets. They tag no words, so the gold tags count."""
    trees = [[Tree.from_string(text).simplified() for text in side] for side in (hypotheses, gold)]
    return bracket_scores(trees[0], trees[1], rules, gold_tags=True)


def brackets(references: References) -> Measure:
    """The metric of a parser's run."""
    if not all(line.startswith("(") for line in references.first):
        raise CorpusError("The metric brackets compares trees, but the references are text.")

    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        scores = parser_scores(hypotheses, references.first)
        return {key: Score(scores[key]) for key in ("f1", "precision", "recall")}

    return measure
