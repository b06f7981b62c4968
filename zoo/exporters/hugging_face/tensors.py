"""A layer's weights as torch keeps them."""

from typing import Any

import numpy as np
from keras import ops

from zoo.layers.foreign_names import Named


def array(variable: Any) -> np.ndarray:
    return np.asarray(ops.convert_to_numpy(variable), "float32")


def state_of(layers: Named, *, with_biases: bool) -> dict[str, np.ndarray]:
    """A kernel comes with any LoRA adapter merged in, and a missing bias as zeros."""
    state = {}
    for name, layer in layers:
        is_norm = hasattr(layer, "gamma")
        state[f"{name}.weight"] = weight = array(layer.gamma if is_norm else layer.kernel).T
        if with_biases:
            bias = layer.beta if is_norm else layer.bias
            state[f"{name}.bias"] = np.zeros(len(weight), "float32") if bias is None else array(bias)
    return state


def tables_of(backbone: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source's, the target's and the output's."""
    layer = backbone.decoder_embedding
    source = array(backbone.token_embedding.embeddings)
    target = source if backbone.share_embeddings else array(layer.embeddings)
    return source, target, target if backbone.tie_output else array(layer.output_embeddings)
