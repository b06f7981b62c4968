"""From sound and its text to what Whisper reads."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np

from zoo.backends import tf_values
from zoo.decoding.guides import FreeText, Guide
from zoo.decoding.starts import Start
from zoo.errors import ConfigError, CorpusError
from zoo.fitting.encoded import EncodedCorpus
from zoo.languages import language_code
from zoo.models.array_preprocessor import ArrayPreprocessor
from zoo.models.preprocessor import Preprocessor
from zoo.sequences import Deferred, Ids, Sequences, Source
from zoo.settings.recipe import Recipe
from zoo.speech.log_mel import FRAMES, RATE, SECONDS, log_mel
from zoo.speech.recording import Recording, is_samples_and_rate
from zoo.tokenizers.base import Tokenizer


class Clip(Deferred):
    """A recording as a source. Its spectrogram is made only for the batch that needs it."""

    def __init__(self, recording: Recording, bands: int) -> None:
        self.recording, self.bands = recording, bands

    def __len__(self) -> int:
        return FRAMES

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return log_mel(self.recording.samples()[: SECONDS * RATE], self.bands)


@keras.saving.register_keras_serializable(package="zoo")
class SpeechPreprocessor(ArrayPreprocessor):
    """A source is a path or `(samples, rate)`. A target begins with tokens for the spoken language and the task.

    Args:
        suppressed_ids: Tokens that the search never writes, such as those for music.
    """

    with_times = False

    def __init__(
        self, tokenizer: Tokenizer | None = None, *, suppressed_ids: Sequence[int] = (), **kwargs: Any
    ) -> None:
        super().__init__(tokenizer, **kwargs)
        self.suppressed_ids = tuple(map(int, suppressed_ids))

    @classmethod
    def like(cls, other: Preprocessor, **options: Any) -> Self:
        copy = super().like(other, suppressed_ids=getattr(other, "suppressed_ids", ()), **options)
        copy.source_shape = getattr(other, "source_shape", None)
        return copy

    def as_sources(self, value: Any, name: str = "audio") -> tuple[list[Recording], bool]:
        value = value if isinstance(value, tuple | list) else tf_values.to_python(value)
        single = isinstance(value, str | bytes | os.PathLike | Mapping) or not isinstance(value, Iterable)
        if single or is_samples_and_rate(value):
            return [_as_recording(value, name)], True
        items = list(value)
        if items and isinstance(items[0], int | float):
            raise CorpusError(f"Samples need their rate: give {name} as (samples, rate).")
        return [_as_recording(item, f"{name}[{row}]") for row, item in enumerate(items)], False

    def encode_sources(self, sources: Sequence[Any]) -> list[Source]:
        recordings, _ = self.as_sources(list(sources))
        for recording in recordings:
            if recording.seconds > SECONDS:
                raise CorpusError(
                    f"{recording.name} lasts {recording.seconds:.1f} seconds, and the model takes {SECONDS} at a time. "
                    "Only transcribe and translate take longer recordings."
                )
        return [Clip(recording, self.bands) for recording in recordings]

    @property
    def bands(self) -> Any:
        return (self.source_shape or (FRAMES, 80))[1]

    def encode_pairs(self, sources: Sequence[Any], targets: Sequence[str]) -> tuple[list[Source], Ids]:
        if self.language_ids() and not self.framing.source_language:
            raise ConfigError(
                "To train or score, name the spoken language: source_language, or in a command --languages=fr,fr."
            )
        return super().encode_pairs(sources, list(map(self.as_target, targets)))

    def encode_for_training(
        self,
        sources: Sequence[Any],
        targets: Sequence[str],
        max_length: int,
        weights: np.ndarray | None = None,
        **options: Any,
    ) -> EncodedCorpus:
        recordings, _ = self.as_sources(list(sources))
        rows = [row for row, recording in enumerate(recordings) if recording.seconds <= SECONDS]
        clips: list[Any] = [recordings[row] for row in rows]
        texts, weights = [targets[row] for row in rows], None if weights is None else weights[rows]
        corpus = super().encode_for_training(clips, texts, max_length, weights, **options)
        if len(rows) < len(recordings):
            corpus.left_out[f"over {SECONDS} seconds"] = len(recordings) - len(rows)
        return corpus

    def as_target(self, text: str) -> str:
        return f" {text.lstrip()}" if text.strip() else ""

    def text_of(self, target_ids: list[int], source: Any) -> str:
        return self.tokenizer.decode([[token for token in target_ids if not self._is_time(token)]])[0].strip()

    def _is_time(self, token: int) -> bool:
        return self.first_time_id <= token < self.end_of_times

    def special_id(self, name: str) -> int:
        return self.tokenizer.token_to_id(f"<|{name}|>")

    @property
    def first_time_id(self) -> int:
        return self.special_id("notimestamps") + 1

    @property
    def end_of_times(self) -> int:
        """Tokens that a user adds come from here on."""
        return self.first_time_id + FRAMES // 2 + 1

    @property
    def no_speech_id(self) -> int:
        return self.special_id("notimestamps") - 1

    def language_ids(self) -> dict[str, int]:
        """A model for English alone has none."""
        return {language_code(code): self.special_id(code) for code in self.framing.source_languages}

    def set_to(self, recipe: Recipe, source: str | None, target: str | None) -> tuple[Self, Recipe]:
        """For this spoken language, and this written one: the same, or English."""
        target = target and language_code(target)
        source = language_code(source) if source else self.framing.source_language
        source = source or (None if target == "en" else target)
        known = list(self.language_ids()) or ["en"]
        if source and source not in known:
            raise ConfigError(f"This model has no source language {source!r}. It has {', '.join(sorted(known))}.")
        if target not in (None, source, "en"):
            raise ConfigError(f"This model writes the spoken language or English, so not {target!r} for {source!r}.")
        target = target or self.framing.target_language
        translates = target == "en" and source != "en"
        framing = self.framing.replace(source_language=source, target_language="en" if translates else None)
        languages = {"source_language": source or "und", "target_language": "en" if translates else source or "und"}
        return self.like(self, framing=framing), recipe.replace(**languages)

    def start_ids(self, *, target: bool) -> list[int]:
        ids = [] if self.with_times else [self.special_id("notimestamps")]
        if not (languages := self.language_ids()):
            return ids
        task = self.special_id("translate" if self.framing.target_language else "transcribe")
        return [languages[self.framing.source_language or "en"], task, *ids]

    def start_with(self, prefix: str, most_tokens: int) -> Start:
        """With no language given, the search may begin with any. That is how it is detected."""
        if self.framing.source_language or not self.language_ids():
            return super().start_with(prefix, most_tokens)
        if prefix:
            raise ConfigError("A prefix needs the spoken language; give source_language.")
        start = Start(self.start_ids(target=True))
        for language in self.language_ids().values():
            start.allow([language, *start.ids[1:]], set())
        return start

    def banned_token_ids(self, table_size: int) -> list[int]:
        end_of_specials = self.first_time_id if self.with_times else self.end_of_times
        specials = range(self.tokenizer.end_token_id + 1, min(end_of_specials, table_size))
        added = range(self.end_of_times, table_size) if self.with_times else ()  # they would be taken for times
        spare = range(max(self.end_of_times, self.tokenizer.vocabulary_size(target=True)), table_size)
        return [*self.suppressed_ids, *specials, *added, *spare]

    def guide(self, sources: Sequence[Source], limits: list[int], table_size: int) -> Guide:
        """The text does not begin with a bare space, or with its end."""
        not_first = [*self.tokenizer.encode([" "])[0], self.tokenizer.end_token_id]
        given = len(self.start_ids(target=True))
        return FreeText(self.banned_logits(table_size), self.first_inputs(sources), not_first, given)

    def stored_sources(self, sources: Sequences) -> Sequences:
        """A run's folder keeps the bytes of each file's path."""
        return Sequences.of([list(os.fsencode(clip.recording.path.resolve())) for clip in sources.ids])

    def restored_sources(self, stored: Sequences) -> Sequences:
        paths = np.split(stored.ids.astype("uint8"), np.cumsum(stored.lengths)[:-1])
        return Sequences.of(self.encode_sources([os.fsdecode(path.tobytes()) for path in paths]))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"suppressed_ids": list(self.suppressed_ids)}


def _as_recording(audio: Any, name: str) -> Recording:
    if isinstance(audio, Recording):
        return audio
    return Recording(os.fsdecode(audio) if isinstance(audio, bytes) else audio, name)
