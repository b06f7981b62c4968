"""A whole run, from its plan to a finished preset."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.backends.cluster import Cluster
from zoo.catalog import definitions
from zoo.errors import ConfigError, TrainingError, ZooError
from zoo.extras import require
from zoo.fitting.optimizers import optimizer_for_fresh_weights
from zoo.messages import say
from zoo.metrics.base import Metric
from zoo.metrics.names import TASK_METRICS, as_metrics
from zoo.models import freeze, preset_folder
from zoo.models.backbones import backbone_for
from zoo.models.decoding_task import DecodingTask
from zoo.models.preset_weights import WEIGHTS_FILE
from zoo.models.task import Task, task_class
from zoo.settings.checksums import checksum
from zoo.settings.recipe import LIMITS, Recipe
from zoo.training import corpora, folder, preparing
from zoo.training.corpora import Corpora, HeldOut
from zoo.training.finishing import Result, finish
from zoo.training.loop import Loop
from zoo.training.plan import Plan
from zoo.training.record import Record
from zoo.training.stopping import InterruptedRunError

# These may change from one start to the next.
_FREE_FIELDS = ("steps", "average_every", "finetune_epochs", "beam_size", "length_penalty", "extra_length", *LIMITS)
_FIXED_OPTIONS = ["finetune", "source_prefix", "lora_rank", "extend_vocabulary", "seed", "precision"]
_FIXED_OPTIONS += ["prompt", "batching", "languages", "columns", "encoding", "lora_alpha"]


def train(plan: Plan, cluster: Cluster, metrics: Sequence[Metric] = ()) -> Result | None:
    """Runs the plan, or goes on with it. Workers other than the chief get no result.

    `metrics` are those that the options name. Only the command loads them, as that may run a user's file.
    """
    options = plan.options
    if metrics and plan.recipe.task == "language_modelling":
        raise ConfigError("A language model is scored by its perplexity alone; leave --metrics out.")
    metrics = metrics or as_metrics(TASK_METRICS[plan.recipe.task][:2])
    deadline = time.monotonic() + 60 * (options.max_minutes or math.inf)
    if options.tensorboard:
        require("tensorboard", extra="tensorboard", purpose="--tensorboard")
    cluster.warn_without_gpu()
    say(f"Training {plan.preset} with {cluster.description}.")
    with contextlib.ExitStack() as stack:

        def set_up() -> Corpora:
            if options.save_as:
                _check_can_save(options.save_as)
                if not options.overwrite:
                    _check_replaces_only_its_own(options.save_as, plan.output_dir / "preset")
            data = corpora.find_corpora(plan)
            if options.metrics and not (data.dev or data.general):
                raise ConfigError("--metrics needs something to score; give --dev.")
            stack.enter_context(folder.locked(plan.output_dir))
            folder.claim(plan.output_dir, identity(plan) | data.fingerprints)
            preparing.prepare(plan, data)
            preparing.check_held_out(plan, data)
            return data

        data = _together(cluster, set_up if cluster.is_chief else None)
        steps = plan.recipe_for(batches=1).steps
        chiefs_steps = cluster.agree(steps if cluster.is_chief else 0)
        _together(cluster, None if cluster.is_chief else lambda: _check_same_run(plan, steps, chiefs_steps))
        if data is None:
            _build_loop(plan, cluster, {}, metrics).run(None, deadline)
            cluster.agree(0)  # a worker that left now would look to the chief like one that failed
            cluster.leave()
            return None
        loop = _build_loop(plan, cluster, data.dev | data.general, metrics)
        record = stack.enter_context(
            contextlib.closing(Record(plan.output_dir, loop.state.step, tensorboard=options.tensorboard))
        )
        try:
            loop.run(record, deadline)
        except InterruptedRunError:
            raise
        except (TrainingError, OSError) as error:
            step = loop.saved_step  # a later file in the folder may be one that was passed over as damaged
            kept = f"The last good checkpoint, of step {step:,}, is kept." if step else "There is no checkpoint yet."
            raise TrainingError(f"{error} {kept}") from error
        result = finish(plan, loop, data, record)
        cluster.agree(0)
        cluster.leave()
        return result


def _check_can_save(name: str) -> None:
    try:
        preset_folder.check_destination(destination := definitions.folder_to_save_as(name))
        storage.check_writable(destination)
    except OSError as error:
        raise TrainingError(f"--save_as cannot write to {destination}: {error.strerror}. ZOO_HOME moves it.") from None


def _check_replaces_only_its_own(name: str, own_preset: Path) -> None:
    """A run that goes on may replace what it saved before."""
    saved, result = definitions.folder_to_save_as(name) / WEIGHTS_FILE, own_preset / WEIGHTS_FILE
    if saved.exists() and not (result.exists() and checksum(result) == checksum(saved)):
        raise TrainingError(
            f"Another model is saved as {name}. Choose another name, or give --overwrite to replace it."
        )


def _together(cluster: Cluster, work: Callable[[], Any] | None) -> Any:
    """Each worker does its `work`, if it has any, and waits for the others. If one fails, all stop."""
    try:
        result = work() if work else None
    except (ZooError, OSError):
        cluster.agree(1)
        raise
    if cluster.agree(0):
        raise TrainingError("Another worker could not start the run; its own output says why.")
    return result


def identity(plan: Plan) -> dict[str, Any]:
    """The settings that shape the result, and so must not change when a run goes on."""
    recipe = {key: value for key, value in plan.recipe.get_config().items() if key not in _FREE_FIELDS}
    options = {key: getattr(plan.options, key) for key in _FIXED_OPTIONS}
    start = plan.start and checksum(plan.start / WEIGHTS_FILE)
    others = {"backend": keras.config.backend(), "the starting weights (SHA-256)": start}
    others |= {"least_batches": plan.least_batches, "freeze": sorted(set(plan.options.freeze))}
    others["the first of --metrics"] = _deciding_metric(plan)
    return plan.architecture.get_config() | recipe | options | others


def _deciding_metric(plan: Plan) -> str:
    """A checkpoint holds the best score so far, which means nothing by another metric. A file's name is not kept."""
    options = plan.options
    if not options.metrics or options.metrics[0].lower() in TASK_METRICS[plan.recipe.task][:1]:
        return "default"
    name = options.metrics[0].rpartition(":")[2].lower()
    settings = (options.bertscore_encoder, options.bertscore_layer) if name == "bertscore" else ()
    return " ".join(str(part) for part in (name, *settings) if part)


def _check_same_run(plan: Plan, steps: int, chiefs_steps: int) -> None:
    if steps != chiefs_steps:
        raise TrainingError(f"This worker has {steps:,} steps, but the chief has {chiefs_steps:,}.")
    if not (plan.output_dir / "run.json").exists():
        raise TrainingError(
            f"This worker cannot see the chief's {plan.output_dir}; all workers must share that folder."
        )
    if changed := folder.differences(plan.output_dir, identity(plan)):
        raise TrainingError(f"This worker's settings are not the chief's: {'; '.join(changed)}.")


def _build_loop(plan: Plan, cluster: Cluster, held_out: dict[str, HeldOut], metrics: Sequence[Metric]) -> Loop:
    options, corpus = plan.options, preparing.open_corpus(plan)
    batches = preparing.plan_batches(plan, corpus)
    say(f"{corpus.report()} An epoch is {len(batches):,} steps.")
    keras.utils.set_random_seed(options.seed)
    # The workers must cut their batches alike, whatever memory each has.
    tokens = cluster.agree((options.micro_batch_tokens or 0) if cluster.is_chief else 0)
    optimizer: Any = "auto"
    with cluster.scope():
        model = _build_model(plan, plan.recipe_for(len(batches)))
        if not options.finetune:
            cooldown = model.recipe.cooldown > 0
            optimizer = optimizer_for_fresh_weights(model.recipe, model.backbone.hidden_dim, cooldown=cooldown)
        model.compile(optimizer, micro_batch_tokens=tokens, jit_compile=options.jit_compile)
    trainable = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    share = f", of which {trainable:,} train" if trainable < model.count_params() else ""
    say(f"The model has {model.count_params():,} parameters{share}.")
    rows = "batches of like length"
    if shape := batches.shape:
        widths = f"{shape.source_width} and " if plan.architecture.stacks == "both" else ""
        rows = f"batches packed into {shape.rows:,} rows of {widths}{shape.target_width} tokens"
    how = "compiled" if model.jit_compile else "not compiled"
    say(f"The step is {how}, in {options.precision}, on {rows}, with at most {tokens:,} tokens at once on a device.")
    return Loop(plan, cluster, model, corpus, batches, held_out, metrics)


def _build_model(plan: Plan, recipe: Recipe) -> DecodingTask:
    options = plan.options
    if plan.first_weights is not None:
        text = options.wording | {"preprocessor": preparing.load_preprocessor(plan)}
        model = Task.from_preset(plan.first_weights, dtype=options.dtype, **text, **plan.backbone_overrides)
        model.recipe = recipe
        if options.lora_rank:
            model.backbone.enable_lora(options.lora_rank, lora_alpha=options.lora_alpha)
        if options.freeze:
            freeze(model, *options.freeze)
        return model
    preprocessor = preparing.load_preprocessor(plan)
    size = preprocessor.tokenizer.vocabulary_size()
    architecture = plan.architecture.replace(vocabulary_size=size, decoder_vocabulary_size=None)
    return task_class(recipe)(backbone_for(architecture, options.dtype), preprocessor, recipe=recipe)
