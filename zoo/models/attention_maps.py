"""What every attention head looks at in one sentence."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.models.one_pair import one_pair
from zoo.sequences import Source


class Attention(NamedTuple):
    """One pair's tokens, and its weights as `(layers, heads, queries, keys)`. Each query's weights sum to 1.

    Position i of the decoder reads `decoder_tokens[i]` and predicts `target_tokens[i]`. A kind of attention that the
    model lacks is None.
    """

    source_tokens: list[str]
    target_tokens: list[str]
    decoder_tokens: list[str]
    encoder: np.ndarray | None
    decoder: np.ndarray | None
    cross: np.ndarray | None

    def views(self) -> dict[str, tuple[list[str], list[str], np.ndarray]]:
        """For each kind of attention that the model has: its queries' tokens, its keys' tokens and its weights."""
        kinds = {
            "cross": (self.target_tokens, self.source_tokens, self.cross),
            "encoder": (self.source_tokens, self.source_tokens, self.encoder),
            "decoder": (self.decoder_tokens, self.decoder_tokens, self.decoder),
        }
        return {
            kind: (queries, keys, weights) for kind, (queries, keys, weights) in kinds.items() if weights is not None
        }


def attention_of(task: Any, source: Source, target: list[int]) -> Attention:
    """An encoder alone has no `target`."""
    pair = one_pair(task.backbone, task.preprocessor, source, target)
    encoder, decoder, cross = _weights(task.backbone, pair.inputs)
    places = pair.source_tokens if cross is None else pair.places(cross.shape[-1])
    return Attention(places, pair.target_tokens, pair.decoder_tokens, encoder, decoder, cross)


def _weights(backbone: Any, inputs: dict[str, Tensor]) -> list[np.ndarray | None]:
    """Those of the encoder, of the decoder, and of the decoder over the encoder."""
    seen: list[np.ndarray] = []

    def observe(weights: Any) -> None:
        seen.append(ops.convert_to_numpy(ops.cast(weights, "float32"))[0])

    backbone.run_stacks(inputs, observe=observe)
    if backbone.stacks != "both":
        return [np.stack(seen), None, None] if backbone.stacks == "encoder" else [None, np.stack(seen), None]
    count = 2 * backbone.decoder.num_layers
    encoder, decoder = seen[:-count], seen[-count:]
    # A source_embedding may have blocks of another shape than the encoder's after it.
    encoder = [weights for weights in encoder if weights.shape == encoder[-1].shape]
    return [np.stack(encoder) if encoder else None, np.stack(decoder[::2]), np.stack(decoder[1::2])]
