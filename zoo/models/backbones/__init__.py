"""Three Transformers from the same layers: an encoder with a decoder, a decoder alone, and an encoder alone."""

from typing import Any

import keras

from zoo.models.backbones.base import Backbone
from zoo.models.backbones.decoder import DecoderBackbone
from zoo.models.backbones.encoder import EncoderBackbone
from zoo.models.backbones.encoder_decoder import TransformerBackbone
from zoo.models.backbones.source_config import with_dtype
from zoo.settings.architecture import Architecture

__all__ = ["BACKBONES", "Backbone", "DecoderBackbone", "EncoderBackbone", "TransformerBackbone", "backbone_for"]

BACKBONES = {kind.stacks: kind for kind in (TransformerBackbone, DecoderBackbone, EncoderBackbone)}


def backbone_for(architecture: Architecture, dtype: Any = None) -> Backbone:
    if dtype is not None and architecture.source_embedding:
        policy = keras.dtype_policies.serialize(keras.dtype_policies.get(dtype))
        architecture = architecture.replace(source_embedding=with_dtype(architecture.source_embedding, policy))
    return BACKBONES[architecture.stacks](**architecture.get_config(), dtype=dtype)
