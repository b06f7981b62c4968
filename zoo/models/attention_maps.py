"""What every attention head looks at in one sentence."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from zoo.fitting.encoded import EncodedCorpus
from zoo.sequences import Sequences, Source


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
        return {kind: (queries, keys, own) for kind, (queries, keys, own) in kinds.items() if own is not None}


def attention_of(task: Any, source: Source, target: list[int]) -> Attention:
    """An encoder alone has no `target`."""
    backbone, tokens = task.backbone, task.preprocessor.tokenizer.readable_tokens
    backbone.architecture.check_lengths(len(source), len(target))
    if backbone.stacks == "encoder":
        inputs = {"token_ids": np.array([source], "int32"), "padding_mask": np.ones((1, len(source)), bool)}
        return Attention(tokens(source), [], [], _weights(backbone, inputs)[0], None, None)
    corpus = EncodedCorpus(Sequences.of([source]), Sequences.of([target]))
    inputs, labels, _ = task.preprocessor.batch(corpus, np.arange(1))
    read = inputs[f"{backbone.architecture.input_prefixes[-1]}token_ids"]
    encoder, decoder, cross = _weights(backbone, inputs)
    places = task.preprocessor.source_tokens(source)
    if cross is not None and len(places) != cross.shape[-1]:  # an array, or text that was shortened
        places = [str(place) for place in range(cross.shape[-1])]
    inputs_read = [places[-1 - token] if token < 0 else tokens([token], target=True)[0] for token in read[0].tolist()]
    return Attention(places, tokens(labels[0].tolist(), target=True), inputs_read, encoder, decoder, cross)


def _weights(backbone: Any, inputs: dict[str, np.ndarray]) -> list[np.ndarray | None]:
    """Those of the encoder, of the decoder, and of the decoder over the encoder."""
    seen: list[np.ndarray] = []

    def observe(weights: Any) -> None:
        seen.append(ops.convert_to_numpy(ops.cast(weights, "float32"))[0])

    backbone.run_stacks({name: ops.convert_to_tensor(array) for name, array in inputs.items()}, observe=observe)
    if backbone.stacks != "both":
        return [np.stack(seen), None, None] if backbone.stacks == "encoder" else [None, np.stack(seen), None]
    count = 2 * backbone.decoder.num_layers
    encoder, decoder = seen[:-count], seen[-count:]
    # A source_embedding may have blocks of another shape than the encoder's after it.
    encoder = [weights for weights in encoder if weights.shape == encoder[-1].shape]
    return [np.stack(encoder) if encoder else None, np.stack(decoder[::2]), np.stack(decoder[1::2])]
