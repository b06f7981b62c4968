"""A parser's vocabulary: pieces of words, and the symbols of trees."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import keras

from zoo.backends import Tensor
from zoo.errors import ConfigError, ZooWarning
from zoo.tokenizers.subword import SubwordTokenizer
from zoo.trees import Tree, split_at_spaces

# The Penn Treebank's label for what has no other.
_UNKNOWN = "X"
# Treebanks spell these in several ways, and running text in others; the model sees one.
_SPELLINGS = {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "\\/": "/", "\\*": "*", "’": "'"}
_SPELLINGS |= dict.fromkeys(("``", "''", "“", "”"), '"')
_SPELT = re.compile("|".join(map(re.escape, _SPELLINGS)))


@keras.saving.register_keras_serializable(package="zoo")
class TreeTokenizer(SubwordTokenizer):
    """Sources are words between spaces. Targets are trees in Penn brackets, and become one id for each symbol.

    Example:
        >>> tokenizer, tree = TreeTokenizer(), "(S (NP (NNS Mice)) (VP (VBD ran)))"
        >>> tokenizer.learn(["Mice ran"], trees=[tree], vocabulary_size=280)
        >>> tokenizer.detokenize(tokenizer.tokenize(tree, target=True))
        '(S (NP NNS )NP (VP VBD )VP )S'
    """

    def learn(self, texts: Iterable[str], *, trees: Iterable[str] = (), **options: Any) -> None:
        """Learns pieces from the sentences, and takes every symbol of the `trees`."""
        symbols = {f"({_UNKNOWN}", f"){_UNKNOWN}", _UNKNOWN}.union(*map(_symbols, trees))
        super().learn(map(spelt_one_way, texts), reserved=[f"<{symbol}>>" for symbol in sorted(symbols)], **options)

    def set_proto(self, proto: bytes, name: str = "The vocabulary") -> None:
        super().set_proto(proto, name)
        pieces = self.get_vocabulary()
        reserved = [(token, piece) for token, piece in enumerate(pieces) if self._processor.is_control(token)]
        # Tuples and strings, as Keras would track and copy a dict.
        self._symbols = tuple((piece[1:-2], token) for token, piece in reserved if piece.endswith(">>"))
        self.word_start_ids = tuple(token for token, piece in enumerate(pieces) if piece.startswith("\u2581"))

    @property
    def symbol_ids(self) -> dict[str, int]:
        self.require_vocabulary()
        return dict(self._symbols)

    def encode(self, texts: Sequence[str], *, target: bool = False) -> list[list[int]]:
        if not target:
            return super().encode([spelt_one_way(text) for text in texts])
        ids, sequences = self.symbol_ids, [_symbols(text) for text in texts]
        if unknown := sorted(set().union(*sequences) - set(ids)):
            labels = ", ".join(dict.fromkeys(symbol.lstrip("()") for symbol in unknown))
            message = f"The vocabulary lacks the labels {labels}, so they are read as {_UNKNOWN}."
            warnings.warn(message, ZooWarning, stacklevel=2)
            ids |= {symbol: ids[(symbol[0] if symbol[0] in "()" else "") + _UNKNOWN] for symbol in unknown}
        return [[ids[symbol] for symbol in symbols] for symbols in sequences]

    def decode(self, sequences: Sequence[Sequence[int]], *, gaps: bool = False, inside: bool = False) -> list[str]:
        """A tree's symbols between spaces, or a sentence's text."""
        names = {token: symbol for symbol, token in self.symbol_ids.items()}
        symbols = [" ".join(names[token] for token in ids if token in names) for ids in sequences]
        return [tree or text for tree, text in zip(symbols, super().decode(sequences), strict=True)]

    def readable_tokens(self, ids: Sequence[int], *, target: bool = False) -> list[str]:
        names = {token: symbol for symbol, token in self.symbol_ids.items()}
        return [names.get(token, piece) for token, piece in zip(ids, super().readable_tokens(ids), strict=True)]

    def _encode_graph(self, strings: Tensor, target: bool) -> Tensor:
        raise ConfigError("A TreeTokenizer runs in Python alone. Inside tf.data, use the parser's preprocessor.")

    def _decode_graph(self, ids: Tensor) -> Tensor:
        return self._encode_graph(ids, True)


def _symbols(tree: str) -> list[str]:
    return Tree.from_string(tree).simplified().symbols() if tree.strip() else []


def spelt_one_way(sentence: str) -> str:
    return _SPELT.sub(lambda match: _SPELLINGS[match[0]], " ".join(split_at_spaces(sentence)))
