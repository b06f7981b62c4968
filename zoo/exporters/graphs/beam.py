"""`zoo.decoding.beam`'s search for the one best hypothesis, in TensorFlow's operations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.backends import Tensor
from zoo.decoding.beam import length_penalty
from zoo.exporters.graphs.steps import Steps
from zoo.settings.recipe import Recipe


class _State(NamedTuple):
    """`prefixes` begin with the start token, and `best` has each sentence's best finished one, filled with padding."""

    prefixes: Tensor  # (sentences, beams, length)
    live: Tensor  # (sentences, beams)
    cache: list[Tensor]
    best: Tensor  # (sentences, length)
    best_score: Tensor  # (sentences,)


def beam_search(
    steps: Steps, ids: Tensor, mask: Tensor, limits: Tensor, *, forced: Sequence[int], tokenizer: Any, recipe: Recipe
) -> Tensor:
    """Each sentence's ids. `forced` are those that every translation begins with, such as a language's tag."""
    beams, size, sentences = recipe.beam_size, len(steps.banned), tf.shape(ids)[0]
    count = 1 if beams == 1 else 2 * beams
    memory, nothing = steps.encode(ids, mask), -float("inf")

    def penalty(length: Tensor) -> Tensor:
        return length_penalty(tf.cast(length, tf.float32), recipe.length_penalty)

    def can_improve(state: _State) -> Tensor:
        return tf.reduce_any(state.live[:, 0] / penalty(limits) > state.best_score)

    def advance(state: _State) -> list[_State]:
        length = tf.shape(state.prefixes)[2]  # with the token that this step adds, and without the start token
        log_probs, cache = steps.step(tf.reshape(state.prefixes[..., -1], [-1]), length - 1, state.cache, memory, mask)
        for place, token in enumerate(forced, start=1):
            log_probs = tf.where((length != place) | (tf.range(size) == token), log_probs, nothing)
        totals = state.live[..., None] + tf.reshape(log_probs, (sentences, beams, size))
        totals, chosen = tf.math.top_k(tf.reshape(totals, (sentences, beams * size)), count)
        parents, tokens = chosen // size, chosen % size
        prefixes = tf.concat([_take(state.prefixes, parents), tokens[..., None]], axis=-1)

        ends = (tokens == tokenizer.end_token_id) | (length >= limits[:, None])
        scores = tf.where(ends, totals / penalty(length), nothing)
        winner, score = tf.argmax(scores, axis=1), tf.reduce_max(scores, axis=1)
        earlier = tf.pad(state.best, ((0, 0), (0, 1)), constant_values=tokenizer.pad_token_id)
        best = tf.where((score > state.best_score)[:, None], _take(prefixes, winner), earlier)

        live, kept = tf.math.top_k(tf.where(ends, nothing, totals), beams)
        rows = tf.reshape(_take(parents, kept) + beams * tf.range(sentences)[:, None], [-1])
        cache = [tf.gather(tensor, rows, axis=1) for tensor in cache]
        return [_State(_take(prefixes, kept), live, cache, best, tf.maximum(score, state.best_score))]

    first = _State(
        prefixes=tf.fill((sentences, beams, 1), tokenizer.start_token_id),
        live=tf.tile([[0.0] + [nothing] * (beams - 1)], (sentences, 1)),
        cache=[tf.zeros((layers, sentences * beams, heads, 0, dim)) for layers, _, heads, _, dim in steps.cache_shapes],
        best=tf.fill((sentences, 1), tokenizer.pad_token_id),
        best_score=tf.fill((sentences,), nothing),
    )
    shape = tf.TensorShape
    cache_shapes = list(map(shape, steps.cache_shapes))
    shapes = _State(shape((None, beams, None)), shape((None, beams)), cache_shapes, shape((None, None)), shape((None,)))
    (last,) = tf.while_loop(can_improve, advance, [first], shape_invariants=[shapes])
    return last.best[:, 1:]


def _take(values: Tensor, places: Tensor) -> Tensor:
    return tf.gather(values, places, batch_dims=1)
