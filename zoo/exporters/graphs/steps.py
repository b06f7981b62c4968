"""What both kinds of graph need: a model that can be traced, and one step of its decoder."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.exporters.destination import check_exportable
from zoo.layers.cache import DecoderState


def check_traceable(model: Any, folder: Path, library: str) -> None:
    if keras.config.backend() != "tensorflow":
        raise ConfigError(f"An export for {library} is traced by TensorFlow; set KERAS_BACKEND=tensorflow.")
    if model.recipe.task == "parsing":
        raise ConfigError(f"An export for {library} cannot express a parser's constrained search.")
    check_exportable(model, folder, library)
    model.check_search(["a"])  # a multilingual model must be set to its languages


def next_log_probs(
    model: Any, tokens: Tensor, state: DecoderState, parents: Tensor = None
) -> tuple[Tensor, DecoderState]:
    """The backbone's `step`. A graph's cache grows as it goes, since writing to it copies all of it."""
    backbone = model.backbone
    logits, state = backbone.step(tokens, state.with_more_room(tokens.shape[1]), parents)
    banned = model.preprocessor.banned_logits(backbone.architecture.target_vocabulary_size)
    return tf.nn.log_softmax(logits) + banned, state
