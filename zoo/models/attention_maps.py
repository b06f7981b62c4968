"""What every attention head looks at in one sentence."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from zoo.fitting.encoded import EncodedCorpus
from zoo.sequences import Sequences


class Attention(NamedTuple):
    """One pair's tokens, and its weights as `(layers, heads, queries, keys)`. Each query's weights sum to 1.

    Position i of the decoder reads `decoder_tokens[i]` and predicts `target_tokens[i]`.
    """

    source_tokens: list[str]
    target_tokens: list[str]
    decoder_tokens: list[str]
    encoder: np.ndarray
    decoder: np.ndarray
    cross: np.ndarray

    def views(self) -> dict[str, tuple[list[str], list[str], np.ndarray]]:
        """For each kind of attention: its queries' tokens, its keys' tokens and its weights."""
        return {
            "cross": (self.target_tokens, self.source_tokens, self.cross),
            "encoder": (self.source_tokens, self.source_tokens, self.encoder),
            "decoder": (self.decoder_tokens, self.decoder_tokens, self.decoder),
        }


def attention_of(task: Any, source: list[int], target: list[int]) -> Attention:
    backbone, tokens = task.backbone, task.preprocessor.tokenizer.readable_tokens
    inputs = task.preprocessor.batch(EncodedCorpus(Sequences.of([source]), Sequences.of([target])), np.arange(1))[0]
    source_ids, source_mask, target_ids, target_mask = map(ops.convert_to_tensor, inputs.values())
    seen: list[np.ndarray] = []

    def observe(weights: Any) -> None:
        seen.append(ops.convert_to_numpy(ops.cast(weights, "float32"))[0])

    memory = backbone.encoder(backbone.token_embedding(source_ids), source_mask, observe=observe)
    layers = len(seen)
    backbone.decoder(backbone.decoder_embedding(target_ids), memory, target_mask, source_mask, observe=observe)
    return Attention(
        tokens(source),
        tokens(target, target=True),
        tokens(inputs["decoder_token_ids"][0].tolist(), target=True),
        *(np.stack(weights) for weights in (seen[:layers], seen[layers::2], seen[layers + 1 :: 2])),
    )
