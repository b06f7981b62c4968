"""Gives new tokens their rows in a trained model's token tables."""

from collections.abc import Mapping

import numpy as np
from keras import ops

from zoo.backends import backend, keras_internals
from zoo.layers import TiedEmbedding
from zoo.models.backbones import Backbone
from zoo.tokenizers.base import Tokenizer

# A new row starts from the average letter's, and leans towards the row of each of these ids by so much.
Leanings = list[tuple[int, float]]


def tables_of(backbone: Backbone) -> dict[bool, TiedEmbedding]:
    """Each table, by whether it is the target's."""
    if backbone.share_embeddings:
        return {True: backbone.token_embedding}
    return {False: backbone.token_embedding, True: backbone.decoder_embedding}


def mean_of(ids: list[int]) -> Leanings:
    """A copy of one row would take half of that token's probability, so one token gives no leaning."""
    return [(token, 1 / len(ids)) for token in ids] if len(set(ids)) > 1 else []


def add_rows(backbone: Backbone, tokenizer: Tokenizer, new: Mapping[bool, Mapping[str, Leanings]]) -> None:
    """`new` has each table's new tokens, which the tokenizer must have by now. A table grows if it lacks room."""
    tables = tables_of(backbone)
    for target, layer in tables.items():
        layer.vocabulary_size = max(layer.vocabulary_size, tokenizer.vocabulary_size(target=target))
        pieces = enumerate(tokenizer.get_vocabulary(target=target))
        letters = [row for row, piece in pieces if len(piece) == 1 and piece.islower() and piece not in new[target]]
        for variable in layer.weights:
            old = ops.convert_to_numpy(variable)
            average = old[[row for row in letters if row < len(old)] or slice(None)].mean(axis=0)
            table = np.concatenate([old, np.repeat(average[None], layer.vocabulary_size - len(old), axis=0)])
            for token, leanings in new[target].items():
                steps = (share * (table[row] - average) for row, share in leanings)
                table[tokenizer.token_to_id(token, target=target)] = average + sum(steps)
            with backend.scope(backbone):
                keras_internals.replace_value(variable, table)
    sizes = [layer.vocabulary_size for layer in tables.values()]
    backbone.set_vocabulary_sizes(sizes[0], None if backbone.share_embeddings else sizes[1])
