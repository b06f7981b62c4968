"""How a task compiles and trains."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import keras_hub
from keras import ops

from zoo.backends import Tensor, backend
from zoo.errors import ConfigError, TrainingError, ZooWarning
from zoo.models.feeding import Feeder, hold_out, holds_ids
from zoo.optimization import InverseSquareRootSchedule, SmoothedCrossEntropy
from zoo.optimization.schedule import Cooldown
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe

MICRO_BATCH_TOKENS = 4096


class TrainableTask(keras_hub.models.Seq2SeqLM):
    """The training half of `Translator`.

    Every update is the mean over the real target tokens of the whole batch, however the batch is
    split among replicas and micro-batches. `fit`, `train_on_batch` and `train.py` run the same step.
    """

    recipe: Recipe
    card: Card
    optimizer: Any
    _compile_metrics: Any

    def compile(
        self,
        optimizer: Any = "auto",
        loss: Any = "auto",
        *,
        sampler: Any = None,
        micro_batch_tokens: int = MICRO_BATCH_TOKENS,
        **kwargs: Any,
    ) -> None:
        """Configures training. A model comes compiled, so this is only for changing something.

        As everywhere in Keras, each call starts afresh: what it does not name returns to its default.

        Args:
            optimizer: By default the recipe's Adam: with the paper's schedule for fresh weights,
                and with a gentle plain rate for trained ones.
            loss: By default the recipe's `SmoothedCrossEntropy`. Any other loss gets labels and logits.
            sampler: A KerasHub sampler for `generate`, in place of beam search.
            micro_batch_tokens: The most tokens that a device holds at once. The update does not depend on it.
            **kwargs: As for `keras.Model.compile`.
        """
        if micro_batch_tokens < 1:
            raise ConfigError(f"micro_batch_tokens must be above 0, but is {micro_batch_tokens}.")
        if not backend.STATIC_SHAPES:
            if kwargs.get("jit_compile") is True:
                message = "jit_compile=True is ignored, as each batch has its own shape. For XLA, use the JAX backend."
                warnings.warn(message, ZooWarning, stacklevel=2)
            kwargs["jit_compile"] = False
        self._compile_loss = self._compile_metrics = None  # Keras would keep those of an earlier compile
        self._default_rate = self.recipe.finetune_learning_rate if optimizer == "auto" and self.card.trained else None
        with backend.scope(self):
            optimizer = self.recipe_optimizer() if optimizer == "auto" else optimizer
            loss = SmoothedCrossEntropy(self.recipe.label_smoothing) if loss == "auto" else loss
            keras.Model.compile(self, optimizer=optimizer, loss=loss, **kwargs)
        self.sampler = keras_hub.samplers.get(sampler)
        self.micro_batch_tokens = micro_batch_tokens
        self._finetuning = self.card.trained
        self._has_metrics = bool(kwargs.get("metrics") or kwargs.get("weighted_metrics"))
        self._update: Any = None
        self._trainable_paths: Any = None

    def recipe_optimizer(self, *, cooldown: bool = False) -> keras.optimizers.Optimizer:
        recipe = self.recipe
        schedule: Any = InverseSquareRootSchedule(
            self.backbone.hidden_dim, warmup_steps=recipe.warmup_steps, scale=recipe.learning_rate_scale
        )
        if cooldown:
            schedule = Cooldown(schedule, steps=recipe.steps, fraction=recipe.cooldown)
        if recipe.optimizer == "muon" and not self.card.trained:
            # Its updates are scaled to the size of Adam's, so the schedule carries over.
            return keras.optimizers.Muon(
                schedule,
                adam_beta_1=recipe.adam_beta_1,
                adam_beta_2=recipe.adam_beta_2,
                epsilon=recipe.adam_epsilon,
                weight_decay=None,
                adam_weight_decay=None,
                global_clipnorm=recipe.global_clipnorm,
            )
        return keras.optimizers.Adam(
            recipe.finetune_learning_rate if self.card.trained else schedule,
            beta_1=recipe.adam_beta_1,
            beta_2=recipe.adam_beta_2,
            epsilon=recipe.adam_epsilon,
            global_clipnorm=recipe.global_clipnorm,
        )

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
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains on sources and targets, on a `tf.data.Dataset` of them, or on ids and labels.

        Pairs are shuffled and batched by `batch_tokens` (by default the recipe's), unless `batch_size`
        gives a number of sentences. `sample_weight` is per pair. The rest is as in `keras.Model.fit`.
        """
        if kwargs.get("class_weight") is not None:
            raise ConfigError("class_weight does not apply to sequences; use sample_weight.")
        if validation_split and validation_data is None:
            (x, y, sample_weight), validation_data = hold_out(x, y, sample_weight, validation_split)
        if batch_tokens is None:
            batch_tokens = self.recipe.finetune_batch_tokens if self._finetuning else self.recipe.batch_tokens
        max_length = self.backbone.architecture.within_limit(self.recipe.max_length)
        feeder = self._feeder(batch_size, batch_tokens, max_length=max_length, shuffle=shuffle)
        data = feeder.dataset(x, y, sample_weight)
        if validation_data is not None:
            parts = keras.utils.unpack_x_y_sample_weight(validation_data)
            validation_data = self._feeder(kwargs.pop("validation_batch_size", None)).dataset(*parts)
        if isinstance(kwargs.get("callbacks"), list | tuple):
            kwargs["callbacks"] = _scorers_first(kwargs["callbacks"])
        self.prepare_to_train()
        with self._changing_weights():
            return keras.Model.fit(self, data, validation_data=validation_data, shuffle=False, **kwargs)

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, sample_weight: Any = None, **kwargs: Any
    ) -> Any:
        """The compiled loss and metrics over all the pairs, in any form that `fit` takes."""
        if not kwargs.get("_use_cached_eval_dataset"):
            x = self._feeder(batch_size).dataset(x, y, sample_weight)
            self._build_metrics()
        return keras.Model.evaluate(self, x, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """Makes one update from a batch of text, or of ids with labels and token weights."""
        batch = self._feeder().batch(x, y, sample_weight)
        self.prepare_to_train()
        self._update = self._update or backend.train_on_batch(self)
        with self._changing_weights():
            logs = self._update(batch)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        batch = self._feeder().batch(x, y, sample_weight)
        return self.evaluate(*batch[:2], len(batch[1]), batch[2], verbose=0, return_dict=return_dict)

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
                f"The device ran out of memory with {self.micro_batch_tokens:,} tokens at once. Lower "
                "--micro_batch_tokens (in Python, pass micro_batch_tokens to compile); the updates stay the same."
            ) from error

    def preprocess_samples(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """What `predict` does to its input: ids pass as they are."""
        if holds_ids(x):
            return keras.utils.pack_x_y_sample_weight(x, y, sample_weight)
        if y is None and not (isinstance(x, Mapping) and "decoder_text" in x):
            raise ConfigError("predict gives logits, and so needs the decoder's side too; for text, use translate.")
        return super().preprocess_samples(x, y, sample_weight)

    def _feeder(self, batch_size: int | None = None, batch_tokens: int | None = None, **options: Any) -> Feeder:
        return Feeder(
            preprocessor=self.preprocessor,
            architecture=self.backbone.architecture,
            replicas=backend.replicas(self),
            batch_size=batch_size,
            batch_tokens=self.micro_batch_tokens if batch_tokens is None else batch_tokens,
            **options,
        )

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
        self._build_metrics()
        self._trainable_paths = paths
        self.train_function = self.test_function = self._update = None

    def current_learning_rate(self) -> float:
        return float(ops.convert_to_numpy(self.optimizer.learning_rate))

    def _at_default_rate(self) -> bool:
        """Whether the rate is still the one that we chose, and not one that the user has set."""
        return self._default_rate is not None and math.isclose(
            self.current_learning_rate(), self._default_rate, rel_tol=1e-6
        )

    def _build_metrics(self) -> None:
        """Metrics make their variables on first use, which cannot happen inside the loop over micro-batches."""
        if self._has_metrics and not self._compile_metrics.built:
            logits = keras.KerasTensor((None, None, self.backbone.architecture.target_vocabulary_size))
            with backend.scope(self):
                self._compile_metrics.build(keras.KerasTensor((None, None), "int32"), logits)

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """All is built already. Under a strategy Keras would average the replicas' first batches, and fail on masks."""

    def train_step(self, *arguments: Any) -> Any:
        return backend.train_step(self, *arguments)

    def test_step(self, *arguments: Any) -> Any:
        return backend.test_step(self, *arguments)

    def summed_loss(self, inputs: dict[str, Tensor], labels: Tensor, weights: Tensor, *, training: bool) -> Tensor:
        """The weighted sum of one micro-batch's token losses. It updates the metrics too."""
        backbone, loss = self.backbone, self.loss
        hidden = backbone(inputs, training=training)["decoder_sequence_output"]
        if type(loss) is SmoothedCrossEntropy and not self._has_metrics:
            losses = loss.from_factors(labels, *backbone.decoder_embedding.logit_factors(hidden))
        else:
            logits = ops.cast(backbone.logits(hidden), "float32")
            loss = keras.losses.get(loss)
            losses = loss.call(labels, logits) if isinstance(loss, keras.losses.Loss) else loss(labels, logits)
            if self._has_metrics:
                self._compile_metrics.update_state(labels, logits, weights)
        return ops.sum((losses + sum(backbone.losses)) * weights)

    def loss_divisor(self, total_weight: Tensor) -> Tensor:
        if getattr(self.loss, "reduction", None) == "sum":
            return ops.ones_like(total_weight)
        return ops.maximum(total_weight, keras.config.epsilon())

    def record_loss(self, loss: Tensor, weight: Tensor) -> dict[str, Tensor]:
        self._loss_tracker.update_state(loss, sample_weight=weight)
        return self.get_metrics_result()


def _scorers_first(callbacks: Any) -> list[Any]:
    """Lets a callback watch a score that another adds to the logs, in any order, and know that more is better."""
    callbacks = keras.tree.flatten(callbacks)
    scores = [callback.score_name for callback in callbacks if hasattr(callback, "score_name")]
    for callback in callbacks:
        if getattr(callback, "monitor", None) in scores and getattr(callback, "mode", None) == "auto":
            callback.mode = "max"
    return sorted(callbacks, key=lambda callback: not hasattr(callback, "score_name"))
