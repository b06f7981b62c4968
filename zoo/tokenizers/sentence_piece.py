"""A vocabulary that is one SentencePiece model, with that model's ids."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.backends import Tensor, tf_values
from zoo.sequences import Ids
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.merges import Merge
from zoo.tokenizers.model_file import Processor, load_processor, with_characters, with_merges, with_placeholders
from zoo.tokenizers.pieces import WORD_START, with_bytes_joined
from zoo.tokenizers.table import unused_name

VOCABULARY_FILE = "vocabulary.spm"


def encode_all(processor: Processor, texts: list[str], out_type: type = int) -> list[Any]:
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
        return super()._encode(texts, target) if self._additions.pieces else encode_all(self._processor, texts)

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        split = encode_all(self._processor, texts, str)
        return [with_bytes_joined(pieces, self._additions.pieces) for pieces in split]

    def add_characters(self, characters: Sequence[str]) -> list[str]:
        """They go into the SentencePiece model, which then spells them wherever it is used."""
        self.set_proto(with_characters(self._proto_with_every_id(), characters))
        return list(characters)

    def add_merges(self, merges: Sequence[Merge], *, target: bool) -> list[str]:
        """These go into the SentencePiece model too."""
        size = self.vocabulary_size()
        self.set_proto(with_merges(self._proto_with_every_id(), merges))
        return self._pieces[size:]

    def _proto_with_every_id(self) -> bytes:
        """The model numbers its pieces in order, so it must first pass the ids that were given out beyond it."""
        tokens = {index: token for token, index in self._additions.tokens.items()}
        beyond = range(len(self._pieces), self.vocabulary_size())
        return with_placeholders(self.proto, [tokens.get(index, unused_name(index)) for index in beyond])

    def _join(self, pieces: list[str]) -> str:
        if added := self._additions.pieces:  # SentencePiece leaves a piece that it lacks as it is, with its mark
            parts = (piece.partition(WORD_START) if piece in added else [piece] for piece in pieces)
            pieces = [part for three in parts for part in three if part]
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
