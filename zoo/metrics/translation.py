"""sacreBLEU's metrics, the paper's BLEU, and exact matches. All are in percent."""

import functools
import re
from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric as SacreMetric

from zoo.metrics.base import Measure, References, Score
from zoo.metrics.bleu_tokenisers import OWN_TOKENISERS, choose_tokeniser, warn_if_other_script
from zoo.metrics.sacrebleu_internals import counts_of_each_line, score_of

_INNER_HYPHEN = re.compile(r"(\S)-(\S)")


def bleu(references: References) -> Measure:
    tokeniser = choose_tokeniser(references.language, references.tokenize)
    warn_if_other_script(references.first, references.language, tokeniser)
    metric = BLEU(force=True, tokenize=tokeniser, references=_versions(references))
    # As in sacreBLEU's --sentence-level: a line of three words would otherwise score 0 for its lack of 4-grams.
    return _measure("bleu", metric, for_a_line=BLEU(effective_order=True))


def chrf(references: References) -> Measure:
    return _measure("chrf", CHRF(references=_versions(references)))


def chrf_plus_plus(references: References) -> Measure:
    return _measure("chrf++", CHRF(word_order=2, references=_versions(references)))


def ter(references: References) -> Measure:
    unspaced = references.language in ("zh", "ja")  # a whole sentence would be one word
    return _measure("ter", TER(normalized=unspaced, asian_support=unspaced, references=_versions(references)))


def paper_bleu(references: References) -> Measure:
    """BLEU as the paper measured it: cased, on Moses tokens, with compounds split. It reads above sacreBLEU."""
    from sacremoses import MosesTokenizer  # slow to import

    if references.language in OWN_TOKENISERS:  # Moses cannot find their words
        return lambda _: {"paper_bleu": Score(None)}
    moses = MosesTokenizer(lang=references.language)

    def tokenised(lines: Sequence[str]) -> list[str]:
        return [_INNER_HYPHEN.sub(r"\1 ##AT##-##AT## \2", moses.tokenize(line, return_str=True)) for line in lines]

    versions = _versions(References([tokenised(version) for version in references.versions]))
    measure = _measure("paper_bleu", BLEU(tokenize="none", smooth_method="none", force=True, references=versions))
    return lambda hypotheses: measure(tokenised(hypotheses))


def exact_match(references: References) -> Measure:
    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        matches = [100 * (line in right) for line, right in zip(hypotheses, references.by_line(), strict=True)]
        return {"exact_match": Score.mean_of(matches)}

    return measure


def _versions(references: References) -> list[Sequence[str | None]]:
    """To sacreBLEU, None is no reference. An empty one would count as the shortest."""
    return [references.first, *([line or None for line in version] for version in references.versions[1:])]


def _measure(key: str, metric: SacreMetric, for_a_line: SacreMetric | None = None) -> Measure:
    """Each line is counted once, for the score, its interval and the line's own score."""
    formula, line_formula = functools.partial(score_of, metric), functools.partial(score_of, for_a_line or metric)

    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        counts = counts_of_each_line(metric, hypotheses)
        return {key: Score.from_counts(counts, formula, str(metric.get_signature()), line_formula)}

    return measure
