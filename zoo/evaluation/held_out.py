"""A test set, and the files of translations that go with it."""

import dataclasses
import re
from pathlib import Path
from typing import Any, NamedTuple

from zoo.corpora.corpus import Corpus, holds_trees
from zoo.corpora.files import existing_file, peek_text
from zoo.corpora.formats.aligned import read_segments
from zoo.corpora.formats.po import PO_START
from zoo.corpora.formats.wmt_xml import WMT_XML_START, SegmentId, WmtXml
from zoo.corpora.formats.workbook import is_workbook
from zoo.corpora.outputs import extension_of
from zoo.corpora.reading import Reading
from zoo.corpora.tokenised_text import warn_if_preprocessed
from zoo.corpora.treebank import begins_a_tree, read_hypotheses
from zoo.corpora.writing import CORPUS_EXTENSIONS
from zoo.errors import CorpusError
from zoo.languages import is_widely_written, language_code
from zoo.metrics.brackets import Rules, bracket_scores
from zoo.trees import Tree

_DELIMITER = re.compile(r"\t|[,;]\S")  # in prose, a space follows a comma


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
        corpus, ids = _read_pairs(files, reading), None
        if xml and len(files) == 1:
            source, reference = xml.sides(reading)
            ids, named = xml.shared_ids(source, reference), reference.language
        elif xml:
            ids, named = list(xml.only("ref")), xml.of_kind("ref")[0].language
        return cls(corpus, language_code(language or named or _language_in_name(files[-1])), reading.encoding, ids)

    @classmethod
    def of_references(cls, path: Path, reading: Reading, language: str | None) -> "HeldOutSet":
        """A set that has no sources."""
        named, ids = reading.languages[1] if reading.languages else None, None
        if xml := _as_wmt_xml(path, reading.encoding):
            ids, named = list(xml.only("ref")), xml.of_kind("ref")[0].language
        lines = list(read_segments(path, reading.encoding, "ref"))
        while lines and not lines[-1]:
            lines.pop()
        if not lines:
            raise CorpusError(f"{path} holds no references.")
        if begins_a_tree("\n".join(lines[:10])):
            raise CorpusError(f"{path} holds trees; give it as --test={path}.")
        if extension_of(path) in (".tsv", ".csv") and all(re.search("[\t,;]", line) for line in lines):
            raise CorpusError(f"{path} is a table, but --reference takes one text a line; give it as --test={path}.")
        warn_if_preprocessed(lines, str(path))
        code = language_code(language or named or _language_in_name(path))
        return cls(Corpus([], lines), code, reading.encoding, ids)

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


def _language_in_name(path: Path) -> str:
    """As in test.zh, or else German."""
    code = extension_of(path).removeprefix(".")
    return code if is_widely_written(code) else "de"


def _read_pairs(files: list[Path], reading: Reading) -> Corpus:
    if len(files) == 1 and not reading.trees and _is_one_side(files[0], reading.encoding):
        raise CorpusError(
            f"{files[0]} has one text a line, but --test takes pairs. Give both sides as --test=SOURCE,TARGET, "
            f"or with --hypotheses give --reference={files[0]} in its place."
        )
    return Corpus.read(files, reading)


def _is_one_side(path: Path, encoding: str | None) -> bool:
    """Whether it is plain prose. The reader of tables would cut that at its commas, and complain of the rows."""
    if not path.is_file() or extension_of(path) in CORPUS_EXTENSIONS or is_workbook(path):
        return False
    start = peek_text(path, encoding)[0]
    if start[:1] in "<[{" or begins_a_tree(start) or PO_START.match(start):
        return False
    lines = list(filter(None, start.splitlines()))
    has_cells = 2 * sum(bool(_DELIMITER.search(line)) for line in lines) >= len(lines)
    return not has_cells and not any(all(mark in line for line in lines) for mark in ",;")


def _as_wmt_xml(path: Path, encoding: str | None) -> WmtXml | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    start, pieces = peek_text(path, encoding)
    return WmtXml(pieces, str(path)) if WMT_XML_START.match(start) else None
