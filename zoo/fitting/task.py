"""How a task compiles and trains."""

import contextlib
import math
import random
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import keras
import keras_hub
from keras import ops

from zoo.backends import backend, keras_internals
from zoo.backends.interface import Step
from zoo.decoding.directions import directed
from zoo.errors import ConfigError, TrainingError, ZooWarning
from zoo.fitting import optimizers
from zoo.fitting.batcher import Batcher
from zoo.fitting.batches import Batch, map_arrays
from zoo.fitting.compiling import CompilesItsOwnStep
from zoo.fitting.inputs import hold_out, holds_ids, split_text
from zoo.fitting.micro_batches import tokens_that_fit
from zoo.fitting.objective import has_stock_loss, objective_of, overrides_compute_loss
from zoo.fitting.planner import LEAST_FINETUNING_BATCHES
from zoo.fitting.streams import is_stream
from zoo.optimization import SmoothedCrossEntropy
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe
from zoo.tokenizers.strings import as_strings


class TrainableTask(keras_internals.AlreadyBuilt, CompilesItsOwnStep, keras_hub.models.Seq2SeqLM):
    """The training half of `Translator`.

    Every update is the mean over the real target tokens of the whole batch, however the batch is
    split among replicas and micro-batches. `fit`, `train_on_batch` and `train.py` run the same step.
    """

    recipe: Recipe
    card: Card
    optimizer: Any

    def compile(
        self,
        optimizer: Any = "auto",
        loss: Any = "auto",
        *,
        sampler: Any = None,
        micro_batch_tokens: int | Literal["auto"] = "auto",
        **kwargs: Any,
    ) -> None:
        """Configures training. A model comes compiled, so this is only for changing something.

        As everywhere in Keras, each call starts afresh: what it does not name returns to its default.

        Args:
            optimizer: By default the recipe's Adam: with the paper's schedule for fresh weights,
                and with a gentle plain rate for trained ones.
            loss: By default the recipe's `SmoothedCrossEntropy`. Any other loss gets labels and logits.
            sampler: A KerasHub sampler for `generate`, in place of beam search.
            micro_batch_tokens: The most tokens that a device holds at once; by default as many as a GPU's memory
                safely holds. The update does not depend on it.
            **kwargs: As for `keras.Model.compile`. `jit_compile="auto"` compiles the step on JAX, and on a GPU.
        """
        if micro_batch_tokens != "auto" and (isinstance(micro_batch_tokens, str) or micro_batch_tokens < 1):
            raise ConfigError(f'micro_batch_tokens must be above 0, or "auto", but is {micro_batch_tokens!r}.')
        keras_internals.forget_compiled(self)
        self._default_rate = self.recipe.finetune_learning_rate if optimizer == "auto" and self.card.trained else None
        with backend.scope(self):
            optimizer = self._recipe_optimizer() if optimizer == "auto" else optimizer
            loss = SmoothedCrossEntropy(self.recipe.label_smoothing) if loss == "auto" else loss
            keras.Model.compile(self, optimizer=optimizer, loss=loss, **kwargs)
        if kwargs.get("jit_compile", "auto") == "auto" and not backend.COMPILES_EACH_SHAPE:
            # A user's own Python may be more than the compiler can follow.
            is_stock = self._may_pack() and not self.backbone.architecture.own_classes
            self.jit_compile = is_stock and not self.run_eagerly and backend.compiling_pays()
        self.sampler = keras_hub.samplers.get(sampler)
        self.micro_batch_tokens = micro_batch_tokens
        self._finetuning = self.card.trained
        self._step: Step | None = None
        self._trainable_paths: Any = None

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

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        sample_weight: Any = None,
        validation_data: Any = None,
        validation_split: float | None = None,
        *,
        batch_tokens: int | None = None,
        shuffle: bool = True,
        target_language: Any = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains on text or on ids: in lists or arrays, or from a dataset, a `DataLoader` or a generator.

        Pairs are shuffled and batched by `batch_tokens` (by default the recipe's), unless `batch_size`
        gives a number of sentences. `sample_weight` is per pair. For a multilingual model, `target_language` is
        that of all pairs, or a list with each one's. The rest is as in `keras.Model.fit`.
        """
        if kwargs.get("class_weight") is not None:
            raise ConfigError("class_weight does not apply to sequences; use sample_weight.")
        if self.backbone.quantization and not any(weight.name.startswith("lora_") for weight in self.weights):
            message = (
                "Weights in int8 do not train, so only the norms and biases will. Use LoRA, or quantize after fit."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        if target_language is not None:
            x, y = self._with_target_languages(x, y, target_language)
            if validation_data is not None and isinstance(target_language, str):
                sources, targets, weights = keras.utils.unpack_x_y_sample_weight(validation_data)
                validation_data = *self._with_target_languages(sources, targets, target_language), weights
        if validation_split and validation_data is None:
            if is_stream(x, y):
                raise ConfigError("validation_split needs lists or arrays; with a Dataset, give validation_data.")
            (x, y, sample_weight), validation_data = hold_out(x, y, sample_weight, validation_split)
        least_batches = LEAST_FINETUNING_BATCHES if self._finetuning and batch_tokens is None else 1
        if batch_tokens is None:
            batch_tokens = self.recipe.finetune_batch_tokens if self._finetuning else self.recipe.batch_tokens
        if isinstance(kwargs.get("callbacks"), list | tuple):
            kwargs["callbacks"] = _scorers_first(kwargs["callbacks"])
        max_length = self.backbone.architecture.within_limit(self.recipe.max_length)
        seed = random.getrandbits(32)  # follows keras.utils.set_random_seed
        batcher = self.batcher(
            batch_size,
            batch_tokens,
            training=True,
            least_batches=least_batches,
            max_length=max_length,
            shuffle=shuffle,
            seed=seed,
        )
        several_epochs = kwargs.get("epochs", 1) > 1

        with contextlib.ExitStack() as stack:
            batches = batcher.epochs(x, y, sample_weight, replay=several_epochs and not kwargs.get("steps_per_epoch"))
            data = stack.enter_context(batches.for_keras())
            if validation_data is not None:
                parts = keras.utils.unpack_x_y_sample_weight(validation_data)
                batcher = self.batcher(kwargs.pop("validation_batch_size", None))
                validation_data = stack.enter_context(batcher.epochs(*parts, replay=several_epochs).for_keras())
            self.prepare_to_train()
            with self._changing_weights():
                return keras.Model.fit(self, data, validation_data=validation_data, shuffle=False, **kwargs)

    def _with_target_languages(self, x: Any, y: Any, languages: Any) -> tuple[Any, Any]:
        if is_stream(x, y) or holds_ids(x):
            raise ConfigError(
                "target_language needs lists of text; elsewhere, begin each source with its target's tag."
            )
        sources, targets = split_text(x, y)
        if self.preprocessor.tokenizer.language_tags:
            return self.preprocessor.with_target_tags(sources, languages), targets
        for language in set(as_strings(languages, "target_language")[0]):
            directed(self.preprocessor, self.recipe, None, language)  # refuses any but its own
        return sources, targets

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, sample_weight: Any = None, **kwargs: Any
    ) -> Any:
        """The compiled loss and metrics over all the pairs, in any form that `fit` takes."""
        if keras_internals.is_validation_of_fit(kwargs):
            return keras.Model.evaluate(self, x, **kwargs)
        batches = self.batcher(batch_size).epochs(x, y, sample_weight)
        self._prepare_objective()
        with batches.for_keras() as data:
            return keras.Model.evaluate(self, data, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """Makes one update from a batch of text, or of ids with labels and token weights."""
        batch = self.batcher(training=True).batch(x, y, sample_weight)
        self.prepare_to_train()
        (logs,) = self.update_from([batch])
        return logs if return_dict else keras_internals.logs_as_list(self, logs)

    def update_from(self, batches: Iterable[Batch]) -> list[dict[str, Any]]:
        """After `prepare_to_train`: one update from each of the `batcher`'s batches, and then the logs of all."""
        with self._changing_weights():
            return self._backend_step().run(batches)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        self._prepare_objective()
        with self.batcher().as_one_batch(x, y, sample_weight).for_keras() as data:
            return keras.Model.evaluate(self, data, verbose=0, return_dict=return_dict)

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
        at_once = self.tokens_at_once()
        # A user's loss may be any function of the whole batch, and a user's step takes batches as Keras's does.
        cut_at = None if self._has_own_step() else sys.maxsize if overrides_compute_loss(self) else at_once
        defaults = {"tokens_at_once": cut_at, "replicas": backend.replicas(self), "may_pack": self._may_pack()}
        return Batcher(
            preprocessor=self.preprocessor,
            architecture=self.backbone.architecture,
            batch_size=batch_size,
            batch_tokens=min(at_once, self.recipe.batch_tokens) if batch_tokens is None else batch_tokens,
            training=training,
            few_shapes=backend.COMPILES_EACH_SHAPE or (training and self.jit_compile),
            **defaults | options,
        )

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


def _scorers_first(callbacks: Any) -> list[Any]:
    """Lets a callback watch a score that another adds to the logs, in any order, and know that more is better."""
    callbacks = keras.tree.flatten(callbacks)
    scores = [callback.score_name for callback in callbacks if hasattr(callback, "score_name")]
    for callback in callbacks:
        if getattr(callback, "monitor", None) in scores and getattr(callback, "mode", None) == "auto":
            callback.mode = "max"
    return sorted(callbacks, key=lambda callback: not hasattr(callback, "score_name"))
