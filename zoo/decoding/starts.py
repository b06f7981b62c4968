"""How a translation must begin: with a language's tag, and with a user's prefix, which may end inside a word."""

import bisect
import functools
import itertools
from typing import Any

from zoo.errors import CorpusError
from zoo.sequences import GAP


class Start:
    """The ways to begin. `ids` is the plainest, and `next_tokens` has what any allows after the ids so far."""

    def __init__(self, ids: list[int]) -> None:
        self.ids = ids
        self.next_tokens: dict[tuple[int, ...], set[int]] = {}
        self.allow(ids, set())

    def allow(self, ids: list[int], then: set[int]) -> None:
        """Adds the way that has these ids, and then one of these tokens."""
        for place, token in enumerate(ids):
            self.next_tokens.setdefault(tuple(ids[:place]), set()).add(token)
        if then:
            self.next_tokens.setdefault(tuple(ids), set()).update(then)


def start_with(prefix: str, tag: list[int], tokenizer: Any, *, most_tokens: int) -> Start:
    """Whole words get their usual pieces. The last may go on, so "Bahnh" can be "Bahn" and "hof", or "Bahnhof"."""
    if not prefix.strip():
        return Start(tag)
    text = prefix.rstrip()
    (usual,) = tokenizer.encode([text], target=True)
    if len(tag) + len(usual) >= most_tokens:
        raise CorpusError(
            f"The prefix {prefix[:40]!r} has {len(usual):,} tokens, and a translation may have {most_tokens:,} in all."
        )
    wanted = _spelt(usual, tokenizer).rstrip() + " " * (text != prefix)
    last_word = wanted.split(" ")[-1]
    shorter = tokenizer.encode([text[:-cut] for cut in range(1, len(last_word) + 1)], target=True)

    start = Start([*tag, *usual])
    for head in [*shorter, *(usual[:count] for count in range(len(usual) + 1))]:
        done = _spelt(head, tokenizer)
        rest = wanted.removeprefix(done)
        fits = wanted.startswith(done) and rest and len(rest) <= len(last_word) + 1 and GAP not in rest
        if fits and (tokens := _beginning_with(rest, tokenizer)):
            start.allow([*tag, *head], tokens)
    return start


def _spelt(ids: list[int], tokenizer: Any) -> str:
    return "".join(tokenizer.spellings(ids, target=True))


def _beginning_with(text: str, tokenizer: Any) -> set[int]:
    table = _in_alphabetical_order(tokenizer, tokenizer.vocabulary_size(target=True))
    later = itertools.islice(table, bisect.bisect_left(table, (text,)), None)
    return {token for _, token in itertools.takewhile(lambda entry: entry[0].startswith(text), later)}


@functools.lru_cache(maxsize=4)
def _in_alphabetical_order(tokenizer: Any, size: int) -> list[tuple[str, int]]:
    tokens = sorted(set(range(size)) - set(tokenizer.banned_token_ids))
    return sorted(zip(tokenizer.spellings(tokens, target=True), tokens, strict=True))
