"""A vocabulary in the `tokenizer.json` of Hugging Face's tokenizers library."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import tokenizers

from zoo.errors import PresetError
from zoo.sequences import Ids
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.pieces import WORD_START, is_byte, with_bytes_joined
from zoo.tokenizers.table import unused_name

JSON_FILE = "pieces.json"
_BYTES = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)


@keras.saving.register_keras_serializable(package="zoo")
class JsonTokenizer(Tokenizer):
    """Whatever that file describes, such as BART's BPE over bytes. The vocabulary comes from `load_assets(folder)`.

    Args:
        pad_token_id, start_token_id, end_token_id: The model's own.
    """

    def __init__(self, *, pad_token_id: int, start_token_id: int, end_token_id: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pad_token_id, self.start_token_id, self.end_token_id = pad_token_id, start_token_id, end_token_id
        self.file_assets = [JSON_FILE]
        self._loaded: Any = None

    def load_assets(self, dir_path: str) -> None:
        self.set_json(Path(dir_path, JSON_FILE).read_bytes(), str(Path(dir_path, JSON_FILE)))

    def set_json(self, content: bytes, name: str) -> None:
        self._loaded = _Loaded(content, name)
        self.unknown_token = self._loaded.unknown_token

    def save_assets(self, dir_path: str) -> None:
        Path(dir_path, JSON_FILE).write_bytes(self._loaded.file)

    @property
    def has_vocabulary(self) -> bool:
        return self._loaded is not None

    def _own_pieces(self, target: bool) -> Sequence[str]:
        return self._loaded.pieces

    def _encode(self, texts: list[str], target: bool) -> Ids:
        table, unknown, encoded = self._table(target), self.unknown_token_id, []
        for text, encoding in zip(
            texts, self._loaded.library.encode_batch(texts, add_special_tokens=False), strict=True
        ):
            ids: list[int] = []
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                is_added = token == unknown and not table.additions.pieces.keys().isdisjoint(text[start:end])
                ids += table.ids_of([text[start:end].strip()], self.unknown_token) if is_added else [token]
            if table.additions.pieces and any(map(is_byte, encoding.tokens)):
                pieces = with_bytes_joined([table.pieces[token] for token in ids], table.additions.pieces)
                ids = table.ids_of(pieces, self.unknown_token)
            encoded.append(self._with_merges(ids, table))
        return encoded

    def _join(self, pieces: list[str]) -> str:
        decoder = self._loaded.library.decoder
        return decoder.decode(pieces) if decoder else " ".join(pieces)

    def forms_of_word(self, word: str) -> tuple[str, str]:
        if isinstance(self._loaded.library.decoder, tokenizers.decoders.ByteLevel):
            return _BYTES.pre_tokenize_str(f" {word}")[0][0], _BYTES.pre_tokenize_str(word)[0][0]
        return super().forms_of_word(word) if self._spell(WORD_START) == " " else (word, word)

    def readable_tokens(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        return [piece.replace("Ġ", " ") for piece in super().readable_tokens(ids, target=target)]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._boundary_config()


class _Loaded:
    def __init__(self, content: bytes, name: str) -> None:
        try:
            self.library = tokenizers.Tokenizer.from_buffer(content)
        except ValueError as error:
            raise PresetError(f"{name} is not a whole tokenizer: {error}.") from None
        self.library.no_truncation()
        self.library.no_padding()
        named = {index: piece for piece, index in self.library.get_vocab().items()}
        self.unknown_token = next((token for token in ("<unk>", "[UNK]") if token in named.values()), None)
        self.pieces = [named.get(index, unused_name(index)) for index in range(max(named) + 1)]
        self.file = content
