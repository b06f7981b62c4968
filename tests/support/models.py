"""Small models and batches."""

import functools

import keras
import numpy as np

from zoo.datasets import numbers
from zoo.decoding.line_search import LineSearch
from zoo.models import LanguageModel, Preprocessor, Recipe, TextEncoder, Translator
from zoo.models.backbones import BACKBONES
from zoo.tokenizers import SubwordTokenizer

SMALL = {"num_layers": 1, "num_heads": 2, "hidden_dim": 16, "intermediate_dim": 24, "dropout": 0.0}
SOURCES = [numbers.english(number) for number in range(1, 400, 7)]
TARGETS = [numbers.german(number) for number in range(1, 400, 7)]
FRAMES = [np.random.default_rng(length).normal(size=(length, 3)).astype("float32") for length in (13, 4, 9)]
array = keras.ops.convert_to_numpy


def perturb(model, seed=0):
    """Moves every weight, so that no bias of 0 or scale of 1 can hide a mistake."""
    random = np.random.default_rng(seed)
    for weight in model.weights:
        weight.assign(array(weight) + random.normal(0, 0.15, weight.shape).astype("float32"))
    return model


def backbone(vocabulary_size=30, stacks="both", **options):
    keras.utils.set_random_seed(0)
    return perturb(BACKBONES[stacks](vocabulary_size=vocabulary_size, **SMALL | options))


@functools.cache
def _proto():
    tokenizer = SubwordTokenizer()
    tokenizer.learn(SOURCES + TARGETS, vocabulary_size=320)
    return tokenizer.proto


def translator(recipe=None, **options):
    """A model with random weights and a vocabulary of number words. Its table has spare rows."""
    recipe = Recipe(**{"extra_length": 4, "warmup_steps": 10} | (recipe or {}))
    return Translator(backbone(330, **options), Preprocessor(SubwordTokenizer(_proto())), recipe=recipe)


def language_model(recipe=None, **options):
    recipe = {"extra_length": 4, "warmup_steps": 10} | (recipe or {})
    return LanguageModel(backbone(330, "decoder", **options), Preprocessor(SubwordTokenizer(_proto())), recipe=recipe)


def text_encoder(pooling="mean", **options):
    preprocessor = Preprocessor(SubwordTokenizer(_proto()))
    return TextEncoder(backbone(330, "encoder", **options), preprocessor, recipe={"pooling": pooling})


def model_over(layer, sources=FRAMES, **options):
    """A model with random weights whose sources are arrays."""
    keras.utils.set_random_seed(0)
    backbone = BACKBONES["both"](vocabulary_size=290, source_embedding=layer, **SMALL | options)
    model = Translator(backbone, Preprocessor(), recipe={"max_length": 24, "beam_size": 2})
    model.adapt(sources, TARGETS[:3])
    return perturb(model)


def id_batch(rows=3, source_length=7, target_length=6, vocabulary_size=30, seed=0):
    """Inputs, labels and weights, with rows of different lengths. Padding holds random ids."""
    random = np.random.default_rng(seed)
    inputs = {}
    for side, length in (("encoder", source_length), ("decoder", target_length)):
        lengths = random.integers(1, length, rows)
        lengths[0] = length
        inputs[f"{side}_token_ids"] = random.integers(0, vocabulary_size, (rows, length), "int32")
        inputs[f"{side}_padding_mask"] = np.arange(length) < lengths[:, None]
    labels = random.integers(0, vocabulary_size, (rows, target_length), "int32")
    return inputs, labels, inputs["decoder_padding_mask"].astype("float32")


def flat_weights(model):
    return np.concatenate([array(weight).ravel() for weight in model.weights])


def gradient_of(model, update, **compile_options):
    """The gradient that `update()` applies: with plain SGD at rate 1, it is the weights' change."""
    saved, before = model.get_weights(), flat_weights(model)
    model.compile(**{"optimizer": keras.optimizers.SGD(1.0)} | compile_options)
    update()
    gradient = before - flat_weights(model)
    model.set_weights(saved)
    return gradient


def searched(model, lines, n_best=1):
    """Each line's source ids, and its hypotheses as ids."""
    line_search = LineSearch(model.engine(), model.preprocessor, model.recipe, n_best=n_best)
    return zip(model.preprocessor.encode_sources(lines), line_search.search(lines), strict=True)
