"""The end of a run: the final weights, their scores, and the preset."""

import dataclasses
from pathlib import Path

from zoo.catalog import definitions
from zoo.catalog.locating import short_name
from zoo.decoding.directions import directed_if_multilingual
from zoo.errors import ZooError
from zoo.messages import say
from zoo.metrics.names import decimals_of
from zoo.models.task import Task
from zoo.settings.card import Card
from zoo.training.corpora import Corpora
from zoo.training.curves import draw_curves
from zoo.training.loop import Loop
from zoo.training.plan import Plan
from zoo.training.record import Record
from zoo.training.watching import Scores, dev_mean, held_out_scores, warn_if_no_gain


@dataclasses.dataclass(frozen=True)
class Result:
    """The finished preset, and its scores on each held-out corpus; after fine-tuning, also those before."""

    preset: Path
    scores: Scores
    before: Scores


def finish(plan: Plan, loop: Loop, data: Corpora, record: Record) -> Result:
    model, state, options = loop.model, loop.state, plan.options
    if loop.out_of_patience:
        say(f"No better dev score in {options.patience} evaluations: the preset is that of step {state.best_step:,}.")
        model = Task.from_preset(plan.output_dir / "best")
        steps = [state.best_step]
    else:
        steps = list(loop.averager.average(state.step))
        say(f"The preset is the mean of steps {', '.join(map(str, steps))}.")

    names = plan.dataset or ", ".join(path.name for path in data.files)
    verb = "fine-tuned" if options.finetune else "trained further" if plan.start else "trained from fresh weights"
    how = f"{short_name(plan.preset)} {verb} on {names}"
    start = Card.read(plan.start) if plan.start else Card()
    model.card = Card(
        description=f"{how}.",
        trained=True,
        origin=f"{how} for {state.step:,} steps, with seed {options.seed}",
        licence=start.licence,
        alignment_heads=start.alignment_heads,
        alignment_step=start.alignment_step,
    )
    # Saved before it is scored, so that nothing is lost if scoring fails.
    destination = plan.output_dir / "preset"
    model.save_to_preset(destination)
    if scores := _final_scores(model, loop, "the new preset"):
        model.card = model.card.replace(scores=scores)
        model.save_to_preset(destination)
    if options.save_as:
        model.save_to_preset(definitions.folder_to_save_as(options.save_as))

    record.add(state.step, averaged=steps, final=scores, flops=state.flops)
    say(f"{state.step:,} steps took {state.seconds / 60:.1f} minutes and about {state.flops:.1e} FLOPs.")
    try:
        draw_curves({plan.output_dir.resolve().name: record.entries}, plan.output_dir / "curves.png")
    except ZooError as error:
        say(str(error))
    if plan.start is None or not scores:
        return Result(destination, scores, {})
    warn_if_no_gain(record, lower_is_better=not loop.metrics or loop.metrics[0].lower_is_better)
    original = Task.from_preset(plan.start, **options.wording)
    if options.extend_vocabulary and model.preprocessor.tokenizer.language_tags:  # it may have lacked the language
        original = Task.from_preset(Path(str(plan.first_weights)))
    original.preprocessor = directed_if_multilingual(original.preprocessor, model.recipe, *plan.languages)[0]
    original.recipe = model.recipe
    return Result(destination, scores, _final_scores(original, loop, "the original"))


def _final_scores(model: Task, loop: Loop, title: str) -> Scores:
    """By the recipe's own search, and rounded for the card."""
    if loop.held_out:
        say(f"Scoring {title} on {' and '.join(loop.held_out)}.")
    scores = held_out_scores(model, loop.held_out, loop.metrics)
    if "dev" not in scores:
        scores |= dev_mean(scores)
    return {
        name: {key: round(value, decimals_of(key)) for key, value in of_set.items()} for name, of_set in scores.items()
    }
