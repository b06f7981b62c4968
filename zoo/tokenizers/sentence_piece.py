"""A vocabulary that is one SentencePiece model, with that model's ids."""

import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from zoo.backends import Tensor, tf_values
from zoo.errors import PresetError
from zoo.sequences import Ids
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.pieces import with_bytes_joined

VOCABULARY_FILE = "vocabulary.spm"


def load_processor(proto: bytes, name: str) -> sentencepiece.SentencePieceProcessor:
    try:
        if proto:
            return sentencepiece.SentencePieceProcessor(model_proto=proto)
    except (RuntimeError, OSError, ValueError):
        pass
    raise PresetError(f"{name} is not a whole SentencePiece model.")


def encode_all(processor: Any, texts: list[str], out_type: type = int) -> list[Any]:
    if len(texts) < 256:  # a list starts threads, which takes longer than a few sentences do
        return [processor.encode(text, out_type=out_type) for text in texts]
    return processor.encode(texts, out_type=out_type, num_threads=os.cpu_count())


def _piece_field(character: str, score: float) -> bytes:
    """One more piece, as a model's protocol buffer has it. Fields that follow a message become part of it."""
    text = character.encode()
    piece = bytes([0x0A, len(text)]) + text + b"\x15" + struct.pack("<f", score)
    return bytes([0x0A, len(piece)]) + piece


class SentencePieceTokenizer(Tokenizer):
    """One model for both languages."""

    def __init__(self, proto: bytes | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.file_assets = [VOCABULARY_FILE]
        self.proto: Any = None
        if proto is not None:
            self.set_proto(proto)

    def set_proto(self, proto: bytes, name: str = "The vocabulary") -> None:
        self._processor = load_processor(proto, name)
        self.__dict__["_pieces"] = self._processor.id_to_piece(list(range(self._processor.vocab_size())))  # untracked
        self.proto = proto

    @property
    def has_vocabulary(self) -> bool:
        return self.proto is not None

    def _own_pieces(self, target: bool) -> Sequence[str]:
        return self._pieces

    def _encode(self, texts: list[str], target: bool) -> Ids:
        return super()._encode(texts, target) if self._additions.pieces else encode_all(self._processor, texts)

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        split = encode_all(self._processor, texts, str)
        return [with_bytes_joined(pieces, self._additions.pieces) for pieces in split]

    def add_characters(self, characters: Sequence[str]) -> list[str]:
        """They go into the SentencePiece model, which then spells them wherever it is used."""
        size, taken = (
            len(self._pieces),
            [index for index in self._additions.tokens.values() if index >= len(self._pieces)],
        )
        if taken and size + len(characters) > min(taken):
            return super().add_characters(characters)
        lowest = min(map(self._processor.get_score, range(size)))
        self.set_proto(self.proto + b"".join(_piece_field(character, lowest) for character in characters))
        return list(characters)

    def _join(self, pieces: list[str]) -> str:
        return self._processor.decode_pieces(pieces) if pieces else ""

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        graph = tf_values.text_graph()
        return graph.encode(self.proto, graph.compose(strings))

    def _decode_graph(self, ids: Tensor) -> Tensor:
        return tf_values.text_graph().decode(self.proto, ids, self.special_token_ids)

    def save_assets(self, dir_path: str) -> None:
        if self.has_vocabulary:
            Path(dir_path, VOCABULARY_FILE).write_bytes(self.proto)

    def load_assets(self, dir_path: str) -> None:
        path = Path(dir_path, VOCABULARY_FILE)
        self.set_proto(path.read_bytes(), str(path))
