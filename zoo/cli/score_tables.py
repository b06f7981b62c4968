"""`zoo eval`'s scores, for people to read."""

from typing import Any

from zoo.cli.tables import print_table

_TRANSLATION = {
    "bleu": "BLEU (sacreBLEU)",
    "chrf": "chrF",
    "paper_bleu": "BLEU as in the paper (tokenised, compounds split)",
    "perplexity": "perplexity per piece",
    "exact_match": "lines exactly right, %",
    "terms": "glossary terms in the sources",
    "term_use": "of them used, %",
}
_PARSING = {
    "f1": "bracket F1",
    "precision": "precision",
    "recall": "recall",
    "complete_match": "complete match, %",
    "average_crossing": "crossing brackets a sentence",
    "tagging_accuracy": "tagging accuracy",
    "perplexity": "perplexity per symbol",
    "sentences": "sentences",
    "errors": "error sentences",
    "skipped": "skipped sentences",
    "valid": "valid sentences",
    "matched": "matched brackets",
    "gold_brackets": "gold brackets",
    "test_brackets": "test brackets",
}


def print_scores(scores: dict[str, Any]) -> None:
    if "f1" in scores:
        short = scores["short"]
        rows = [[label, _number(scores[key]), _number(short.get(key))] for key, label in _PARSING.items()]
        print_table(["score", "all", f"up to {short['cutoff']} words"], [row for row in rows if row[1]])
        return
    rows = []
    for key, label in _TRANSLATION.items():
        if scores.get(key) is not None:
            rows.append([label, _number(scores[key])])
            if versus := scores.get("baseline", {}).get(key):
                rows[-1] += [f"{versus['baseline']:.2f}", f"{versus['difference']:+.2f}", f"{versus['p_value']:.3f}"]
    print_table(["score", "value", *(["baseline", "difference", "p"] if "baseline" in scores else [])], rows)
    if "signature" in scores:
        print(f"signature: {scores['signature']}")


def _number(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.2f}"
