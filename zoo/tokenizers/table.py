"""Which piece has which id, once tokens have been added to a vocabulary."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import regex

from zoo.tokenizers.language_tags import TAG, WRITTEN_TAG
from zoo.tokenizers.merges import Pair

_MOST_IDS = 10_000_000
# Anywhere but between two letters or digits. Scripts that put no spaces between words do not count.
_LETTER = r"[\w--[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
_WORD_EDGE = rf"(?!(?<={_LETTER}){_LETTER})"


@dataclasses.dataclass(frozen=True)
class Additions:
    """What a `Tokenizer` has beside its own files."""

    tokens: dict[str, int]
    pieces: dict[str, int]
    control: list[str]
    words: list[str]
    merges: list[Pair]

    @classmethod
    def of(
        cls,
        tokens: Mapping[str, int],
        pieces: Mapping[str, int],
        control: Iterable[str],
        words: Sequence[str],
        merges: Iterable[Sequence[str]],
    ) -> Self:
        for token, index in (*tokens.items(), *pieces.items()):
            if not token or not isinstance(index, int) or not 0 <= index < _MOST_IDS:
                raise ValueError(f"the added token {token!r} has the id {index!r}")
        pairs = [(left, right) for left, right in merges]
        for text in (*words, *(part for pair in pairs for part in pair)):
            if not text or not isinstance(text, str):
                raise ValueError(f"an added word or merge has {text!r} in place of text")
        return cls(dict(tokens), dict(pieces), list(control), list(words), pairs)

    def __bool__(self) -> bool:
        return bool(self.tokens or self.pieces or self.words or self.merges)

    def with_pieces(self, pieces: Sequence[str], first_id: int) -> Self:
        return dataclasses.replace(self, pieces=self.pieces | _numbered(pieces, first_id))

    def with_control_tokens(self, tokens: Sequence[str], first_id: int) -> Self:
        added = self.tokens | _numbered(tokens, first_id)
        return dataclasses.replace(self, tokens=added, control=[*self.control, *tokens])

    def with_words(self, words: Sequence[str]) -> Self:
        return dataclasses.replace(self, words=[*self.words, *words])

    def with_merges(self, merges: Sequence[Pair]) -> Self:
        return dataclasses.replace(self, merges=[*self.merges, *merges])

    def get_config(self) -> dict[str, Any]:
        config: dict[str, Any] = {
            "added_tokens": self.tokens,
            "added_pieces": self.pieces,
            "control_tokens": self.control,
        }
        config |= {"added_words": self.words, "added_merges": [list(pair) for pair in self.merges]}
        return {key: value for key, value in config.items() if value}


def unused_name(index: int) -> str:
    return f"<unused_{index}>"


def _numbered(pieces: Sequence[str], first_id: int) -> dict[str, int]:
    return {piece: first_id + place for place, piece in enumerate(pieces)}


class Table:
    """One side's pieces with the additions in their places. Ids between the two are `unused`."""

    def __init__(self, own: Sequence[str], additions: Additions) -> None:
        self.own, self.additions = own, additions
        added = {index: piece for piece, index in (additions.tokens | additions.pieces).items()}
        beyond = range(len(own), max(added, default=0) + 1)
        self.pieces = [*own, *map(unused_name, beyond)]
        # A SentencePiece model that has grown past an id keeps it free under such a name.
        free = [index for index, piece in enumerate(self.pieces) if piece[:2] == "<u" and piece == unused_name(index)]
        for index in added.keys() & free:
            self.pieces[index] = added[index]
        self.unused = [index for index in free if index not in added]
        # With two vocabularies, a piece may have been added that one of them had.
        self.ids = additions.pieces | {piece: index for index, piece in enumerate(own)} | additions.tokens
        self.merge_ranks = {pair: rank for rank, pair in enumerate(additions.merges)}
        self.added_token = re.compile(f"({'|'.join(map(re.escape, sorted(additions.tokens, key=len, reverse=True)))})")
        written = [piece for piece in own if piece.endswith(("<", ">")) and WRITTEN_TAG.fullmatch(piece)]
        self.language_tags = list(
            dict.fromkeys([*written, *filter(TAG.fullmatch, [*additions.tokens, *additions.control])])
        )

    @functools.cached_property
    def added_word(self) -> regex.Pattern[str]:
        """Finds an added word, the longest first, but not inside a longer word or a token that stands for no text."""
        lists = {"reserved": ["<unk>", *self.language_tags, *self.additions.control], "words": self.additions.words}
        return regex.compile(rf"(?V1)\L<reserved>(*SKIP)(*FAIL)|{_WORD_EDGE}(\L<words>){_WORD_EDGE}", **lists)

    def ids_of(self, pieces: list[str], unknown: str | None) -> list[int]:
        ids = []
        for piece in pieces:
            # Unknown characters side by side come as one piece.
            is_spelt = piece not in self.ids and not self.additions.pieces.keys().isdisjoint(piece)
            ids += [self.ids[part if part in self.ids else str(unknown)] for part in (piece if is_spelt else [piece])]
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
