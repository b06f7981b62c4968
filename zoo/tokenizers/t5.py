"""T5's vocabulary."""

from typing import Any

import keras

from zoo.tokenizers.sentence_piece import SentencePieceTokenizer


@keras.saving.register_keras_serializable(package="zoo")
class T5Tokenizer(SentencePieceTokenizer):
    """The SentencePiece model of T5, mT5 or MADLAD. The `<extra_id_N>` sentinels are not used.

    Args:
        proto: The bytes of `spiece.model`.
        pad_token_id, start_token_id, end_token_id: By default T5's, in which padding starts the decoder.
    """

    def __init__(
        self,
        proto: bytes | None = None,
        *,
        pad_token_id: int = 0,
        start_token_id: int = 0,
        end_token_id: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(proto, **kwargs)
        self.pad_token_id, self.start_token_id, self.end_token_id = pad_token_id, start_token_id, end_token_id

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._boundary_config()
