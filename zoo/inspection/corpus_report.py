"""What is in a corpus, and what may be wrong with it. It keeps a few numbers for each pair, not the text."""

import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from zoo.corpora.corpus import Corpus
from zoo.corpora.reading import Pair
from zoo.corpora.sameness import as_compared

# One side has over this many times the characters that the other would lead one to expect.
# Short pairs get some slack.
_RATIO, _SLACK = 2.5, 10
_EXAMPLES = 3


def _disproportionate(sizes: np.ndarray) -> np.ndarray:
    """By the corpus's own median ratio, as Chinese has a third of English's characters."""
    filled = sizes.min(axis=1) > 0
    ratio = np.median(sizes[filled, 0] / sizes[filled, 1]) if filled.any() else 1.0
    alike = sizes * [max(1, 1 / ratio), max(1, ratio)]
    return filled & (alike.max(axis=1) > _RATIO * alike.min(axis=1) + _SLACK)


def corpus_report(
    pairs: Iterable[Pair], test: Corpus | None = None, *, trees: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The report, and for each fault which pairs have it.

    The report has counts, lengths in words, and under `"examples"` the numbers of the first pairs with each fault.
    """
    test_pairs = (
        [(as_compared(source), as_compared(target)) for source, target in zip(*test, strict=True)] if test else []
    )
    unseen = [{side for side in sides if side} for sides in zip(*test_pairs, strict=True)] + [set(test_pairs)]
    words, characters, hashes, copies = array.array("i"), array.array("i"), array.array("q"), array.array("b")
    held_out, in_test = {side for pair in test_pairs for side in pair} - {""}, array.array("b")
    for pair in pairs:
        source, target = keys = as_compared(pair[0]), as_compared(pair[1])
        words.extend((len(source.split()), len(target.split())))
        hashes.append(hash(pair))
        characters.extend(map(len, keys))
        copies.append(source == target and any(map(str.isalpha, source)))
        in_test.append(not held_out.isdisjoint(keys))
        if test_pairs:  # either way round, as the two files may order their languages differently
            for remaining, found in zip(unseen, (keys, keys, (keys, keys[::-1])), strict=True):
                remaining.difference_update(found)

    repeated = np.ones(len(hashes), bool)
    repeated[np.unique(hashes, return_index=True)[1]] = False
    sizes = np.reshape(characters, (-1, 2))
    faults = {
        "empty": sizes.min(axis=1) == 0,
        "duplicates": repeated,
        "untranslated": np.array(copies, bool),
        "disproportionate": np.zeros(len(sizes), bool) if trees else _disproportionate(sizes),
    }
    report: dict[str, Any] = {"pairs": len(hashes)}
    for name, lengths in zip(
        ["source_words"] if trees else ["source_words", "target_words"], np.reshape(words, (-1, 2)).T, strict=False
    ):
        middle, high = np.percentile(lengths, [50, 99], method="nearest").tolist()
        report[name] = {"mean": float(lengths.mean()), "median": middle, "p99": high, "max": int(lengths.max())}
    report |= {name: int(marked.sum()) for name, marked in faults.items()}
    report["examples"] = {name: (np.flatnonzero(marked)[:_EXAMPLES] + 1).tolist() for name, marked in faults.items()}
    if test_pairs:
        report["overlap"] = {
            "test_pairs": len(test_pairs),
            "sources": sum(bool(source) and source not in unseen[0] for source, _ in test_pairs),
            "targets": sum(bool(target) and target not in unseen[1] for _, target in test_pairs),
            "pairs": sum(pair not in unseen[2] for pair in test_pairs),
        }
        faults["in_test"] = np.array(in_test, bool)
    return report, faults
