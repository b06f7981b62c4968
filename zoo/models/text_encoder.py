"""The embedding task: an encoder alone, which gives one vector for each text."""

from typing import Any

import keras
import keras_hub
import numpy as np
from keras import ops

from zoo.backends import Tensor, tf_values
from zoo.decoding.work import check_work
from zoo.errors import CorpusError
from zoo.models.attention_maps import Attention, attention_of
from zoo.models.backbones import Backbone, EncoderBackbone
from zoo.models.hidden_states import HiddenStates, hidden_states_of
from zoo.models.preprocessor import Preprocessor
from zoo.models.task import Task
from zoo.models.token_vectors import TokenReader, encoder_batches
from zoo.sequences import Ids, Sequences
from zoo.settings.recipe import Recipe
from zoo.tokenizers.strings import as_strings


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
        compiled, vectors = self._compiled(), np.zeros((len(ids), architecture.hidden_dim), "float32")
        for rows, inputs in encoder_batches(texts, ids, architecture, self.preprocessor.tokenizer.pad_token_id):
            outputs = pooled(compiled.last_output(inputs), inputs["padding_mask"], self.recipe.pooling)
            vectors[rows] = ops.convert_to_numpy(outputs)[: len(rows)]
        return vectors[0] if single else vectors

    def token_reader(self, layer: int | None) -> TokenReader:
        self._require_weights()
        return TokenReader(self.backbone, self._text_preprocessor(), layer)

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
