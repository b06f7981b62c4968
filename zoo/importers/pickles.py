"""Reads torch's `.bin` and `.pt` files without torch, and runs nothing that is in them.

They are pickles, which may name any function to call. Here no name is ever imported: the few that rebuild a tensor or
a dict get our own stand-ins, and every other becomes an `Inert` object that only keeps what it is given.
"""

import collections
import functools
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np

from zoo.errors import PresetError
from zoo.importers.stored import Stored

_DTYPES = {"Float": "<f4", "Half": "<f2", "BFloat16": ml_dtypes.bfloat16, "Double": "<f8", "Bool": "?"}
_DTYPES |= {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1"}
_OLD_FORMATS_MARK = 0x1950A86A20F9469CFC6C
_COUNT_BYTES = 8


class Inert:
    """Stands for an object of any other class, such as a config or an optimizer's meter. `state` is its attributes."""

    state: Any = None

    def __init__(self, *_: Any, **__: Any) -> None: ...

    def __call__(self, *_: Any, **__: Any) -> None:
        raise ValueError("it holds more than tensors, and asks to run code")

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None: ...

    def extend(self, items: Any) -> None: ...


def read_pickle(path: Path) -> Any:
    """What `torch.load` would give, with a `Stored` for each tensor."""
    try:
        with path.open("rb") as file:
            return _read_zipped(path) if file.peek(4).startswith(b"PK\x03\x04") else _read_old_format(path, file)
    except PermissionError:
        raise
    except Exception as error:  # unpickling damaged bytes can fail in almost any way
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> PresetError:
    return PresetError(f"{path} is damaged, or was not saved by torch ({error}).")


def _read_zipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))

        def storage(key: str) -> bytes:
            with zipfile.ZipFile(path) as again:
                return again.read(f"{name.removesuffix('.pkl')}/{key}")

        with archive.open(name) as file:
            return _Unpickler(file, path, storage).load()


def _read_old_format(path: Path, file: IO[bytes]) -> Any:
    """Before torch 1.6: five pickles, and then each storage after its count of elements."""
    places: dict[str, tuple[int, int]] = {}

    def storage(key: str) -> np.ndarray:
        start, size = places[key]
        return np.fromfile(path, "u1", size, offset=start)

    def next_pickle() -> tuple[Any, dict[str, int]]:
        unpickler = _Unpickler(file, path, storage)
        return unpickler.load(), unpickler.storage_bytes

    if next_pickle()[0] != _OLD_FORMATS_MARK:
        raise ValueError("it lacks torch's mark")
    next_pickle()  # the format's version
    next_pickle()  # the machine's sizes of numbers
    (content, sizes), (keys, _) = next_pickle(), next_pickle()
    place = file.tell()
    for key in keys:
        places[key] = place + _COUNT_BYTES, sizes[key]
        place = sum(places[key])
    if place > path.stat().st_size:
        raise ValueError("it is cut short")
    return content


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], path: Path, storage: Callable[[str], Any]) -> None:
        super().__init__(file)
        self.path, self.storage = path, storage
        self.storage_bytes: dict[str, int] = {}

    def find_class(self, module: str, name: str) -> Any:
        """Each result is new or unchangeable, as a pickle can also set attributes on what it is given."""
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if module in ("torch", "torch.cuda") and name.removesuffix("Storage") in _DTYPES:
            return name.removesuffix("Storage")
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *_: self._tensor(storage, offset, shape, strides)
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        return type("Inert", (Inert,), {})

    def persistent_load(self, pid: Any) -> tuple[str, np.dtype[Any], int]:
        """A storage's key and type, and in the oldest files where a view of it begins."""
        _, kind, key, _, count, *view = pid
        dtype = np.dtype(_DTYPES[kind])
        self.storage_bytes[key] = count * dtype.itemsize
        return key, dtype, view[0][1] if view and view[0] else 0

    def _tensor(self, storage: Any, offset: int, shape: Any, strides: Any) -> Stored:
        key, dtype, start = storage
        layout = {"offset": (start + offset) * dtype.itemsize, "strides": [step * dtype.itemsize for step in strides]}
        return Stored(tuple(shape), functools.partial(self._read, key, tuple(shape), dtype, layout))

    def _read(self, key: str, shape: tuple[int, ...], dtype: np.dtype[Any], layout: dict[str, Any]) -> np.ndarray:
        try:
            return np.ndarray(shape, dtype, self.storage(key), **layout)  # which checks the bounds
        except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise _damaged(self.path, error) from None
