"""torch seeds its generators on the host, but Keras keeps each seed on the device, where reading it stalls a GPU."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import torch

from zoo.backends import keras_internals

_on_host: contextvars.ContextVar[dict[Any, list[int]] | None] = contextvars.ContextVar("on_host", default=None)


@contextlib.contextmanager
def seeds_on_host(model: Any) -> Iterator[None]:
    """Reads all of a model's seeds at once, and at the end moves each on by the number of its draws."""
    layers = keras_internals.sublayers(model)
    generators = [layer.seed_generator for layer in layers if getattr(layer, "seed_generator", None) is not None]
    if not generators:
        yield
        return
    before = torch.stack([generator.state.value for generator in generators])
    seeds = before.tolist()
    token = _on_host.set(dict(zip(generators, seeds, strict=True)))
    try:
        yield
    finally:
        _on_host.reset(token)
    # A user's layer draws on the device, so what the host drew is added to what is there.
    for generator, drawn in zip(generators, torch.tensor(seeds).to(before) - before, strict=True):
        generator.state.value.data.add_(drawn)


def next_seed(generator: Any) -> tuple[int, int]:
    """The same as `generator.next()`."""
    seed = (_on_host.get() or {}).get(generator)
    if seed is None:
        return tuple(generator.next().tolist())
    seed[1] += 1
    return seed[0], seed[1] - 1
