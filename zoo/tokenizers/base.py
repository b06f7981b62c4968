"""What every tokenizer shares."""

import functools
import itertools
import os
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import keras_hub

from zoo.backends import Tensor, tf_values
from zoo.errors import ConfigError, UntrainedError
from zoo.sequences import GAP, Ids
from zoo.tokenizers.language_tags import WRITTEN_TAG
from zoo.tokenizers.merges import Merge, apply_merges
from zoo.tokenizers.pieces import WORD_START, is_byte, join_pieces, survives
from zoo.tokenizers.strings import as_strings
from zoo.tokenizers.table import Additions, Table, Tables


class Tokenizer(keras_hub.tokenizers.Tokenizer):
    """Text to ids and back. No start or end token is added, and nothing is truncated.

    `encode` and `decode` work on Python lists. `tokenize` and `detokenize` also take one sentence,
    arrays and tensors, and work inside `tf.data`. A subclass gives `_own_pieces` and `_split`.

    Args:
        added_tokens: The id of each token that was added to the vocabulary. Wherever one occurs it is kept whole.
        added_pieces: The id of each character, piece and word that the zoo has added.
        added_words: The words of `add_tokens`. Each is one token, unless it is inside a longer word.
        added_merges: The pairs of pieces that become one, for a vocabulary whose own files do not take them.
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
        added_words: Sequence[str] = (),
        added_merges: Sequence[Sequence[str]] = (),
        control_tokens: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "int32"})
        self._additions = Additions.of(
            added_tokens or {}, added_pieces or {}, control_tokens, added_words, added_merges
        )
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
        return [self._ids_of(pieces, target) for pieces in self._split(texts, target)]

    def _ids_of(self, pieces: list[str], target: bool) -> list[int]:
        table = self._table(target)
        return self._with_merges(table.ids_of(pieces, self.unknown_token), table)

    def _with_merges(self, ids: list[int], table: Table) -> list[int]:
        if not table.merge_ranks:
            return ids
        pieces = apply_merges([table.pieces[token] for token in ids], table.merge_ranks, self.joined)
        return [table.ids[piece] for piece in pieces]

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
        boundaries = {self.pad_token_id, self.start_token_id, self.end_token_id, self.unknown_token_id} - {-1}
        return sorted(boundaries.union(map(self.token_to_id, self._additions.control)))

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
        return self._add_pieces([piece for character in characters for piece in self.forms_of(character)])

    def _add_pieces(self, pieces: Sequence[str]) -> list[str]:
        known = self._table(False).ids.keys() & self._table(True).ids.keys()
        new = [piece for piece in dict.fromkeys(pieces) if piece not in known]
        self._additions = self._additions.with_pieces(new, self._next_id())
        return new

    def forms_of(self, character: str) -> list[str]:
        """The pieces that spell a character by itself."""
        return [character]

    def add_merges(self, merges: Sequence[Merge], *, target: bool) -> list[str]:
        """Makes one piece of each pair, which was learned from one side's text, and returns the new pieces."""
        self._record_merges(merges, target)
        return self._add_pieces([merge.piece for merge in merges])

    def _record_merges(self, merges: Sequence[Merge], target: bool) -> None:
        self._additions = self._additions.with_merges([(merge.left, merge.right) for merge in merges])

    def joined(self, left: str, right: str) -> str:
        """The piece that spells what these two do."""
        return left + right

    def whole_tokens(self) -> set[str]:
        """Those that are never part of a longer piece."""
        forms = {form for word in self._additions.words for form in self.forms_of_word(word)}
        return {*self.special_tokens, *self._additions.tokens, *forms}

    @property
    def added_words(self) -> list[str]:
        return list(self._additions.words)

    def forms_of_word(self, word: str) -> tuple[str, str]:
        """Its piece after a space, and after anything else. They are the same if the vocabulary keeps no spaces."""
        return WORD_START + word, word

    def needs_adding(self, word: str) -> bool:
        """Whether the word is not yet one token. One that cannot become a token is refused."""
        if not word or word != word.strip() or len(word.splitlines()) > 1:
            raise ConfigError(f"A token is one line of text, with no space at either end, but one is {word!r}.")
        if word in self._additions.tokens and word not in self._additions.control:
            return False
        reserved = [*self.special_tokens, *self.language_tags, *self._additions.tokens]
        if taken := [token for token in reserved if token in word]:
            raise ConfigError(f"{word!r} cannot become a token, as the vocabulary keeps {taken[0]} for itself.")
        if WRITTEN_TAG.fullmatch(word):
            raise ConfigError(f"{word} is a language's tag; extend_vocabulary adds those that begin a source.")
        if WORD_START in word or self._spell(self.forms_of_word(word)[1]).strip() != word:
            raise ConfigError(f"{word!r} cannot become a token, as this vocabulary would read it as other text.")
        for target in (False, True):
            first, *others = self._encode_inside(f" {word}", target) or [self.unknown_token_id]
            if others or self._is_makeshift(self._table(target).pieces[first]) or len(self.tokenize(word)) > 1:
                return True
        return False

    def spell_forms(self, word: str, *, target: bool) -> dict[str, list[int]]:
        """The ids that each of a word's forms has without it."""
        spaced, glued = self.forms_of_word(word)
        return {glued: self._encode_inside(word, target), spaced: self._encode_inside(f" {word}", target)}

    def add_words(self, words: Sequence[str]) -> list[str]:
        """Gives each word's forms the next free ids, and returns the new pieces. Other text keeps its ids."""
        self._additions = self._additions.with_words(words)
        return self._add_pieces([form for word in words for form in self.forms_of_word(word)])

    def add_control_tokens(self, tokens: Sequence[str]) -> None:
        self._additions = self._additions.with_control_tokens(tokens, self._next_id())

    def _next_id(self) -> int:
        return max(self.vocabulary_size(), self.vocabulary_size(target=True))

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ids:
        return self._encode_composed([unicodedata.normalize("NFC", text) for text in texts], target)

    def _encode_composed(self, texts: list[str], target: bool) -> Ids:
        self.require_vocabulary()
        if not self._additions.tokens:
            return self._encode_words(texts, target)
        # As in transformers, the text on each side of an added token is encoded on its own.
        table = self._table(target)
        split = [table.added_token.split(text) for text in texts]
        between = iter(self._encode_words([part for parts in split for part in parts[::2]], target))
        encoded = (
            ([table.ids[part]] if place % 2 else next(between) for place, part in enumerate(parts)) for parts in split
        )
        return [list(itertools.chain.from_iterable(parts)) for parts in encoded]

    def _encode_words(self, texts: list[str], target: bool) -> Ids:
        """As `_encode`, with one token for each added word."""
        if not self._additions.words:
            return self._encode(texts, target)
        split = list(map(self._table(target).added_word.split, texts))
        plain = iter(self._encode([parts[0] for parts in split if len(parts) == 1], target))
        return [next(plain) if len(parts) == 1 else self._encode_parts(parts, target) for parts in split]

    def _encode_parts(self, parts: list[str], target: bool) -> list[int]:
        """Every second part is an added word. It takes in the space before it, as other pieces do."""
        table, ids = self._table(target), []
        adds_a_space = self.spellings(self._encode(["a"], target)[0], target=target)[0].startswith(" ")

        def encode(text: str, is_first: bool) -> list[int]:
            return self._encode([text], target)[0] if is_first else self._encode_inside(text, target)

        for place in range(0, len(parts) - 1, 2):
            before, is_first = parts[place], place == 0
            if is_first and adds_a_space and not before.strip():  # the added space may be the one before the word
                before, is_first = f" {before}", False
            before_ids = encode(before.removesuffix(" "), is_first)
            # Some vocabularies read any white space as a space, and drop that at a text's end.
            is_spaced = before.endswith(" ") or (before[-1:].isspace() and before_ids == encode(before[:-1], is_first))
            spaced, glued = self.forms_of_word(parts[place + 1])
            ids += [*before_ids, table.ids[spaced if is_spaced else glued]]
        return ids + self._encode_inside(parts[-1], target)

    def _encode_inside(self, text: str, target: bool) -> list[int]:
        """The ids of text that goes on from other text, so that no space is added before it or dropped."""
        keeps_spaces = len(set(self.forms_of_word("a"))) == 2
        for start in "a0." if keeps_spaces else "":  # one of these shares no piece with the text's first character
            start_ids, ids = self._encode([start, start + text], target)
            if ids[: len(start_ids)] == start_ids:
                return ids[len(start_ids) :]
        return self._encode([text], target)[0]

    def decode(self, sequences: Sequence[Sequence[int]], *, gaps: bool = False, inside: bool = False) -> list[str]:
        """Special tokens are dropped. With `gaps`, an unknown one leaves a mark.

        A sequence from `inside` a text keeps the space that it begins with.
        """
        pieces, special, unknown = self._table(True).pieces, set(self.special_token_ids), self.unknown_token_id
        special -= {unknown} if gaps else set()
        kept = ([int(token) for token in ids if token not in special] for ids in sequences)
        spelt = ([GAP if token == unknown else pieces[token] for token in ids] for ids in kept)
        return [self._join(["a", *of_text])[1:] if inside else self._join(of_text) for of_text in spelt]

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
