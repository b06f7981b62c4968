"""The backbone, the preprocessor and the tasks. Importing this registers them with Keras."""

from zoo.decoding.explaining import Explanation
from zoo.decoding.results import Hypothesis
from zoo.models.backbone import TransformerBackbone
from zoo.models.ensemble import Ensemble
from zoo.models.parser import Parser
from zoo.models.preprocessor import Preprocessor
from zoo.models.translator import Translator
from zoo.settings.recipe import Recipe

__all__ = [
    "Ensemble",
    "Explanation",
    "Hypothesis",
    "Parser",
    "Preprocessor",
    "Recipe",
    "TransformerBackbone",
    "Translator",
]
