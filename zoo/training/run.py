"""A whole run, from its plan to a finished preset."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.backends.cluster import Cluster, start_cluster
from zoo.catalog import definitions
from zoo.data.batching import BatchPlan
from zoo.errors import MissingExtraError, TrainingError, ZooError
from zoo.evaluation.scoring import evaluate
from zoo.extras import require
from zoo.messages import say
from zoo.models import TransformerBackbone, Translator, preset_folder
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.training import corpora, folder
from zoo.training.corpora import Corpora
from zoo.training.curves import draw_curves
from zoo.training.loop import Loop
from zoo.training.plan import Plan
from zoo.training.record import Record
from zoo.training.stopping import InterruptedRunError

Scores = dict[str, dict[str, float]]
# These may change from one start to the next.
_FREE_FIELDS = ("steps", "average_every", "finetune_epochs", "beam_size", "length_penalty")


@dataclasses.dataclass(frozen=True)
class Result:
    """The finished preset, and its scores on each held-out corpus; after fine-tuning, also those before."""

    preset: Path
    scores: Scores
    before: Scores


def train(plan: Plan) -> Result | None:
    """Runs the plan, or goes on with it. Workers other than the chief get no result."""
    options = plan.options
    deadline = time.monotonic() + 60 * (options.max_minutes or math.inf)
    if options.tensorboard:
        require("tensorboard", extra="tensorboard", purpose="--tensorboard")
    cluster = start_cluster(options.devices)
    say(f"Training {plan.preset} with {cluster.description}.")
    with contextlib.ExitStack() as stack:

        def set_up() -> None:
            data = corpora.find_corpora(plan)
            stack.enter_context(folder.locked(plan.output_dir))
            folder.claim(plan.output_dir, _identity(plan) | data.fingerprints)
            corpora.prepare(plan, data)
            found.append(data)

        found: list[Corpora] = []
        _chief_first(cluster, set_up)
        if not cluster.is_chief:
            _check_same_run(plan)
        loop = _build_loop(plan, cluster, found[0] if found else None)
        if not cluster.is_chief:
            loop.run(None, deadline)
            return None
        record = stack.enter_context(
            contextlib.closing(Record(plan.output_dir, loop.state.step, tensorboard=options.tensorboard))
        )
        try:
            loop.run(record, deadline)
        except InterruptedRunError:
            raise
        except (TrainingError, OSError) as error:
            steps = loop.checkpoints.steps()
            kept = (
                f"The last good checkpoint, of step {steps[-1]:,}, is kept." if steps else "There is no checkpoint yet."
            )
            raise TrainingError(f"{error} {kept}") from error
        return _finish(plan, loop, found[0], record)


def _chief_first(cluster: Cluster, work: Callable[[], None]) -> None:
    """The chief does `work` while the others wait; if it fails, all stop."""
    try:
        if cluster.is_chief:
            work()
    except (ZooError, OSError):
        cluster.agree(1)
        raise
    if cluster.agree(0):
        raise TrainingError("The chief worker could not start the run; its own output says why.")


def _identity(plan: Plan) -> dict[str, Any]:
    """The settings that shape the result, and so must not change when a run goes on."""
    recipe = {key: value for key, value in plan.recipe.get_config().items() if key not in _FREE_FIELDS}
    options = {key: getattr(plan.options, key) for key in ("finetune", "lora_rank", "seed", "precision")}
    start = plan.start and storage.fingerprint(plan.start / preset_folder.WEIGHTS_FILE)
    others = {"backend": keras.config.backend(), "the starting weights (SHA-256)": start}
    return plan.architecture.get_config() | recipe | options | others


def _check_same_run(plan: Plan) -> None:
    if not (plan.output_dir / "run.json").exists():
        raise TrainingError(
            f"This worker cannot see the chief's {plan.output_dir}; all workers must share that folder."
        )
    if changed := folder.differences(plan.output_dir, _identity(plan)):
        raise TrainingError(f"This worker's settings are not the chief's: {'; '.join(changed)}.")


def _build_loop(plan: Plan, cluster: Cluster, data: Corpora | None) -> Loop:
    corpus = corpora.load_prepared(plan)
    batches = BatchPlan(corpus, batch_tokens=plan.batch_tokens, seed=plan.options.seed)
    say(f"{corpus.report()} An epoch is {len(batches):,} steps.")
    keras.utils.set_random_seed(plan.options.seed)
    optimizer: Any = "auto"
    with cluster.scope():
        model = _build_model(plan, plan.recipe_for(len(batches)))
        if plan.start is None and model.recipe.cooldown:  # only a run knows where it ends, so `fit` has none
            optimizer = model.recipe_optimizer(cooldown=True)
        model.compile(optimizer, micro_batch_tokens=plan.options.micro_batch_tokens)
    say(f"The model has {model.count_params():,} parameters.")
    return Loop(plan, cluster, model, corpus, batches, data.dev if data else None)


def _build_model(plan: Plan, recipe: Recipe) -> Translator:
    options = plan.options
    if plan.start is not None:
        model = Translator.from_preset(plan.start, dtype=options.dtype, **plan.backbone_overrides)
        model.recipe = recipe
        if options.lora_rank:
            model.backbone.enable_lora(options.lora_rank)
        return model
    preprocessor = corpora.load_preprocessor(plan)
    size = preprocessor.tokenizer.vocabulary_size()
    architecture = plan.architecture.replace(vocabulary_size=size, decoder_vocabulary_size=None)
    backbone = TransformerBackbone(**architecture.get_config(), dtype=options.dtype)
    return Translator(backbone, preprocessor, recipe=recipe)


def _finish(plan: Plan, loop: Loop, data: Corpora, record: Record) -> Result:
    model, state, options = loop.model, loop.state, plan.options
    if loop.out_of_patience:
        say(f"No better dev score in {options.patience} evaluations: the preset is that of step {state.best_step:,}.")
        model = Translator.from_preset(plan.output_dir / "best")
        steps = [state.best_step]
    else:
        steps = list(loop.averager.average(state.step))
        say(f"The preset is the mean of steps {', '.join(map(str, steps))}.")

    names = plan.dataset or ", ".join(path.name for paths in data.train for path in paths)
    how = f"{Path(plan.preset).name} {'fine-tuned' if plan.start else 'trained from fresh weights'} on {names}"
    model.card = Card(
        description=f"{how}.",
        trained=True,
        origin=f"{how} for {state.step:,} steps, with seed {options.seed}",
        licence=Card.read(plan.start).licence if plan.start else None,
    )
    # Saved before it is scored, so that nothing is lost if scoring fails.
    destination = plan.output_dir / "preset"
    model.save_to_preset(destination)
    scores = _held_out_scores(model, data)
    model.card = model.card.replace(scores=scores)
    for path in ([destination] if scores else []) + (
        [definitions.folder_to_save_as(options.save_as)] if options.save_as else []
    ):
        model.save_to_preset(path)

    record.add(state.step, averaged=steps, final=scores, flops=state.flops)
    say(f"{state.step:,} steps took {state.seconds / 60:.1f} minutes and about {state.flops:.1e} FLOPs.")
    try:
        draw_curves(record.entries, plan.output_dir / "curves.png")
    except MissingExtraError as error:
        say(str(error))
    if plan.start is None or not scores:
        return Result(destination, scores, {})
    original = Translator.from_preset(plan.start)
    original.recipe = model.recipe
    return Result(destination, scores, _held_out_scores(original, data))


def _held_out_scores(model: Translator, data: Corpora) -> Scores:
    scores = {}
    for name, corpus in (("dev", data.dev), ("general", data.general)):
        if corpus is not None:
            say(f"Scoring the {name} set.")
            found = evaluate(model, corpus)[0]
            scores[name] = {key: round(found[key], 2) for key in ("bleu", "chrf", "perplexity")}
    return scores
