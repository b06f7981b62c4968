"""Tokenizers: text to ids and back, in Python and inside `tf.data`."""

from zoo.tokenizers.marian import MarianTokenizer
from zoo.tokenizers.subword import SubwordTokenizer
from zoo.tokenizers.t5 import T5Tokenizer
from zoo.tokenizers.tree import TreeTokenizer

__all__ = ["MarianTokenizer", "SubwordTokenizer", "T5Tokenizer", "TreeTokenizer"]
