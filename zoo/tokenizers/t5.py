"""T5's vocabulary."""

import keras

from zoo.tokenizers.sentence_piece import SentencePieceTokenizer


@keras.saving.register_keras_serializable(package="zoo")
class T5Tokenizer(SentencePieceTokenizer):
    """T5's SentencePiece model. Padding starts the decoder, and the `<extra_id_N>` sentinels are not used.

    Args:
        proto: The bytes of `spiece.model`.
    """

    pad_token_id = 0
    start_token_id = 0
    end_token_id = 1
