"""Tokenizers: text to ids and back, in Python and inside `tf.data`."""

from zoo.tokenizers.from_json import JsonTokenizer
from zoo.tokenizers.marian import MarianTokenizer
from zoo.tokenizers.moses_bpe import MosesBpeTokenizer
from zoo.tokenizers.renumbered import RenumberedTokenizer
from zoo.tokenizers.subword import SubwordTokenizer
from zoo.tokenizers.t5 import T5Tokenizer
from zoo.tokenizers.tree import TreeTokenizer

__all__ = [
    "JsonTokenizer",
    "MarianTokenizer",
    "MosesBpeTokenizer",
    "RenumberedTokenizer",
    "SubwordTokenizer",
    "T5Tokenizer",
    "TreeTokenizer",
]
