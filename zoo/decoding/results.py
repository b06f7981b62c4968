"""From a `LineSearch` to what `translate`, `search` and `sample` give."""

from typing import Any, NamedTuple

from zoo.decoding.line_search import LineSearch
from zoo.errors import CorpusError
from zoo.text.glossary import GlossaryLike, as_glossary
from zoo.text.plain_text import Translation, translate_texts
from zoo.text.stretches import beginning_with
from zoo.tokenizers.strings import as_strings


class Hypothesis(NamedTuple):
    """A translation, its summed log-probability, and that divided by the length penalty."""

    text: str
    log_prob: float
    score: float


def translations_of(
    texts: list[str], line_search: LineSearch, split_sentences: bool, glossary: GlossaryLike | None
) -> list[Translation]:
    terms = as_glossary(glossary, line_search.source_language, line_search.target_language(""))
    return translate_texts(
        texts, line_search, split_sentences=split_sentences, glossary=terms, warn=not line_search.rank
    )


def hypotheses(line_search: LineSearch, lines: Any, prefix: Any) -> Any:
    """What `search` and `sample` give."""
    lines, single = line_search.preprocessor.as_sources(lines, "lines")
    prefixes, for_all = as_strings(prefix, "prefix")
    if for_all:
        prefixes *= len(lines)
    if len(prefixes) != len(lines):
        raise CorpusError(f"There are {len(lines)} lines but {len(prefixes)} prefixes; give one, or one for each line.")
    found = line_search.search(lines, prefixes)
    rows = [row for row, of_line in enumerate(found) for _ in of_line]
    texts = line_search.texts([lines[row] for row in rows], [one.ids for of_line in found for one in of_line])
    in_order = (beginning_with(prefixes[row], text) for row, text in zip(rows, texts, strict=True))
    results = [[Hypothesis(next(in_order), one.log_prob, one.score) for one in of_line] for of_line in found]
    return results[0] if single else results
