"""A run's data: found and fingerprinted."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from zoo import storage
from zoo.corpora.corpus import Corpus, corpus_files, stream_pairs
from zoo.corpora.mix import Mix
from zoo.corpora.reading import Pair, Reading
from zoo.corpora.treebank import treebank_files
from zoo.datasets import named
from zoo.errors import ConfigError, CorpusError
from zoo.training.plan import Plan

# A source's and a target's. None is the model's own.
Languages = tuple[str | None, str | None]


class Pairs(Protocol):
    def __call__(self, *, quiet: bool) -> Iterator[Pair]: ...


class Part(NamedTuple):
    """Training pairs in one direction."""

    pairs: Pairs
    languages: Languages = (None, None)


class HeldOut(NamedTuple):
    corpus: Corpus
    languages: Languages = (None, None)

    @property
    def options(self) -> dict[str, Any]:
        return {"source_language": self.languages[0], "target_language": self.languages[1]}


@dataclasses.dataclass(frozen=True)
class Corpora:
    """The training files and their parts; and by name, the small corpora that are scored."""

    files: list[Path]
    parts: list[Part]
    dev: dict[str, HeldOut]
    general: dict[str, HeldOut]
    fingerprints: dict[str, Any]

    def pairs(self) -> Iterator[Pair]:
        return itertools.chain.from_iterable(part.pairs(quiet=True) for part in self.parts)


def find_corpora(plan: Plan) -> Corpora:
    options, mix = plan.options, plan.mix
    train = [corpus_files(corpus) for corpus in options.train]
    dev = corpus_files(options.dev) if options.dev else []
    general = corpus_files(options.general) if options.general else []
    if plan.dataset:
        train = named.fetch(plan.dataset, "train")
        dev = dev or named.fetch(plan.dataset, "dev")[0]
    listed = mix.corpus if mix else []
    train += [files for corpus in listed for files in corpus.files]
    every_dev = [*dev, *(path for corpus in listed for files in corpus.dev for path in files)]
    if options.patience and not every_dev:
        raise ConfigError("--patience stops on the dev score, so it needs --dev.")

    reading = options.reading().for_recipe(plan.recipe)
    files = {"the training data": list(itertools.chain(*train)), "the dev data": every_dev}
    if mix:
        files["the excluded data"] = list(itertools.chain(*mix.exclude))
        reading = dataclasses.replace(reading, languages=mix.directions[0].languages)  # for --dev and --general
    fingerprints = _fingerprints(files, reading) | {"the mix": mix and mix.identity()}

    def held_out(name: str, paths: list[Path]) -> dict[str, HeldOut]:
        languages: Languages = mix.directions[0].languages if mix else (None, None)
        return {name: HeldOut(Corpus.read(paths, reading), languages)} if paths else {}

    def pairs(*, quiet: bool) -> Iterator[Pair]:
        return (pair for paths in train for pair in stream_pairs(paths, dataclasses.replace(reading, quiet=quiet)))

    parts, devs = (parts_of(mix), _dev_sets(mix)) if mix else ([Part(pairs)], {})
    names = list(dict.fromkeys(itertools.chain(*train)))
    return Corpora(names, parts, held_out("dev", dev) | devs, held_out("general", general), fingerprints)


def parts_of(mix: Mix) -> list[Part]:
    unwanted = mix.unwanted_sentences()
    return [Part(functools.partial(one.training_pairs, unwanted), one.languages) for one in mix.directions]


def _dev_sets(mix: Mix) -> dict[str, HeldOut]:
    sets = {}
    for direction in mix.directions:
        if pairs := direction.dev_pairs():
            corpus = Corpus([source for source, _ in pairs], [target for _, target in pairs])
            sets[f"dev {direction.name}"] = HeldOut(corpus, direction.languages)
        elif direction.corpus.dev:
            raise CorpusError(f"The two dev corpora of {direction.name} share no sentence.")
    return sets


def _fingerprints(files: dict[str, list[Path]], reading: Reading) -> dict[str, Any]:
    if reading.trees:
        files = {name: [file for path in paths for file in treebank_files(path)] for name, paths in files.items()}
    for path in itertools.chain(*files.values()):
        if not path.is_file():
            cause = "a folder, as only a parser's treebank can be" if path.is_dir() else "a pipe or a device"
            raise CorpusError(f"{path} is {cause}; training needs files that it can read more than once.")
    return {f"{name} (SHA-256)": [storage.fingerprint(path) for path in paths] for name, paths in files.items()}
