"""The word error rate by jiwer: in percent, over the whole set, lower-cased and without punctuation."""

import importlib.metadata
from collections.abc import Sequence

from zoo.metrics.base import Measure, References, Score


def wer(references: References) -> Measure:
    import jiwer  # slow to import

    without_punctuation = jiwer.RemovePunctuation()
    signature = f"nrefs:1|case:lc|punct:no|jiwer:{importlib.metadata.version('jiwer')}"

    def plain(text: str) -> str:
        return " ".join(without_punctuation(text.lower()).split())

    def errors_and_words(hypothesis: str, reference: str) -> tuple[int, int]:
        found = jiwer.process_words(plain(reference), plain(hypothesis))
        missed = found.substitutions + found.deletions
        return missed + found.insertions, missed + found.hits

    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        counts = list(map(errors_and_words, hypotheses, references.first))
        return {"wer": Score.from_counts(counts, lambda sums: 100 * sums[0] / max(1, sums[1]), signature)}

    return measure
