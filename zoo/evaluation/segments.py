"""Each line's scores as a TSV file, with a row for each line and system."""

from collections.abc import Iterator, Sequence

from zoo.corpora.writing import text_cell
from zoo.metrics.base import References
from zoo.metrics.scorer import Scored


def segment_rows(references: References, systems: Sequence[tuple[str, Sequence[str], Scored]]) -> Iterator[str]:
    """Each system is its name, its hypotheses and their scores. The rows of one line come together."""
    scores = [scored.segments() for _, _, scored in systems]
    known = {"source": references.sources} if references.sources else {}
    known["reference"] = references.first
    yield "\t".join(["line", "system", *scores[0], *known, "hypothesis"]) + "\n"
    for line in range(len(references.first)):
        for (name, hypotheses, _), columns in zip(systems, scores, strict=True):
            numbers = [f"{column[line]:.4f}" for column in columns.values()]
            texts = [text_cell(side[line]) for side in (*known.values(), hypotheses)]
            yield "\t".join([str(line + 1), text_cell(name), *numbers, *texts]) + "\n"
