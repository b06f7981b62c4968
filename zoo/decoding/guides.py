"""What each hypothesis may emit next, and what the decoder reads to decide it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from zoo.decoding.starts import Start
from zoo.settings.recipe import Recipe
from zoo.trees import MAX_DEPTH


class Guide(Protocol):
    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From a `Step`'s arguments to the decoder's input, `(sentences, beams)`, and what to add to its logits.

        That is 0 or minus infinity for each token: one row for each hypothesis, or one for all.
        """


class FreeText:
    """Any token may follow any other, except those that are `banned`.

    Args:
        first_inputs: What the decoder reads first, for each sentence.
        not_first: Tokens that may not begin the text, which comes after so many `given` tokens.
    """

    def __init__(
        self, banned: np.ndarray, first_inputs: Sequence[int], not_first: Sequence[int] = (), given: int = 0
    ) -> None:
        self.given = given
        self.banned, self.first_inputs = banned[None], np.array(first_inputs)[:, None]
        self.banned_first = self.banned.copy()
        self.banned_first[:, list(not_first)] = -np.inf

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        banned = self.banned_first if prefixes.shape[-1] == self.given else self.banned
        return prefixes[..., -1] if prefixes.size else self.first_inputs, banned


class Limited:
    """Adds the recipe's bans to a guide's: no end before the least length, and no n-gram twice.

    Args:
        before: For each sentence, earlier tokens whose n-grams count too.
    """

    def __init__(self, guide: Guide, recipe: Recipe, end_ids: Sequence[int], before: Sequence[Sequence[int]]) -> None:
        self.guide, self.end_ids, self.before = guide, list(end_ids), before
        self.least, self.size = recipe.min_output_length, recipe.no_repeat_ngram_size

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs, banned = self.guide(sentences, parents, prefixes)
        self.before = [self.before[sentence] for sentence in sentences]
        if 1 + prefixes.shape[-1] < self.least:  # the start token counts
            banned = banned.copy()
            banned[:, self.end_ids] = -np.inf
        if not self.size:
            return inputs, banned
        rows = [[*before, *ids] for before, beams in zip(self.before, prefixes.tolist(), strict=True) for ids in beams]
        repeats = [[token for token in _repeating(ids, self.size) if token not in self.end_ids] for ids in rows]
        if any(repeats):
            banned = np.broadcast_to(banned, (len(rows), banned.shape[-1])).copy()
            for row, tokens in enumerate(repeats):
                banned[row, tokens] = -np.inf
        return inputs, banned


def _repeating(ids: list[int], size: int) -> list[int]:
    """The tokens that would end an n-gram which `ids` hold already."""
    last = ids[len(ids) - size + 1 :]
    return [ids[end] for end in range(size - 1, len(ids)) if ids[end - size + 1 : end] == last]


class ForcedStart:
    """Each sentence's hypotheses begin in one of the ways of its `Start`, and `guide` takes over after that."""

    def __init__(self, guide: Guide, starts: Sequence[Start]) -> None:
        self.guide, self.starts = guide, starts
        self.longest = max(len(ids) for start in starts for ids in start.next_tokens) + 1

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs, banned = self.guide(sentences, parents, prefixes)
        if prefixes.shape[-1] >= self.longest:
            return inputs, banned
        self.starts = [self.starts[sentence] for sentence in sentences]
        allowed = [
            start.next_tokens.get(tuple(ids))
            for start, beams in zip(self.starts, prefixes.tolist(), strict=True)
            for ids in beams
        ]
        if len(banned) == 1 and all(tokens == allowed[0] for tokens in allowed):
            allowed = allowed[:1]
        banned = np.broadcast_to(banned, (len(allowed), banned.shape[-1])).copy()
        for row, tokens in enumerate(allowed):
            if tokens:
                banned[row] = -np.inf
                banned[row, list(tokens)] = 0
        return inputs, banned


class TreeGrammar:
    """Lets through only well-formed trees over exactly each sentence's words, within its limit of tokens.

    Args:
        symbols: The id of each of `Tree.symbols`.
        size: The number of ids.
        words: For each sentence, the first id of each word, and then the end token.
        start_id: The decoder's first input. If None, it reads the next word at first and after each part of speech.
    """

    def __init__(
        self,
        symbols: Mapping[str, int],
        size: int,
        words: Sequence[Sequence[int]],
        limits: Sequence[int],
        *,
        start_id: int | None,
        end_id: int,
    ) -> None:
        self.start_id, self.end_id = start_id, end_id
        self.is_tag, self.closer = np.zeros(size, bool), np.full(size, -1)
        for symbol, token in symbols.items():
            self.is_tag[token] = symbol[0] not in "()"
            if symbol[0] == "(":
                self.closer[token] = symbols[f"){symbol[1:]}"]
        # Row 1 allows the tags, and row 2 opening brackets as well.
        allowed = [np.zeros(size, bool), self.is_tag, self.is_tag | (self.closer >= 0)]
        self.rows = np.where(allowed, np.float32(0), np.float32(-np.inf))

        self.counts, self.limits = np.array([len(ids) - 1 for ids in words]), np.asarray(limits)
        self.words = np.array([[*ids, *[end_id] * (self.counts.max() + 1 - len(ids))] for ids in words])
        self.placed: np.ndarray = np.zeros((len(words), 1), int)
        self.depth: np.ndarray = np.zeros((len(words), 1), int)
        self.stack = np.zeros((len(words), 1, MAX_DEPTH), "int32")  # the ids that close the open brackets

    def __call__(
        self, sentences: np.ndarray, parents: np.ndarray, prefixes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        self.counts, self.limits, self.words = self.counts[sentences], self.limits[sentences], self.words[sentences]
        chosen = (sentences[:, None], parents)
        placed, depth, stack = self.placed[chosen], self.depth[chosen], self.stack[chosen]
        rows, beams = np.meshgrid(*map(np.arange, parents.shape), indexing="ij")
        length = prefixes.shape[-1]
        last = prefixes[..., -1] if length else np.full(parents.shape, self.end_id)
        tagged, opened = self.is_tag[last], self.closer[last] >= 0
        stack[rows, beams, depth] = self.closer[last]
        # A beam with nothing left to hold gets arbitrary tokens, hence the bounds.
        depth = np.clip(depth + opened - ~(tagged | opened), 0, MAX_DEPTH - 1)
        placed = np.minimum(placed + tagged, self.counts[:, None])
        self.placed, self.depth, self.stack = placed, depth, stack

        left = self.counts[:, None] - placed
        spare = self.limits[:, None] - length - (left + depth + 1)  # steps beyond those that finishing takes
        may_open = (left > 0) & (spare >= 2) & (depth < MAX_DEPTH - 2)
        may_close = (depth > (left > 0)) & ~opened  # the outermost bracket holds every later word
        banned = self.rows[(left > 0).astype(int) + may_open]
        banned[rows[may_close], beams[may_close], stack[rows, beams, depth - 1][may_close]] = 0
        banned[(left == 0) & (depth == 0), self.end_id] = 0

        if self.start_id is None:
            inputs = np.where(tagged | (length == 0), self.words[rows, placed], last)
        else:
            inputs = last if length else np.full(parents.shape, self.start_id)
        return inputs, banned.reshape(parents.size, -1)
