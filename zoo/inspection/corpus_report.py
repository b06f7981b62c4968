"""What is in a corpus, and what may be wrong with it. It keeps a few numbers for each pair, not the text."""

import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from zoo.corpora.corpus import Corpus
from zoo.corpora.reading import Pair

# One side has over this many times the other's characters, with some slack for short pairs.
_RATIO, _SLACK = 2.5, 10
_EXAMPLES = 3


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def corpus_report(pairs: Iterable[Pair], test: Corpus | None = None, *, trees: bool = False) -> dict[str, Any]:
    """Counts, lengths in words, and under `"examples"` the numbers of the first pairs with each fault."""
    test_pairs = [(_key(source), _key(target)) for source, target in zip(*test, strict=True)] if test else []
    unseen = [{side for side in sides if side} for sides in zip(*test_pairs, strict=True)] + [set(test_pairs)]
    words, hashes, flags = array.array("i"), array.array("q"), array.array("b")
    for pair in pairs:
        source, target = keys = _key(pair[0]), _key(pair[1])
        words.extend((len(source.split()), len(target.split())))
        hashes.append(hash(pair))
        shorter, longer = sorted(map(len, keys))
        untranslated = source == target and any(map(str.isalpha, source))
        flags.extend((not shorter, untranslated, bool(shorter) and not trees and longer > _RATIO * shorter + _SLACK))
        if test_pairs:  # either way round, as the two files may order their languages differently
            for remaining, found in zip(unseen, (keys, keys, (keys, keys[::-1])), strict=True):
                remaining.difference_update(found)

    repeated = np.ones(len(hashes), bool)
    repeated[np.unique(hashes, return_index=True)[1]] = False
    empty, untranslated, disproportionate = np.array(flags, bool).reshape(-1, 3).T
    faults = {
        "empty": empty,
        "duplicates": repeated,
        "untranslated": untranslated,
        "disproportionate": disproportionate,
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
    return report
