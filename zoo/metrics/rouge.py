"""ROUGE's F-measures by Google's rouge-score, in percent."""

import importlib.metadata
from collections.abc import Sequence

import regex

from zoo.metrics.base import Measure, References, Score

_KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])+")


class _AnyScript:
    """rouge-score's own tokeniser keeps only a to z and digits, so Russian or Chinese would always score 0."""

    def tokenize(self, text: str) -> list[str]:
        return _WORD.findall(text.lower())


def rouge(references: References) -> Measure:
    import sentencex
    from rouge_score import rouge_scorer, tokenizers  # slow to import

    letters = "".join(filter(str.isalpha, "".join(references.first)))
    is_latin = 2 * len(regex.findall(r"\p{Latin}", letters)) >= len(letters)
    scorer = rouge_scorer.RougeScorer(_KINDS, tokenizer=tokenizers.DefaultTokenizer() if is_latin else _AnyScript())
    signature = (
        f"{references.signature}|tok:{'default' if is_latin else 'unicode'}|stem:no|"
        f"rouge-score:{importlib.metadata.version('rouge-score')}"
    )

    def in_lines(text: str) -> str:
        """ROUGE-Lsum takes a sentence from each line. To the other kinds, a line break is a space."""
        return "\n".join(sentencex.segment(references.language, text))

    answers = [list(map(in_lines, right)) for right in references.by_line()]

    def measure(hypotheses: Sequence[str]) -> dict[str, Score]:
        found = [scorer.score_multi(right, in_lines(line)) for line, right in zip(hypotheses, answers, strict=True)]
        return {kind: Score.mean_of([100 * line[kind].fmeasure for line in found], signature) for kind in _KINDS}

    return measure
