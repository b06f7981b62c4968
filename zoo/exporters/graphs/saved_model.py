"""A SavedModel from strings to strings, for TensorFlow Serving. The tokenizer and the search are in its graph."""

from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text

from zoo import storage
from zoo.backends import Tensor
from zoo.backends.tensorflow import text as text_graph
from zoo.errors import ConfigError
from zoo.exporters.destination import NOTES_FILE, check_no_added_words, notes_of
from zoo.exporters.graphs.beam import beam_search
from zoo.exporters.graphs.steps import check_traceable
from zoo.sequences import GAP
from zoo.tokenizers.pieces import piece_bytes

# So that no request can take all of a server's memory.
MOST_TOKENS = 1024


def export(model: Any, folder: Path) -> None:
    check_traceable(model, folder, "saved_model")
    if getattr(model.preprocessor.tokenizer, "proto", None) is None:
        raise ConfigError("A SavedModel's tokenizer must be SentencePiece, and this model's is not; use ctranslate2.")
    check_no_added_words(model.preprocessor.tokenizer, "saved_model")
    words = _Words(model.preprocessor)
    length_limit = model.backbone.architecture.length_limit
    most_tokens = min(length_limit or MOST_TOKENS, MOST_TOKENS)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="text")], autograph=False)
    def translate(text: Tensor) -> dict[str, Tensor]:
        ids = words.encode(text)
        lengths = tf.cast(ids.row_lengths(), tf.int32)
        tf.debugging.assert_less_equal(lengths, most_tokens, f"A line may have {most_tokens} tokens at most.")
        limits = tf.minimum(lengths + model.recipe.extra_length, length_limit or tf.int32.max)
        padded = ids.to_tensor(0)
        found = tf.cond(
            tf.size(text) > 0,
            lambda: beam_search(model, padded, tf.sequence_mask(lengths), limits),
            lambda: tf.zeros((0, 1), tf.int32),
        )
        return {"text": words.decode(found)}

    module = tf.Module()
    module.weights = [variable.value for variable in model.backbone.variables]
    module.resources, module.translate = words.resources, translate
    with storage.atomic_folder(folder) as staged:
        tf.saved_model.save(module, str(staged), signatures={"serving_default": translate})
        storage.write_json(staged / NOTES_FILE, {"format": "saved_model"} | notes_of(model))


class _Words:
    """A preprocessor's text handling, with SentencePiece's pieces looked up in the model's own table."""

    def __init__(self, preprocessor: Any) -> None:
        self._tokenizer = tokenizer = preprocessor.tokenizer
        prefix = preprocessor.whole_prefix()
        tag = tokenizer.leading_tag(prefix)
        self._prefix = prefix.removeprefix(tag).lstrip() if tag else prefix
        self._first_ids = preprocessor.start_ids(target=False) + ([tokenizer.token_to_id(tag)] if tag else [])
        ids = {piece: index for index, piece in reversed(list(enumerate(tokenizer.get_vocabulary())))}
        entries = tf.lookup.KeyValueTensorInitializer(list(ids), tf.constant(list(ids.values()), tf.int64))
        self._table = tf.lookup.StaticHashTable(entries, ids["<unk>"])
        self._splitter = tensorflow_text.SentencepieceTokenizer(model=tokenizer.proto, out_type=tf.string)
        self.resources = [self._table, self._splitter]

    def encode(self, text: Tensor) -> Tensor:
        pieces = self._splitter.tokenize(text_graph.compose(self._prefix + text))
        ids = tf.cast(pieces.with_flat_values(self._table.lookup(pieces.flat_values)), tf.int32)
        for token in reversed(self._first_ids):
            ids = text_graph.prepend(ids, token)
        return text_graph.append(ids, self._tokenizer.boundary_ids(target=False)[0])

    def decode(self, ids: Tensor) -> Tensor:
        """An unknown token leaves a mark, as it does where `search` cannot restore the letter."""
        pieces, unknown = self._tokenizer.get_vocabulary(target=True), self._tokenizer.unknown_token_id
        spellings = [piece_bytes(GAP if token == unknown else piece) for token, piece in enumerate(pieces)]
        dropped = [token for token in self._tokenizer.special_token_ids if token != unknown]
        return text_graph.join_pieces(spellings, ids, dropped)
