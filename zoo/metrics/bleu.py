"""BLEU and chrF, from 0 to 100."""

import re
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from zoo.errors import CorpusError
from zoo.languages import language_code
from zoo.metrics.bleu_tokenisers import OWN_TOKENISERS, choose_tokeniser, warn_if_other_script

_INNER_HYPHEN = re.compile(r"(\S)-(\S)")


class References:
    """The right translations of a test set, by which it scores others.

    Args:
        versions: One or more lists, each with a translation of every line.
        language: Theirs, which picks BLEU's tokeniser.
        tokenize: The name of one of sacreBLEU's tokenisers, in place of the language's.
    """

    def __init__(self, versions: Sequence[Sequence[str]], language: str, tokenize: str | None = None) -> None:
        self.first, self.language = versions[0], language_code(language)
        # A further reference may lack a line, and an empty one would count as the shortest.
        self.versions: list[Any] = [self.first, *([line or None for line in version] for version in versions[1:])]
        self.tokeniser = choose_tokeniser(self.language, tokenize)
        warn_if_other_script(self.first, self.language, self.tokeniser)

    def _check(self, hypotheses: Sequence[str]) -> None:
        # sacreBLEU would score the shorter list without a word.
        if len(hypotheses) != len(self.first) or not hypotheses:
            raise CorpusError(
                f"There are {len(hypotheses)} hypotheses for {len(self.first)} references; each needs one."
            )

    def _scorers(self) -> dict[str, Any]:
        bleu = BLEU(force=True, tokenize=self.tokeniser, references=self.versions)
        return {"bleu": bleu, "chrf": CHRF(references=self.versions)}

    def bleu(self, hypotheses: Sequence[str]) -> float:
        self._check(hypotheses)
        return BLEU(force=True, tokenize=self.tokeniser).corpus_score(hypotheses, self.versions).score

    def paper_bleu(self, hypotheses: Sequence[str]) -> float | None:
        """BLEU as the paper measured it: cased, on Moses tokens, with compounds split. It reads above sacreBLEU."""
        from sacremoses import MosesTokenizer  # slow to import

        self._check(hypotheses)
        if self.language in OWN_TOKENISERS:  # Moses cannot find their words
            return None
        moses = MosesTokenizer(lang=self.language)

        def tokenised(lines: Sequence[str]) -> list[str]:
            split = r"\1 ##AT##-##AT## \2"
            return [line and _INNER_HYPHEN.sub(split, moses.tokenize(line, return_str=True)) for line in lines]

        metric = BLEU(tokenize="none", smooth_method="none", force=True)
        return metric.corpus_score(tokenised(hypotheses), list(map(tokenised, self.versions))).score

    def scores(self, hypotheses: Sequence[str]) -> dict[str, Any]:
        self._check(hypotheses)
        metrics = self._scorers()
        matches = sum(line in right for line, *right in zip(hypotheses, *self.versions, strict=True))
        return {name: metric.corpus_score(hypotheses, None).score for name, metric in metrics.items()} | {
            "signature": str(metrics["bleu"].get_signature()),
            "paper_bleu": self.paper_bleu(hypotheses),
            "exact_match": 100 * matches / len(hypotheses),
        }

    def compare(self, hypotheses: Sequence[str], baseline: Sequence[str]) -> dict[str, Any]:
        """For BLEU and chrF: the gain over `baseline`, and its p-value by sacreBLEU's paired bootstrap."""
        from sacrebleu.significance import PairedTest

        self._check(hypotheses)
        self._check(baseline)
        metrics, systems = self._scorers(), [("baseline", baseline), ("system", hypotheses)]
        signatures, results = PairedTest(systems, metrics, None, test_type="bs")()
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
