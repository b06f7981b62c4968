"""What a run's `auto` options come to: what suits the device or, when it resumes, what it began with."""

from typing import Any

from zoo.backends import backend
from zoo.fitting.micro_batches import tokens_that_fit
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe
from zoo.training.options import RunOptions


def decided(options: RunOptions, architecture: Architecture, recipe: Recipe, begun_with: dict[str, Any]) -> RunOptions:
    """The options with nothing left at `auto`. `begun_with` is empty for a new run."""
    if options.jit_compile is None:
        # A user's own Python may be more than the compiler can follow.
        compiles = backend.COMPILES_EACH_SHAPE or (backend.compiling_pays() and not architecture.own_classes)
        options = options.replace(jit_compile=compiles)
    if options.precision == "auto":
        best = "bfloat16" if backend.gpu_has_bfloat16() else "float32"
        options = options.replace(precision=begun_with.get("precision", best))
    if options.batching == "auto":
        best = "packed" if options.jit_compile and architecture.keeps_sentences_apart else "like_length"
        options = options.replace(batching=begun_with.get("batching", best))
    if options.micro_batch_tokens is None:
        tokens = tokens_that_fit(architecture, half_precision=options.precision != "float32", width=recipe.max_length)
        options = options.replace(micro_batch_tokens=tokens)
    return options
