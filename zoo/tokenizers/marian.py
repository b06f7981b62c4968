"""The vocabulary of a Marian (OPUS-MT) model."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from zoo import storage
from zoo.backends import Tensor, tf_values
from zoo.errors import PresetError, ZooWarning
from zoo.sequences import Ids
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.pieces import piece_bytes
from zoo.tokenizers.sentence_piece import encode_all, load_processor

_TAG = ">>.*?<<"
_SPECIAL = ("<pad>", "</s>", "<unk>")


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

    def leading_tag(self, text: str) -> str:
        match = re.match(_TAG, text)
        return match[0] if match and self._tags() else ""

    def _tags(self) -> list[str]:
        return self._side(False).tags + [token for token, _ in self.added_tokens if re.fullmatch(_TAG, token)]

    def encode(self, texts: Sequence[str], *, target: bool = False) -> Ids:
        if (
            not target
            and len(tags := self._tags()) > 1
            and any(text and not text.startswith(tuple(tags)) for text in texts)
        ):
            message = f"This model has several target languages: begin each source with one of {' '.join(tags)}."
            warnings.warn(f"{message} source_prefix does that for every source.", ZooWarning, stacklevel=2)
        return super().encode(texts, target=target)

    def _encode(self, texts: list[str], target: bool) -> Ids:
        side, tags = self._side(target), [re.findall(f"^{_TAG}", text) for text in texts]
        rests = [text.removeprefix("".join(tag)) for text, tag in zip(texts, tags, strict=True)]
        pieces = encode_all(side.processor, rests, str)
        return [[side.id_of(piece) for piece in tag + rest] for tag, rest in zip(tags, pieces, strict=True)]

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        graph = tf_values.text_graph()
        side = self._side(target)
        return graph.encode_by_name(side.proto, graph.compose(strings), _TAG, side.pieces, side.ids["<unk>"])

    def _decode_graph(self, ids: Tensor) -> Tensor:
        graph = tf_values.text_graph()
        return graph.join_pieces(list(map(piece_bytes, self._side(True).pieces)), ids, self.special_token_ids)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"separate_vocabularies": self.separate_vocabularies}


class _Side:
    """One language's SentencePiece model and ids."""

    def __init__(self, model: Path, vocabulary: Path) -> None:
        self.proto, self.file = model.read_bytes(), vocabulary.read_bytes()
        self.processor = load_processor(self.proto, str(model))
        self.ids = storage.read_json(vocabulary, PresetError)
        if set(map(str, self.ids.values())) != set(map(str, range(len(self.ids)))) or set(_SPECIAL) - set(self.ids):
            raise PresetError(
                f"{vocabulary} must number its pieces from 0 without gaps, and hold {', '.join(_SPECIAL)}."
            )
        self.pieces = tuple(sorted(self.ids, key=self.ids.__getitem__))
        self.tags = [piece for piece in self.pieces if re.fullmatch(_TAG, piece)]

    def id_of(self, piece: str) -> int:
        return self.ids.get(piece, self.ids["<unk>"])
