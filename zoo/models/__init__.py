"""The backbones, the preprocessors and the tasks. Importing this registers them with Keras, and the presets' names."""

from zoo.decoding.explaining import Explanation
from zoo.decoding.results import Hypothesis
from zoo.models import names
from zoo.models.backbones import BACKBONES, DecoderBackbone, EncoderBackbone, TransformerBackbone
from zoo.models.ensemble import Ensemble
from zoo.models.freezing import freeze
from zoo.models.language_model import LanguageModel
from zoo.models.parser import Parser
from zoo.models.preprocessor import Preprocessor
from zoo.models.text_encoder import TextEncoder
from zoo.models.transcriber import Transcriber
from zoo.models.translator import Translator
from zoo.settings.recipe import Recipe

__all__ = [
    "DecoderBackbone",
    "EncoderBackbone",
    "Ensemble",
    "Explanation",
    "Hypothesis",
    "LanguageModel",
    "Parser",
    "Preprocessor",
    "Recipe",
    "TextEncoder",
    "Transcriber",
    "TransformerBackbone",
    "Translator",
    "freeze",
]

names.register(BACKBONES)
