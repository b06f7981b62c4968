"""The zoo's search, in bfloat16 on one device."""

import keras

import zoo
from benchmarks import work
from benchmarks.gpu.shapes import ON_A_CPU, ON_A_GPU, peak_main_memory
from zoo.backends import backend
from zoo.datasets import numbers
from zoo.decoding.line_search import LineSearch


def measure():
    on_gpu = backend.start_cluster(1).on_gpu
    shapes, peak = (ON_A_GPU, _peak_gpu_memory) if on_gpu else (ON_A_CPU, peak_main_memory)
    result = _search(shapes.models["base"], shapes.sentences) | {"note": f"peak memory {peak() / 1e9:.1f} GB"}
    matrix = keras.random.uniform((shapes.matrix_size,) * 2, dtype="bfloat16")
    rate = shapes.matmul_rate(lambda: float(keras.ops.cast((matrix @ matrix)[0, 0], "float32")))
    return {"work": {f"base search, beam 4, {shapes.sentences} sentences": result}, "matmul_rate": rate}


def _backbone(architecture):
    return zoo.models.TransformerBackbone(**architecture.get_config(), dtype="mixed_bfloat16")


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
