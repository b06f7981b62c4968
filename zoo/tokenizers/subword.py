"""The vocabulary that the zoo learns from a corpus."""

import io
import os
import re
import string
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import sentencepiece

from zoo.backends import Tensor, tf_values
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.sequences import Ids
from zoo.tokenizers.sentence_piece import SentencePieceTokenizer

# SentencePiece writes spaces as U+2581, so a real one travels as U+2000, which NFC text never holds.
_MARK, _ESCAPED_MARK = "\u2581", "\u2000"
_PLAIN = set(string.ascii_letters + string.digits + string.punctuation)


@keras.saving.register_keras_serializable(package="zoo")
class SubwordTokenizer(SentencePieceTokenizer):
    """A SentencePiece vocabulary shared by both languages, through which any NFC text returns unchanged.

    Characters that it has not learned are spelt in bytes, and nothing is rewritten.

    Args:
        proto: A serialised SentencePiece model. Without one, call `learn`.

    Example:
        >>> tokenizer = SubwordTokenizer()
        >>> tokenizer.learn(["the cat sat", "die Katze saß"], vocabulary_size=280)
        >>> tokenizer.detokenize(tokenizer.tokenize("5 m² 🐈"))
        '5 m² 🐈'
    """

    pad_token_id = 0
    start_token_id = 2
    end_token_id = 3

    def __init__(self, proto: bytes | None = None, *, learned: bool = False, **kwargs: Any) -> None:
        super().__init__(proto, **kwargs)
        # A saved config says whether a vocabulary file belongs to it, so that a missing one is noticed.
        self._expects_vocabulary = learned

    def learn(
        self, texts: Iterable[str], *, vocabulary_size: int, algorithm: str = "bpe", reserved: Sequence[str] = ()
    ) -> None:
        """Learns at most `vocabulary_size` pieces, by `"bpe"` or `"unigram"`. No text becomes a `reserved` piece."""
        texts = [_escape(text) for text in texts if text.strip()]
        if not texts:
            raise CorpusError("There is no text to learn a vocabulary from.")
        proto = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=proto,
                model_type=algorithm,
                vocab_size=vocabulary_size,
                hard_vocab_limit=False,
                byte_fallback=True,
                control_symbols=list(reserved),
                character_coverage=0.9999,
                # Or a rare "Q" or "%" would be spelt in bytes.
                required_chars="".join(sorted(set().union(*texts) & _PLAIN)),
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                pad_id=self.pad_token_id,
                unk_id=1,
                bos_id=self.start_token_id,
                eos_id=self.end_token_id,
                num_threads=os.cpu_count() or 1,
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
                raise ConfigError(
                    f"vocabulary_size {vocabulary_size} is too small: the 256 bytes, the special tokens "
                    f"and this text's characters need {needed[1]}."
                ) from None
            raise CorpusError(f"No vocabulary can be learned from this text: {error}") from None
        self.set_proto(proto.getvalue())
        if self.vocabulary_size() < vocabulary_size:
            message = (
                f"The text is too small for {vocabulary_size:,} pieces; the vocabulary has {self.vocabulary_size():,}."
            )
            warnings.warn(message, ZooWarning, stacklevel=2)

    @property
    def banned_token_ids(self) -> list[int]:
        """Also the unknown token, which bytes make needless, and line breaks, which would shift later lines."""
        return super().banned_token_ids + [self.token_to_id(token) for token in ("<unk>", "<0x0A>", "<0x0D>")]

    def knows(self, character: str) -> bool:
        """A word is better translated with a plain letter as a byte than not at all."""
        return (character.isascii() and character.isalpha()) or super().knows(character)

    def _encode_composed(self, texts: list[str], target: bool) -> Ids:
        """Every text begins as if after a space, so the one after a language's tag would be a token of its own."""
        tags = map(self.leading_tag, texts)
        tight = [
            tag + text[len(tag) :].removeprefix(" ") if tag else text for tag, text in zip(tags, texts, strict=True)
        ]
        return super()._encode_composed(tight, target)

    def _encode(self, texts: list[str], target: bool) -> Ids:
        return super()._encode([text.replace(_MARK, _ESCAPED_MARK) for text in texts], target)

    def _join(self, pieces: list[str]) -> str:
        return super()._join(pieces).replace(_ESCAPED_MARK, _MARK)

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        graph = tf_values.text_graph()
        return graph.encode(self.proto, graph.replace(graph.compose(strings), _MARK, _ESCAPED_MARK))

    def _decode_graph(self, ids: Tensor) -> Tensor:
        graph = tf_values.text_graph()
        # tensorflow-text drops every leading space, not only the one that encoding added; a letter in front keeps them.
        guarded = super()._decode_graph(graph.prepend(ids, self.token_to_id("<0x41>")))
        return graph.replace(graph.replace(guarded, "^A ?", ""), _ESCAPED_MARK, _MARK)

    def load_preset_assets(self, preset: str) -> None:
        if self._expects_vocabulary:
            super().load_preset_assets(preset)

    def load_assets(self, dir_path: str) -> None:
        if self._expects_vocabulary:
            super().load_assets(dir_path)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"learned": self.has_vocabulary or self._expects_vocabulary}


def _escape(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace(_MARK, _ESCAPED_MARK)
