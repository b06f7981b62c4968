"""Records a function's calls of torch, to make them again without the Python around them.

On a few rows, a Keras layer spends ten times as long on checking its arguments as on its arithmetic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from zoo.backends.interface import Tensor

# These hand a tensor's values to Python, which may then take another path for other values.
_READ_VALUES = {"item", "tolist", "numpy", "__array__", "__bool__", "__int__", "__float__", "__index__"}


class _Call(NamedTuple):
    """Its arguments and results are the numbers of slots, each of which holds one value."""

    function: Callable[..., Any]
    arguments: list[int]
    keywords: dict[str, int]
    results: list[int]


class Recording(TorchFunctionMode):
    """Run the function on `inputs` inside `with`, and give `finish` its outputs.

    If it `is_whole`, `play` then does the same for any inputs of those shapes, with the weights' current values.
    """

    def __init__(self, inputs: list[Tensor]) -> None:
        self.is_whole = len(set(map(id, inputs))) == len(inputs)
        self._calls: list[_Call] = []
        self._constants: list[Any] = []  # for each slot; None where it holds an input or a result
        self._slots = WeakTensorKeyDictionary()
        self._name(inputs)

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        result = function(*arguments, **keywords)
        if function.__name__ in _READ_VALUES:
            self.is_whole = False
        changes_nothing = function is torch.Tensor.to and result is arguments[0]
        if (_tensors_in(result) and not changes_nothing) or function.__name__ == "__setitem__":
            slots = list(map(self._slot_of, arguments))
            named = {name: self._slot_of(value) for name, value in keywords.items()}
            self._calls.append(_Call(function, slots, named, self._name(_tensors_in(result))))
        return result

    def finish(self, outputs: list[Tensor]) -> None:
        self._outputs = list(map(self._slot_of, outputs))
        # Dropping each result after its last use keeps the memory to that of a plain run.
        last_use: dict[int, int] = {}
        for at, call in enumerate(self._calls):
            last_use |= dict.fromkeys([*call.arguments, *call.keywords.values()], at)
        self._done_with: list[list[int]] = [[] for _ in self._calls]
        for slot, at in last_use.items():
            if self._constants[slot] is None and slot not in self._outputs:
                self._done_with[at].append(slot)
        self._slots.clear()

    def play(self, inputs: list[Tensor]) -> list[Tensor]:
        values = inputs + self._constants[len(inputs) :]
        for (function, arguments, keywords, results), done_with in zip(self._calls, self._done_with, strict=True):
            named = keywords and {name: values[slot] for name, slot in keywords.items()}
            result = function(*[values[slot] for slot in arguments], **named)
            if isinstance(result, torch.Tensor):
                values[results[0]] = result
            else:
                for slot, value in zip(results, result or (), strict=True):
                    values[slot] = value
            for slot in done_with:
                values[slot] = None
        return [values[slot] for slot in self._outputs]

    def _new_slot(self, constant: Any = None) -> int:
        self._constants.append(constant)
        return len(self._constants) - 1

    def _name(self, tensors: list[Tensor]) -> list[int]:
        slots = [self._new_slot() for _ in tensors]
        for tensor, slot in zip(tensors, slots, strict=True):
            self._slots[tensor] = slot
        return slots

    def _slot_of(self, value: Any) -> int:
        if type(value) in (tuple, list) and _tensors_in(value):
            kind, parts = type(value), list(map(self._slot_of, value))
            # Putting the sequence together is a call of its own, with that one result.
            self._calls.append(_Call(lambda *values: [kind(values)], parts, {}, [self._new_slot()]))
            return self._calls[-1].results[0]
        if isinstance(value, torch.Tensor):
            if value in self._slots:
                return self._slots[value]
            if not isinstance(value, torch.nn.Parameter):  # it was made in a way that cannot be seen from here
                self.is_whole = False
        return self._new_slot(value)


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for part in value for tensor in _tensors_in(part)]
    return [value] if isinstance(value, torch.Tensor) else []
