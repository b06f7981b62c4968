"""`zoo.decoding.beam`'s search for the one best hypothesis, in TensorFlow's operations."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.backends import Tensor
from zoo.decoding.beam import length_penalty
from zoo.exporters.graphs.steps import next_log_probs
from zoo.layers.cache import DecoderState


class _State(NamedTuple):
    """`prefixes` begin with the start token, and `best` has each sentence's best finished one, filled with padding."""

    prefixes: Tensor  # (sentences, beams, length)
    live: Tensor  # (sentences, beams)
    parents: Tensor  # (sentences, beams)
    decoder: DecoderState
    best: Tensor  # (sentences, length)
    best_score: Tensor  # (sentences,)


def beam_search(model: Any, ids: Tensor, mask: Tensor, limits: Tensor) -> Tensor:
    """Each sentence's ids."""
    recipe, tokenizer, sentences = model.recipe, model.preprocessor.tokenizer, tf.shape(ids)[0]
    beams, size = recipe.beam_size, model.backbone.architecture.target_vocabulary_size
    count, nothing = 1 if beams == 1 else 2 * beams, -float("inf")
    forced = model.preprocessor.start_ids(target=True)  # such as a language's tag

    def penalty(length: Tensor) -> Tensor:
        return length_penalty(tf.cast(length, tf.float32), recipe.length_penalty)

    def can_improve(state: _State) -> Tensor:
        return tf.reduce_any(state.live[:, 0] / penalty(limits) > state.best_score)

    def advance(state: _State) -> list[_State]:
        length = tf.shape(state.prefixes)[2]  # with the token that this step adds, and without the start token
        log_probs, decoder = next_log_probs(model, state.prefixes[..., -1], state.decoder, state.parents)
        for place, token in enumerate(forced, start=1):
            log_probs = tf.where((length != place) | (tf.range(size) == token), log_probs, nothing)
        totals = state.live[..., None] + log_probs
        totals, chosen = tf.math.top_k(tf.reshape(totals, (sentences, beams * size)), count)
        parents, tokens = chosen // size, chosen % size
        prefixes = tf.concat([_take(state.prefixes, parents), tokens[..., None]], axis=-1)

        ends = (tokens == tokenizer.end_token_id) | (length >= limits[:, None])
        scores = tf.where(ends, totals / penalty(length), nothing)
        winner, score = tf.argmax(scores, axis=1), tf.reduce_max(scores, axis=1)
        earlier = tf.pad(state.best, ((0, 0), (0, 1)), constant_values=tokenizer.pad_token_id)
        best = tf.where((score > state.best_score)[:, None], _take(prefixes, winner), earlier)

        live, kept = tf.math.top_k(tf.where(ends, nothing, totals), beams)
        best_score = tf.maximum(score, state.best_score)
        return [_State(_take(prefixes, kept), live, _take(parents, kept), decoder, best, best_score)]

    first = _State(
        prefixes=tf.fill((sentences, beams, 1), tokenizer.start_token_id),
        live=tf.tile([[0.0] + [nothing] * (beams - 1)], (sentences, 1)),
        parents=tf.zeros((sentences, beams), tf.int32),
        decoder=model.backbone.start(ids, mask, length=0, beams=beams)._replace(length=tf.constant(0)),
        best=tf.fill((sentences, 1), tokenizer.pad_token_id),
        best_score=tf.fill((sentences,), nothing),
    )
    shapes = tf.nest.map_structure(_growing, first)._replace(best=tf.TensorShape((None, None)))
    (last,) = tf.while_loop(can_improve, advance, [first], shape_invariants=[shapes])
    return last.best[:, 1:]


def _growing(tensor: Tensor) -> tf.TensorShape:
    """The third axis holds the tokens so far."""
    return tf.TensorShape([None if axis == 2 else size for axis, size in enumerate(tensor.shape)])


def _take(values: Tensor, places: Tensor) -> Tensor:
    return tf.gather(values, places, batch_dims=1)
