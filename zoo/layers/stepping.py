"""Decoding one token at a time. Each step reads the earlier tokens' keys and values from a cache."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers.cache import Cache, DecoderState, KeysValues
from zoo.layers.masks import Bias, hide
from zoo.settings.architecture import StackSettings


class Stepping:
    """The methods with which a `Decoder` searches. They give what its `call` would, a position at a time."""

    settings: StackSettings
    blocks: list[keras.Layer]
    has_memory: bool
    compute_dtype: str
    _first_input: Callable[..., Tensor]
    _self_attention_bias: Callable[..., Bias | None]
    _output: Callable[..., Tensor]

    def project_memory(self, memory: Tensor) -> list[KeysValues]:
        return [block.cross_attention.keys_values(memory) for block in self.blocks]

    def read_prompt(self, inputs: Tensor, mask: Tensor) -> list[KeysValues]:
        """Each block's keys and values for a whole prompt, in one pass. Its padding comes first."""
        rows, width = ops.shape(mask)
        positions = ops.maximum(ops.cumsum(ops.cast(mask, "int32"), axis=1) - 1, 0)
        x, bias, read = self._first_input(inputs, positions, training=False), self._self_attention_bias(), []
        for block in self.blocks:
            empty = block.self_attention.empty_cache(rows, width)
            x, cache = block(x, mask=mask, bias=bias, cache=empty, positions=positions)
            read.append((cache.keys, cache.values))
        return read

    def start(
        self, read: list[KeysValues], mask: Tensor, *, rows: Tensor, length: Tensor, beams: int = 1
    ) -> DecoderState:
        """The state before the first step, with room for `length` steps.

        `read` is from `project_memory` or, without a memory, from `read_prompt`; `mask` is false at its padding.
        """
        if self.has_memory:
            cached = [block.self_attention.empty_cache(rows, length * beams)[:2] for block in self.blocks]
            return DecoderState(cached, ops.zeros((rows, beams, length * beams), "bool"), 0, read, mask)
        prompts, width = ops.shape(mask)
        own_prompts = ops.arange(rows, dtype="int32") // (rows // prompts)
        cached = keras.tree.map_structure(lambda x: ops.take(x, own_prompts, axis=0), read)
        ancestors = ops.tile(ops.take(mask, own_prompts, axis=0)[:, None, :], (1, beams, 1))
        return DecoderState(cached, ancestors, width, [], mask).with_more_room(length * beams)

    def step(self, inputs: Tensor, state: DecoderState, parents: Tensor | None = None) -> tuple[Tensor, DecoderState]:
        """Decodes each beam's next token, and gives the outputs and the state with those tokens in it.

        Args:
            inputs: `(rows, beams, width)`.
            parents: `(rows, beams)`: the beam of the step before that each one goes on from. By default itself.
        """
        rows, beams, slots = ops.shape(state.ancestors)
        if all(isinstance(size, int) for size in (state.length, slots)) and state.length >= slots:
            raise ConfigError("The state has no room for another step; give `start` a greater length.")
        length, ancestors = ops.convert_to_tensor(state.length, "int32"), state.ancestors
        if parents is not None:
            first_beams = ops.arange(rows, dtype="int32")[:, None] * beams
            ancestors = ops.take(ops.reshape(ancestors, (-1, slots)), first_beams + parents, axis=0)
        every_slot = ops.arange(slots, dtype="int32")
        own_slots = length + ops.arange(beams, dtype="int32")
        ancestors = ops.logical_or(ancestors, ops.equal(own_slots[:, None], every_slot))

        if self.has_memory:
            memories: list[Any] = state.memory
            memory_bias = hide(ops.cast(state.memory_mask, "bool")[:, None, None, :], None, self.compute_dtype)
            places, positions = every_slot // beams, ops.reshape(length // beams, (1, 1))
        else:
            memories, memory_bias = [None] * len(self.blocks), None
            width = ops.shape(state.memory_mask)[1]
            places = ops.where(every_slot < width, every_slot, width + (every_slot - width) // beams)
            positions = self._tokens_before(ancestors)

        x = self._first_input(inputs, positions, training=False)
        common = {"mask": ancestors, "bias": self._self_attention_bias(), "positions": positions}
        cached = []
        for block, past, memory in zip(self.blocks, state.cached, memories, strict=True):
            x, cache = block(x, memory, cache=Cache(*past, length, places), memory_bias=memory_bias, **common)
            cached.append((cache.keys, cache.values))
        return self._output(x), state._replace(cached=cached, ancestors=ancestors, length=state.length + beams)

    def _tokens_before(self, ancestors: Tensor) -> Tensor:
        """Each row's position, `(rows, 1)`. After prompts of unequal length, no two need be the same."""
        positions = ops.sum(ops.cast(ancestors[:, :1], "int32"), axis=-1) - 1
        if self.settings.position_encoding == "learned":  # a finished row steps on as a blank, maybe past the table
            return ops.minimum(positions, self.settings.max_sequence_length - 1)
        return positions
