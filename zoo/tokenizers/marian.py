"""The vocabulary of a Marian (OPUS-MT) model."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from zoo.backends import Tensor, tf_values
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.merges import Merge
from zoo.tokenizers.model_file import load_processor, with_characters, with_merges
from zoo.tokenizers.numbering import Numbering
from zoo.tokenizers.pieces import piece_bytes
from zoo.tokenizers.sentence_piece import encode_all

_TAG = ">>.*?<<"


@keras.saving.register_keras_serializable(package="zoo")
class MarianTokenizer(Tokenizer):
    """One SentencePiece model for each language, whose pieces get their ids from `vocab.json`.

    A source may begin with a tag such as `>>deu<<`, which picks the target language of a multilingual
    model. The vocabulary comes from `load_assets(folder)`, under Hugging Face's file names.

    Args:
        separate_vocabularies: Whether targets take their ids from `target_vocab.json`.
    """

    def __init__(self, *, separate_vocabularies: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.separate_vocabularies = separate_vocabularies
        self.proto: Any = None
        self.file_assets = ["source.spm", "target.spm", "vocab.json"] + ["target_vocab.json"] * separate_vocabularies

    def load_assets(self, dir_path: str) -> None:
        paths = [Path(dir_path, name) for name in self.file_assets]
        self._source, self._target = _Side(paths[0], paths[2]), _Side(paths[1], paths[-1])
        self.proto = self._source.proto
        self.pad_token_id = self.start_token_id = self._target.ids["<pad>"]
        self.end_token_id = self._target.ids["</s>"]

    def boundary_ids(self, *, target: bool) -> tuple[int, int]:
        ids = self._side(target).ids
        return ids["</s>"], ids["<pad>"]

    def save_assets(self, dir_path: str) -> None:
        source, target = self._side(False), self._side(True)
        for name, content in zip(
            self.file_assets, (source.proto, target.proto, source.file, target.file), strict=False
        ):
            Path(dir_path, name).write_bytes(content)

    def _side(self, target: bool) -> "_Side":
        self.require_vocabulary()
        return self._target if target else self._source

    @property
    def has_vocabulary(self) -> bool:
        return self.proto is not None

    def _own_pieces(self, target: bool) -> Sequence[str]:
        return self._side(target).pieces

    def _split(self, texts: list[str], target: bool) -> list[list[str]]:
        tags = [re.findall(f"^{_TAG}", text) for text in texts]
        rests = [text.removeprefix("".join(tag)) for text, tag in zip(texts, tags, strict=True)]
        return [
            tag + rest for tag, rest in zip(tags, encode_all(self._side(target).processor, rests, str), strict=True)
        ]

    def add_characters(self, characters: Sequence[str]) -> list[str]:
        for side in (self._source, self._target):
            self._set_proto(side, with_characters(side.proto, characters))
        return super().add_characters(characters)

    def _record_merges(self, merges: Sequence[Merge], target: bool) -> None:
        self._set_proto(side := self._side(target), with_merges(side.proto, merges))

    def _set_proto(self, side: "_Side", proto: bytes) -> None:
        side.proto, side.processor = proto, load_processor(proto)
        self.proto = self._source.proto

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        graph = tf_values.text_graph()
        side = self._side(target)
        return graph.encode_by_name(side.proto, graph.compose(strings), _TAG, side.pieces, side.ids["<unk>"])

    def _decode_graph(self, ids: Tensor) -> Tensor:
        graph = tf_values.text_graph()
        return graph.join_pieces(list(map(piece_bytes, self._side(True).pieces)), ids, self.special_token_ids)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"separate_vocabularies": self.separate_vocabularies}


class _Side(Numbering):
    """One language's SentencePiece model and ids."""

    def __init__(self, model: Path, vocabulary: Path) -> None:
        self.proto = model.read_bytes()
        self.processor = load_processor(self.proto, str(model))
        super().__init__(vocabulary)
