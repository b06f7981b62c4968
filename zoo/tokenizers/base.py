"""What the SentencePiece tokenizers share."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras_hub
import sentencepiece

from zoo.backends import Tensor, tf_values
from zoo.errors import PresetError, UntrainedError
from zoo.tokenizers.strings import as_strings

VOCABULARY_FILE = "vocabulary.spm"


def load_processor(proto: bytes, name: str) -> sentencepiece.SentencePieceProcessor:
    try:
        if proto:
            return sentencepiece.SentencePieceProcessor(model_proto=proto)
    except (RuntimeError, OSError, ValueError):
        pass
    raise PresetError(f"{name} is not a whole SentencePiece model.")


class Tokenizer(keras_hub.tokenizers.Tokenizer):
    """One SentencePiece model for both languages. No start or end token is added, and nothing is truncated.

    `encode` and `decode` work on Python lists. `tokenize` and `detokenize` also take one sentence,
    arrays and tensors, and work inside `tf.data`.
    """

    pad_token_id: int
    start_token_id: int
    end_token_id: int

    def __init__(self, proto: bytes | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "int32"})
        self.file_assets = [VOCABULARY_FILE]
        self.proto: Any = None
        if proto is not None:
            self.set_proto(proto)
        self.built = True

    def set_proto(self, proto: bytes, name: str = "The vocabulary") -> None:
        self._loaded = load_processor(proto, name)
        self.proto = proto

    @property
    def has_vocabulary(self) -> bool:
        return self.proto is not None

    def require_vocabulary(self) -> None:
        if not self.has_vocabulary:
            raise UntrainedError("There is no vocabulary yet: call model.adapt(sources, targets) to learn one.")

    def _processor(self, target: bool = False) -> Any:
        self.require_vocabulary()
        return self._loaded

    def get_vocabulary(self, *, target: bool = False) -> list[str]:
        return self._processor().id_to_piece(list(range(self.vocabulary_size())))

    def vocabulary_size(self, *, target: bool = False) -> int:
        return self._loaded.vocab_size() if self.has_vocabulary else 0

    def id_to_token(self, id: int) -> str:
        if not 0 <= id < self.vocabulary_size():
            raise ValueError(f"An id must be from 0 to {self.vocabulary_size() - 1}, but is {id}.")
        return self._processor().id_to_piece(int(id))

    def token_to_id(self, token: str) -> int:
        return self._processor().piece_to_id(token)

    def knows(self, character: str) -> bool:
        """Whether the character has pieces of its own, and is not dropped, unknown or spelt in bytes."""
        processor = self._processor()
        ids = processor.encode(character)
        strange = any(processor.is_unknown(token) or processor.is_byte(token) for token in ids)
        return not strange and bool(processor.decode(ids).strip())

    def readable_tokens(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        """Each id's piece, with a space where a word begins."""
        pieces = self.get_vocabulary(target=target)
        return [pieces[token].replace("\u2581", " ") for token in ids]

    def boundary_ids(self, *, target: bool) -> tuple[int, int]:
        """The end and padding ids of one side."""
        return self.end_token_id, self.pad_token_id

    @property
    def unknown_token_id(self) -> int:
        return self.token_to_id("<unk>")

    @property
    def special_token_ids(self) -> list[int]:
        """The ids that stand for no text."""
        return sorted({self.pad_token_id, self.start_token_id, self.end_token_id, self.unknown_token_id})

    @property
    def special_tokens(self) -> list[str]:
        return [self.id_to_token(token) for token in self.special_token_ids]

    @property
    def banned_token_ids(self) -> list[int]:
        """The ids that search must never emit."""
        return sorted({self.pad_token_id, self.start_token_id} - {self.end_token_id})

    def encode(self, texts: Sequence[str], *, target: bool = False) -> list[list[int]]:
        return self._encode_composed([unicodedata.normalize("NFC", text) for text in texts], target)

    def _encode_composed(self, texts: list[str], target: bool) -> list[list[int]]:
        if len(texts) < 256:  # a list starts threads, which takes longer than a few sentences do
            return [self._processor(target).encode(text) for text in texts]
        return self._processor(target).encode(texts, num_threads=os.cpu_count())

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        processor, special = self._processor(target=True), set(self.special_token_ids)
        return [processor.decode([int(token) for token in ids if token not in special]) for ids in sequences]

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        graph = tf_values.text_graph()
        return graph.encode(self.proto, graph.compose(strings))

    def _decode_graph(self, ids: Tensor) -> Tensor:
        graph = tf_values.text_graph()
        return graph.decode(self.proto, ids, self.special_token_ids)

    def tokenize(self, inputs: Any, *, target: bool = False) -> Any:
        """The ids of a string, or of each in a batch. `target` marks text in the target language."""
        self.require_vocabulary()
        if tf_values.is_tracing():
            ids = self._encode_graph(tf_values.text_graph().as_batch(inputs), target)
            return ids[0] if inputs.shape.rank == 0 else ids
        texts, single = as_strings(inputs)
        ids = self.encode(texts, target=target)
        return ids[0] if single else ids

    def detokenize(self, inputs: Any) -> Any:
        """The text of a sequence of ids, or of each in a batch. Special tokens are dropped."""
        self.require_vocabulary()
        if tf_values.is_tracing():
            return self._decode_graph(inputs[None])[0] if inputs.shape.rank == 1 else self._decode_graph(inputs)
        ids = [tf_values.to_python(item) for item in tf_values.to_python(inputs)]
        return self.decode(ids) if ids and isinstance(ids[0], Sequence) else self.decode([ids])[0]

    def call(self, inputs: Any, *, target: bool = False) -> Any:
        return self.tokenize(inputs, target=target)

    def save_assets(self, dir_path: str) -> None:
        if self.has_vocabulary:
            Path(dir_path, VOCABULARY_FILE).write_bytes(self.proto)

    def load_assets(self, dir_path: str) -> None:
        path = Path(dir_path, VOCABULARY_FILE)
        self.set_proto(path.read_bytes(), str(path))
