"""A run's data: found, fingerprinted, and prepared once."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo import storage
from zoo.corpora.corpus import Corpus, corpus_files, stream_pairs
from zoo.corpora.reading import Pair, Reading
from zoo.corpora.treebank import treebank_files
from zoo.datasets import named
from zoo.decoding.directions import directed_if_multilingual
from zoo.decoding.work import check_work
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.unspellable import Unspellable
from zoo.messages import say
from zoo.models import Preprocessor, Translator, new_tokens, preset_folder
from zoo.models.parser import task_class
from zoo.sequences import Ids
from zoo.tokenizers.sentence_piece import VOCABULARY_FILE
from zoo.training import prepared
from zoo.training.plan import Plan


@dataclasses.dataclass(frozen=True)
class Corpora:
    """The training files, and the small corpora that are scored."""

    train: list[list[Path]]
    dev: Corpus | None
    general: Corpus | None
    fingerprints: dict[str, list[str]]
    reading: Reading

    def pairs(self, *, quiet: bool = False) -> Iterator[Pair]:
        reading = dataclasses.replace(self.reading, quiet=quiet)
        return itertools.chain.from_iterable(stream_pairs(files, reading) for files in self.train)


def find_corpora(plan: Plan) -> Corpora:
    options = plan.options
    train = [corpus_files(corpus) for corpus in options.train]
    dev = corpus_files(options.dev) if options.dev else []
    general = corpus_files(options.general) if options.general else []
    if plan.dataset:
        train = named.fetch(plan.dataset, "train")
        dev = dev or named.fetch(plan.dataset, "dev")[0]
    if options.patience and not dev:
        raise ConfigError("--patience stops on the dev score, so it needs --dev.")
    reading = options.reading().for_recipe(plan.recipe)
    files = {"the training data": list(itertools.chain(*train)), "the dev data": dev}
    if reading.trees:
        files = {name: [file for path in paths for file in treebank_files(path)] for name, paths in files.items()}
    for path in itertools.chain(*files.values()):
        if not path.is_file():
            cause = "a folder, as only a parser's treebank can be" if path.is_dir() else "a pipe or a device"
            raise CorpusError(f"{path} is {cause}; training needs files that it can read more than once.")
    return Corpora(
        train,
        Corpus.read(dev, reading) if dev else None,
        Corpus.read(general, reading) if general else None,
        {f"{name} (SHA-256)": [storage.fingerprint(path) for path in paths] for name, paths in files.items()},
        reading,
    )


def prepare(plan: Plan, corpora: Corpora) -> None:
    """Learns the vocabulary and tokenises the training data into the run's folder, unless that is done."""
    folder = plan.corpus_dir
    if (folder / prepared.INDEX_FILE).exists():
        return
    if plan.start is None and not (folder / VOCABULARY_FILE).exists():
        say("Learning the vocabulary.")
        preprocessor = task_class(plan.recipe).preprocessor_cls()
        preprocessor.learn(
            corpora.pairs(quiet=True),
            vocabulary_size=plan.architecture.vocabulary_size,
            algorithm=plan.recipe.vocabulary_algorithm,
        )
        with storage.atomic_file(folder / VOCABULARY_FILE) as file:
            file.write(preprocessor.tokenizer.proto)
    if plan.options.extend_vocabulary:
        _extend_vocabulary(plan, corpora)
    say("Tokenising the corpus.")
    max_length = plan.architecture.within_limit(plan.recipe.max_length)
    pairs = _watching_for_dev(corpora.pairs(), corpora.dev)
    preprocessor = load_preprocessor(plan)
    unspellable = Unspellable(preprocessor.tokenizer)

    def encode(sources: Sequence[str], targets: Sequence[str]) -> tuple[Ids, Ids]:
        unspellable.add(targets)
        return preprocessor.encode_pairs(sources, targets)

    prepared.write_prepared(folder, pairs, encode, max_length)
    unspellable.warn()


def _extend_vocabulary(plan: Plan, corpora: Corpora) -> None:
    model = Translator.from_preset(str(plan.start), source_prefix=plan.options.source_prefix)
    added = new_tokens.extend(model.backbone, model.preprocessor, corpora.pairs(quiet=True), *plan.languages)
    say(f"Added {len(added):,} tokens to the vocabulary: {' '.join(added[:50]) or 'it lacked none'}")
    model.save_to_preset(str(plan.first_weights))


def load_preprocessor(plan: Plan) -> Preprocessor:
    if plan.first_weights is not None:
        preprocessor = preset_folder.load_preprocessor(plan.first_weights)
    else:
        preprocessor_class = task_class(plan.recipe).preprocessor_cls
        preprocessor = preprocessor_class(preprocessor_class.tokenizer_cls(learned=True))
        preprocessor.tokenizer.load_assets(str(plan.corpus_dir))
    if plan.options.source_prefix is not None:
        preprocessor.source_prefix = plan.options.source_prefix
    return directed_if_multilingual(preprocessor, plan.recipe, *plan.languages)[0]


def check_held_out(plan: Plan, corpora: Corpora) -> None:
    """Held-out pairs are never left out, so one that is too long would stop the run at its first scoring."""
    limit = plan.architecture.length_limit
    for name, corpus in (("dev", corpora.dev), ("general", corpora.general)):
        if corpus is None:
            continue
        sources, targets = (list(map(len, side)) for side in load_preprocessor(plan).encode_pairs(*corpus))
        for number, length in enumerate(map(max, sources, targets), start=1):
            if limit and length > limit:
                raise CorpusError(
                    f"Pair {number} of the {name} set has {length} tokens, but max_sequence_length is {limit}."
                )
        check_work(plan.architecture, corpus.sources, sources, targets)
        longest = [length + plan.recipe.extra_length for length in sources]
        check_work(plan.architecture, corpus.sources, sources, longest, beams=plan.recipe.beam_size)


def load_prepared(plan: Plan) -> EncodedCorpus:
    return prepared.open_prepared(plan.corpus_dir)


def _watching_for_dev(pairs: Iterator[Pair], dev: Corpus | None) -> Iterator[Pair]:
    held_out = {source.strip() for source in dev.sources} - {""} if dev else set()
    seen = set()
    for pair in pairs:
        if (source := pair[0].strip()) in held_out:
            seen.add(source)
        yield pair
    if seen:
        message = (
            f"{len(seen):,} of {len(held_out):,} dev sentences occur in the training data, which flatters dev scores."
        )
        warnings.warn(message, ZooWarning, stacklevel=2)
