"""The embedding task: an encoder alone, which gives one vector for each text."""

from typing import Any

import keras
import keras_hub
import numpy as np
from keras import ops

from zoo.backends import Tensor, backend, tf_values
from zoo.decoding.work import check_work
from zoo.errors import CorpusError
from zoo.fitting.batches import round_up
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbones import Backbone, EncoderBackbone
from zoo.models.hidden_states import HiddenStates, hidden_states_of
from zoo.models.preprocessor import Preprocessor
from zoo.models.task import Task
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.recipe import Recipe
from zoo.tokenizers.strings import as_strings

_TOKENS_ON_A_CPU, _TOKENS_ON_A_GPU = 1024, 16_384


@keras.saving.register_keras_serializable(package="zoo")
class EncoderPreprocessor(Preprocessor):
    """From texts to an `EncoderBackbone`'s inputs, in Python or inside `tf.data`. Labels pass as they are."""

    backbone_cls = EncoderBackbone

    def call(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        if tf_values.is_tracing():
            datasets, single = tf_values.datasets(), x.shape.rank == 0
            inputs = datasets.call_in_python(self.call, (x,), datasets.batch_spec(("",))[0])
        else:
            texts, single = as_strings(x, "texts")
            inputs = self.inputs_of(self.encode_sources(texts))
        inputs = {name: array[0] for name, array in inputs.items()} if single else inputs
        return keras.utils.pack_x_y_sample_weight(inputs, y, sample_weight)

    def inputs_of(self, ids: Ids) -> dict[str, np.ndarray]:
        token_ids, mask = Sequences.of(ids).padded(np.arange(len(ids)), self.tokenizer.pad_token_id)
        return {"token_ids": token_ids, "padding_mask": mask}


def pooled(vectors: Tensor, mask: Tensor, pooling: str) -> Tensor:
    """One vector of length 1 for each row, from its real tokens."""
    vectors, mask = ops.cast(vectors, "float32"), ops.expand_dims(mask, -1)
    if pooling == "first":
        summary = vectors[:, 0]
    elif pooling == "max":
        summary = ops.max(ops.where(mask, vectors, -np.inf), axis=1)
    else:
        summary = ops.sum(ops.where(mask, vectors, 0.0), axis=1)  # it points the same way as the mean
    return ops.normalize(summary)


@keras.saving.register_keras_serializable(package="zoo")
class TextEncoder(Task, keras_hub.models.Task):
    """A model that turns texts into vectors. Its `backbone` is a layer for your own heads.

    Args:
        backbone: An `EncoderBackbone`.
        preprocessor: A `Preprocessor`. Without one the model takes ids only.
        recipe: Its `pooling` is `"mean"`, `"first"` or `"max"`.

    Example:
        >>> sizes = {"num_layers": 1, "num_heads": 2, "hidden_dim": 8, "intermediate_dim": 16}
        >>> model = TextEncoder(EncoderBackbone(vocabulary_size=270, **sizes), Preprocessor())
        >>> model.adapt(["the cat sat", "the cat ate"])
        >>> model.embed(["the cat", "a cat"]).shape
        (2, 8)
    """

    backbone_cls = EncoderBackbone
    preprocessor_cls = EncoderPreprocessor
    task_name = "embedding"
    backbone_stacks = ("encoder",)
    optimizer: keras.Optimizer
    default_recipe = Recipe(task="embedding", source_language="und", target_language="und")

    def __init__(self, backbone: Backbone, preprocessor: Preprocessor | None = None, **kwargs: Any) -> None:
        kwargs.setdefault("compile", False)  # the loss is the user's to choose
        super().__init__(backbone, preprocessor, **kwargs)

    def _outputs_of(self, backbone: Backbone) -> keras.KerasTensor:
        return pooled(backbone(backbone.input), backbone.input["padding_mask"], self.recipe.pooling)

    def _after_new_weights(self) -> None:
        super()._after_new_weights()
        if self.compiled:  # the optimizer and the steps have the old shapes
            self.optimizer = type(self.optimizer).from_config(self.optimizer.get_config())
            self.train_function = self.test_function = None

    def adapt(self, texts: Any) -> None:
        """Learns a vocabulary from the texts. The token table keeps its size."""
        self._learn_vocabulary(("", text) for text in as_strings(texts, "texts")[0])

    def embed(self, texts: Any) -> np.ndarray:
        """`(texts, width)`, or one vector for a string. Each has length 1, so a dot product is a cosine.

        A text is read whole. One with more tokens than the model has positions is refused.
        """
        texts, single = as_strings(texts, "texts")
        self._require_weights()
        ids, architecture = self._text_preprocessor().encode_sources(texts), self.backbone.architecture
        lengths = list(map(len, ids))
        architecture.check_length(max(lengths, default=0))
        check_work(architecture, texts, lengths, [0] * len(ids))

        compiled, tokens = self._compiled(), _TOKENS_ON_A_GPU if backend.on_gpu() else _TOKENS_ON_A_CPU
        if backend.COMPILES_EACH_SHAPE:
            lengths = [architecture.within_limit(round_up(length)) for length in lengths]
        vectors = np.zeros((len(ids), architecture.hidden_dim), "float32")
        for rows in group_by_length(lengths, tokens, tokens):
            inputs = self.preprocessor.inputs_of([ids[row] for row in rows])
            if backend.COMPILES_EACH_SHAPE:
                width = lengths[rows[0]]
                count = max(len(rows), min(round_up(len(rows)), tokens // width))
                blanks = ((0, count - len(rows)), (0, width - inputs["token_ids"].shape[1]))
                inputs = {name: np.pad(array, blanks) for name, array in inputs.items()}
            outputs = pooled(compiled.last_output(inputs), inputs["padding_mask"], self.recipe.pooling)
            vectors[rows] = ops.convert_to_numpy(outputs)[: len(rows)]
        return vectors[0] if single else vectors

    def hidden_states(self, text: str) -> HiddenStates:
        """The text's tokens, and their vectors before the first block and after each."""
        if not isinstance(text, str):
            raise CorpusError("hidden_states takes one text, as a string.")
        self._require_weights()
        (ids,) = self._text_preprocessor().encode_sources(as_strings(text)[0])
        check_work(self.backbone.architecture, [text], [len(ids)], [0])
        return hidden_states_of(self.backbone, self.preprocessor, ids, [])

    def attention(self, text: str) -> Attention:
        """The text's tokens, and every layer's and head's attention weights."""
        self._require_weights()
        if not isinstance(text, str):
            raise CorpusError("attention takes one text, as a string.")
        return attention_of(self, self._text_preprocessor().encode_sources([text])[0], [])
