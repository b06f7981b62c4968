"""WMT's XML, which since 2021 holds a test set's sources, references and systems' output in one file."""

import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from defusedxml import DefusedXmlException, ElementTree

from zoo.corpora.lines import MAX_LINE_LENGTH, one_line
from zoo.corpora.reading import Pair, Reading, announced
from zoo.errors import CorpusError, ZooWarning
from zoo.languages import language_code

WMT_XML_START = re.compile(r"(<\?xml[^>]*>\s*|<!DOCTYPE[^>]*>\s*|<!--.*?-->\s*)*<dataset[\s>]", re.DOTALL)

# A document's id, and a segment's.
SegmentId = tuple[str, str]


class Version(NamedTuple):
    """The source (`src`), one translator's reference (`ref`) or one system's output (`hyp`)."""

    kind: str
    author: str
    language: str

    def __str__(self) -> str:
        return f"<{self.kind}> {self.author} ({self.language})".replace("  ", " ")


class WmtXml:
    """Each version's segments. A test set is small, so it is read whole."""

    def __init__(self, pieces: Iterable[str], name: str) -> None:
        self.name = name
        self.versions: dict[Version, dict[SegmentId, str]] = {}
        try:
            root = ElementTree.fromstring("".join(pieces).lstrip("\ufeff \t\r\n"))
        except DefusedXmlException:
            raise CorpusError(f"{name} declares XML entities; none is expanded.") from None
        except ElementTree.ParseError as error:
            raise CorpusError(f"{name} is not well-formed XML: {error}.") from None
        for number, document in enumerate(root.iter("doc"), start=1):
            for part in document:
                author = part.get("translator") or part.get("system") or ""
                segments = self.versions.setdefault(Version(part.tag, author, language_code(part.get("lang", ""))), {})
                for place, segment in enumerate(part.iter("seg"), start=1):
                    key = document.get("id", str(number)), segment.get("id", str(place))
                    text = one_line("".join(segment.itertext())).strip()
                    if key in segments or len(text) > MAX_LINE_LENGTH:
                        problem = "comes twice" if key in segments else f"is over {MAX_LINE_LENGTH:,} characters"
                        raise CorpusError(f"{name}: segment {key[1]} of the document {key[0]} {problem}.")
                    segments[key] = text

    def of_kind(self, kind: str) -> list[Version]:
        if not (found := [version for version in self.versions if version.kind == kind]):
            raise CorpusError(f"{self.name} holds no <{kind}>, only {', '.join(map(str, self.versions)) or 'markup'}.")
        return found

    def only(self, kind: str) -> dict[SegmentId, str]:
        if len(found := self.of_kind(kind)) > 1:
            raise CorpusError(f"{self.name} holds {' and '.join(map(str, found))}; give a file with one of them.")
        return self.versions[found[0]]

    def sides(self, reading: Reading) -> tuple[Version, Version]:
        """The source and the first reference in the wanted languages, or the versions that `--columns` names."""
        if reading.columns:
            source, target = map(self._named, reading.columns)
            return source, target
        wanted = tuple(map(language_code, reading.languages or ()))
        for source in self.of_kind("src"):
            for reference in self.of_kind("ref"):
                if wanted in ((), (source.language, reference.language)):
                    return source, reference
                if wanted == (reference.language, source.language):
                    return reference, source
        listed = ", ".join(map(str, self.versions))
        raise CorpusError(f"{self.name} has {listed}, not {' and '.join(wanted)}; choose with --languages.")

    def _named(self, name: str) -> Version:
        found = [version for version in self.versions if name in (version.kind, version.author)]
        if len(found) != 1:
            raise CorpusError(f"--columns names {name!r}, but {self.name} has {', '.join(map(str, self.versions))}.")
        return found[0]

    def shared_ids(self, source: Version, target: Version) -> list[SegmentId]:
        return [key for key in self.versions[source] if key in self.versions[target]]

    def pairs(self, reading: Reading) -> Iterator[Pair]:
        source, target = self.sides(reading)
        sources, targets, shared = self.versions[source], self.versions[target], self.shared_ids(source, target)
        if lacking := len(sources.keys() | targets.keys()) - len(shared):
            message = f"{self.name}: {lacking:,} segments lack {source} or {target}, and are left out."
            warnings.warn(message, ZooWarning, stacklevel=2)
        others = [
            version.author for version in self.versions if version.kind == "ref" and version not in (source, target)
        ]
        chosen = str(target) + (f" (--columns=src,{others[0]} takes another)" if others else "")
        return announced(((sources[key], targets[key]) for key in shared), self.name, str(source), chosen, reading)
