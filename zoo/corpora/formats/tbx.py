"""TBX term bases, of 2008 and of 2019. No DTD is fetched, and no entity of the file's own is expanded."""

import dataclasses
from collections.abc import Iterator

from defusedxml import DefusedXmlException, ElementTree

from zoo.corpora.reading import Pair
from zoo.errors import CorpusError
from zoo.languages import is_regional, language_code

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_STATUS_NOTES = ("administrativeStatus", "normativeAuthorization", "usageStatus", "Status")
_WITH_TEXT = ("term", "termNote", "descrip", *_STATUS_NOTES)
# A term with another status, or with none, has the rank 1.
_RANKS = {"preferred": 0, "deprecated": 2, "superseded": 2, "notrecommended": 2, "obsolete": 2, "forbidden": 2}
_NOT_TO_BE_WRITTEN = 2


@dataclasses.dataclass
class _Term:
    language: str
    is_regional: bool
    line: int
    text: str = ""
    rank: int = 1


def tbx_terms(text: str, name: str, languages: Pair) -> Iterator[tuple[int, str, str]]:
    """Each of a concept's source terms, with its line and the concept's preferred translation."""
    concepts, (source, target) = _Collector(name).concepts(text), map(language_code, languages)
    found = dict.fromkeys(term.language for concept in concepts for term in concept)
    if found and not (source in found and target in found):
        raise CorpusError(f"{name} has terms in {', '.join(found)}, but the model translates {source} to {target}.")
    for concept in concepts:
        allowed = [term for term in concept if term.language == target and term.rank < _NOT_TO_BE_WRITTEN]
        if best := min(allowed, key=lambda term: (term.is_regional, term.rank), default=None):
            yield from ((term.line, term.text, best.text) for term in concept if term.language == source)


def tbx_languages(text: str, name: str) -> list[str]:
    return list(dict.fromkeys(term.language for concept in _Collector(name).concepts(text) for term in concept))


class _Collector:
    def __init__(self, name: str) -> None:
        self.name, self._parser = name, ElementTree.XMLParser(target=self)
        self._concepts: list[list[_Term]] = []
        self._in_term = False  # a status outside a term is its concept's
        self._began, self._language, self._text, self._note = False, "", "", ""

    def concepts(self, text: str) -> list[list[_Term]]:
        try:
            self._parser.feed(text)
            self._parser.close()
        except DefusedXmlException:
            raise CorpusError(f"{self.name} declares XML entities; none is expanded.") from None
        except ElementTree.ParseError as error:
            raise CorpusError(f"{self.name} is not well-formed XML: {error}.") from None
        return [[term for term in concept if term.text] for concept in self._concepts]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        if not self._began and tag not in ("tbx", "martif"):
            raise CorpusError(f"{self.name} is XML with the root <{tag}>, but a glossary is TBX, TSV or CSV.")
        self._began = True
        if tag in ("conceptEntry", "termEntry"):
            self._concepts.append([])
        elif tag in ("langSec", "langSet"):
            self._language = attributes.get(_LANGUAGE) or attributes.get("lang", "und")
        elif tag == "term" and self._concepts:
            line = self._parser.parser.CurrentLineNumber
            self._concepts[-1].append(_Term(language_code(self._language), is_regional(self._language), line))
            self._in_term = True
        if tag in _WITH_TEXT:
            self._text, self._note = "", attributes.get("type", tag)

    def data(self, text: str) -> None:
        if self._note:
            self._text += text

    def end(self, tag: str) -> None:
        tag = tag.rpartition("}")[2]
        if tag in ("tig", "ntig", "termSec"):
            self._in_term = False
        if tag not in _WITH_TEXT or not self._in_term:
            return
        term = self._concepts[-1][-1]
        if tag == "term":
            term.text = self._text.strip()
        elif self._note in _STATUS_NOTES:
            status = "".join(self._text.lower().split())
            term.rank = next((rank for word, rank in _RANKS.items() if status.startswith(word)), 1)
        self._note = ""

    def close(self) -> None:
        """The parser asks for a result, and the concepts are kept already."""
