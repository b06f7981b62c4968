"""The one backbone of every preset."""

import warnings
from typing import Any

import keras
import keras_hub
from keras import ops

from zoo.backends import Tensor, backend, keras_internals
from zoo.errors import ConfigError, ZooWarning
from zoo.fitting.batches import INPUT_DTYPES
from zoo.layers import TiedEmbedding
from zoo.layers.cache import DecoderState
from zoo.layers.own_classes import config_with_names, patched_layers, with_classes
from zoo.layers.projection import Projection
from zoo.layers.stacks import Decoder, Encoder
from zoo.models import adapters
from zoo.models.finite import SavesOnlyFiniteWeights, check_finite
from zoo.settings.architecture import Architecture
from zoo.settings.base import check_choice


@keras.saving.register_keras_serializable(package="zoo")
class TransformerBackbone(SavesOnlyFiniteWeights, keras_hub.models.Backbone):
    """An encoder-decoder Transformer; by default the paper's base model.

    Inputs are `encoder_token_ids`, `encoder_padding_mask`, `decoder_token_ids` and
    `decoder_padding_mask`, each `(batch, length)`. Outputs are `encoder_sequence_output` and
    `decoder_sequence_output`, each `(batch, length, hidden_dim)`.

    Args:
        vocabulary_size: The rows of the token table.
        num_layers: The blocks in each of the two stacks.
        num_heads: The attention heads.
        hidden_dim: d_model.
        intermediate_dim: d_ff.
        dropout: The rate on the embeddings and on each sublayer's output.
        dtype: A Keras dtype policy, such as `"mixed_bfloat16"`.
        attention_class, feed_forward_class, norm_class: A subclass of ours to use in its place, or its registered name.
        **options: The other sizes and mechanisms, listed in docs/models.md.

    Example:
        >>> backbone = TransformerBackbone(
        ...     vocabulary_size=50, num_layers=1, num_heads=2, hidden_dim=8, intermediate_dim=16
        ... )
        >>> ids = keras.ops.array([[4, 5, 6]])
        >>> tuple(backbone.encode(ids, ids > 0).shape)
        (1, 3, 8)
    """

    quantization: str | None

    def __init__(self, *, dtype: Any = None, name: str | None = None, trainable: bool = True, **options: Any) -> None:
        config = with_classes(Architecture.from_config(options))
        output_options = {key: getattr(config, key) for key in ("tie_output", "scale_output", "output_bias")}
        common = {"scale_embeddings": config.scale_embeddings, "dtype": dtype}
        self.token_embedding = TiedEmbedding(
            config.vocabulary_size,
            config.hidden_dim,
            name="token_embedding",
            **common,
            **(output_options if config.share_embeddings else {}),
        )
        self.decoder_embedding = self.token_embedding
        if not config.share_embeddings:
            self.decoder_embedding = TiedEmbedding(
                config.target_vocabulary_size,
                config.decoder.hidden_dim,
                name="decoder_embedding",
                **common,
                **output_options,
            )
        self.encoder = Encoder(config, dtype=dtype, name="encoder")
        self.decoder = Decoder(config, dtype=dtype, name="decoder")

        inputs = {key: keras.Input((None,), dtype=kind, name=key) for key, kind in INPUT_DTYPES.items()}
        memory = self.encode(inputs["encoder_token_ids"], inputs["encoder_padding_mask"])
        hidden = self.decode(
            inputs["decoder_token_ids"], inputs["decoder_padding_mask"], memory, inputs["encoder_padding_mask"]
        )
        outputs = {"encoder_sequence_output": memory, "decoder_sequence_output": hidden}
        super().__init__(inputs=inputs, outputs=outputs, dtype=dtype, name=name)
        self.architecture = config
        for key, value in config.get_config().items():
            setattr(self, key, value)
        if config.own_classes:
            self._run_once()
        if config.quantization:
            self._quantize_layers()
        if not trainable:
            self.trainable = False

    def _run_once(self) -> None:
        """A user's layer may make its weights at its first call, and they must exist before training or loading."""
        self({name: ops.ones((1, 1), dtype) for name, dtype in INPUT_DTYPES.items()})

    def encode(
        self,
        token_ids: Tensor,
        padding_mask: Tensor,
        *,
        segments: Tensor = None,
        positions: Tensor = None,
        training: bool | None = None,
    ) -> Tensor:
        """The encoder alone, for use in other models.

        A row may hold several sentences, one after another. Then `segments` numbers each token's sentence, and
        `positions` gives its place in that sentence.
        """
        embeddings = self.token_embedding(token_ids)
        return self.encoder(embeddings, padding_mask, segments=segments, positions=positions, training=training)

    def decode(
        self,
        token_ids: Tensor,
        padding_mask: Tensor,
        memory: Tensor,
        memory_mask: Tensor,
        *,
        segments: Tensor = None,
        memory_segments: Tensor = None,
        positions: Tensor = None,
        training: bool | None = None,
    ) -> Tensor:
        """The decoder alone, over the output of `encode`. A sentence attends to the source with its own number."""
        if (segments is None) != (memory_segments is None):
            raise ConfigError("Packed rows need both segments and memory_segments.")
        packing = {"segments": segments, "memory_segments": memory_segments, "positions": positions}
        embeddings = self.decoder_embedding(token_ids)
        return self.decoder(embeddings, memory, padding_mask, memory_mask, **packing, training=training)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.decoder_embedding(hidden, reverse=True)

    def start(self, token_ids: Tensor, padding_mask: Tensor, *, length: int, beams: int = 1) -> DecoderState:
        """Encodes the sources, and gives the first state of `step`, with room for `length` steps."""
        self.architecture.check_length(length)
        memory = self.decoder.project_memory(self.encode(token_ids, padding_mask))
        mask = ops.convert_to_tensor(padding_mask)
        return self.decoder.start(memory, mask, rows=ops.shape(mask)[0], length=length, beams=beams)

    def step(self, tokens: Tensor, state: DecoderState, parents: Tensor = None) -> tuple[Tensor, DecoderState]:
        """Reads one token for each beam, `(batch, beams)`. Gives the next token's logits, and the next state.

        `parents` names the beam that each one goes on from; by default that is itself. Use each state only once.
        """
        if None not in (given := tokens.shape[1], beams := state.ancestors.shape[1]) and given != beams:
            raise ConfigError(f"step takes one token for each of the state's {beams} beams, but got {given}.")
        hidden, state = self.decoder.step(self.decoder_embedding(tokens), state, parents)
        return self.logits(hidden), state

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

    def enable_lora(self, rank: int, target_layer_names: list[str] | None = None) -> None:
        """Freezes every weight, and adds adapters of `rank` to the `query` and `value` projections."""
        with backend.scope(self):
            super().enable_lora(rank, target_layer_names)
        # KerasHub leaves these layers' biases trainable but does not save them with the adapters.
        for weight in self.weights:
            weight.trainable = weight.name.startswith("lora_")

    def save_lora_weights(self, filepath: Any) -> None:
        check_finite(self)
        super().save_lora_weights(filepath)
        adapters.mark(filepath, self)

    def load_lora_weights(self, filepath: Any) -> None:
        """Warns if the adapters were trained on other weights."""
        super().load_lora_weights(filepath)
        adapters.check(filepath, self)

    def patched_layers(self) -> list[str]:
        """The sublayers that were swapped or patched by hand, which no config can describe."""
        return patched_layers(self.encoder) + patched_layers(self.decoder)

    def keeps_sentences_apart(self) -> bool:
        """Whether a row may hold several, which a subclass or a patch might mix."""
        is_stock = type(self) is TransformerBackbone and not self.patched_layers()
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
