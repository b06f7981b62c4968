"""The loop of updates, with its checkpoints and dev scores.

The device runs a stretch of updates without waiting for the host. Then the host reads their losses, and does its
chores.
"""

import collections
import dataclasses
import itertools
import math
import time
from collections.abc import Iterator, Sequence

from zoo.backends.cluster import Cluster
from zoo.errors import TrainingError
from zoo.fitting.batch_plan import BatchPlan
from zoo.fitting.batches import Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.epochs import prefetched
from zoo.fitting.optimizers import last_learning_rate
from zoo.messages import say
from zoo.metrics.base import Metric
from zoo.models.decoding_task import DecodingTask
from zoo.training.averaging import Averager
from zoo.training.checkpoints import StepFiles
from zoo.training.corpora import HeldOut
from zoo.training.migrations import migrated_state
from zoo.training.plan import Plan
from zoo.training.progress import ProgressBar
from zoo.training.record import Record
from zoo.training.stopping import InterruptedRunError, deferred_signals
from zoo.training.updates import Account, batches_of
from zoo.training.watching import announce, dev_mean, held_out_scores, log_entry

CHECKPOINT_SECONDS = 600
_MOST_STEPS_BETWEEN_EVALS = 5000
_MOST_STEPS_BETWEEN_ENTRIES = 100
# A signal or a deadline waits for the stretch to end.
_STRETCH_SECONDS = 2


@dataclasses.dataclass
class RunState:
    """What a checkpoint holds beside the variables. The step alone gives the place in the data."""

    step: int = 0
    flops: float = 0.0
    seconds: float = 0.0
    best_step: int | None = None
    best_score: float = 0.0  # negated if lower is better, and 0 for a language model
    best_perplexity: float = 0.0
    evals_since_best: int = 0


class Loop:
    """Trains `model` from the newest whole checkpoint in the plan's folder. Only the chief scores and writes."""

    def __init__(
        self,
        plan: Plan,
        cluster: Cluster,
        model: DecodingTask,
        corpus: EncodedCorpus,
        batches: BatchPlan,
        held_out: dict[str, HeldOut],
        metrics: Sequence[Metric],
    ) -> None:
        self.plan, self.options, self.cluster = plan, plan.options, cluster
        self.model, self.corpus, self.batches = model, corpus, batches
        self.held_out, self.metrics = held_out, metrics
        self.steps = model.recipe.steps
        model.prepare_to_train()
        # A model's variables include the state of its dropout seeds.
        in_backbone = set(map(id, model.backbone.variables))
        of_subclass = [variable for variable in model.weights if id(variable) not in in_backbone]
        self.variables = [*model.backbone.variables, *of_subclass, *model.optimizer.variables]
        self.checkpoints = StepFiles(plan.output_dir / "checkpoints")
        self.averager = Averager(StepFiles(plan.output_dir / "snapshots"), model.recipe, model.trainable_weights)
        self.state = self._resume()
        self.saved_step, self._saved_at = self.state.step, time.monotonic()
        self._log_steps = min(max(self.steps // 100, 1), _MOST_STEPS_BETWEEN_ENTRIES)
        self._eval_steps = self.options.eval_steps or min(max(self.steps // 10, 100), _MOST_STEPS_BETWEEN_EVALS)
        self._recent: collections.deque[Account] = collections.deque(maxlen=50)
        self._unlogged: collections.deque[Account] = collections.deque(maxlen=_MOST_STEPS_BETWEEN_ENTRIES)

    def _resume(self) -> RunState:
        newest = self.checkpoints.newest_whole()
        if newest is None:
            return RunState()
        step, state = newest
        if step > self.steps:
            raise TrainingError(f"{self.plan.output_dir} is at step {step:,} already; --steps may rise, but not fall.")
        self.checkpoints.restore(step, self.variables)
        say(f"Resuming from step {step:,}.")
        return RunState(**migrated_state(state))

    @property
    def out_of_patience(self) -> bool:
        return self.state.evals_since_best >= (self.options.patience or math.inf)

    def run(self, record: Record | None, deadline: float) -> None:
        """Trains until the last step, the deadline or the end of patience. Only the chief has a `record`."""
        state = self.state
        if record:
            self.averager.forget_after(state.step)
            if state.step == 0 and self.options.keeps_weights and self.held_out:
                self._evaluate(record)
        batcher = self.model.batcher(training=True)
        coming = prefetched(batches_of(batcher, self.corpus, self.batches, range(state.step, self.steps)))
        with deferred_signals() as signalled, ProgressBar(state.step, self.steps) as bar:
            stop, pace = self.out_of_patience, math.inf
            while state.step < self.steps and not stop:
                self._update(itertools.islice(coming, self.cluster.agree(self._stretch(pace) if record else 0)))
                recent = Account.total(self._recent)
                pace = recent.seconds / len(self._recent)
                seconds_left = min((self.steps - state.step) * pace, deadline - time.monotonic())
                bar.update(state.step, recent.loss, recent.tokens_per_second, seconds_left)
                if record:
                    self._log(record)
                    self._chores(record, expected_end=state.step + max(0, round(seconds_left / pace)))
                if self.cluster.agree(signalled.is_set()):
                    self._save()
                    raise InterruptedRunError(f"Stopped at step {state.step:,}. The same command goes on from there.")
                stop = bool(self.cluster.agree(self.out_of_patience or time.monotonic() >= deadline))
            self._save()

    def _stretch(self, seconds_per_step: float) -> int:
        """The steps until the host has something to do."""
        step = self.state.step
        intervals = filter(None, (self._log_steps, self._eval_steps, self.options.checkpoint_steps))
        due = [step + interval - step % interval for interval in intervals]
        due += [snapshot for snapshot in self.averager.planned if snapshot > step]
        return min(min(self.steps, *due) - step, max(1, int(_STRETCH_SECONDS / seconds_per_step)))

    def _update(self, stretch: Iterator[tuple[Batch, Account]]) -> None:
        state, began = self.state, time.monotonic()
        batches, accounts = itertools.tee(stretch)
        logs = self.model.update_from(batch for batch, _ in batches)
        seconds = (time.monotonic() - began) / len(logs)
        if len(self._recent) == 1 and self._recent[0].seconds > 2 * seconds:
            self._recent.clear()  # the first step's time was mostly compiling
        for (_, account), of_step in zip(accounts, logs, strict=True):
            if not math.isfinite(loss := of_step["loss"]):
                raise TrainingError(
                    f"The loss is {loss} at step {state.step + 1:,}, so the run stops. "
                    "A lower learning rate, a longer warm-up or --precision=float32 may help."
                )
            self._recent.append(account._replace(summed_loss=loss * account.targets, seconds=seconds))
            self._unlogged.append(self._recent[-1])
            state.step += 1
            state.seconds += seconds
            state.flops += account.flops

    def _log(self, record: Record) -> None:
        """Each entry sums up the steps since the one before."""
        state = self.state
        if state.step % self._log_steps == 0 or state.step == self.steps:
            since = Account.total(self._unlogged)
            self._unlogged.clear()
            record.add(
                state.step,
                loss=since.loss,
                learning_rate=last_learning_rate(self.model.optimizer),
                epoch=state.step / len(self.batches),
                tokens_per_second=since.tokens_per_second,
                padding=since.padding,
                seconds=state.seconds,
                flops=state.flops,
            )

    def _chores(self, record: Record, expected_end: int) -> None:
        step, checkpoint_steps = self.state.step, self.options.checkpoint_steps
        self.averager.after_step(step, expected_end)
        # Fine-tuning is often shorter than one interval, and its curves need an end as well as a start.
        if self.held_out and (step % self._eval_steps == 0 or (step == self.steps and self.options.keeps_weights)):
            self._evaluate(record)
        overdue = time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS
        if step % checkpoint_steps == 0 if checkpoint_steps else overdue:
            self._save()

    def _evaluate(self, record: Record) -> None:
        step = self.state.step
        scores = held_out_scores(self.model, self.held_out, self.metrics, beam_size=1)
        scores |= dev_mean(scores)
        announce(step, scores, record)
        # Step 0 is the preset that the run began with, and no checkpoint of its own.
        is_best = step > 0 and "dev" in scores and self._keep_if_best(scores["dev"])
        mark = {"best": f"dev_{next(iter(scores['dev']))}"} if is_best else {}
        record.add(step, **log_entry(scores), **mark)

    def _keep_if_best(self, dev: dict[str, float]) -> bool:
        state, score, surprise = self.state, 0.0, dev["perplexity"]
        if self.metrics:
            score = next(iter(dev.values())) * (-1 if self.metrics[0].lower_is_better else 1)
        state.evals_since_best += 1
        # Perplexity breaks ties, as BLEU stays at 0 for a while.
        if state.best_step is not None and (score, -surprise) <= (state.best_score, -state.best_perplexity):
            return False
        state.best_step, state.evals_since_best = state.step, 0
        state.best_score, state.best_perplexity = score, surprise
        self.model.save_to_preset(self.plan.output_dir / "best")
        return True

    def _save(self) -> None:
        step = self.state.step
        if self.cluster.is_chief and step != self.saved_step:
            self.checkpoints.write(step, self.variables, dataclasses.asdict(self.state))
            self.checkpoints.keep([self.saved_step, step])
            self.saved_step, self._saved_at = step, time.monotonic()
