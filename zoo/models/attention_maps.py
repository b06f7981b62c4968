"""What every attention head looks at in one sentence."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from zoo.fitting.encoded import EncodedCorpus
from zoo.sequences import Sequences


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


def attention_of(task: Any, source: list[int], target: list[int]) -> Attention:
    """An encoder alone has no `target`."""
    backbone, tokens = task.backbone, task.preprocessor.tokenizer.readable_tokens
    backbone.architecture.check_length(backbone.architecture.tokens_read(len(source), len(target)))
    if backbone.stacks == "encoder":
        inputs = {"token_ids": np.array([source], "int32"), "padding_mask": np.ones((1, len(source)), bool)}
        return Attention(tokens(source), [], [], _weights(backbone, inputs)[0], None, None)
    corpus = EncodedCorpus(Sequences.of([source]), Sequences.of([target]))
    inputs, labels, _ = task.preprocessor.batch(corpus, np.arange(1))
    read = inputs[f"{backbone.architecture.input_prefixes[-1]}token_ids"]
    texts = tokens(source), tokens(labels[0].tolist(), target=True), tokens(read[0].tolist(), target=True)
    weights = _weights(backbone, inputs)
    return Attention(*texts, *weights) if backbone.stacks == "both" else Attention(*texts, None, weights[0], None)


def _weights(backbone: Any, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Those of each kind of attention, in the order in which they first run."""
    seen: list[np.ndarray] = []

    def observe(weights: Any) -> None:
        seen.append(ops.convert_to_numpy(ops.cast(weights, "float32"))[0])

    backbone.run_stacks({name: ops.convert_to_tensor(array) for name, array in inputs.items()}, observe=observe)
    layers = backbone.num_layers
    kinds = (seen[:layers], seen[layers::2], seen[layers + 1 :: 2])
    return [np.stack(weights) for weights in kinds if weights]
