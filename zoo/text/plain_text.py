"""Plain text as a format: each line is a segment. There is one output for each input, and nothing is lost silently."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import regex

from zoo.corpora.lines import MAX_LINE_LENGTH
from zoo.errors import CorpusError
from zoo.text.finding import with_codes_found
from zoo.text.glossary import Glossary
from zoo.text.model import SentenceModel
from zoo.text.pipeline import Outcome, Pipeline
from zoo.text.segment import Segment

# Tabs too, as they part a table's cells.
_BREAK = regex.compile(r"([\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+)")


class Translated(NamedTuple):
    """A sentence, and where it starts in its text and in the translation."""

    source: str
    outcome: Outcome
    source_start: int
    start: int


class Translation(NamedTuple):
    source: str
    text: str
    sentences: list[Translated]


def translate_texts(
    texts: list[str],
    model: SentenceModel,
    *,
    split_sentences: bool = True,
    glossary: Glossary | None = None,
    each_anew: bool = False,
    warn: bool = True,
) -> list[Translation]:
    """Equal sentences are translated once, unless `each_anew` says that the model draws at random."""
    pipeline = Pipeline(model, split_sentences, glossary, each_anew)
    lines_of_each = [list(_lines(text, model)) for text in texts]
    results = iter(pipeline.translate([line for lines in lines_of_each for line in lines]))
    translations = []
    for lines in lines_of_each:
        source, text, sentences = "", "", []
        for line, parts in zip(lines, results, strict=False):
            pipeline.note_faults(line, parts)
            for part in parts:
                part_source, part_text = line.with_text(part.source).written(), line.with_text(part.text).written()
                if isinstance(part, Outcome):
                    sentences.append(Translated(part_source, part._replace(text=part_text), len(source), len(text)))
                source += part_source
                text += part_text
        translations.append(Translation(source, text, sentences))
    if warn:
        pipeline.warn()
    return translations


def _lines(text: str, model: SentenceModel) -> Iterator[Segment]:
    """With the breaks between them. A line's tag holds until another line has one."""
    if max(map(len, text.split("\n"))) > MAX_LINE_LENGTH:
        raise CorpusError(f"A line may have {MAX_LINE_LENGTH:,} characters at most: {text[:40]!r}...")
    tag = ""
    for line in _BREAK.split(text):
        if line_tag := model.leading_tag(line.lstrip()):
            indent, _, rest = line.partition(line_tag)
            tag, line = line_tag, indent + rest.lstrip()
        yield dataclasses.replace(with_codes_found(Segment.of([line])), tag=tag)
