"""The paper's search, on a Keras backbone."""

from collections.abc import Callable
from typing import Any

from zoo.backends import backend
from zoo.decoding.beam import beam_search
from zoo.decoding.cached_step import CachedStep, FixedShapeStep
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.engine import Finished
from zoo.decoding.guides import ForcedStart
from zoo.errors import UntrainedError
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.recipe import Recipe

# Bounds on one batch, counted over all beams. With fixed shapes, a larger batch would be mostly blank.
_MOST_ROWS, _MOST_TOKENS = (256, 12_000) if backend.COMPILES_EACH_SHAPE else (512, 20_000)


class KerasEngine:
    """Searches batches of sentences of like length. It keeps nothing between calls, so threads may share it."""

    def __init__(self, compiled: CompiledBackbone, preprocessor: Any, score: Callable[[Ids, Ids], Any]) -> None:
        self.compiled, self._score = compiled, score
        self.preprocessor = preprocessor
        self.architecture = compiled.backbone.architecture
        self.length_limit = self.architecture.length_limit

    def check_length(self, length: int) -> None:
        self.architecture.check_length(length)

    def log_probs(self, sources: Ids, targets: Ids) -> list[float]:
        return self._score(sources, targets).tolist()

    def search(
        self, sources: Ids, limits: list[int], recipe: Recipe, n_best: int, start: list[int]
    ) -> list[list[Finished]]:
        results: list[list[Finished]] = [[] for _ in sources]
        sequences = Sequences.of(sources)
        most_tokens, most_rows = _MOST_TOKENS // recipe.beam_size, _MOST_ROWS // recipe.beam_size
        for rows in group_by_length(sequences.lengths.tolist(), most_tokens, most_rows):
            batch_limits = [limits[row] for row in rows]
            guide = self.preprocessor.guide(
                [sources[row] for row in rows], batch_limits, self.architecture.target_vocabulary_size
            )
            if start:
                guide = ForcedStart(guide, start)
            step_class = FixedShapeStep if len(rows) <= backend.FIXED_SHAPES_UP_TO else CachedStep
            found = beam_search(
                step_class(self.compiled, *sequences.padded(rows, 0), guide, recipe.beam_size),
                batch_limits,
                end_id=self.preprocessor.tokenizer.end_token_id,
                beam_size=recipe.beam_size,
                alpha=recipe.length_penalty,
                n_best=n_best,
            )
            for row, hypotheses in zip(rows, found, strict=True):
                results[row] = hypotheses
        if not all(results):
            raise UntrainedError("The model's scores are not finite, so its weights hold NaN or overflow its dtype.")
        return results
