"""What a decoder alone reads: one row, in which the target goes on from the source."""

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np

from zoo.decoding.guides import FreeText, Guide
from zoo.errors import ConfigError
from zoo.fitting.batches import Batch, make_joined_batch
from zoo.fitting.encoded import EncodedCorpus
from zoo.fitting.inputs import with_blank_prompts
from zoo.models.backbones import DecoderBackbone
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Ids, Sequences
from zoo.tokenizers import SubwordTokenizer
from zoo.tokenizers.base import Tokenizer
from zoo.tokenizers.strings import as_strings

_SOURCE = "{source}"


@keras.saving.register_keras_serializable(package="zoo")
class DecoderPreprocessor(Preprocessor):
    """A source has no end token here. It begins with a start token if the model has one, and is never empty."""

    backbone_cls = DecoderBackbone

    def __init__(self, tokenizer: Tokenizer | None = None, **kwargs: Any) -> None:
        super().__init__(tokenizer, **kwargs)
        if isinstance(self.tokenizer, SubwordTokenizer):  # our own models always have one
            self.framing = self.framing.replace(source_start="<s>")

    def _encode_prompts(self, texts: Sequence[str]) -> Ids:
        start = self.start_ids(target=False)
        return [[*start, *ids] or [self.tokenizer.start_token_id] for ids in self.tokenizer.encode(texts)]

    def _parts_within(self, source: list[int], target: list[int], max_length: int) -> list[tuple[list[int], list[int]]]:
        return [(source, target)] if len(source) + len(target) - 1 <= max_length else []

    def _truncated(self, source: list[int], max_length: int) -> list[int]:
        raise ConfigError("truncate_sources would cut off the end of a decoder's prompt; shorten the sources yourself.")

    def batch(self, corpus: EncodedCorpus, rows: np.ndarray) -> Batch:
        return make_joined_batch(corpus, rows, pad_id=self.tokenizer.pad_token_id)

    def _batch_in_graph(self, sources: Any, targets: Any, weights: Any) -> Any:
        return self._batch_in_python(sources, targets, weights, ("",))

    def first_inputs(self, sources: Sequence[list[int]]) -> list[int]:
        return [source[-1] for source in sources]

    def generate_preprocess(self, x: Any) -> dict[str, Any]:
        """The model's inputs for these prompts, or for a translator's sources."""
        prompts = Sequences.of(self.encode_sources(as_strings(x)[0]))
        ids, mask = prompts.padded(np.arange(len(prompts)), self.tokenizer.pad_token_id)
        return {"token_ids": ids, "padding_mask": mask}

    def generate_postprocess(self, x: Mapping[str, Any]) -> Any:
        return super().generate_postprocess({f"decoder_{name}": value for name, value in x.items()})


@keras.saving.register_keras_serializable(package="zoo")
class LanguageModelPreprocessor(DecoderPreprocessor):
    """Its sources are prompts, and its targets their completions. A text alone completes the empty prompt."""

    backbone_cls: Any = None
    takes_texts_alone = True

    def split(self, x: Any, y: Any) -> tuple[Any, Any]:
        return with_blank_prompts(x, y)

    def encode_sources(self, sources: Sequence[str]) -> Ids:
        return self._encode_prompts([self.source_prefix + source for source in sources])

    def encode_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[Ids, Ids]:
        """A prompt and its completion are one text, so a token that holds some of each belongs to the completion."""
        start, end = self.start_ids(target=False), self.tokenizer.end_token_id
        texts = [self.source_prefix + source + target for source, target in zip(sources, targets, strict=True)]
        prompts, completions = [], []
        for prompt, ids in zip(self.encode_sources(sources), self.tokenizer.encode(texts), strict=True):
            whole = [*start, *ids, end]
            shared = len(list(itertools.takewhile(bool, map(operator.eq, prompt, whole[:-1]))))
            prompts.append(whole[:shared] or [self.tokenizer.start_token_id])
            completions.append(whole[shared:])
        return prompts, completions

    def _parts_within(self, source: list[int], target: list[int], max_length: int) -> list[tuple[list[int], list[int]]]:
        """A long text is cut into parts, each of which goes on from the last token of the one before."""
        if len(source) > 1:  # a completion makes no sense without its prompt
            return super()._parts_within(source, target, max_length)
        whole = source + target
        return [([whole[first]], target[first : first + max_length]) for first in range(0, len(target), max_length)]

    def text_of(self, target_ids: list[int], source: str) -> str:
        return self.tokenizer.decode([target_ids], inside=bool(self.source_prefix + source))[0]


@keras.saving.register_keras_serializable(package="zoo")
class PromptPreprocessor(DecoderPreprocessor):
    """Puts each source into a prompt. The translation is the rest of the line.

    Args:
        prompt: A text that has `{source}` where the source goes.
    """

    backbone_cls: Any = None

    def __init__(self, tokenizer: Tokenizer | None = None, *, prompt: str = f"{_SOURCE}\n", **kwargs: Any) -> None:
        super().__init__(tokenizer, **kwargs)
        if not isinstance(prompt, str) or prompt.count(_SOURCE) != 1 or prompt.rstrip(" ").endswith(_SOURCE):
            raise ConfigError(
                f"A prompt holds {_SOURCE} once, and then what asks for the translation, as in "
                f"'English: {_SOURCE}\\nGerman:'. This one is {prompt!r}."
            )
        self.prompt = prompt.rstrip(" ")  # a space is part of the token that follows it

    def with_framing(self, **changes: Any) -> Self:
        return self.like(self, prompt=self.prompt, framing=self.framing.replace(**changes))

    def _encode(self, texts: Sequence[str], *, target: bool) -> Ids:
        if target:
            return super()._encode(list(map(self.as_target, texts)), target=True)
        return self._encode_prompts([self.prompt.replace(_SOURCE, text) for text in texts])

    def as_target(self, text: str) -> str:
        has_space = self.prompt[-1].isspace() or _adds_a_space(self.tokenizer)
        return text if has_space or not text else f" {text}"

    @property
    def end_token_ids(self) -> list[int]:
        """A model that was not trained to end there would go on to make up the next example."""
        return [self.tokenizer.end_token_id, *_line_breaks(self.tokenizer, self.tokenizer.vocabulary_size())]

    def guide(self, sources: Ids, limits: list[int], table_size: int) -> Guide:
        return FreeText(self.banned_logits(table_size), self.first_inputs(sources), not_first=self.end_token_ids)

    def text_of(self, target_ids: list[int], source: str) -> str:
        return super().text_of(target_ids, source).partition("\n")[0].strip()

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"prompt": self.prompt}


@functools.lru_cache(maxsize=4)
def _adds_a_space(tokenizer: Tokenizer) -> bool:
    """SentencePiece begins every text as if after a space."""
    return tokenizer.decode(tokenizer.encode(["a"]), inside=True) == [" a"]


@functools.lru_cache(maxsize=4)
def _line_breaks(tokenizer: Tokenizer, size: int) -> list[int]:
    return [token for token, text in enumerate(tokenizer.spellings(range(size))) if "\n" in text or "\r" in text]
