"""The paper's search and sampling, over batches, for whatever can take a step."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from zoo.backends import backend
from zoo.decoding.beam import Step, WholeStep, beam_search
from zoo.decoding.engine import Finished, Request
from zoo.decoding.sampling import SampledStep, generators_for
from zoo.decoding.work import bytes_to_decode, bytes_to_search, is_read_alone
from zoo.errors import UntrainedError
from zoo.sequences import group_by_length
from zoo.settings.architecture import Architecture
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling

# On a CPU a larger batch is no faster, counted over all beams. With fixed shapes it would be mostly blank.
_ROWS_ON_A_CPU = 256 if backend.COMPILES_EACH_SHAPE else 512
_BYTES_ON_A_CPU = 1.5e9
# Of a GPU's memory. The rest is for the weights, for rounded sizes and, in a run, for the optimizer.
_SHARE_OF_A_GPU = 0.2


class StepEngine:
    """Searches batches of sentences of like length. It keeps nothing between calls, so threads may share it."""

    preprocessor: Any
    architecture: Architecture

    def step(self, requests: list[Request], recipe: Recipe) -> WholeStep:
        raise NotImplementedError

    def bytes_for(self, source: int, limit: int, beams: int) -> int:
        if is_read_alone(self.architecture, source):
            return bytes_to_decode(self.architecture, source, limit, beams)
        return bytes_to_search(self.architecture, source, limit, beams)

    def search(self, requests: list[Request], recipe: Recipe, n_best: int) -> list[list[Finished]]:
        return self.search_with(requests, recipe, n_best, lambda step, rows: step)

    def sample(self, requests: list[Request], recipe: Recipe, sampling: Sampling) -> list[Finished]:
        generators = generators_for([request.source for request in requests], sampling.seed)

        def sampled(step: WholeStep, rows: np.ndarray) -> Step:
            return SampledStep(step, sampling, [generators[row] for row in rows])

        return [drawn for (drawn,) in self.search_with(requests, recipe.replace(beam_size=1), 1, sampled)]

    def search_with(
        self, requests: list[Request], recipe: Recipe, n_best: int, wrap: Callable[[WholeStep, np.ndarray], Step]
    ) -> list[list[Finished]]:
        """`wrap` makes the search's step from the model's, for the batch of the requests with these numbers."""
        results: list[list[Finished]] = [[] for _ in requests]
        for rows in self._batches(requests, recipe.beam_size):
            batch = [requests[row] for row in rows]
            found = beam_search(
                wrap(self.step(batch, recipe), rows),
                [request.limit for request in batch],
                end_ids=self.preprocessor.end_token_ids,
                beam_size=recipe.beam_size,
                alpha=recipe.length_penalty,
                n_best=n_best,
                rule=recipe.beam_rule,
                force_end=recipe.force_end and bool(self.preprocessor.end_token_ids),
            )
            for row, hypotheses in zip(rows, found, strict=True):
                results[row] = hypotheses
        if not all(results):
            raise UntrainedError("The model's scores are not finite, so its weights hold NaN or overflow its dtype.")
        return results

    def _batches(self, requests: list[Request], beams: int) -> Iterator[np.ndarray]:
        """Sentences of like length, as many as the device's memory holds."""
        size_of = functools.cache(functools.partial(self.bytes_for, beams=beams))
        sizes = [size_of(len(request.source), request.limit) for request in requests]
        if (memory := backend.gpu_memory()) is None:
            return group_by_length(sizes, int(_BYTES_ON_A_CPU), _ROWS_ON_A_CPU // beams)
        return group_by_length(sizes, int(_SHARE_OF_A_GPU * memory), len(requests))
