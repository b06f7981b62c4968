"""What every backbone shares: its settings, its token table, LoRA, quantising and saving."""

import os
import warnings
from typing import Any, Self

import keras
import keras_hub
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.errors import ConfigError, ZooWarning
from zoo.layers import Decoder, Encoder, TiedEmbedding
from zoo.layers.attention import Observer
from zoo.layers.own_classes import config_with_names, patched_layers, with_classes
from zoo.layers.projection import Projection
from zoo.models import adapters, names
from zoo.models.finite import SavesOnlyFiniteWeights, check_finite
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_choice, check_count

Inputs = dict[str, Tensor]
_MOST_RANK = 100_000


class Backbone(SavesOnlyFiniteWeights, keras_hub.models.Backbone):
    """A subclass makes its layers in `_make_layers`, and wires them up in `run_stacks`."""

    stacks: str
    quantization: str | None
    source_embedding: keras.Layer | None = None

    def __init__(self, *, dtype: Any = None, name: str | None = None, trainable: bool = True, **options: Any) -> None:
        config = with_classes(Architecture.from_config({"stacks": self.stacks} | options))
        if config.stacks != self.stacks:
            raise ConfigError(f"A {type(self).__name__} has stacks={self.stacks!r}, not {config.stacks!r}.")
        self._make_layers(config, dtype)
        shapes = config.input_shapes
        inputs = {key: keras.Input(shapes[key], dtype=kind, name=key) for key, kind in config.input_dtypes.items()}
        super().__init__(inputs=inputs, outputs=self.run_stacks(inputs), dtype=dtype, name=name)
        self.architecture = config
        for key, value in config.get_config().items():
            if not key.startswith("source_"):
                setattr(self, key, value)
        if config.own_classes and not config.source_embedding:
            self._run_once()
        if config.quantization:
            self._quantize_layers()
        if not trainable:
            self.trainable = False

    def _make_layers(self, config: Architecture, dtype: Any) -> None:
        raise NotImplementedError

    def run_stacks(self, inputs: Inputs, *, training: bool | None = None, observe: Observer | None = None) -> Any:
        """The backbone's outputs. Unlike a call, it takes packed rows too, and can show each attention's weights."""
        raise NotImplementedError

    def last_output(self, inputs: Inputs, training: bool | None = None) -> Tensor:
        """That of the last stack, for a batch that is packed or not."""
        is_packed = len(inputs) > len(self.architecture.input_dtypes)
        outputs = self.run_stacks(inputs, training=training) if is_packed else self(inputs, training=training)
        return outputs["decoder_sequence_output"] if self.stacks == "both" else outputs

    def _run_once(self) -> None:
        """A user's layer may make its weights at its first call, and they must exist before training or loading."""
        self(self.smallest_inputs())

    def smallest_inputs(self) -> Inputs:
        """A batch of one pair, of ones."""
        architecture = self.architecture
        shapes = {name: [size or 1 for size in shape] for name, shape in architecture.input_shapes.items()}
        if architecture.reads_features:
            shapes["encoder_padding_mask"] = shapes["encoder_features"][:1]
        return {name: ops.ones((1, *shapes[name]), dtype) for name, dtype in architecture.input_dtypes.items()}

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str], load_weights: bool = True, **kwargs: Any) -> Self:
        """The backbone of any preset that `zoo.from_preset` takes, or of a folder that holds only a backbone."""
        found = names.locate(preset)
        if isinstance(found, os.PathLike):
            return super().from_preset(os.fspath(found), load_weights, **kwargs)
        if load_weights:
            warnings.warn(names.advice(found.name), ZooWarning, stacklevel=2)
        return cls(**found.settings()[0].get_config() | kwargs)

    def summary(self, *arguments: Any, expand_nested: bool = True, **options: Any) -> None:
        """Keras's summary, with a row for each block."""
        super().summary(*arguments, expand_nested=expand_nested, **options)

    def unrolled(self) -> keras.Model:
        """The same layers, with each stack as a model of its blocks, for `plot_model(..., expand_nested=True)`."""

        def call(layer: keras.Layer, *arguments: Any, **options: Any) -> Tensor:
            if not isinstance(layer, Encoder | Decoder):
                return layer(*arguments, **options)
            given = {key: x for key, x in [*enumerate(arguments), *options.items()] if x is not None}
            inputs = {key: keras.Input(batch_shape=x.shape, dtype=x.dtype) for key, x in given.items()}
            by_name = {key: x for key, x in inputs.items() if isinstance(key, str)}
            outputs = layer.call(*(inputs.get(place) for place in range(len(arguments))), **by_name)
            return keras.Model(list(inputs.values()), outputs, name=layer.name)(list(given.values()))

        return keras.models.clone_model(self, clone_function=lambda layer: layer, call_function=call)

    def set_vocabulary_sizes(self, source: int, target: int | None) -> None:
        """Records the sizes of tables that have grown."""
        self.vocabulary_size, self.decoder_vocabulary_size = source, target
        self.architecture = self.architecture.replace(vocabulary_size=source, decoder_vocabulary_size=target)

    def quantize(self, mode: str | None = None, config: Any = None, filters: Any = None, **_: Any) -> None:
        """Stores the projections and the token tables in 8 bits. After that, only LoRA can change them."""
        check_choice("mode", mode, ("int8",))
        if filters is not None:
            raise ConfigError("quantize takes the whole model; leave filters out.")
        if self.quantization:
            raise ConfigError("This model is in int8 already.")
        if self.compute_dtype == "float16":
            raise ConfigError("int8 does not go with float16; load the model in float32 or mixed_bfloat16.")
        check_finite(self)
        self._quantize_layers(config)
        self.quantization, self.architecture = mode, self.architecture.replace(quantization=mode)

    def _quantize_layers(self, config: Any = None) -> None:
        with backend.scope(self):
            for layer in keras_internals.sublayers(self):
                if isinstance(layer, Projection | TiedEmbedding):
                    layer.quantize("int8", config=config)
        keras_internals.track_variables(self)
        self.predict_function = None

    def is_fresh(self) -> bool:
        """Whether the weights are as they were drawn: any training moves the norms' scales from 1."""
        return all(bool(ops.all(ops.equal(weight, 1))) for weight in self.weights if weight.name == "gamma")

    def enable_lora(
        self, rank: int, target_layer_names: list[str] | None = None, *, lora_alpha: float | None = None
    ) -> None:
        """Freezes every weight, and adds adapters of `rank` to the `query` and `value` projections.

        A kernel W becomes W + AB * `lora_alpha` / `rank`. By default `lora_alpha` is the rank.
        """
        check_count("rank", rank, _MOST_RANK)
        alpha = rank if lora_alpha is None else lora_alpha
        adapters.check_alpha(alpha)
        if self._adapted_layers():  # KerasHub would freeze the adapters before it said so
            raise ConfigError("This model has LoRA adapters already. To merge them, save it as a preset and load that.")
        with backend.scope(self):
            super().enable_lora(rank, target_layer_names)
        for layer in self._adapted_layers():  # KerasHub hands its layers no alpha
            layer.lora_alpha = float(alpha)
        # KerasHub leaves these layers' biases trainable but does not save them with the adapters.
        for weight in self.weights:
            weight.trainable = weight.name.startswith("lora_")

    def _adapted_layers(self) -> list[keras.Layer]:
        return [layer for layer in keras_internals.sublayers(self) if getattr(layer, "lora_enabled", False)]

    def save_lora_weights(self, filepath: adapters.FilePath) -> None:
        check_finite(self)
        super().save_lora_weights(filepath)
        adapters.mark(filepath, self.token_embedding, self._adapted_layers()[0].lora_alpha)

    def load_lora_weights(self, filepath: adapters.FilePath) -> None:
        """Takes the rank and `lora_alpha` from the file. Warns if the adapters were trained on other weights."""
        rank, alpha = adapters.rank_and_alpha(filepath)
        if not (layers := self._adapted_layers()):
            self.enable_lora(rank, lora_alpha=alpha)
        elif (layers[0].lora_rank, layers[0].lora_alpha) != (rank, alpha):
            raise ConfigError(
                f"{filepath} needs enable_lora({rank}, lora_alpha={alpha:g}), but this model had "
                f"enable_lora({layers[0].lora_rank}, lora_alpha={layers[0].lora_alpha:g})."
            )
        super().load_lora_weights(filepath)
        adapters.warn_of_other_weights(filepath, self.token_embedding)

    def patched_layers(self) -> list[str]:
        """The sublayers that were swapped or patched by hand, which no config can describe."""
        stacks = [layer for layer in self.layers if isinstance(layer, Encoder | Decoder)]
        return [name for stack in stacks for name in patched_layers(stack)]

    def keeps_sentences_apart(self) -> bool:
        """Whether a row may hold several, which a subclass or a patch might mix."""
        is_stock = type(self).__module__.startswith("zoo.") and not self.patched_layers()
        return is_stock and self.architecture.keeps_sentences_apart

    def get_config(self) -> dict[str, Any]:
        if patched := self.patched_layers():
            message = (
                f"Changes made by hand to {', '.join(patched)} are not saved, and will be missing once the model is "
                "loaded. Give attention_class, feed_forward_class or norm_class instead."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)
        # For int8, KerasHub would list every layer's dtype by its path.
        dtype = {"dtype": keras.dtype_policies.serialize(self.dtype_policy)} if self.quantization else {}
        return super().get_config() | dtype | config_with_names(self.architecture)


def token_table(config: Architecture, dtype: Any) -> TiedEmbedding:
    """The table that the first stack reads. If the stacks share it, it gives the logits too."""
    options = output_options(config) if config.share_embeddings else {"scale_embeddings": config.scale_embeddings}
    return TiedEmbedding(config.vocabulary_size, config.table_width, name="token_embedding", dtype=dtype, **options)


def output_options(config: Architecture) -> dict[str, bool]:
    return {key: getattr(config, key) for key in ("scale_embeddings", "tie_output", "scale_output", "output_bias")}


def packing_of(inputs: Inputs, prefix: str = "") -> dict[str, Tensor | None]:
    """A stack's `segments` and `positions`, which only a packed batch has."""
    return {"segments": inputs.get(f"{prefix}segment_ids"), "positions": inputs.get(f"{prefix}positions")}
