"""A translation's warnings go to the client that asked for it, and its text stays out of the server's log."""

import contextlib
import contextvars
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from zoo.errors import ZooWarning

_MOST = 20
_noted: contextvars.ContextVar[list[str]] = contextvars.ContextVar("noted")


@contextlib.contextmanager
def warnings_by_request() -> Iterator[None]:
    """Python's warnings are the whole process's, so this is entered once, around the server."""
    show = warnings.showwarning

    def note_or_show(message: Any, category: type[Warning], *others: Any, **named: Any) -> None:
        if (noted := _noted.get(None)) is not None and issubclass(category, ZooWarning):
            noted.append(str(message))
        else:
            show(message, category, *others, **named)

    with warnings.catch_warnings(action="always", category=ZooWarning):
        warnings.showwarning = note_or_show
        yield


def with_warnings(answer: Callable[..., Any], *arguments: Any) -> Any:
    noted: list[str] = []
    _noted.set(noted)
    result = answer(*arguments)
    distinct = list(dict.fromkeys(noted))
    if len(distinct) > _MOST:
        distinct[_MOST:] = [f"Further warnings, not listed here: {len(distinct) - _MOST:,}."]
    return result | {"warnings": distinct} if distinct else result
