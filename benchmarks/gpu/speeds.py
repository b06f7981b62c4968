"""The zoo's steps and search, in bfloat16 on one device."""

import gc

import keras
import numpy as np

import zoo
from benchmarks import work
from benchmarks.gpu.shapes import ON_A_CPU, ON_A_GPU, peak_main_memory
from zoo.backends import backend
from zoo.datasets import numbers
from zoo.decoding.line_search import LineSearch


def measure(tokens_at_once):
    on_gpu = backend.start_cluster(1).on_gpu
    shapes, peak = (ON_A_GPU, _peak_gpu_memory) if on_gpu else (ON_A_CPU, peak_main_memory)
    name, architecture = next(iter(shapes.models.items()))
    title = f"{name} search, beam 4, {shapes.sentences} sentences"
    results = {title: _search(architecture, shapes.sentences) | {"peak_bytes": peak()}}
    for name, architecture in shapes.models.items():
        gc.collect()  # the model before this one
        results[shapes.step_title(name)] = _steps(architecture, shapes, tokens_at_once) | {"peak_bytes": peak()}
    matrix = keras.random.uniform((shapes.matrix_size,) * 2, dtype="bfloat16")
    rate = shapes.matmul_rate(lambda: float(keras.ops.cast((matrix @ matrix)[0, 0], "float32")))
    return {"work": results, "matmul_rate": rate}


def _backbone(architecture):
    return zoo.models.TransformerBackbone(**architecture.get_config(), dtype="mixed_bfloat16")


def _steps(architecture, shapes, tokens_at_once):
    model = zoo.models.Translator(_backbone(architecture))
    model.compile(micro_batch_tokens=tokens_at_once)
    sources, targets, labels = shapes.batch(architecture)
    inputs = {"encoder_token_ids": sources, "decoder_token_ids": targets}
    inputs |= dict.fromkeys(("encoder_padding_mask", "decoder_padding_mask"), np.ones(labels.shape, bool))
    batch = (inputs, labels, np.ones(labels.shape, "float32"))  # as it is: train_on_batch would round its rows up
    return shapes.time_steps(lambda: model.update_from(batch), architecture)


def _search(architecture, count):
    """Fresh weights seldom end a sentence, so each runs to its source's length."""
    preprocessor = zoo.from_preset("transformer_tiny_ende").preprocessor
    model = zoo.models.Translator(_backbone(architecture), preprocessor, recipe=zoo.models.Recipe(extra_length=0))
    line_search = LineSearch(model.engine(), preprocessor, model.recipe)
    lines = [numbers.english(777_777 + 101 * index) for index in range(count)]
    tokens = sum(len(hypotheses[0].ids) for hypotheses in line_search.search(lines))
    return work.steady(lambda: line_search.search(lines), 3, warm_ups=1) | {"tokens": tokens}


def _peak_gpu_memory():
    if keras.config.backend() == "torch":
        import torch

        return torch.cuda.max_memory_allocated()
    if keras.config.backend() == "jax":
        import jax

        return jax.local_devices()[0].memory_stats()["peak_bytes_in_use"]
    import tensorflow as tf

    return tf.config.experimental.get_memory_info("GPU:0")["peak"]
