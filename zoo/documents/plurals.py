"""A language's plural forms, by Unicode's rules as Babel has them."""

import functools
from collections.abc import Callable, Hashable
from typing import TypeVar

import babel

Form = TypeVar("Form", bound=Hashable)
# A model is shown one of these for the count, and so writes the words around it in the right form.
_COUNTS = (20, 3, 2, 1, 11, 100, 0, 6, 21, 1_000_000)


def counts_by_form(rule: Callable[[int], Form]) -> dict[Form, list[int]]:
    """Some counts that each form serves, the best example first."""
    counts: dict[Form, list[int]] = {}
    for count in _COUNTS:
        counts.setdefault(rule(count), []).append(count)
    return {
        form: sorted(served, key=lambda count: count != 1) if 20 not in served else served
        for form, served in counts.items()
    }


@functools.cache
def categories(language: str | None, *, ordinal: bool = False) -> dict[str, list[int]]:
    """Such as `one` and `few`, with their counts. One that is only for fractions has none."""
    try:
        locale = babel.Locale.parse(language or "und")
    except (ValueError, babel.UnknownLocaleError):
        return {}
    rule = locale.ordinal_form if ordinal else locale.plural_form
    counts = counts_by_form(rule)
    return {
        name: counts.get(name, [])
        for name in ("zero", "one", "two", "few", "many", "other")
        if name in {*rule.tags, "other"}
    }
