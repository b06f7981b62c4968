"""From a run's data to its vocabulary, its ids and its batches."""

import dataclasses
import functools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from zoo import storage
from zoo.corpora.reading import Pair
from zoo.decoding.directions import directed, directed_if_multilingual
from zoo.decoding.work import check_work
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.planner import Planner
from zoo.fitting.unspellable import Unspellable
from zoo.messages import say
from zoo.models import Preprocessor, new_tokens, preset_folder
from zoo.models.task import Task, task_class
from zoo.tokenizers.language_tags import written_tag
from zoo.tokenizers.sentence_piece import VOCABULARY_FILE
from zoo.training import corpus_on_disk
from zoo.training.corpora import Corpora, Languages
from zoo.training.mixed_batches import MixedBatches
from zoo.training.plan import Plan


def prepare(plan: Plan, corpora: Corpora) -> None:
    """Learns the vocabulary and tokenises the training data into the run's folder, unless that is done."""
    folder = plan.corpus_dir
    if (folder / corpus_on_disk.INDEX_FILE).exists():
        return
    if plan.start is None and not (folder / VOCABULARY_FILE).exists():
        say("Learning the vocabulary.")
        learner = task_class(plan.recipe).preprocessor_cls()
        size = plan.architecture.vocabulary_size - len(_several_targets(plan))
        learner.learn(corpora.pairs(), vocabulary_size=size, algorithm=plan.recipe.vocabulary_algorithm)
        with storage.atomic_file(folder / VOCABULARY_FILE) as file:
            file.write(learner.tokenizer.proto)
    if plan.options.extend_vocabulary:
        _extend_vocabulary(plan, corpora)
    say("Tokenising the corpus.")
    preprocessor = load_preprocessor(plan)
    unspellable = Unspellable(preprocessor.tokenizer)

    def encode(of_part: Preprocessor, sources: Sequence[str], targets: Sequence[str], max_length: int) -> EncodedCorpus:
        unspellable.add(targets)
        corpus = of_part.encode_for_training(sources, targets, max_length, truncate=plan.recipe.truncate_sources)
        return dataclasses.replace(corpus, sources=of_part.stored_sources(corpus.sources))

    side = 1 if preprocessor.takes_texts_alone else 0
    held_out = {text.strip() for dev in corpora.dev.values() for text in dev.corpus[side]} - {""}
    seen: set[str] = set()

    def watched(pairs: Iterator[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            if (text := pair[side].strip()) in held_out:
                seen.add(text)
            yield pair

    parts = [
        (watched(part.pairs(quiet=False)), functools.partial(encode, _directed(preprocessor, plan, part.languages)))
        for part in corpora.parts
    ]
    corpus_on_disk.write_prepared(folder, parts, plan.architecture.within_limit(plan.recipe.max_length))
    unspellable.warn()
    if seen:
        message = f"{len(seen):,} of {len(held_out):,} dev sentences occur in the training data"
        warnings.warn(f"{message}, which flatters dev scores.", ZooWarning, stacklevel=2)


def open_corpus(plan: Plan) -> EncodedCorpus:
    corpus = corpus_on_disk.open_prepared(plan.corpus_dir)
    return dataclasses.replace(corpus, sources=load_preprocessor(plan).restored_sources(corpus.sources))


def _several_targets(plan: Plan) -> list[str]:
    """The languages that need a tag."""
    languages = plan.mix.languages(1) if plan.mix else []
    return languages if len(languages) > 1 else []


def _directed(preprocessor: Preprocessor, plan: Plan, languages: Languages) -> Any:
    return directed(preprocessor, plan.recipe, *languages)[0]


def _extend_vocabulary(plan: Plan, corpora: Corpora) -> None:
    model = Task.from_preset(Path(str(plan.start)), **plan.options.wording)
    added = []
    if _several_targets(plan) and not model.preprocessor.tokenizer.language_tags:
        tags = [(written_tag(language), "") for language in _several_targets(plan)]
        added += new_tokens.extend(model.backbone, model.preprocessor, tags, None, None)
    for part in corpora.parts:
        languages = part.languages if plan.mix else plan.languages
        added += new_tokens.extend(model.backbone, model.preprocessor, part.pairs(quiet=True), *languages)
    say(f"Added {len(added):,} tokens to the vocabulary: {' '.join(added[:50]) or 'it lacked none'}")
    model.save_to_preset(str(plan.first_weights))


def load_preprocessor(plan: Plan) -> Preprocessor:
    if plan.first_weights is not None:
        preprocessor = preset_folder.load_preprocessor(plan.first_weights)
    else:
        preprocessor_class = task_class(plan.recipe).preprocessor_cls
        preprocessor = preprocessor_class(preprocessor_class.tokenizer_cls(learned=True))
        preprocessor.tokenizer.load_assets(str(plan.corpus_dir))
        if plan.mix and (_several_targets(plan) or len(plan.mix.languages(0)) > 1):
            preprocessor.add_languages(plan.mix.languages(0), _several_targets(plan))
    preprocessor = task_class(plan.recipe).preprocessor_for(preprocessor, plan.architecture, plan.options.prompt)
    if _several_targets(plan) and not preprocessor.tokenizer.language_tags:
        raise ConfigError(f"{plan.preset} has one target language; --extend_vocabulary adds tags for several.")
    if plan.options.source_prefix is not None:
        preprocessor.source_prefix = plan.options.source_prefix
    return directed_if_multilingual(preprocessor, plan.recipe, *plan.languages)[0]


def check_held_out(plan: Plan, corpora: Corpora) -> None:
    """Held-out pairs are never left out, so one that is too long would stop the run at its first scoring."""
    architecture = plan.architecture
    for name, (corpus, languages) in (corpora.dev | corpora.general).items():
        preprocessor = _directed(load_preprocessor(plan), plan, languages)
        sources, targets = (list(map(len, side)) for side in preprocessor.encode_pairs(*corpus))
        for number, lengths in enumerate(zip(sources, targets, strict=True), start=1):
            try:
                architecture.check_lengths(*lengths)
            except CorpusError as error:
                raise CorpusError(f"Pair {number} of the {name} set is too long. {error}") from None
        check_work(architecture, corpus.sources, sources, targets)
        longest = [architecture.within_limit(length + plan.recipe.extra_length) for length in sources]
        check_work(architecture, corpus.sources, sources, longest, beams=plan.recipe.beam_size)


def plan_batches(plan: Plan, corpus: EncodedCorpus) -> BatchPlan:
    options, corpus = plan.options, corpus.for_planning(plan.architecture)
    planner = Planner(plan.batch_tokens, plan.least_batches, packs=options.batching == "packed", seed=options.seed)
    if plan.mix is None:
        return planner.plan(corpus.sources.lengths, corpus.targets.lengths)
    shares = plan.mix.shares(corpus.parts)
    # Fine-tuning's length is that of the user's own corpus, however much general text is mixed in.
    pairs = min(round(corpus.parts[0] / shares[0]), 10 * len(corpus)) if options.finetune else len(corpus)
    return MixedBatches(corpus, shares, pairs, planner)
