"""What stands behind a task's `compile` and `fit`: its optimizer, its batcher and its step."""

import contextlib
import dataclasses
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import keras
import keras_hub
from keras import ops

from zoo.backends import backend, keras_internals
from zoo.backends.interface import Step
from zoo.errors import ConfigError, TrainingError
from zoo.fitting import optimizers
from zoo.fitting.batcher import Batcher
from zoo.fitting.batches import Batch, map_arrays
from zoo.fitting.micro_batches import tokens_that_fit
from zoo.fitting.objective import has_stock_loss, objective_of, overrides_compute_loss
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe


class TrainableTask(keras_internals.AlreadyBuilt, keras_internals.PartOfModel):
    """`fit`, `train_on_batch` and `train.py` all run its step.

    Every update is the mean over the real target tokens of the whole batch, however the batch is
    split among replicas and micro-batches.
    """

    recipe: Recipe
    card: Card
    optimizer: Any
    # `compile` sets these.
    jit_compile: bool
    micro_batch_tokens: int | Literal["auto"]
    _finetuning: bool
    _default_rate: float | None
    _trainable_paths: str | None
    _step: Step | None

    def _recipe_optimizer(self) -> keras.optimizers.Optimizer:
        if self.card.trained:
            return optimizers.adam(self.recipe, self.recipe.finetune_learning_rate)
        return optimizers.optimizer_for_fresh_weights(self.recipe, self.backbone.hidden_dim)

    def get_compile_config(self) -> dict[str, Any]:
        sampler = self.sampler and keras_hub.samplers.serialize(self.sampler)
        defaults = {"finetuning": self._finetuning, "default_rate": self._default_rate}
        return (
            super().get_compile_config()
            | defaults
            | {"micro_batch_tokens": self.micro_batch_tokens, "sampler": sampler}
        )

    def compile_from_config(self, config: dict[str, Any]) -> None:
        sampler, finetuning, default_rate = (config.pop(key) for key in ("sampler", "finetuning", "default_rate"))
        self.compile(**keras.saving.deserialize_keras_object(config | {"jit_compile": "auto"}), sampler=sampler)
        self._finetuning, self._default_rate = finetuning, default_rate
        self.prepare_to_train()  # so that the optimizer's saved state has somewhere to go

    def update_from(self, batches: Iterable[Batch]) -> list[dict[str, Any]]:
        """After `prepare_to_train`: one update from each of the `batcher`'s batches, and then the logs of all."""
        with self._changing_weights():
            return self._backend_step().run(batches)

    @contextlib.contextmanager
    def _changing_weights(self) -> Iterator[None]:
        """Marks the card first, for callbacks that save, and takes that back if not even one update succeeds."""
        card, updates = self.card, ops.convert_to_numpy(self.optimizer.iterations).item()
        self.card = card.after_training()
        try:
            yield
        except Exception as error:
            with contextlib.suppress(Exception):  # JAX may have given its variables up to the step that failed
                self.card = card if ops.convert_to_numpy(self.optimizer.iterations) == updates else self.card
            if not (isinstance(error, MemoryError) or backend.is_out_of_memory(error)):
                raise
            raise TrainingError(
                f"The device ran out of memory with {self.tokens_at_once():,} tokens at once. Lower "
                "--micro_batch_tokens (in Python, pass micro_batch_tokens to compile); the updates stay the same."
            ) from error

    def batcher(
        self, batch_size: int | None = None, batch_tokens: int | None = None, *, training: bool = False, **options: Any
    ) -> Batcher:
        if batch_tokens is None:
            batch_tokens = min(self.tokens_at_once(), self.recipe.batch_tokens)
        batcher = Batcher(
            preprocessor=self.preprocessor,
            architecture=self.backbone.architecture,
            replicas=backend.replicas(self),
            tokens_at_once=self._where_to_cut(),
            batch_size=batch_size,
            batch_tokens=batch_tokens,
            training=training,
            few_shapes=backend.COMPILES_EACH_SHAPE or (training and self.jit_compile),
            may_pack=self._may_pack(),
        )
        return dataclasses.replace(batcher, **options)

    def _where_to_cut(self) -> int | None:
        if self._has_own_step():  # it takes batches as Keras's own step does
            return None
        # A user's loss may be any function of the whole batch.
        return sys.maxsize if overrides_compute_loss(self) else self.tokens_at_once()

    def tokens_at_once(self) -> int:
        if self.micro_batch_tokens != "auto":
            return self.micro_batch_tokens
        half_precision = self.backbone.compute_dtype in ("bfloat16", "float16")
        return tokens_that_fit(self.backbone.architecture, half_precision=half_precision, width=self.recipe.max_length)

    def _has_own_step(self) -> bool:
        return (type(self).train_step, type(self).test_step) != (TrainableTask.train_step, TrainableTask.test_step)

    def _may_pack(self) -> bool:
        """Only if no code of the user's could take a row for one pair."""
        return not self._has_own_step() and has_stock_loss(self) and self.backbone.keeps_sentences_apart()

    def prepare_to_train(self) -> None:
        """Builds the optimizer for the weights that are trainable now, which freezing or LoRA may have changed."""
        weights = self.trainable_weights
        paths = " ".join(weight.path for weight in weights)
        if paths == self._trainable_paths:
            return
        if not weights:
            raise ConfigError("Every weight is frozen, so there is nothing to train.")
        with backend.scope(self):
            if self._trainable_paths is not None:
                self.optimizer = type(self.optimizer).from_config(self.optimizer.get_config())
            if not self.optimizer.built:
                self.optimizer.build(weights)
            if self._at_default_rate():
                adapters = all(weight.name.startswith("lora_") for weight in weights)  # which need larger steps
                self._default_rate = self.recipe.lora_learning_rate if adapters else self.recipe.finetune_learning_rate
                self.optimizer.learning_rate = self._default_rate
        self._prepare_objective()
        self._trainable_paths = paths
        self.train_function = self.test_function = self._step = None

    def forget_weights_shapes(self) -> None:
        """After a weight has changed its shape, the next update gets a fresh optimizer and a fresh step."""
        with backend.scope(self):
            self.optimizer = type(self.optimizer).from_config(self.optimizer.get_config())
        self._trainable_paths = self.test_function = None

    def current_learning_rate(self) -> float:
        return float(ops.convert_to_numpy(self.optimizer.learning_rate))

    def _at_default_rate(self) -> bool:
        """Whether the rate is still the one that we chose, and not one that the user has set."""
        return self._default_rate is not None and math.isclose(
            self.current_learning_rate(), self._default_rate, rel_tol=1e-6
        )

    def _prepare_objective(self) -> None:
        """Metrics make their variables on first use, which cannot happen inside the loop over micro-batches."""
        metrics = objective_of(self).metrics
        if metrics is not None and not metrics.built:
            logits = keras.KerasTensor((None, None, self.backbone.architecture.target_vocabulary_size))
            with backend.scope(self):
                metrics.build(keras.KerasTensor((None, None), "int32"), logits)

    def make_train_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_train_function, force)

    def make_test_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_test_function, force)

    def make_predict_function(self, force: bool = False) -> Any:
        return self._made_without_compiler(keras.Model.make_predict_function, force)

    def _made_without_compiler(self, make: Callable[..., Any], force: bool) -> Any:
        """On TensorFlow and torch our step compiles its own parts, as Keras would take in the replicas' exchanges."""
        if backend.COMPILES_EACH_SHAPE or not self.jit_compile:
            return make(self, force)
        self.jit_compile = False
        try:
            return make(self, force)
        finally:
            self.jit_compile = True

    def _backend_step(self) -> Step:
        self._step = self._step or backend.Step(self, objective_of(self))
        return self._step

    def train_step(self, *arguments: Any) -> Any:
        *state, batch = arguments  # only JAX has a state
        return self._backend_step().train(*state, _with_micro_batch_axis(batch))

    def test_step(self, *arguments: Any) -> Any:
        *state, batch = arguments
        return self._backend_step().test(*state, _with_micro_batch_axis(batch))


def _with_micro_batch_axis(batch: Batch) -> Batch:
    """A batch that comes through a user's own step is not cut, and so is one micro-batch."""
    return batch if len(batch[1].shape) == 3 else map_arrays(lambda array: array[:, None], batch)


def scorers_first(callbacks: Any) -> list[Any]:
    """Lets a callback watch a score that another adds to the logs, in any order, and know that more is better."""
    callbacks = keras.tree.flatten(callbacks)
    scores = [callback.score_name for callback in callbacks if hasattr(callback, "score_name")]
    for callback in callbacks:
        if getattr(callback, "monitor", None) in scores and getattr(callback, "mode", None) == "auto":
            callback.mode = "max"
    return sorted(callbacks, key=lambda callback: not hasattr(callback, "score_name"))
