"""Three Transformers from the same layers: an encoder with a decoder, a decoder alone, and an encoder alone."""

from typing import Any

from zoo.models.backbones.base import Backbone
from zoo.models.backbones.decoder import DecoderBackbone
from zoo.models.backbones.encoder import EncoderBackbone
from zoo.models.backbones.encoder_decoder import TransformerBackbone
from zoo.settings.architecture import Architecture

__all__ = ["BACKBONES", "Backbone", "DecoderBackbone", "EncoderBackbone", "TransformerBackbone", "backbone_for"]

BACKBONES = {kind.stacks: kind for kind in (TransformerBackbone, DecoderBackbone, EncoderBackbone)}


def backbone_for(architecture: Architecture, dtype: Any = None) -> Backbone:
    return BACKBONES[architecture.stacks](**architecture.get_config(), dtype=dtype)
