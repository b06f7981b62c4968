"""The public names for reading corpora. Nothing here needs Keras."""

from zoo.corpora.corpus import Corpus, read_corpus

__all__ = ["Corpus", "read_corpus"]
