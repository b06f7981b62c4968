"""The public methods that a translator and a language model share: one way to train, and one engine to decode."""

import contextlib
import random
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import keras
import keras_hub
import numpy as np

from zoo.backends import backend, keras_internals
from zoo.decoding.keras_engine import KerasEngine
from zoo.errors import ConfigError, ZooWarning
from zoo.fitting.batches import Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.inputs import checked_inputs, hold_out, holds_ids
from zoo.fitting.optimizers import warn_of_long_warmup
from zoo.fitting.planner import LEAST_FINETUNING_BATCHES
from zoo.fitting.streams import is_dataset, is_stream
from zoo.fitting.trainable import TrainableTask, scorers_first
from zoo.models.backbones import Backbone
from zoo.models.task import Task
from zoo.optimization import SmoothedCrossEntropy
from zoo.sequences import Ids, Sequences


class DecodingTask(Task, TrainableTask):
    """A task whose backbone has a decoder. Called on ids, it gives the logits of each next token."""

    def _outputs_of(self, backbone: Backbone) -> keras.KerasTensor:
        return backbone.logits(backbone.last_output(backbone.input))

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
        self._step = None
        self._trainable_paths = None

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
        """Trains on text or on ids: in lists or arrays, or from a dataset, a `DataLoader` or a generator.

        Pairs are shuffled and batched by `batch_tokens` (by default the recipe's), unless `batch_size`
        gives a number of sentences. `sample_weight` is per pair. The rest is as in `keras.Model.fit`.
        """
        if kwargs.get("class_weight") is not None:
            raise ConfigError("class_weight does not apply to sequences; use sample_weight.")
        if self.backbone.quantization and not any(weight.name.startswith("lora_") for weight in self.weights):
            message = (
                "Weights in int8 do not train, so only the norms and biases will. Use LoRA, or quantize after fit."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        if validation_split and validation_data is None:
            if is_stream(x, y):
                raise ConfigError("validation_split needs lists or arrays; with a Dataset, give validation_data.")
            x, y = (x, y) if holds_ids(x) else self._text_preprocessor().pairs(x, y)
            (x, y, sample_weight), validation_data = hold_out(x, y, sample_weight, validation_split)
        least_batches = LEAST_FINETUNING_BATCHES if self._finetuning and batch_tokens is None else 1
        if batch_tokens is None:
            batch_tokens = self.recipe.finetune_batch_tokens if self._finetuning else self.recipe.batch_tokens
        if isinstance(kwargs.get("callbacks"), list | tuple):
            kwargs["callbacks"] = scorers_first(kwargs["callbacks"])
        max_length = self.backbone.architecture.within_limit(self.recipe.max_length)
        seed = random.getrandbits(32)  # follows keras.utils.set_random_seed
        batcher = self.batcher(
            batch_size,
            batch_tokens,
            training=True,
            least_batches=least_batches,
            max_length=max_length,
            truncate_sources=self.recipe.truncate_sources,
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
            if steps := kwargs.get("steps_per_epoch") or batches.count:
                warn_of_long_warmup(self.optimizer, steps * (kwargs.get("epochs", 1) - kwargs.get("initial_epoch", 0)))
            with self._changing_weights():
                return keras.Model.fit(self, data, validation_data=validation_data, shuffle=False, **kwargs)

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

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        self._prepare_objective()
        with self.batcher().as_one_batch(x, y, sample_weight).for_keras() as data:
            return keras.Model.evaluate(self, data, verbose=0, return_dict=return_dict)

    def predict(self, x: Any = None, batch_size: int | None = None, **kwargs: Any) -> Any:
        """Logits, for a dict of ids, or for text: a translator's is `"encoder_text"` and `"decoder_text"`."""
        if is_dataset(x):
            return super().predict(x, batch_size, **kwargs)
        # KerasHub's way needs TensorFlow, even for arrays.
        inputs = keras.utils.unpack_x_y_sample_weight(self.preprocess_samples(x))[0]
        return keras.Model.predict(self, checked_inputs(inputs, self.backbone.architecture), batch_size, **kwargs)

    def preprocess_samples(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """What `predict` does to its input: ids pass as they are."""
        if holds_ids(x):
            return keras.utils.pack_x_y_sample_weight(x, y, sample_weight)
        has_targets = y is not None or (isinstance(x, Mapping) and "decoder_text" in x)
        if not has_targets and not self._text_preprocessor().takes_texts_alone:
            raise ConfigError("predict gives logits, and so needs the decoder's side too; for text, use translate.")
        return super().preprocess_samples(x, y, sample_weight)

    def _after_new_weights(self) -> None:
        super()._after_new_weights()
        self.forget_weights_shapes()

    def engine(self) -> KerasEngine:
        """What a search runs on. It refuses a model that has no weights or no vocabulary yet."""
        self._text_preprocessor()
        self._require_weights()
        return self._scoring_engine()

    def _scoring_engine(self) -> KerasEngine:
        """Fresh weights have scores too."""
        self._text_preprocessor().tokenizer.require_vocabulary()
        return KerasEngine(self._compiled(), self.preprocessor, self.card, self._batch_of)

    def _batch_of(self, sources: Ids, targets: Ids) -> Batch:
        corpus = EncodedCorpus(Sequences.of(sources), Sequences.of(targets))
        return self.batcher(tokens_at_once=None).of_pairs(corpus, np.arange(len(corpus)))

    def banned_token_ids(self) -> list[int]:
        return self.preprocessor.banned_token_ids(self.backbone.architecture.target_vocabulary_size)
