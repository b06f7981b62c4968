"""A vocabulary that is one SentencePiece model, with that model's ids."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from zoo.backends import Tensor, tf_values
from zoo.errors import PresetError
from zoo.sequences import Ids
from zoo.tokenizers.base import Tokenizer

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
        return encode_all(self._processor, texts)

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
