"""Run by test_replicas.py in a fresh process: makes one update in several splits, and saves what came of each."""

import contextlib
import functools
import json
import os
import sys
from pathlib import Path

import keras
import numpy as np

import zoo
from zoo.backends import backend

mode = sys.argv[1]
cluster = backend.start_cluster(None if mode == "worker" else 8)

from tests.support.models import (  # noqa: E402
    FRAMES,
    SOURCES,
    TARGETS,
    array,
    backbone,
    gradient_of,
    id_batch,
    language_model,
    model_over,
)
from tests.support.own_classes import ScaledLoss  # noqa: E402
from zoo.errors import ConfigError  # noqa: E402
from zoo.layers.dropout import Dropout  # noqa: E402
from zoo.models import Translator  # noqa: E402

PAIRS = (SOURCES[::8][:7], TARGETS[::8][:7])
results = {"replicas": cluster.replicas}


def gradient(scope, update, clip=None, **options):
    with scope():
        model = zoo.from_preset(sys.argv[2])
        return gradient_of(
            model, lambda: update(model), optimizer=keras.optimizers.SGD(1.0, global_clipnorm=clip), **options
        ).tolist()


def on_batch(model):
    results["loss"] = model.train_on_batch(*PAIRS)


def by_fit(model):
    results["fit loss"] = model.fit(*PAIRS, batch_size=7, verbose=0).history["loss"][0]


if mode == "worker":
    results["2 workers"] = gradient(cluster.scope, on_batch, micro_batch_tokens=20)
    if keras.config.backend() == "torch":  # on the others, workers are replicas like any
        keras.utils.set_random_seed(0)
        results["mask"] = array(Dropout(0.5)(np.ones(64, "float32"), training=True)).tolist()
elif keras.config.backend() == "jax":
    results["8 replicas, one without rows"] = gradient(cluster.scope, on_batch)
    three = keras.distribution.DataParallel(devices=keras.distribution.list_devices()[:3])
    results["fit on 3 replicas, in micro-batches"] = gradient(three.scope, by_fit, micro_batch_tokens=1)
    results["packed and compiled, on 3 replicas"] = gradient(three.scope, by_fit, micro_batch_tokens=32)
    with three.scope():
        layer = Dropout(0.5)
        results["masks"] = array(layer(np.ones((3, 64), "float32"), training=True)).tolist()
else:
    import tensorflow as tf

    three = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1", "CPU:2"])
    results["8 replicas, one without rows"] = gradient(cluster.scope, on_batch)
    results["fit on 3 replicas, in micro-batches"] = gradient(three.scope, by_fit, micro_batch_tokens=1)
    results["packed and compiled, on 3 replicas"] = gradient(
        three.scope, by_fit, jit_compile=True, micro_batch_tokens=32
    )

    def after_adam(scope, **options):
        with scope():
            model = zoo.from_preset(sys.argv[2])
            model.compile(keras.optimizers.Adam(0.01, epsilon=0.01), **options)
        for _ in range(2):
            model.train_on_batch(*PAIRS)
        variables = [model.weights[0].value, model.optimizer.iterations.value]
        return [[array(copy).tolist() for copy in getattr(variable, "values", [variable])] for variable in variables]

    results["Adam alone"] = after_adam(contextlib.nullcontext)
    results["Adam in XLA on each replica"] = after_adam(three.scope, jit_compile=True)
    results["clipped"] = gradient(three.scope, on_batch, clip=0.1)
    with three.scope():
        layer = Dropout(0.5)
        half = Translator(backbone(dtype="mixed_float16", dropout=0.1))
    masks = tf.function(lambda: three.run(lambda: layer(tf.ones(64), training=True)), autograph=False)()
    results["masks"] = [array(mask).tolist() for mask in masks.values]

    def moved_on_each_replica(batch):
        copies = half.weights[0].value.values
        before = [copy.numpy() for copy in copies]
        half.train_on_batch(*batch)
        return [bool((copy.numpy() != old).any()) for copy, old in zip(copies, before, strict=True)]

    inputs, labels, weights = id_batch(rows=30)
    # Only the last replica's rows count, and at this scale only its gradient overflows.
    lopsided = (inputs, labels, weights * (np.arange(30) % 3 == 2)[:, None])
    half.prepare_to_train()
    half.optimizer.dynamic_scale.assign(2.0**24)
    results["moved after an overflow"] = moved_on_each_replica(lopsided)
    results["scale after an overflow"] = float(array(half.optimizer.dynamic_scale))
    half.optimizer.dynamic_scale.assign(2.0**8)
    results["moved after none"] = moved_on_each_replica(lopsided)

if mode == "replicas":
    for name, scope in (("alone", contextlib.nullcontext), ("packed on 3 replicas", three.scope)):
        with scope():
            decoder = language_model()
            fit = functools.partial(decoder.fit, SOURCES[:7], batch_tokens=300, verbose=0)
            results[f"a language model {name}"] = gradient_of(decoder, fit, jit_compile=name != "alone").tolist()
            frames = model_over(keras.layers.Conv1D(16, 2, strides=2))
            fit = functools.partial(frames.fit, FRAMES, TARGETS[:3], batch_size=3, verbose=0)
            results[f"arrays {name.removeprefix('packed ')}"] = gradient_of(frames, fit).tolist()

with cluster.scope():
    own_loss = ScaledLoss(backbone())
    try:
        own_loss.train_on_batch(*id_batch())
    except ConfigError as error:
        results["own loss"] = str(error)

Path(sys.argv[2]).with_name(f"results-{os.getpid()}.json").write_text(json.dumps(results))
cluster.leave()
