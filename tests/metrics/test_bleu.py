import math

import pytest
from zoo.metrics.bleu import References

from zoo.errors import CorpusError

pytestmark = pytest.mark.any_backend


def bleu(hypotheses, references):
    return References([references], "de").bleu(hypotheses)


def test_the_papers_bleu_splits_compounds():
    hypothesis, reference = ["Ein Rot-Kreuz Wagen steht hier."], ["Ein Rot-Kreuz Wagen steht dort."]
    # Counted by n-gram: Ein Rot ##AT##-##AT## Kreuz Wagen steht hier .
    assert References([reference], "de").paper_bleu(hypothesis) == pytest.approx(
        100 * math.prod([7 / 8, 5 / 7, 4 / 6, 3 / 5]) ** 0.25
    )
    assert bleu(hypothesis, reference) == pytest.approx(100 * math.prod([5 / 6, 3 / 5, 2 / 4, 1 / 3]) ** 0.25)


def test_unequal_lists_are_refused():
    with pytest.raises(CorpusError, match="1 hypotheses for 2 references"):
        bleu(["a"], ["a", "b"])


def test_the_bootstrap_tells_a_real_gain_from_none():
    references = [f"this is sentence number {i} of the test" for i in range(40)]
    worse = [line.replace("of", "in") if i % 3 else line for i, line in enumerate(references)]
    gain = References([references], "en").compare(references, worse)["bleu"]
    assert gain["difference"] == pytest.approx(100 - bleu(worse, references))
    assert gain["p_value"] < 0.01
    assert References([references], "en").compare(worse, worse)["bleu"]["p_value"] == 1
