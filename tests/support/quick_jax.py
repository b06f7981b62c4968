"""The tests' models are tiny, so JAX spends its time compiling. These settings make that quicker."""

import os
from unittest import mock

# TensorFlow's XLA reads the same variable, and aborts at the first of these flags. So only JAX may see it.
XLA_FLAGS = {"XLA_FLAGS": "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"}


def compile_quickly():
    os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    if os.environ.get("KERAS_BACKEND") == "jax":
        import jax

        with mock.patch.dict(os.environ, XLA_FLAGS):
            jax.numpy.ones(2).block_until_ready()  # it reads the flags once
