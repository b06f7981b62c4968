"""A run's options, resolved against its preset."""

import dataclasses
from pathlib import Path
from typing import Any

from zoo.catalog import definitions
from zoo.catalog.locating import advice, definition_of, locate, short_name
from zoo.corpora.mix import Mix
from zoo.datasets import named
from zoo.errors import ConfigError, UntrainedError
from zoo.fitting.planner import LEAST_FINETUNING_BATCHES
from zoo.languages import language_code
from zoo.layers.own_classes import with_classes
from zoo.models.preset_configs import read_settings
from zoo.models.preset_folder import load_preprocessor
from zoo.models.task import task_class
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_keys
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.training import folder
from zoo.training.choices import decided
from zoo.training.options import RunOptions

DEMO_PRESET = "transformer_numbers_ende"
DEFAULT_PRESET = "transformer_tiny_ende"
_SCHEDULE_FIELDS = ("warmup_steps", "learning_rate_scale", "cooldown", "optimizer")
_TEXT_TASKS = ("translation", "text_to_text")
_VOCABULARY_FIELDS = ("vocabulary_algorithm", "task", "feed_words")
# At a constant rate, a few batches of long targets make the output too long.
# A mean over this share of the run evens that out.
_AVERAGED_IN_FINETUNING = 0.25


@dataclasses.dataclass(frozen=True)
class Plan:
    """Everything that is decided before any data is read. `start` is the preset folder whose weights it keeps."""

    options: RunOptions
    preset: str
    architecture: Architecture
    recipe: Recipe
    dataset: str | None
    output_dir: Path
    start: Path | None
    corpus_dir: Path
    least_batches: int = 1
    mix: Mix | None = None

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """As the user gave them, since a multilingual model may tell `zh_Hant` from `zh`."""
        return _given_languages(self.options, self.mix)

    @property
    def first_weights(self) -> Path | None:
        """The preset that training begins from: `start`, or its copy with the extended vocabulary."""
        return self.corpus_dir / "extended" if self.options.extend_vocabulary else self.start

    @property
    def batch_tokens(self) -> int:
        return self.recipe.finetune_batch_tokens if self.options.finetune else self.recipe.batch_tokens

    @property
    def backbone_overrides(self) -> dict[str, Any]:
        return {key: value for key, value in self.options.overrides.items() if key in Architecture.names()}

    def recipe_for(self, batches: int) -> Recipe:
        """The recipe with the run's true length: `--steps`, else the preset's, or in fine-tuning a few epochs."""
        steps = self.recipe.finetune_epochs * batches if self.options.finetune else self.recipe.steps
        recipe = self.recipe.with_steps(self.options.overrides.get("steps", steps))
        if self.options.finetune:
            recipe = recipe.replace(average_every=_AVERAGED_IN_FINETUNING * recipe.steps / recipe.average_last)
        given = self.options.overrides.get("average_every")
        return recipe if given is None else recipe.replace(average_every=given)


def resolve(options: RunOptions) -> Plan:
    mix = Mix.read(options.corpora) if options.corpora else None
    own_data = options.train or mix or options.keeps_weights or options.dataset not in (None, "numbers_ende")
    preset = options.preset or (DEFAULT_PRESET if own_data else DEMO_PRESET)
    if options.save_as is not None:
        definitions.folder_to_save_as(options.save_as)
    architecture, recipe, start = _starting_point(preset, options, mix)

    if recipe.task == "embedding":
        raise ConfigError(f"{preset} is an encoder alone, and has no loss. Train a head on it in Python.")
    if options.prompt is not None and recipe.task == "language_modelling":
        recipe = recipe.replace(task="translation")

    if architecture.source_embedding and start is None:
        raise ConfigError(f"{preset} has a source_embedding, so a run starts from its weights; give --finetune.")

    output_dir = Path(options.output_dir or Path("runs", short_name(preset))).expanduser()
    overrides, begun_with = dict(options.overrides), folder.begun_with(output_dir)
    task = overrides.get("task") or begun_with.get("task") or _implied_task(options, start)
    if recipe.task in _TEXT_TASKS and task in _TEXT_TASKS:
        recipe = recipe.for_task(overrides.pop("task", task))
    check_keys(overrides, Architecture.names() + Recipe.names())
    if "decoder_vocabulary_size" in overrides:
        raise ConfigError("A run's one vocabulary sizes both token tables, so decoder_vocabulary_size has no effect.")
    architecture = architecture.replace(**{key: overrides.pop(key) for key in Architecture.names() if key in overrides})
    if architecture.quantization:
        raise ConfigError("Weights in int8 do not train; start from the preset as it was before quantize.")
    with_classes(architecture)  # a class that is missing is refused before any data is read
    _check_applies(overrides, options)
    if options.finetune and "batch_tokens" in overrides:
        overrides["finetune_batch_tokens"] = overrides.pop("batch_tokens")
    recipe = recipe.replace(**overrides).replace(steps=recipe.steps)  # `recipe_for` scales from the preset's steps

    if architecture.stacks not in task_class(recipe).backbone_stacks or recipe.task == "embedding":
        raise ConfigError(f"No run trains task={recipe.task!r} with stacks={architecture.stacks!r}.")
    if recipe.task == "language_modelling" and (mix or options.dataset):
        raise ConfigError("A language model trains on files of text; give them with --train.")

    if recipe.task == "transcription" and not options.train:
        raise ConfigError("A speech model trains on tables of sound files and their text; give them with --train.")
    if (
        architecture.source_embedding
        and start
        and recipe.task != "transcription"
        and not load_preprocessor(start).reads_text
    ):
        raise ConfigError(f"The sources of {preset} are arrays, so it is trained in Python, with fit.")

    dataset = None if options.train or mix else options.dataset or recipe.dataset
    if not (options.train or mix or dataset):
        raise ConfigError(f"{preset} names no dataset; give --train, --corpora or --dataset.")
    languages = named.languages(dataset) if dataset else {}
    if mix:
        source, target = (language_code(language or "und") for language in _given_languages(options, mix))
        languages = {"source_language": source, "target_language": target}
    if given := options.reading().languages:
        codes = {"source_language": language_code(given[0]), "target_language": language_code(given[1])}
        if languages and codes != languages:
            raise ConfigError(f"--languages does not turn {dataset} round or change it; give files with --train.")
        languages = codes
    recipe = recipe.replace(**{key: overrides.get(key, code) for key, code in languages.items()})
    if start is not None and start.resolve().is_relative_to(output_dir.resolve()):
        raise ConfigError(f"The run would overwrite {start}, which it starts from; give another --output_dir.")
    recipe = recipe.replace(dataset=dataset)
    least = LEAST_FINETUNING_BATCHES if options.finetune and "finetune_batch_tokens" not in overrides else 1
    options, least = decided(options, architecture, recipe, begun_with), begun_with.get("least_batches", least)
    if options.batching == "packed" and not architecture.keeps_sentences_apart:
        raise ConfigError("Your own feed-forward or norm might mix a row's tokens, so use --batching=like_length.")
    return Plan(options, preset, architecture, recipe, dataset, output_dir, start, output_dir / "corpus", least, mix)


def _implied_task(options: RunOptions, start: Path | None) -> str | None:
    """One language on both sides means no translation, and so does a prefix such as T5's "summarize: "."""
    if options.reading().has_one_language:
        return "text_to_text"
    if start is None or not options.source_prefix:
        return None
    preprocessor = load_preprocessor(start)
    preprocessor.source_prefix = options.source_prefix
    return preprocessor.task_of_prefix()


def _given_languages(options: RunOptions, mix: Mix | None) -> tuple[str | None, str | None]:
    if mix:  # a side with several languages has none of its own
        first = mix.directions[0].languages
        return first[0] if len(mix.languages(0)) == 1 else None, first[1] if len(mix.languages(1)) == 1 else None
    of_dataset = named.languages(options.dataset).values() if options.dataset else (None, None)
    source, target = options.reading().languages or of_dataset
    return options.overrides.get("source_language", source), options.overrides.get("target_language", target)


def _starting_point(preset: str, options: RunOptions, mix: Mix | None) -> tuple[Architecture, Recipe, Path | None]:
    definition, keeps_weights = definition_of(preset), options.keeps_weights
    # From fresh weights, a built-in name means the definition, even if a run was saved under it.
    found = (
        definition
        if definition and not (keeps_weights or definition.source)
        else locate(preset, _given_languages(options, mix))
    )
    if not isinstance(found, Path):
        if keeps_weights:
            raise UntrainedError(advice(preset))
        return *found.settings(), None
    if keeps_weights and not Card.read(found).trained:
        raise UntrainedError(f"{preset} has no trained weights to start from; leave {_start_flag(options)} out.")
    return *read_settings(found), found if keeps_weights else None


def _check_applies(overrides: dict[str, Any], options: RunOptions) -> None:
    for key in overrides:
        if options.finetune and key in _SCHEDULE_FIELDS:
            raise ConfigError(
                f"{key} has no effect with --finetune, which uses finetune_learning_rate; --warm_start would use it."
            )
        if options.keeps_weights and key in _VOCABULARY_FIELDS:
            raise ConfigError(f"{key} has no effect with {_start_flag(options)}, which keeps the vocabulary.")


def _start_flag(options: RunOptions) -> str:
    return "--finetune" if options.finetune else "--warm_start"
