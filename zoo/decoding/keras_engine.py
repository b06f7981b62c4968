"""The engine that runs one Keras backbone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from zoo.backends import Tensor
from zoo.decoding.cached_step import CachedStep
from zoo.decoding.compiled import CompiledBackbone
from zoo.decoding.engine import Request
from zoo.decoding.guides import ForcedStart, Limited
from zoo.decoding.step_engine import StepEngine
from zoo.sequences import Ids, Sequences, group_by_length
from zoo.settings.card import Card
from zoo.settings.recipe import Recipe

_SCORING_TOKENS = 2000


class KerasEngine(StepEngine):
    """`batch_of` makes the backbone's inputs and the labels from sources and targets."""

    def __init__(
        self, compiled: CompiledBackbone, preprocessor: Any, card: Card, batch_of: Callable[[Ids, Ids], Any]
    ) -> None:
        self.compiled, self.preprocessor, self.card, self._batch_of = compiled, preprocessor, card, batch_of
        self.architecture = compiled.backbone.architecture
        self.length_limit = self.architecture.length_limit

    def check_lengths(self, source: int, target: int) -> None:
        self.architecture.check_lengths(source, target)

    def step(self, requests: list[Request], recipe: Recipe) -> CachedStep:
        sources, limits, starts = map(list, zip(*requests, strict=True))
        guide = self.preprocessor.guide(sources, limits, self.architecture.target_vocabulary_size)
        if recipe.min_output_length or recipe.no_repeat_ngram_size:
            # A decoder alone repeats nothing of its prompt either.
            before = sources if self.architecture.stacks == "decoder" else [[] for _ in sources]
            guide = Limited(guide, recipe, self.preprocessor.end_token_ids, before)
        if any(start.ids for start in starts):
            guide = ForcedStart(guide, starts)
        if self.architecture.stacks == "decoder":  # its first step reads the prompt's last token
            sources = [source[:-1] for source in sources]
        ids, mask = self.preprocessor.padded_sources(Sequences.of(sources), np.arange(len(sources)))
        return CachedStep(self.compiled, ids, mask, guide, recipe.beam_size)

    def log_probs(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        padded = self._for_each_pair(self.compiled.target_log_probs, sources, targets)
        return [values.astype("float64") for values in padded]

    def alignment_weights(self, sources: Ids, targets: Ids) -> list[np.ndarray]:
        decoder = self.architecture.decoder
        attention = self.compiled.mean_attention(
            tuple(self.card.heads_that_align(decoder.num_layers, decoder.num_heads))
        )
        padded = self._for_each_pair(lambda inputs, labels: attention(inputs), sources, targets)
        first = int(self.card.aligns_at_input(decoder.num_layers))  # the decoder's first input is the start token
        each = zip(padded, sources, targets, strict=True)
        return [weights[first : first + len(target) - 1, : len(source)] for weights, source, target in each]

    def _for_each_pair(self, function: Callable[[Any, Any], Tensor], sources: Ids, targets: Ids) -> list[np.ndarray]:
        """The part of `function`'s result that belongs to the places which predict each pair's target."""
        results: dict[int, np.ndarray] = {}
        pairs = list(zip(map(len, sources), map(len, targets), strict=True))
        lengths = [self.architecture.tokens_read(*pair) for pair in pairs]
        for rows in group_by_length(lengths, _SCORING_TOKENS, _SCORING_TOKENS):
            inputs, labels, _ = self._batch_of([sources[row] for row in rows], [targets[row] for row in rows])
            results.update(zip(rows, ops.convert_to_numpy(function(inputs, labels)), strict=False))
        firsts = [source - 1 if self.architecture.stacks == "decoder" else 0 for source, _ in pairs]
        return [results[row][first : first + pairs[row][1]] for row, first in enumerate(firsts)]
