"""`zoo eval`'s scores, for people to read."""

from collections.abc import Sequence

from zoo.cli.tables import print_table, print_wide_table
from zoo.metrics.names import decimals_of, label_of
from zoo.metrics.scorer import Report

_LONG_LABELS = {
    "bleu": "BLEU (sacreBLEU)",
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


def print_scores(report: Report) -> None:
    """One system, with a row for each score."""
    if "short" in report:
        short = report["short"]
        rows = [[label, _number(report[key]), _number(short.get(key))] for key, label in _PARSING.items()]
        print_table(["score", "all", f"up to {short['cutoff']} words"], [row for row in rows if row[1]])
        return
    rows = [[_LONG_LABELS.get(key, label_of(key)), _with_interval(report, key)] for key in _keys([report])]
    print_table(["score", "value"], rows)
    _print_notes(report)


def print_comparison(systems: Sequence[tuple[str, Report]]) -> None:
    """Several systems, with a row for each. Under a system's row is its difference from the first."""
    keys, rows = _keys([report for _, report in systems]), []
    for name, report in systems:
        rows.append([name, *(_with_interval(report, key) for key in keys)])
        if "baseline" in report:
            rows.append(["  difference", *(_difference(report, key) for key in keys)])
    print_wide_table(["system", *map(label_of, keys)], rows)
    _print_notes(systems[-1][1])


def _keys(reports: Sequence[Report]) -> list[str]:
    keys = ("f1", "precision", "recall", "perplexity") if "short" in reports[0] else reports[0]
    return [key for key in keys if any(isinstance(report[key], int | float) for report in reports)]


def _with_interval(report: Report, key: str) -> str:
    value = _number(report[key], decimals_of(key))
    if key not in report.get("intervals", ()):
        return value
    low, high = report["intervals"][key]
    return f"{value} ± {(high - low) / 2:.{decimals_of(key)}f}"


def _difference(report: Report, key: str) -> str:
    if not isinstance(versus := report["baseline"].get(key), dict):
        return ""
    test = "" if versus["p_value"] is None else f" p={versus['p_value']:.3f}"
    return f"{versus['difference']:+.{decimals_of(key)}f}{test}"


def _print_notes(report: Report) -> None:
    signatures = dict(report.get("signatures", {}))
    labels: dict[str, str] = {}
    bootstrap = signatures.pop("intervals", None)
    for key, signature in signatures.items():
        labels.setdefault(signature, label_of(key))  # the scores of one metric share theirs
    for signature, label in labels.items():
        print(f"{label} signature: {signature}")
    if report.get("intervals"):
        print(f"± is half of the 95% interval ({bootstrap}).")
    if "baseline" in report:
        print("Differences are from the first system, and p is by a paired bootstrap.")


def _number(value: float | None, decimals: int = 2) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.{decimals}f}"
