"""From lines of text to an engine's ids, and back."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo.decoding.engine import Engine, Finished, Request
from zoo.decoding.work import check_work
from zoo.languages import language_code, target_language_of
from zoo.metrics.consensus import by_consensus
from zoo.sequences import Ids
from zoo.settings.recipe import Recipe
from zoo.settings.sampling import Sampling
from zoo.text.alignment import TokenAlignment
from zoo.text.gaps import restore_letters
from zoo.text.model import Draft

# Freitag et al. 2023 found these samples the best to choose from. The seed makes the choice repeatable.
_FOR_CONSENSUS = Sampling(epsilon=0.02, seed=0)


@dataclasses.dataclass(frozen=True)
class LineSearch:
    """One call's search over sources that are taken as they are. It is the `SentenceModel` that `zoo.text` asks for.

    Args:
        most_tokens: Bounds every translation, beside the recipe's and the engine's own limits.
        sampling: If given, hypotheses are drawn and not searched for.
        mbr: If given, they are the best by consensus of so many samples.
        n_best, rank: A draft is the hypothesis of this rank, from 0, among so many.
    """

    engine: Engine
    preprocessor: Any
    recipe: Recipe
    most_tokens: int | None = None
    sampling: Sampling | None = None
    mbr: int | None = None
    n_best: int = 1
    rank: int = 0
    # Copies with another rank share it, and so need no search of their own.
    _found: dict[str, list[Finished]] = dataclasses.field(default_factory=dict)

    def requests(self, lines: list[Any], prefixes: Sequence[str] = ()) -> list[Request]:
        sources = self.preprocessor.encode_sources(lines)
        self.engine.check_lengths(max(map(len, sources), default=0), 1)
        recipe, requests = self.recipe, []
        for source, prefix in zip(sources, prefixes or [""] * len(lines), strict=True):
            most = recipe.max_output_length and recipe.max_output_length - 1  # it counts the start token
            bounds = [bound for bound in (self._room_after(source), self.most_tokens, most) if bound is not None]
            start = self.preprocessor.start_with(prefix, min([recipe.max_length, *bounds]))
            usual = max(len(source), len(start.ids), recipe.min_output_length) + recipe.extra_length
            if not self.preprocessor.reads_text:  # an array's length says nothing of its text's
                usual = max(recipe.max_length, recipe.min_output_length)
            requests.append(Request(source, min([most or usual, *bounds]), start))
        limits = [request.limit for request in requests]
        check_work(self.engine.architecture, lines, list(map(len, sources)), limits, beams=self.recipe.beam_size)
        return requests

    def _room_after(self, source: list[int]) -> int | None:
        """The most tokens that the positions leave for a target."""
        limit = self.engine.length_limit
        return limit - len(source) + 1 if limit and self.engine.architecture.stacks == "decoder" else limit

    def search(self, lines: list[Any], prefixes: Sequence[str] = ()) -> list[list[Finished]]:
        """Each line's `n_best` hypotheses."""
        requests = self.requests(lines, prefixes)
        if self.sampling:
            return self._samples(requests, self.n_best, self.sampling)
        if not self.mbr:
            return self.engine.search(requests, self.recipe, self.n_best)
        found = []
        for samples in self._samples(requests, self.mbr, _FOR_CONSENSUS):
            texts = self.preprocessor.tokenizer.decode([sample.ids for sample in samples])
            found.append([samples[place] for place in by_consensus(texts)[: self.n_best]])
        return found

    def _samples(self, requests: list[Request], count: int, sampling: Sampling) -> list[list[Finished]]:
        drawn = self.engine.sample([request for request in requests for _ in range(count)], self.recipe, sampling)
        return [drawn[first : first + count] for first in range(0, len(drawn), count)]

    def texts(self, lines: list[str], translations: Ids) -> list[str]:
        """The text of each line's translation, with the letters for which the model wrote its unknown token."""
        texts = [self.preprocessor.text_of(ids, line) for ids, line in zip(translations, lines, strict=True)]
        unknown = self.preprocessor.tokenizer.unknown_token_id
        rows = [row for row, ids in enumerate(translations) if unknown in ids and self.preprocessor.reads_text]
        restored = restore_letters([lines[row] for row in rows], [texts[row] for row in rows], self)
        for row, text in zip(rows, restored, strict=True):
            texts[row] = text
        return texts

    def drafts(self, lines: list[str]) -> list[Draft]:
        if self.sampling:
            best = [drawn for (drawn,) in self.search(lines)]
        else:
            new = [line for line in dict.fromkeys(lines) if line not in self._found]
            self._found.update(zip(new, self.search(new), strict=True))
            best = [self._found[line][: self.rank + 1][-1] for line in lines]
        texts, ends = self.texts(lines, [one.ids for one in best]), set(self.preprocessor.end_token_ids)
        each = zip(texts, best, strict=True)
        return [Draft(text, one.ids[-1] not in ends, one.log_prob, one.score) for text, one in each]

    def encode_pairs(self, lines: list[str], translations: list[str]) -> tuple[Ids, Ids]:
        """Refuses pairs that are too long to score."""
        sources, targets = self.preprocessor.encode_pairs(lines, translations)
        lengths = list(map(len, sources)), list(map(len, targets))
        for pair in set(zip(*lengths, strict=True)):
            self.engine.check_lengths(*pair)
        check_work(self.engine.architecture, lines, *lengths)
        return sources, targets

    def _encode_drafts(self, lines: list[str], translations: list[str]) -> tuple[Ids, Ids]:
        """A draft that reached the engine's limit has no room for its end token."""
        sources, targets = self.preprocessor.encode_pairs(lines, translations)
        return sources, [ids[: self._room_after(source)] for source, ids in zip(sources, targets, strict=True)]

    def log_probs(self, lines: list[str], translations: list[str]) -> list[float]:
        return [of_tokens.sum() for of_tokens in self.engine.log_probs(*self._encode_drafts(lines, translations))]

    def token_log_probs(self, lines: list[str], translations: list[str]) -> list[np.ndarray]:
        """Those of the tokens that `token_alignments` has, and then that of the end."""
        given = len(self.preprocessor.start_ids(target=True))
        return [of_tokens[given:] for of_tokens in self.engine.log_probs(*self._encode_drafts(lines, translations))]

    @property
    def has_cross_attention(self) -> bool:
        return self.engine.architecture.stacks == "both"

    def alignments(self, lines: list[str], translations: list[str]) -> list[TokenAlignment]:
        """Where terms and tags should go."""
        if not self.has_cross_attention:
            return list(map(TokenAlignment.by_spelling, lines, translations))
        return self.token_alignments(lines, translations)

    def token_alignments(self, lines: list[str], translations: list[str]) -> list[TokenAlignment]:
        """The model's own tokens and attention. Without cross-attention, that shows nothing of the source."""
        if not lines:
            return []
        sources, targets = self._encode_drafts(lines, translations)
        spellings, given = self.preprocessor.tokenizer.spellings, len(self.preprocessor.start_ids(target=True))
        written = [spellings(target[given:-1], target=True) for target in targets]
        if not self.has_cross_attention:
            return [TokenAlignment([], tokens, np.zeros((len(tokens), 0))) for tokens in written]
        prefix = self.count_tokens([""])[0] - 1  # such as T5's task, which is no part of the line
        source_spellings = self.preprocessor.source_vocabulary.spellings
        each = zip(sources, written, self.engine.alignment_weights(sources, targets), strict=True)
        return [
            TokenAlignment(source_spellings(source[prefix:]), tokens, weights[given:, prefix:])
            for source, tokens, weights in each
        ]

    def count_tokens(self, lines: list[str]) -> list[int]:
        return [len(ids) for ids in self.preprocessor.encode_sources(lines)]

    def knows(self, character: str) -> bool:
        return self.preprocessor.source_vocabulary.knows(character)

    def writes(self, character: str) -> bool:
        return not self.preprocessor.tokenizer.unknown_characters(character, target=True)

    def leading_tag(self, line: str) -> str:
        return self.preprocessor.tokenizer.leading_tag(line)

    @property
    def source_language(self) -> str:
        return language_code(self.recipe.source_language)

    def target_language(self, line: str) -> str:
        return target_language_of(
            self.leading_tag(line) or self.preprocessor.source_prefix, self.recipe.target_language
        )

    @property
    def longest_source(self) -> int:
        # Positions bound the translation too, and that may be the longer side.
        longest = min(self.recipe.max_length, (self.engine.length_limit or sys.maxsize) * 2 // 3)
        longest = min(longest, self.engine.architecture.max_source_length or longest)
        return longest // 2 if self.engine.architecture.stacks == "decoder" else longest  # one row holds both
