"""A test set, and the files of translations that go with it."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from zoo.corpora.corpus import Corpus, holds_trees
from zoo.corpora.files import existing_file, peek_text
from zoo.corpora.formats.aligned import read_segments
from zoo.corpora.formats.wmt_xml import WMT_XML_START, SegmentId, WmtXml
from zoo.corpora.outputs import extension_of
from zoo.corpora.reading import Reading
from zoo.corpora.tokenised_text import warn_if_preprocessed
from zoo.corpora.treebank import read_hypotheses
from zoo.errors import CorpusError
from zoo.languages import is_widely_written, language_code
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.trees import Tree


class HeldOutSet(NamedTuple):
    """A corpus to score on, and the language of its targets. WMT's XML also gives each pair an id."""

    corpus: Corpus
    language: str
    encoding: str | None
    ids: list[SegmentId] | None

    @classmethod
    def read(cls, files: list[Path], reading: Reading, model: Any, language: str | None) -> "HeldOutSet":
        """The sides are those that `reading` names, else the model's; without either, `language` is the target."""
        xml = _as_wmt_xml(files[-1], reading.encoding)
        named = reading.languages[1] if reading.languages else model.target_language if model else None
        if model:
            reading = reading.for_recipe(model.recipe.replace(target_language=model.target_language))
        elif not reading.languages and not xml and len(files) == 1:
            target = language or "de"
            reading = dataclasses.replace(reading, languages=("de" if language_code(target) == "en" else "en", target))
        corpus, ids = Corpus.read(files, reading), None
        if xml and len(files) == 1:
            source, reference = xml.sides(reading)
            ids, named = xml.shared_ids(source, reference), reference.language
        elif xml:
            ids, named = list(xml.only("ref")), xml.of_kind("ref")[0].language
        elif not named and is_widely_written(code := extension_of(files[-1]).removeprefix(".")):  # as in test.zh
            named = code
        return cls(corpus, language_code(language or named or "de"), reading.encoding, ids)

    @property
    def holds_trees(self) -> bool:
        return holds_trees(self.corpus.targets[0])

    def translations(self, path: Path, kind: str) -> list[str]:
        """A system's output (`hyp`) or a further reference (`ref`), with one line for each pair."""
        path, count = existing_file(path), len(self.corpus.targets)
        if self.ids and (xml := _as_wmt_xml(path, self.encoding)):
            segments = xml.only(kind)
            if missing := next((key for key in self.ids if key not in segments), None):
                raise CorpusError(f"{path} lacks segment {missing[1]} of the test set's document {missing[0]}.")
            return [segments[key] for key in self.ids]
        lines = list(read_segments(path, self.encoding, kind))
        while len(lines) > count and not lines[-1]:
            lines.pop()
        if len(lines) != count:
            what = "hypotheses" if kind == "hyp" else "lines"
            raise CorpusError(f"{path} has {len(lines)} {what} for {count} references; each needs one.")
        warn_if_preprocessed(lines, str(path))
        return lines

    def score_trees(self, path: Path, rules: Rules | None) -> tuple[dict[str, Any], list[str]]:
        """The bracket scores of a parser's output, and its trees."""
        trees = read_hypotheses(path, len(self.corpus.targets), self.encoding)
        scores = bracket_scores(trees, [Tree.from_string(tree) for tree in self.corpus.targets], rules)
        return scores, [str(tree or "") for tree in trees]


def _as_wmt_xml(path: Path, encoding: str | None) -> WmtXml | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    start, pieces = peek_text(path, encoding)
    return WmtXml(pieces, str(path)) if WMT_XML_START.match(start) else None
