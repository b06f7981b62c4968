"""Which piece has which id, once tokens have been added to a vocabulary."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from zoo.tokenizers.language_tags import TAG, WRITTEN_TAG

_MOST_IDS = 10_000_000


@dataclasses.dataclass(frozen=True)
class Additions:
    """What a `Tokenizer` has beside its own files."""

    tokens: dict[str, int]
    pieces: dict[str, int]
    control: list[str]

    @classmethod
    def of(cls, tokens: Mapping[str, int], pieces: Mapping[str, int], control: Iterable[str]) -> Self:
        for token, index in (*tokens.items(), *pieces.items()):
            if not token or not isinstance(index, int) or not 0 <= index < _MOST_IDS:
                raise ValueError(f"the added token {token!r} has the id {index!r}")
        return cls(dict(tokens), dict(pieces), list(control))

    def __bool__(self) -> bool:
        return bool(self.tokens or self.pieces)

    def with_pieces(self, pieces: Sequence[str], first_id: int) -> Self:
        return dataclasses.replace(self, pieces=self.pieces | _numbered(pieces, first_id))

    def with_control_tokens(self, tokens: Sequence[str], first_id: int) -> Self:
        added = self.tokens | _numbered(tokens, first_id)
        return dataclasses.replace(self, tokens=added, control=[*self.control, *tokens])

    def get_config(self) -> dict[str, Any]:
        config = {"added_tokens": self.tokens, "added_pieces": self.pieces, "control_tokens": self.control}
        return {key: value for key, value in config.items() if value}


def _numbered(pieces: Sequence[str], first_id: int) -> dict[str, int]:
    return {piece: first_id + place for place, piece in enumerate(pieces)}


class Table:
    """One side's pieces with the additions in their places. Ids between the two are `unused`."""

    def __init__(self, own: Sequence[str], additions: Additions) -> None:
        self.own, self.additions = own, additions
        added = {index: piece for piece, index in (additions.tokens | additions.pieces).items()}
        beyond = range(len(own), max(added, default=0) + 1)
        self.pieces = [*own, *(added.get(index, f"<unused_{index}>") for index in beyond)]
        self.unused = [index for index in beyond if index not in added]
        # With two vocabularies, a piece may have been added that one of them had.
        self.ids = additions.pieces | {piece: index for index, piece in enumerate(own)} | additions.tokens
        self.added_token = re.compile(f"({'|'.join(map(re.escape, sorted(additions.tokens, key=len, reverse=True)))})")
        written = [piece for piece in own if piece.endswith(("<", ">")) and WRITTEN_TAG.fullmatch(piece)]
        self.language_tags = list(
            dict.fromkeys([*written, *filter(TAG.fullmatch, [*additions.tokens, *additions.control])])
        )

    def ids_of(self, pieces: list[str]) -> list[int]:
        ids = []
        for piece in pieces:
            # Unknown characters side by side come as one piece.
            is_spelt = piece not in self.ids and not self.additions.pieces.keys().isdisjoint(piece)
            ids += [self.ids.get(part, self.ids["<unk>"]) for part in (piece if is_spelt else [piece])]
        return ids


class Tables:
    """Keeps each side's table until its vocabulary changes."""

    def __init__(self) -> None:
        self._kept: dict[bool, Table] = {}

    def get(self, target: bool, own: Sequence[str], additions: Additions) -> Table:
        for table in (self._kept.get(target), self._kept.get(not target)):
            if table and table.own is own and table.additions is additions:
                return table
        self._kept[target] = Table(own, additions)
        return self._kept[target]
