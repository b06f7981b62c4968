"""Records a function's calls of torch, to make them again without the Python around them.

On a few rows, a Keras layer spends ten times as long on checking its arguments as on its arithmetic.
"""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from zoo.backends.interface import Tensor

# These hand a tensor's values to Python, which may then take another path for other values.
_READ_VALUES = {"item", "tolist", "numpy", "__array__", "__bool__", "__int__", "__float__", "__index__"}


@dataclasses.dataclass(frozen=True)
class _Slot:
    """Stands for an input, or for the result of an earlier call."""

    number: int


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    results: list[int]


class Recording(TorchFunctionMode):
    """Run the function on `inputs` inside `with`, and give `finish` its outputs.

    If it `is_whole`, `play` then does the same for any inputs of those shapes, with the weights' current values.
    """

    def __init__(self, inputs: list[Tensor]) -> None:
        self.is_whole = len(set(map(id, inputs))) == len(inputs)
        self._calls: list[_Call] = []
        self._numbers = itertools.count()
        self._slots = WeakTensorKeyDictionary()
        self._last_use: dict[int, int] = {}
        self._name(inputs)

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        result = function(*arguments, **keywords)
        if function.__name__ in _READ_VALUES:
            self.is_whole = False
        changes_nothing = function is torch.Tensor.to and result is arguments[0]
        if (_tensors_in(result) and not changes_nothing) or function.__name__ == "__setitem__":
            named = {name: self._with_slots(value) for name, value in keywords.items()}
            self._calls.append(_Call(function, self._with_slots(arguments), named, self._name(_tensors_in(result))))
        return result

    def finish(self, outputs: list[Tensor]) -> None:
        self._outputs = self._with_slots(outputs)
        # Dropping each result after its last use keeps the memory to that of a plain run.
        self._done_with: list[list[int]] = [[] for _ in range(len(self._calls) + 1)]
        for number, index in self._last_use.items():
            self._done_with[index].append(number)
        self._slots.clear()

    def play(self, inputs: list[Tensor]) -> list[Tensor]:
        values = dict(enumerate(inputs))
        for (function, arguments, keywords, results), done_with in zip(self._calls, self._done_with, strict=False):
            named = keywords and {name: _filled(value, values) for name, value in keywords.items()}
            result = function(*_filled(arguments, values), **named)
            if isinstance(result, torch.Tensor):
                values[results[0]] = result
            else:
                values.update(zip(results, _tensors_in(result), strict=True))
            for number in done_with:
                del values[number]
        return _filled(self._outputs, values)

    def _name(self, tensors: list[Tensor]) -> list[int]:
        for tensor in tensors:
            self._slots[tensor] = _Slot(next(self._numbers))
        return [self._slots[tensor].number for tensor in tensors]

    def _with_slots(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self._with_slots, value))
        if not isinstance(value, torch.Tensor):
            return value
        if value in self._slots:
            self._last_use[self._slots[value].number] = len(self._calls)
            return self._slots[value]
        if not isinstance(value, torch.nn.Parameter):  # it was made in a way that cannot be seen from here
            self.is_whole = False
        return value


def _tensors_in(result: Any) -> list[Tensor]:
    parts = result if isinstance(result, tuple | list) else [result]
    return [part for part in parts if isinstance(part, torch.Tensor)]


def _filled(value: Any, values: dict[int, Tensor]) -> Any:
    if type(value) is _Slot:
        return values[value.number]
    if type(value) in (tuple, list):
        return type(value)([_filled(part, values) for part in value])
    return value
