"""One pair as a backbone reads it, with a label for each place. `attention` and `hidden_states` look into this."""

from typing import NamedTuple

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.fitting.encoded import EncodedCorpus
from zoo.models.backbones import Backbone
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Sequences, Source


class OnePair(NamedTuple):
    """Position i of the decoder reads `decoder_tokens[i]`, and predicts `target_tokens[i]`."""

    inputs: dict[str, Tensor]
    source_tokens: list[str]
    decoder_tokens: list[str]
    target_tokens: list[str]

    def places(self, length: int) -> list[str]:
        """Labels for the encoder's output. An array, or text that was shortened, gets numbers."""
        return self.source_tokens if len(self.source_tokens) == length else [str(place) for place in range(length)]


def one_pair(backbone: Backbone, preprocessor: Preprocessor, source: Source, target: list[int]) -> OnePair:
    """An encoder alone has no `target`."""
    backbone.architecture.check_lengths(len(source), len(target))
    places, tokens = preprocessor.source_tokens(source), preprocessor.tokenizer.readable_tokens
    if backbone.stacks == "encoder":
        inputs = {"token_ids": np.array([source], "int32"), "padding_mask": np.ones((1, len(source)), bool)}
        read, predicted = [], []
    else:
        corpus = EncodedCorpus(Sequences.of([source]), Sequences.of([target]))
        inputs, labels, _ = preprocessor.batch(corpus, np.arange(1))
        ids = inputs[f"{backbone.architecture.input_prefixes[-1]}token_ids"][0].tolist()
        # A negative id points at the source.
        read = [places[-1 - token] if token < 0 else tokens([token], target=True)[0] for token in ids]
        predicted = tokens(labels[0].tolist(), target=True)
    return OnePair({name: ops.convert_to_tensor(array) for name, array in inputs.items()}, places, read, predicted)
