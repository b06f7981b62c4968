"""A TOML file that lists a run's corpora, each with its languages and its share."""

import collections
import dataclasses
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from zoo.corpora.corpus import corpus_files, stream_pairs
from zoo.corpora.files import existing_file
from zoo.corpora.formats.aligned import read_segments
from zoo.corpora.lines import read_lines
from zoo.corpora.reading import Pair, Reading
from zoo.corpora.sameness import as_compared
from zoo.errors import ConfigError, CorpusError
from zoo.languages import is_language, is_regional, language_code
from zoo.settings.base import Settings, check_keys

_HOLDS_PAIRS = re.compile(r"\.(tsv|csv|jsonl?|ndjson|tmx|xml|po|xliff|xlf|xlsx)(\.\w+)?$", re.IGNORECASE)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Listed(Settings):
    """One `[[corpus]]`; docs/mixing.md describes its keys. `files` and `dev` hold the paths of each corpus."""

    files: list[list[Path]]
    languages: list[str]
    dev: list[list[Path]] = dataclasses.field(default_factory=list)
    weight: float | None = None
    tag: str = ""
    both_ways: bool = False
    through: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("weight")
        if len(self.languages) != 2:
            raise ConfigError(f'languages must be two, as in ["en", "de"], but is {self.languages}.')
        for language in [*self.languages, *filter(None, [self.through])]:
            if not (isinstance(language, str) and is_language(language)):
                raise ConfigError(f"languages has {language!r}, which is no language's code or name.")
        self._reading(self.languages, quiet=True)

    def _reading(self, languages: Sequence[str], *, quiet: bool) -> Reading:
        return Reading.of(languages=languages, columns=self.columns, encoding=self.encoding, trees=False, quiet=quiet)

    def pairs(self, corpora: list[list[Path]], unwanted: frozenset[str], *, quiet: bool) -> Iterator[Pair]:
        def read(files: list[Path], languages: Sequence[str]) -> Iterator[Pair]:
            pairs = stream_pairs(files, self._reading(languages, quiet=quiet))
            return (pair for pair in pairs if not unwanted or unwanted.isdisjoint(map(as_compared, pair)))

        if not self.through:
            return read(corpora[0], self.languages)
        return _joined(
            *(read(files, (self.through, language)) for files, language in zip(corpora, self.languages, strict=True))
        )


def _joined(first: Iterator[Pair], second: Iterator[Pair]) -> Iterator[Pair]:
    """The targets that share a source. Of a sentence's several translations each is used, but not every two."""
    translations: dict[str, tuple[list[str], list[str]]] = collections.defaultdict(lambda: ([], []))
    for source, target in first:
        translations[source][0].append(target)
    for source, target in second:
        if source.strip() and source in translations:
            translations[source][1].append(target)
    for ours, theirs in translations.values():
        for place in range(max(len(ours), len(theirs)) if theirs else 0):
            yield ours[place % len(ours)], theirs[place % len(theirs)]


class Direction(NamedTuple):
    """A listed corpus, one way round."""

    name: str
    corpus: Listed
    is_reversed: bool

    @property
    def languages(self) -> Pair:
        return self._turned((self.corpus.languages[0], self.corpus.languages[1]))

    def _turned(self, pair: Pair) -> Pair:
        return (pair[1], pair[0]) if self.is_reversed else pair

    def training_pairs(self, unwanted: frozenset[str], *, quiet: bool) -> Iterator[Pair]:
        pairs = map(self._turned, self.corpus.pairs(self.corpus.files, unwanted, quiet=quiet or self.is_reversed))
        tag = self.corpus.tag
        return ((f"{tag} {source}" if tag and source.strip() else source, target) for source, target in pairs)

    def dev_pairs(self) -> list[Pair]:
        dev = self.corpus.dev
        return list(map(self._turned, self.corpus.pairs(dev, frozenset(), quiet=self.is_reversed))) if dev else []


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mix(Settings):
    """The whole file. No training pair has a sentence of the corpora in `exclude`."""

    corpus: list[Listed]
    temperature: float = 1.0
    exclude: list[list[Path]] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("temperature")
        targets = {direction.languages[1] for direction in self.directions}
        for variant in sorted(filter(is_regional, targets)):
            if others := sorted(
                target for target in targets - {variant} if language_code(target) == language_code(variant)
            ):
                raise ConfigError(
                    f"A language has one tag, so the targets {variant} and {others[0]} cannot be told apart."
                )
        weights = [corpus.weight for corpus in self.corpus]
        if None in weights and (given := sum(filter(None, weights))) >= 1:
            raise ConfigError(f"Each weight is a share of 1, and {given:g} in all leaves none for the other corpora.")

    @classmethod
    def read(cls, name: str) -> Self:
        path = existing_file(name)
        try:
            table = tomllib.loads("\n".join(read_lines(path)))
            check_keys(table, cls.names())
            tables = table.get("corpus")
            if not (tables and isinstance(tables, list) and all(isinstance(one, dict) for one in tables)):
                raise ConfigError("Each corpus needs a table that begins with [[corpus]].")
            listed = [_listed(one, number, path.parent) for number, one in enumerate(tables, start=1)]
            exclude = [_files("exclude", one, path.parent) for one in _as_list(table.get("exclude", []))]
            return cls.from_config(table | {"corpus": listed, "exclude": exclude})
        except (tomllib.TOMLDecodeError, ConfigError) as error:
            raise ConfigError(f"{path}: {error}") from None

    @property
    def directions(self) -> list[Direction]:
        directions, seen = [], collections.Counter[str]()
        for corpus in self.corpus:
            for is_reversed in (False, True) if corpus.both_ways else (False,):
                name = "-".join(map(language_code, Direction("", corpus, is_reversed).languages))
                seen[name] += 1
                directions.append(Direction(name if seen[name] == 1 else f"{name} {seen[name]}", corpus, is_reversed))
        return directions

    def languages(self, side: int) -> list[str]:
        """The codes of all sources (0) or targets (1)."""
        return list(dict.fromkeys(language_code(direction.languages[side]) for direction in self.directions))

    def unwanted_sentences(self) -> frozenset[str]:
        sentences: list[str] = []
        for files in self.exclude:
            if len(files) == 1 and not _HOLDS_PAIRS.search(files[0].name):  # it may be one side of a corpus
                sentences += (cell for line in read_segments(files[0], None, "ref") for cell in line.split("\t"))
            else:
                sentences += (side for pair in stream_pairs(files, Reading(quiet=True)) for side in pair)
        return frozenset(map(as_compared, sentences)) - {""}

    def shares(self, sizes: Sequence[int]) -> list[float]:
        """Each direction's share of the pairs in training. Those without a weight go by size^(1 / temperature)."""
        if 0 in sizes:
            raise CorpusError(f"No pair of {self.directions[sizes.index(0)].name} is left to train on.")
        given = [(one.corpus.weight or 0) / (2 if one.corpus.both_ways else 1) for one in self.directions]
        if all(given):
            return [weight / sum(given) for weight in given]
        largest = max(size for size, weight in zip(sizes, given, strict=True) if not weight)
        rest = [
            0 if weight else (size / largest) ** (1 / self.temperature)
            for size, weight in zip(sizes, given, strict=True)
        ]
        return [weight or (1 - sum(given)) * part / sum(rest) for weight, part in zip(given, rest, strict=True)]

    def identity(self) -> dict[str, Any]:
        """What shapes a run, apart from the files."""
        corpora = [{k: v for k, v in one.get_config().items() if k not in ("files", "dev")} for one in self.corpus]
        return {"temperature": self.temperature, "corpora": corpora}


def _listed(table: dict[str, Any], number: int, folder: Path) -> Listed:
    try:
        check_keys(table, Listed.names())
        if missing := [key for key in ("files", "languages") if key not in table]:
            raise ConfigError(f"{missing[0]} is missing.")
        paths = {}
        for key in table.keys() & {"files", "dev"}:
            if table.get("through") and len(_as_list(table[key])) != 2:
                raise ConfigError(f"With through, {key} must list two corpora, one into each of the languages.")
            corpora = table[key] if table.get("through") else [table[key]]
            paths[key] = [_files(key, corpus, folder) for corpus in corpora]
        languages = table["languages"].split(",") if isinstance(table["languages"], str) else table["languages"]
        return Listed.from_config(table | paths | {"languages": languages})
    except (ConfigError, CorpusError) as error:
        raise ConfigError(f"corpus {number}: {error}") from None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _files(key: str, corpus: Any, folder: Path) -> list[Path]:
    """Paths count from the TOML file's folder."""
    names = _as_list(corpus)
    if not all(isinstance(name, str) for name in names):
        raise ConfigError(f"{key} must name a file of pairs, or a source's and a target's, but is {corpus!r}.")
    if isinstance(corpus, str) and not (folder / corpus).exists():
        names = corpus.split(",")
    if len(names) > 1 and all(map(_HOLDS_PAIRS.search, names)):
        raise ConfigError(f"{key} takes one corpus, but {' and '.join(names)} each hold pairs; list them apart.")
    return corpus_files([folder / os.path.expanduser(name) for name in names])
