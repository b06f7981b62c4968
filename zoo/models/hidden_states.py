"""What every block makes of one sentence, for probing."""

from typing import NamedTuple

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.layers.stacks import Probe
from zoo.models.backbones import Backbone
from zoo.models.one_pair import one_pair
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Source


class HiddenStates(NamedTuple):
    """Each stack's tokens, and its vectors as `(layers + 1, tokens, width)`. A stack that the model lacks is None.

    As in transformers, `[0]` is what the first block reads, `[n]` is the output of block n, counted from 1, and the
    last has been through a pre-norm stack's final norm. Position i of the decoder has read `decoder_tokens[i]`.
    """

    source_tokens: list[str]
    decoder_tokens: list[str]
    encoder: np.ndarray | None
    decoder: np.ndarray | None


def hidden_states_of(backbone: Backbone, preprocessor: Preprocessor, source: Source, target: list[int]) -> HiddenStates:
    """An encoder alone has no `target`."""
    pair, probe = one_pair(backbone, preprocessor, source, target), Probe()
    backbone.run_stacks(pair.inputs, observe=probe)
    encoder, decoder = _stacked(probe.encoder), _stacked(probe.decoder)
    places = pair.source_tokens if encoder is None else pair.places(encoder.shape[1])
    return HiddenStates(places, pair.decoder_tokens, encoder, decoder)


def _stacked(states: list[Tensor]) -> np.ndarray | None:
    """A source_embedding may have blocks of another shape than the encoder's after it."""
    states = [state for state in states if state.shape == states[-1].shape]
    return np.stack([ops.convert_to_numpy(ops.cast(state, "float32"))[0] for state in states]) if states else None
