"""The vocabulary of M2M100, NLLB or mBART."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.merges import Merge
from zoo.tokenizers.model_file import load_processor, with_characters, with_merges
from zoo.tokenizers.numbering import Numbering
from zoo.tokenizers.sentence_piece import VOCABULARY_FILE, encode_all

NUMBERING_FILE = "vocab.json"


@keras.saving.register_keras_serializable(package="zoo")
class RenumberedTokenizer(Tokenizer):
    """One SentencePiece model, whose pieces get fairseq's ids from `vocab.json`. The end token starts the decoder.

    The vocabulary comes from `load_assets(folder)`.
    """

    pad_token_id = 1
    start_token_id = end_token_id = 2

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.file_assets = [VOCABULARY_FILE, NUMBERING_FILE]
        self.proto: Any = None

    def load_assets(self, dir_path: str) -> None:
        path = Path(dir_path, VOCABULARY_FILE)
        self._processor = load_processor(path.read_bytes(), str(path))
        self._numbering = Numbering(Path(dir_path, NUMBERING_FILE))
        self.proto = path.read_bytes()

    def save_assets(self, dir_path: str) -> None:
        Path(dir_path, VOCABULARY_FILE).write_bytes(self.proto)
        Path(dir_path, NUMBERING_FILE).write_bytes(self._numbering.file)

    @property
    def has_vocabulary(self) -> bool:
        return self.proto is not None

    def _own_pieces(self, target: bool) -> Sequence[str]:
        return self._numbering.pieces

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        return encode_all(self._processor, texts, str)

    def add_characters(self, characters: Sequence[str]) -> list[str]:
        self.proto = with_characters(self.proto, characters)
        self._processor = load_processor(self.proto)
        return super().add_characters(characters)

    def _record_merges(self, merges: Sequence[Merge], target: bool) -> None:
        self.proto = with_merges(self.proto, merges)
        self._processor = load_processor(self.proto)
