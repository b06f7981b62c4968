"""From pairs of sentences to what the model reads."""

import collections
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import keras
import keras_hub
import numpy as np

from zoo.backends import tf_values
from zoo.corpora.sample import sample_text
from zoo.decoding.guides import FreeText, Guide
from zoo.decoding.starts import Start, start_with
from zoo.errors import ConfigError, CorpusError, ZooWarning
from zoo.fitting.batches import Batch, make_batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.inputs import as_pair_weights, split_text, with_blank_prompts
from zoo.languages import language_code, target_language_of
from zoo.models.backbones import TransformerBackbone
from zoo.models.preset_configs import SOURCE_TOKENIZER_FILE
from zoo.sequences import Ids, Sequences, Source
from zoo.settings.framing import LANGUAGE, Framing
from zoo.tokenizers import SubwordTokenizer
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.language_tags import TAG, listed, require_tag, written_tag
from zoo.tokenizers.strings import as_pairs, as_strings


@keras.saving.register_keras_serializable(package="zoo")
class Preprocessor(keras_hub.models.Seq2SeqLMPreprocessor):
    """Turns sources and targets into `(inputs, labels, token weights)`, in Python or inside `tf.data`.

    Each side gets an end token and is padded to the longest in its batch. Nothing is truncated.

    Args:
        tokenizer: By default a `SubwordTokenizer` that has yet to learn its vocabulary.
        source_tokenizer: That of a pretrained encoder which is the backbone's `source_embedding`. It reads the
            sources, and `tokenizer` the targets.
        source_prefix: Text put before every source, such as T5's task or a Marian model's `">>deu<< "`.
        framing: For an imported model, the tokens that begin each side and the languages that it is set to.

    Example:
        >>> preprocessor = Preprocessor()
        >>> preprocessor.tokenizer.learn(["the cat sat", "die Katze saß"], vocabulary_size=280)
        >>> inputs, labels, weights = preprocessor(["the cat"], ["die Katze"])
        >>> preprocessor.tokenizer.detokenize(labels)
        ['die Katze']
    """

    backbone_cls = TransformerBackbone
    tokenizer_cls = SubwordTokenizer
    takes_texts_alone = False
    reads_text = True

    def __init__(
        self,
        tokenizer: Tokenizer | None = None,
        *,
        source_tokenizer: Tokenizer | None = None,
        source_prefix: str = "",
        framing: Framing | Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(self.tokenizer_cls() if tokenizer is None else tokenizer, None, None, **kwargs)
        self.source_tokenizer = source_tokenizer and _saved_apart(source_tokenizer)
        self.source_prefix = source_prefix
        self.framing = framing if isinstance(framing, Framing) else Framing.from_config(framing or {})
        self.built = True

    def build(self, input_shape: Any) -> None:
        """There are no packers to build: lengths are free."""

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str], *arguments: Any, **kwargs: Any) -> "Preprocessor":
        """The preprocessor of a preset's folder or name."""
        return super().from_preset(os.fspath(preset), *arguments, **kwargs)

    @classmethod
    def like(cls, other: "Preprocessor", **options: Any) -> Self:
        """One of this class, with the other's tokenizer, prefix and framing."""
        options.setdefault("framing", other.framing)
        if other.source_tokenizer is not None:
            options["source_tokenizer"] = other.source_tokenizer
        return cls(other.tokenizer, source_prefix=other.source_prefix, **options)

    def learn(self, pairs: Iterable[tuple[str, str]], **options: Any) -> None:
        """Learns the tokenizer's vocabulary from a sample of the pairs."""
        if self.source_tokenizer is not None:
            pairs = (("", target) for _, target in pairs)
        self.tokenizer.learn(sample_text(pairs), **options)

    def add_languages(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        """Makes a vocabulary of our own multilingual: it records the sources' languages, and tags the targets'."""
        self.framing = self.framing.replace(source_languages=list(dict.fromkeys(map(language_code, sources))))
        if targets:
            self.tokenizer.add_control_tokens(list(dict.fromkeys(map(written_tag, targets))))

    def with_target_tags(self, sources: Any, languages: Any) -> list[str]:
        """The sources, each begun with the tag of its target's language. Give one language, or one for each."""
        sources, (languages, for_all) = as_strings(sources, "sources")[0], as_strings(languages, "target_language")
        languages = languages * len(sources) if for_all else languages
        if len(languages) != len(sources):
            raise CorpusError(f"There are {len(sources)} pairs but {len(languages)} in target_language.")
        tags = {language: require_tag(language, self.tokenizer.language_tags, "target") for language in set(languages)}
        return [f"{tags[language]} {source}" for language, source in zip(languages, sources, strict=True)]

    def with_framing(self, **changes: Any) -> "Preprocessor":
        """Another preprocessor on the same tokenizer."""
        return self.like(self, framing=self.framing.replace(**changes))

    def task_of_prefix(self) -> str | None:
        """One of a T5's own prefixes that names no language, such as "summarize: ", asks for no translation."""
        is_offered = self.source_prefix.strip() in map(str.strip, self.framing.offered_prefixes)
        return "text_to_text" if is_offered and target_language_of(self.source_prefix, "und") == "und" else None

    def warn_without_prefix(self) -> None:
        if self.framing.offered_prefixes and not self.source_prefix:
            offered = ", ".join(map(repr, self.framing.offered_prefixes))
            message = f"This model is told its task by a source_prefix, and has none. Its config offers {offered}."
            warnings.warn(message, ZooWarning, stacklevel=3)

    def start_ids(self, *, target: bool) -> list[int]:
        """The ids that begin one side. A search begins with the target's."""
        framing, side = self.framing, "target" if target else "source"
        token, language = getattr(framing, f"{side}_start"), getattr(framing, f"{side}_language")
        if token == LANGUAGE and not language:
            raise ConfigError(
                f"This model has many languages, so give {side}_language (in a command, --{side}_language). "
                f"It has {listed(self.tokenizer.language_tags)}."
            )
        token = require_tag(language, self.tokenizer.language_tags, side) if token == LANGUAGE else token
        return [self.tokenizer.token_to_id(token, target=target)] if token else []

    def start_with(self, prefix: str, most_tokens: int) -> Start:
        """The ways in which a search may begin."""
        prefix = prefix and self.as_target(prefix)
        return start_with(prefix, self.start_ids(target=True), self.tokenizer, most_tokens=most_tokens)

    def whole_prefix(self) -> str:
        """The source prefix; and before it the target language's tag, if that is written in the source."""
        language = self.framing.target_language
        if not language or self.framing.target_start == LANGUAGE or self.tokenizer.leading_tag(self.source_prefix):
            return self.source_prefix
        return f"{require_tag(language, self.tokenizer.language_tags, 'target')} {self.source_prefix}"

    def as_sources(self, value: Any, name: str = "sources") -> tuple[list[Any], bool]:
        """One source or several, as a list; and whether it was one."""
        return as_strings(value, name)

    def pairs(self, x: Any, y: Any) -> tuple[list[Any], list[str]]:
        """`fit`'s arguments as two lists of one length."""
        return as_pairs(*self.split(x, y), self.as_sources)

    def encode_sources(self, sources: Sequence[str]) -> list[Source]:
        prefix, tokenizer = self.whole_prefix(), self.tokenizer
        if (pretrained := self.source_tokenizer) is not None:
            encoded = pretrained.encode([prefix + source for source in sources])
            return [[pretrained.start_token_id, *ids, pretrained.end_token_id] for ids in encoded]
        if self.framing.target_start == LANGUAGE or not (tags := tokenizer.language_tags):
            return self._encode([prefix + source for source in sources], target=False)
        # A source's own tag takes the place of the prefix's.
        untagged = (
            prefix.removeprefix(tokenizer.leading_tag(prefix)).lstrip() if tokenizer.leading_tag(prefix) else prefix
        )
        texts = [untagged + source if tokenizer.leading_tag(source) else prefix + source for source in sources]
        if len(tags) > 1 and any(text and tokenizer.leading_tag(text) not in tags for text in texts):
            message = f"This model has several target languages, so give target_language: {listed(tags)}."
            if self.framing.source_languages:  # ours have never seen a source without a tag
                raise ConfigError(f"{message} In a command it is --target_language.")
            warnings.warn(f"{message} Or begin each source with a tag such as {tags[0]}.", ZooWarning, stacklevel=2)
        return self._encode(texts, target=False)

    def encode_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[Ids, Ids]:
        if self.framing.target_start == LANGUAGE and any(map(TAG.match, sources)):
            return self._encode_tagged_pairs(sources, targets)
        return self.encode_sources(sources), self._encode(targets, target=True)

    def _encode_tagged_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[Ids, Ids]:
        """Where the target begins with its language, a tag from `with_target_tags` moves there."""
        tags, untagged, starts = set(self.tokenizer.language_tags), [], []
        for source in sources:
            tag, _, rest = source.partition(" ")
            untagged.append(rest if tag in tags else source)
            starts.append([self.tokenizer.token_to_id(tag)] if tag in tags else self.start_ids(target=True))
        encoded, end = self.tokenizer.encode(targets, target=True), self.tokenizer.end_token_id
        return self.encode_sources(untagged), [[*start, *ids, end] for start, ids in zip(starts, encoded, strict=True)]

    def _encode(self, texts: Sequence[str], *, target: bool) -> Ids:
        sequences, (end, _) = self.tokenizer.encode(texts, target=target), self.tokenizer.boundary_ids(target=target)
        start = self.start_ids(target=target)
        return [[*start, *ids, end] for ids in sequences]

    def encode_corpus(self, sources: Any, targets: Any, sample_weight: Any = None) -> EncodedCorpus:
        """Every pair, whatever its length."""
        source_ids, target_ids = self.encode_pairs(*as_pairs(sources, targets, self.as_sources))
        weights = as_pair_weights(sample_weight, len(source_ids))
        return EncodedCorpus(Sequences.of(source_ids), Sequences.of(target_ids), weights)

    def encode_for_training(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        max_length: int,
        weights: np.ndarray | None = None,
        *,
        truncate: bool = False,
    ) -> EncodedCorpus:
        """The pairs, without those that have an empty side or too many tokens. `truncate` cuts a source instead."""
        kept_sources, kept_targets, origins = [], [], []
        left_out: collections.Counter[str] = collections.Counter()
        for index, pair in enumerate(zip(*self.encode_pairs(sources, targets), strict=True)):
            if truncate:
                pair = self._truncated(pair[0], max_length), pair[1]
            lacks_source = self.reads_text and not self.takes_texts_alone and not sources[index].strip()
            if lacks_source or not targets[index].strip():
                left_out["with an empty side"] += 1
            elif not (parts := self._parts_within(*pair, max_length)):
                left_out[f"over {max_length} tokens (max_length)"] += 1
            else:
                kept_sources += [source for source, _ in parts]
                kept_targets += [target for _, target in parts]
                origins += [index] * len(parts)
        weights = None if weights is None else weights[origins]
        return EncodedCorpus(Sequences.of(kept_sources), Sequences.of(kept_targets), weights, left_out)

    def _truncated(self, source: list[int], max_length: int) -> list[int]:
        """It keeps its end token."""
        return source if len(source) <= max_length else [*source[: max_length - 1], source[-1]]

    def stored_sources(self, sources: Sequences) -> Sequences:
        """The ids that a run's folder keeps for them."""
        return sources

    def restored_sources(self, stored: Sequences) -> Sequences:
        return stored

    def _parts_within(self, source: list[int], target: list[int], max_length: int) -> list[tuple[list[int], list[int]]]:
        """What to train on. A translation cannot be cut, so here it is the pair or nothing."""
        return [(source, target)] if max(len(source), len(target)) <= max_length else []

    def batch(self, corpus: EncodedCorpus, rows: np.ndarray) -> Batch:
        sources, mask = self.padded_sources(corpus.sources, rows)
        return make_batch(corpus, rows, sources, mask, **self._filler_ids())

    def padded_sources(self, sources: Sequences, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the backbone reads of these sources, and its mask."""
        return sources.padded(rows, self._source_pad_id() if self.reads_text else 0)

    def source_tokens(self, source: Source) -> list[str]:
        """A label for each of the encoder's places, if they have any."""
        return self.source_vocabulary.readable_tokens(source)

    @property
    def source_vocabulary(self) -> Tokenizer:
        return self.tokenizer if self.source_tokenizer is None else self.source_tokenizer

    def _source_pad_id(self) -> int:
        return self.source_vocabulary.boundary_ids(target=False)[1]

    def _filler_ids(self) -> dict[str, int]:
        return {"start_id": self.tokenizer.start_token_id, "pad_id": self.tokenizer.pad_token_id}

    def banned_token_ids(self, table_size: int) -> list[int]:
        """The ids that search never emits: the tokenizer's own, and the spare rows of the model's table."""
        return [*self.tokenizer.banned_token_ids, *range(self.tokenizer.vocabulary_size(target=True), table_size)]

    def banned_logits(self, table_size: int) -> np.ndarray:
        """What a search adds to the logits: minus infinity at each banned id."""
        banned = np.zeros(table_size, "float32")
        banned[self.banned_token_ids(table_size)] = -np.inf
        return banned

    def guide(self, sources: Ids, limits: list[int], table_size: int) -> Guide:
        """What a search may emit for these sources."""
        return FreeText(self.banned_logits(table_size), self.first_inputs(sources))

    def first_inputs(self, sources: Sequence[Source]) -> list[int]:
        """What the decoder's first step reads."""
        return [self.tokenizer.start_token_id] * len(sources)

    @property
    def end_token_ids(self) -> list[int]:
        """Those that end a search."""
        return [self.tokenizer.end_token_id]

    def as_target(self, text: str) -> str:
        """A translation, or its beginning, as the model writes it."""
        return text

    def split(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The sources and the targets in `fit`'s arguments."""
        return split_text(x, y)

    def text_of(self, target_ids: list[int], source: str) -> str:
        """What a search found for `source`, as text, with a mark for each unknown token."""
        return self.tokenizer.decode([target_ids], gaps=True)[0]

    def __call__(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        # Keras would try to read every string in a list as a tensor.
        if isinstance(x, tuple) and y is None:
            x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(x)
        return self.call(x, y, sample_weight)

    def call(self, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
        sources, targets = self.split(x, y)
        if tf_values.is_tracing():
            batch, single = self._batch_in_graph(sources, targets, sample_weight), sources.shape.rank == 0
        else:
            corpus = self.encode_corpus(sources, targets, sample_weight)
            batch = self.batch(corpus, np.arange(len(corpus)))
            single = isinstance(tf_values.to_python(sources if self.reads_text else targets), str | bytes)
        return keras.tree.map_structure(lambda array: array[0], batch) if single else batch

    def _batch_in_graph(self, sources: Any, targets: Any, weights: Any) -> Any:
        if self.source_tokenizer is not None:
            return self._batch_in_python(sources, targets, weights, ("encoder_", "decoder_"))
        graph = tf_values.text_graph()

        def encode(texts: Any, target: bool) -> Any:
            ids = self.tokenizer.tokenize(graph.as_batch(texts), target=target)
            for token in self.start_ids(target=target):
                ids = graph.prepend(ids, token)
            return graph.append(ids, self.tokenizer.boundary_ids(target=target)[0])

        sides = encode(self.whole_prefix() + sources, False), encode(targets, True)
        return graph.make_batch(*sides, weights, source_pad_id=self._source_pad_id(), **self._filler_ids())

    def _batch_in_python(self, sources: Any, targets: Any, weights: Any, prefixes: tuple[str, ...]) -> Any:
        """`_batch_in_graph`, for a subclass whose work TensorFlow has no operations for."""
        datasets = tf_values.datasets()
        columns = (sources, targets) if weights is None else (sources, targets, weights)
        return datasets.call_in_python(self.call, columns, datasets.batch_spec(prefixes))

    def generate_preprocess(self, x: Any) -> dict[str, Any]:
        """The model's inputs, with the decoder at its start token or at the end of `"decoder_text"`."""
        sources = x["encoder_text"] if isinstance(x, Mapping) else x
        prompts = x.get("decoder_text") if isinstance(x, Mapping) else None
        if prompts is None and not self.reads_text:
            sources, single = self.as_sources(sources)
            prompts = "" if single else [""] * len(sources)
        return self(sources, with_blank_prompts(sources, None)[0] if prompts is None else prompts)[0]

    def generate_postprocess(self, x: Mapping[str, Any]) -> Any:
        ids, mask = (keras.ops.convert_to_numpy(x[key]) for key in ("decoder_token_ids", "decoder_padding_mask"))
        return self.tokenizer.detokenize(np.where(mask, ids, self.tokenizer.pad_token_id))

    def get_config(self) -> dict[str, Any]:
        framing = {} if self.framing == Framing() else {"framing": self.framing.get_config()}
        config = super().get_config() | {"source_prefix": self.source_prefix} | framing
        if self.source_tokenizer is not None:
            config["source_tokenizer"] = keras.layers.serialize(self.source_tokenizer)
        return config


def _saved_apart(tokenizer: Tokenizer | dict[str, Any]) -> Tokenizer:
    """A copy that a preset keeps in files of its own."""
    if isinstance(tokenizer, dict):
        return keras.layers.deserialize(tokenizer)
    if tokenizer.config_file == SOURCE_TOKENIZER_FILE:
        return tokenizer
    tokenizer.require_vocabulary()
    copy = type(tokenizer).from_config(tokenizer.get_config() | {"config_file": SOURCE_TOKENIZER_FILE, "name": None})
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_assets(folder)
        copy.load_assets(folder)
    return copy
