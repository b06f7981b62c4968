"""What every block makes of one sentence, for probing."""

from typing import NamedTuple

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.fitting.encoded import EncodedCorpus
from zoo.layers.stacks import Probe
from zoo.models.backbones import Backbone
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Sequences


class HiddenStates(NamedTuple):
    """Each stack's tokens, and its vectors as `(layers + 1, tokens, width)`. A stack that the model lacks is None.

    As in transformers, `[0]` is what the first block reads, `[n]` is the output of block n, counted from 1, and the
    last has been through a pre-norm stack's final norm. Position i of the decoder has read `decoder_tokens[i]`.
    """

    source_tokens: list[str]
    decoder_tokens: list[str]
    encoder: np.ndarray | None
    decoder: np.ndarray | None


def hidden_states_of(
    backbone: Backbone, preprocessor: Preprocessor, source: list[int], target: list[int]
) -> HiddenStates:
    """An encoder alone has no `target`."""
    architecture, tokens = backbone.architecture, preprocessor.tokenizer.readable_tokens
    architecture.check_length(architecture.tokens_read(len(source), len(target)))
    decoder_tokens = []
    if backbone.stacks == "encoder":
        inputs = {"token_ids": np.array([source], "int32"), "padding_mask": np.ones((1, len(source)), bool)}
    else:
        inputs = preprocessor.batch(EncodedCorpus(Sequences.of([source]), Sequences.of([target])), np.arange(1))[0]
        decoder_tokens = tokens(inputs[f"{architecture.input_prefixes[-1]}token_ids"][0].tolist(), target=True)
    probe = Probe()
    backbone.run_stacks({name: ops.convert_to_tensor(array) for name, array in inputs.items()}, observe=probe)
    return HiddenStates(tokens(source), decoder_tokens, _stacked(probe.encoder), _stacked(probe.decoder))


def _stacked(states: list[Tensor]) -> np.ndarray | None:
    return np.stack([ops.convert_to_numpy(ops.cast(state, "float32"))[0] for state in states]) if states else None
