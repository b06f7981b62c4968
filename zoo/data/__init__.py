"""Corpora: reading, batching and downloading. Nothing here needs Keras."""

from zoo.data.corpus import Corpus, read_corpus

__all__ = ["Corpus", "read_corpus"]
