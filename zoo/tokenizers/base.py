"""What every tokenizer shares."""

import functools
import itertools
import os
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import keras_hub

from zoo.backends import Tensor, tf_values
from zoo.errors import UntrainedError
from zoo.sequences import GAP, Ids
from zoo.tokenizers.language_tags import WRITTEN_TAG
from zoo.tokenizers.pieces import WORD_START, is_byte, join_pieces, survives
from zoo.tokenizers.strings import as_strings
from zoo.tokenizers.table import Additions, Table, Tables


class Tokenizer(keras_hub.tokenizers.Tokenizer):
    """Text to ids and back. No start or end token is added, and nothing is truncated.

    `encode` and `decode` work on Python lists. `tokenize` and `detokenize` also take one sentence,
    arrays and tensors, and work inside `tf.data`. A subclass gives `_own_pieces` and `_split`.

    Args:
        added_tokens: The id of each token that was added to the vocabulary. Wherever one occurs it is kept whole.
        added_pieces: The id of each character that `add_characters` has added.
        control_tokens: Those of the tokens that stand for no text, such as a language's.
    """

    pad_token_id: int
    start_token_id: int
    end_token_id: int
    unknown_token: str | None = "<unk>"  # a vocabulary of bytes may have none

    def __init__(
        self,
        *,
        added_tokens: Mapping[str, int] | None = None,
        added_pieces: Mapping[str, int] | None = None,
        control_tokens: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "int32"})
        self._additions = Additions.of(added_tokens or {}, added_pieces or {}, control_tokens)
        self._tables = Tables()
        self.built = True

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str], **kwargs: Any) -> "Tokenizer":
        """The tokenizer of a preset's folder or name, whatever its class and its backbone."""
        return keras_hub.tokenizers.Tokenizer.from_preset(os.fspath(preset), **kwargs)

    def _own_pieces(self, target: bool) -> Sequence[str]:
        """The piece for each id, without the added tokens."""
        raise NotImplementedError

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        """The pieces of texts that are in NFC, and hold no added token. An unknown piece is its own text."""
        raise NotImplementedError

    def _encode(self, texts: list[str], target: bool) -> Ids:
        return list(map(self._table(target).ids_of, self._split(texts, target)))

    def _join(self, pieces: list[str]) -> str:
        return join_pieces(pieces)

    @property
    def has_vocabulary(self) -> bool:
        return True

    def require_vocabulary(self) -> None:
        if not self.has_vocabulary:
            raise UntrainedError("There is no vocabulary yet: call model.adapt(sources, targets) to learn one.")

    def _table(self, target: bool) -> Table:
        self.require_vocabulary()
        return self._tables.get(target, self._own_pieces(target), self._additions)

    def get_vocabulary(self, *, target: bool = False) -> list[str]:
        return list(self._table(target).pieces)

    def vocabulary_size(self, *, target: bool = False) -> int:
        return len(self._table(target).pieces) if self.has_vocabulary else 0

    def id_to_token(self, id: int) -> str:
        if not 0 <= id < (size := self.vocabulary_size(target=True)):
            raise ValueError(f"An id must be from 0 to {size - 1}, but is {id}.")
        return self._table(True).pieces[id]

    def token_to_id(self, token: str, *, target: bool = True) -> int:
        ids = self._table(target).ids
        if token not in ids and self.unknown_token is None:
            raise ValueError(f"The vocabulary has no token {token!r}.")
        return ids[token] if token in ids else ids[str(self.unknown_token)]

    def readable_tokens(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        """Each id's piece, with a space where a word begins."""
        return [self._table(target).pieces[token].replace(WORD_START, " ") for token in ids]

    def spellings(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        """What each id adds to a text, with any space that it brings. Of the special ones, the unknown adds a mark."""
        pieces = self._table(target).pieces
        special = {token: GAP if token == self.unknown_token else "" for token in self.special_tokens}
        return [special[pieces[token]] if pieces[token] in special else self._spell(pieces[token]) for token in ids]

    def _spell(self, piece: str) -> str:
        return self._join(["a", piece, "a"])[1:-1]  # at a text's ends a space would be dropped

    def boundary_ids(self, *, target: bool) -> tuple[int, int]:
        """The end and padding ids of one side."""
        return self.end_token_id, self.pad_token_id

    @property
    def unknown_token_id(self) -> int:
        """Without such a token it is -1, which no id equals."""
        return self.token_to_id(self.unknown_token) if self.unknown_token else -1

    @property
    def spells_anything(self) -> bool:
        """Whether bytes make the unknown token needless."""
        return self.unknown_token is None or self.unknown_token_id in self.banned_token_ids

    @property
    def special_token_ids(self) -> list[int]:
        """The ids that stand for no text."""
        own = {self.pad_token_id, self.start_token_id, self.end_token_id, self.unknown_token_id} - {-1}
        return sorted(own.union(map(self.token_to_id, self._additions.control)))

    @property
    def special_tokens(self) -> list[str]:
        return [self.id_to_token(token) for token in self.special_token_ids]

    @property
    def banned_token_ids(self) -> list[int]:
        """The ids that search must never emit."""
        return sorted({self.pad_token_id, self.start_token_id, *self._table(True).unused} - {self.end_token_id})

    def knows(self, character: str) -> bool:
        """Whether the character has pieces of its own, and is not dropped, unknown or spelt in bytes."""
        pieces = [self._table(False).pieces[token] for token in self._encode_composed([character], False)[0]]
        return not any(map(self._is_makeshift, pieces)) and survives(character, self._join(pieces).strip())

    def _is_makeshift(self, piece: str) -> bool:
        return piece == self.unknown_token or is_byte(piece)

    def unknown_characters(self, text: str, *, target: bool = False) -> set[str]:
        """The characters of the text that become the unknown token."""
        characters, unknown = sorted(set(text)), self._table(target).ids.get(self.unknown_token or "")
        encoded = self._encode_composed(characters, target)
        return {character for character, ids in zip(characters, encoded, strict=True) if unknown in ids}

    @property
    def language_tags(self) -> list[str]:
        """The tokens by which a multilingual model is told a language."""
        return self._table(False).language_tags

    def leading_tag(self, text: str) -> str:
        """The tag at the start of a source that picks the target language, if the vocabulary has such tags."""
        match = WRITTEN_TAG.match(text)
        return match[0] if match and self.language_tags else ""

    def lacking_characters(self, text: str, *, target: bool = False) -> set[str]:
        """The characters of the text that are unknown, or spelt in bytes."""
        characters, pieces = sorted(filter(str.isprintable, set(text) - {" ", WORD_START})), self._table(target).pieces
        encoded = zip(characters, self._encode_composed(characters, target), strict=True)
        return {c for c, ids in encoded if any(self._is_makeshift(pieces[token]) for token in ids)}

    def add_characters(self, characters: Sequence[str]) -> list[str]:
        """Gives each character the next free id, and returns the new pieces. Text without them keeps its ids."""
        known = self._table(False).ids.keys() & self._table(True).ids.keys()
        pieces = [piece for character in characters for piece in self.forms_of(character) if piece not in known]
        self._additions = self._additions.with_pieces(pieces, self._next_id())
        return pieces

    def forms_of(self, character: str) -> list[str]:
        """The pieces that spell a character by itself."""
        return [character]

    def add_control_tokens(self, tokens: Sequence[str]) -> None:
        self._additions = self._additions.with_control_tokens(tokens, self._next_id())

    def _next_id(self) -> int:
        return max(self.vocabulary_size(), self.vocabulary_size(target=True))

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ids:
        return self._encode_composed([unicodedata.normalize("NFC", text) for text in texts], target)

    def _encode_composed(self, texts: list[str], target: bool) -> Ids:
        self.require_vocabulary()
        if not self._additions.tokens:
            return self._encode(texts, target)
        # As in transformers, the text on each side of an added token is encoded on its own.
        table = self._table(target)
        split = [table.added_token.split(text) for text in texts]
        between = iter(self._encode([part for parts in split for part in parts[::2]], target))
        encoded = (
            ([table.ids[part]] if place % 2 else next(between) for place, part in enumerate(parts)) for parts in split
        )
        return [list(itertools.chain.from_iterable(parts)) for parts in encoded]

    def decode(self, sequences: Sequence[Sequence[int]], *, gaps: bool = False, inside: bool = False) -> list[str]:
        """Special tokens are dropped. With `gaps`, an unknown one leaves a mark.

        A sequence from `inside` a text keeps the space that it begins with.
        """
        pieces, special, unknown = self._table(True).pieces, set(self.special_token_ids), self.unknown_token_id
        special -= {unknown} if gaps else set()
        kept = ([int(token) for token in ids if token not in special] for ids in sequences)
        spelt = ([GAP if token == unknown else pieces[token] for token in ids] for ids in kept)
        return [self._join(["a", *own])[1:] if inside else self._join(own) for own in spelt]

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        """Calls Python. A subclass may have TensorFlow's own operations for it."""
        return tf_values.datasets().encode_in_python(functools.partial(self.encode, target=target), strings)

    def _decode_graph(self, ids: Tensor) -> Tensor:
        return tf_values.datasets().decode_in_python(self.decode, ids)

    def tokenize(self, inputs: Any, *, target: bool = False) -> Any:
        """The ids of a string, or of each in a batch. `target` marks text in the target language."""
        self.require_vocabulary()
        if tf_values.is_tracing():
            encode = Tokenizer._encode_graph if self._additions else type(self)._encode_graph
            ids = encode(self, tf_values.text_graph().as_batch(inputs), target)
            return ids[0] if inputs.shape.rank == 0 else ids
        texts, single = as_strings(inputs)
        ids = self.encode(texts, target=target)
        return ids[0] if single else ids

    def detokenize(self, inputs: Any) -> Any:
        """The text of a sequence of ids, or of each in a batch. Special tokens are dropped."""
        self.require_vocabulary()
        if tf_values.is_tracing():
            decode = Tokenizer._decode_graph if self._additions else type(self)._decode_graph
            return decode(self, inputs[None])[0] if inputs.shape.rank == 1 else decode(self, inputs)
        ids = [tf_values.to_python(item) for item in tf_values.to_python(inputs)]
        return self.decode(ids) if ids and isinstance(ids[0], Sequence) else self.decode([ids])[0]

    def call(self, inputs: Any, *, target: bool = False) -> Any:
        return self.tokenize(inputs, target=target)

    def _boundary_config(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("pad_token_id", "start_token_id", "end_token_id")}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._additions.get_config()
