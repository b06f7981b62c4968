"""Checked, immutable settings: a misspelt name or a wrong value is an error, never a default."""

import dataclasses
import difflib
import math
import numbers
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from zoo.errors import ConfigError

ClassOrName = type | str | None


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names most like `name`."""
    known = sorted(known)
    close = difflib.get_close_matches(name, known, n=3, cutoff=0.5)
    return f"Did you mean {' or '.join(close)}?" if close else f"The choices are {', '.join(known)}."


def check_keys(keys: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            raise ConfigError(f"Unknown setting {key!r}. {nearest(key, known)}")


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    choices = tuple(choices)
    if value not in choices:
        raise ConfigError(f"{name} must be one of {', '.join(map(repr, choices))}, but is {value!r}.")


def check_count(name: str, value: Any, most: int) -> None:
    if not 1 <= _checked(name, value, int) <= most:
        raise ConfigError(f"{name} must be from 1 to {most:,}, but is {value}.")


def _checked(name: str, value: Any, hint: Any) -> Any:
    """`value` as the plain Python type that `hint` names."""
    if hint == ClassOrName:
        if not isinstance(value, hint):
            raise ConfigError(f"{name} must be a class or its registered name, but is {value!r}.")
        return value
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _checked(name, value, arguments[0])
    if origin is Literal:
        check_choice(name, value, arguments)
        return value
    kind = origin or hint
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
    if kind not in (int, float):
        if isinstance(value, kind):
            return value
    elif is_number and (kind is float or isinstance(value, numbers.Integral)):
        return kind(value)
    expected = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    raise ConfigError(f"{name} must be {expected.get(kind, f'a {kind.__name__}')}, but is {value!r}.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A dataclass whose fields are checked against their annotations."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field.name, getattr(self, field.name), field.type))

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        check_keys(config, cls.names())
        return cls(**config)

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.from_config(self.get_config() | changes)

    def _require_positive(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and value <= 0:
                raise ConfigError(f"{name} must be above 0, but is {value}.")

    def _require_not_negative(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) < 0:
                raise ConfigError(f"{name} must be 0 or more, but is {getattr(self, name)}.")

    def _require_fraction(self, *names: str) -> None:
        for name in names:
            if not 0 <= getattr(self, name) < 1:
                raise ConfigError(f"{name} must be at least 0 and below 1, but is {getattr(self, name)}.")
