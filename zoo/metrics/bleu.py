"""BLEU and chrF, from 0 to 100."""

import operator
import re
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from zoo.errors import CorpusError

_INNER_HYPHEN = re.compile(r"(\S)-(\S)")


def _check(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    # sacreBLEU would score the shorter list without a word.
    if len(hypotheses) != len(references) or not references:
        raise CorpusError(f"There are {len(hypotheses)} hypotheses for {len(references)} references; each needs one.")


def bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    _check(hypotheses, references)
    return BLEU(force=True).corpus_score(hypotheses, [references]).score


def paper_bleu(hypotheses: Sequence[str], references: Sequence[str], language: str) -> float:
    """BLEU as the paper measured it: cased, on Moses tokens, with compounds split. It reads above sacreBLEU."""
    from sacremoses import MosesTokenizer  # slow to import

    _check(hypotheses, references)
    moses = MosesTokenizer(lang=language)

    def tokenised(lines: Sequence[str]) -> list[str]:
        return [_INNER_HYPHEN.sub(r"\1 ##AT##-##AT## \2", moses.tokenize(line, return_str=True)) for line in lines]

    metric = BLEU(tokenize="none", smooth_method="none", force=True)
    return metric.corpus_score(tokenised(hypotheses), [tokenised(references)]).score


def translation_scores(hypotheses: Sequence[str], references: Sequence[str], language: str) -> dict[str, Any]:
    _check(hypotheses, references)
    metric = BLEU(force=True)
    return {
        "bleu": metric.corpus_score(hypotheses, [references]).score,
        "chrf": CHRF().corpus_score(hypotheses, [references]).score,
        "signature": str(metric.get_signature()),
        "paper_bleu": paper_bleu(hypotheses, references, language),
        "exact_match": 100 * sum(map(operator.eq, hypotheses, references)) / len(references),
    }


def paired_bootstrap(hypotheses: Sequence[str], baseline: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    """For BLEU and chrF: the gain over `baseline`, and its p-value by sacreBLEU's paired bootstrap."""
    from sacrebleu.significance import PairedTest

    _check(hypotheses, references)
    _check(baseline, references)
    metrics = {"bleu": BLEU(force=True, references=[references]), "chrf": CHRF(references=[references])}
    signatures, results = PairedTest([("baseline", baseline), ("system", hypotheses)], metrics, None, test_type="bs")()
    comparison = {}
    for name, key in zip(metrics, signatures, strict=True):
        before, after = results[key]
        comparison[name] = {
            "baseline": float(before.score),
            "difference": float(after.score - before.score),
            # With nothing to resample, sacreBLEU would call a difference of zero significant.
            "p_value": float(after.p_value) if list(hypotheses) != list(baseline) else 1.0,
            "signature": str(signatures[key]),
        }
    return comparison
