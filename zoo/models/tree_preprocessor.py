"""From sentences and their trees to what a parser reads."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np

from zoo.corpora.sample import sample_text
from zoo.decoding.guides import Guide, TreeGrammar
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.batches import Batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Ids, Sequences, Source
from zoo.tokenizers import TreeTokenizer
from zoo.tokenizers.tree import spelt_one_way
from zoo.trees import Tree, split_at_spaces


@keras.saving.register_keras_serializable(package="zoo")
class TreePreprocessor(Preprocessor):
    """A `Preprocessor` whose sources are words between spaces, and whose targets are trees.

    Args:
        tokenizer: By default a `TreeTokenizer` that has yet to learn its vocabulary.
        feed_words: The decoder reads the next word's first piece in place of the start token and of each part of
            speech, and so need not count words to know where it is. A `Parser` sets this from its recipe.

    With a `source_tokenizer`, a source has two columns: the pieces' ids, and a 1 where a word begins and at the end.
    `feed_words` then points at the encoder's output for that piece.
    """

    backbone_cls: Any = None
    tokenizer_cls = TreeTokenizer

    def __init__(self, tokenizer: TreeTokenizer | None = None, *, feed_words: bool = False, **kwargs: Any) -> None:
        super().__init__(tokenizer, **kwargs)
        self.feed_words = feed_words

    def learn(self, pairs: Iterable[tuple[str, str]], **options: Any) -> None:
        sample = sample_text(pairs)
        self.tokenizer.learn(sample[::2], trees=sample[1::2], **options)

    def encode_sources(self, sources: Sequence[str]) -> list[Source]:
        if self.source_prefix:
            raise ConfigError("A parser takes no source_prefix: every word that it reads goes into the tree.")
        if self.source_tokenizer is None:
            return super().encode_sources(sources)
        return list(map(self._pretrained_pieces, sources))

    def _pretrained_pieces(self, sentence: str) -> np.ndarray:
        tokenizer = self.source_vocabulary
        words = tokenizer.encode([f" {word}" for word in split_at_spaces(spelt_one_way(sentence))])
        words = [ids or [max(tokenizer.unknown_token_id, 0)] for ids in words]  # a tokenizer may drop a whole word
        pieces = [(token, place == 0) for ids in words for place, token in enumerate(ids)]
        return np.array([(tokenizer.start_token_id, 0), *pieces, (tokenizer.end_token_id, 1)], "int32")

    def padded_sources(self, sources: Sequences, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ids, mask = super().padded_sources(sources, rows)
        return ids if self.source_tokenizer is None else ids[..., 0], mask

    def source_tokens(self, source: Source) -> list[str]:
        return super().source_tokens(source if self.source_tokenizer is None else source[:, 0])

    def encode_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[Ids, Ids]:
        source_ids, target_ids = super().encode_pairs(sources, targets)
        tags = set(self._tag_ids())
        for source, words, symbols in zip(sources, self.first_pieces(source_ids), target_ids, strict=True):
            count = sum(token in tags for token in symbols)
            if count and len(words) - 1 not in (0, count):
                raise CorpusError(f"{source[:60]!r} has {len(words) - 1} words between spaces, but its tree {count}.")
        return source_ids, target_ids

    def first_pieces(self, sources: Sequence[Source]) -> Ids:
        """For each source, the id that begins each word, and then the end token; or pointers to those."""
        if self.source_tokenizer is not None:
            return [(-1 - np.flatnonzero(source[:, 1])).tolist() for source in sources]
        starts = {*self.tokenizer.word_start_ids, self.tokenizer.end_token_id}
        return [[token for token in ids if token in starts] for ids in sources]

    def _tag_ids(self) -> list[int]:
        return [token for symbol, token in self.tokenizer.symbol_ids.items() if symbol[0] not in "()"]

    def batch(self, corpus: EncodedCorpus, rows: np.ndarray) -> Batch:
        inputs, labels, weights = super().batch(corpus, rows)
        if self.feed_words:
            fed = np.isin(inputs["decoder_token_ids"], [self.tokenizer.start_token_id, *self._tag_ids()])
            sources = [ids[is_real] for ids, is_real in zip(*corpus.sources.padded(rows, 0), strict=True)]
            words = self.first_pieces(sources)
            for ids, places, pieces in zip(inputs["decoder_token_ids"], fed, words, strict=True):
                ids[places] = np.resize(pieces, places.sum())
        return inputs, labels, weights

    def guide(self, sources: Ids, limits: list[int], table_size: int) -> Guide:
        return TreeGrammar(
            self.tokenizer.symbol_ids,
            table_size,
            self.first_pieces(sources),
            limits,
            start_id=None if self.feed_words else self.tokenizer.start_token_id,
            end_id=self.tokenizer.end_token_id,
        )

    def text_of(self, target_ids: list[int], source: str) -> str:
        """The tree in Penn brackets, with the source's words as its leaves."""
        (symbols,) = self.tokenizer.decode([target_ids])
        return str(Tree.from_symbols(symbols.split(" ") if symbols else [], split_at_spaces(source)))

    def _batch_in_graph(self, sources: Any, targets: Any, weights: Any) -> Any:
        return self._batch_in_python(sources, targets, weights, ("encoder_", "decoder_"))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"feed_words": self.feed_words}
