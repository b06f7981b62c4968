"""The forms in which users pass text."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from zoo.backends import tf_values
from zoo.errors import CorpusError
from zoo.trees import Tree


def as_strings(value: Any, name: str = "text") -> tuple[list[str], bool]:
    """A string, or a list, array or tensor of them, as a list; and whether it was one string."""
    value = tf_values.to_python(value)
    single = isinstance(value, str | bytes | Tree)
    if not single and (isinstance(value, Mapping | set) or not isinstance(value, Iterable)):
        raise CorpusError(f"{name} must be a string or a list of strings, but is of type {type(value).__name__}.")
    strings = []
    for index, item in enumerate([value] if single else value):
        try:
            item = item.decode() if isinstance(item, bytes) else str(item) if isinstance(item, Tree) else item
            if not isinstance(item, str):
                raise CorpusError(f"{name}[{index}] must be a string, but is {item!r:.60}.")
            item.encode()
        except UnicodeError as error:
            raise CorpusError(f"{name}[{index}] is not valid Unicode: {error.reason}.") from None  # type: ignore[attr-defined]
        strings.append(str(item))
    return strings, single


def as_pairs(
    sources: Any, targets: Any, as_sources: Callable[[Any, str], tuple[list[Any], bool]] = as_strings
) -> tuple[list[Any], list[str]]:
    sources, targets = as_sources(sources, "sources")[0], as_strings(targets, "targets")[0]
    if len(sources) != len(targets):
        raise CorpusError(f"There are {len(sources)} sources but {len(targets)} targets; each source needs one target.")
    return sources, targets
