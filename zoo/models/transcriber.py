"""The speech task."""

from collections.abc import Iterator
from typing import Any

import keras

from zoo.decoding.line_search import LineSearch
from zoo.errors import ConfigError
from zoo.layers import convolution  # noqa: F401 (a preset names its layer, which must be registered by then)
from zoo.models import listening
from zoo.models.speech_preprocessor import SpeechPreprocessor
from zoo.models.translator import Translator
from zoo.speech.log_mel import SECONDS
from zoo.speech.recording import Recording
from zoo.speech.subtitles import Cue


@keras.saving.register_keras_serializable(package="zoo")
class Transcriber(Translator):
    """A `Translator` from speech to text, as `zoo.from_preset("whisper_base")` gives.

    `fit`, `score`, `search`, `sample` and `attention` take clips of up to 30 seconds, each a path or `(samples, rate)`.
    `transcribe` and `translate` take any length.
    """

    backbone_cls: Any = None  # as for `Parser`
    preprocessor_cls = SpeechPreprocessor
    task_name = "transcription"
    other_task_names = ()
    backbone_stacks = ("both",)

    def transcribe(
        self, audio: Any, *, source_language: str | None = None, timestamps: bool = False, beam_size: int | None = None
    ) -> Any:
        """What is said: a string for one recording, and a list for a list.

        Args:
            audio: The path of a WAV, FLAC, Ogg or MP3 file, or `(samples, rate)`.
            source_language: The spoken language. By default it is detected.
            timestamps: Gives a list of cues, each `(start, end, text)` in seconds, in place of a string.
        """
        return self._heard(audio, self._listener(source_language, beam_size, translates=False), timestamps)

    def translate(  # type: ignore[override]
        self, audio: Any, *, source_language: str | None = None, timestamps: bool = False, beam_size: int | None = None
    ) -> Any:
        """As `transcribe`, but in English."""
        return self._heard(audio, self._listener(source_language, beam_size, translates=True), timestamps)

    def cues(
        self, audio: Any, *, source_language: str | None = None, translate: bool = False, beam_size: int | None = None
    ) -> Iterator[Cue]:
        """One recording's cues, as they are ready."""
        return listening.cues_of(self._listener(source_language, beam_size, translates=translate), Recording(audio))

    def best_translations(self, lines: list[Any], **options: Any) -> list[str]:
        """In the direction that the model is set to."""
        return self._heard(list(lines), self._line_search(**options), timestamps=False)

    def check_search(self, lines: list[Any], **options: Any) -> None:
        self._line_search(**options).preprocessor.as_sources(lines)

    def _listener(self, language: str | None, beam_size: int | None, *, translates: bool) -> LineSearch:
        preprocessor = self._text_preprocessor().with_framing(target_language=None)
        directed = preprocessor.set_to(self.recipe.for_search(beam_size, None), language, "en" if translates else None)
        return LineSearch(self.engine(), *directed)

    def _heard(self, audio: Any, search: LineSearch, timestamps: bool) -> Any:
        recordings, single = self.preprocessor.as_sources(audio)
        clips = [recording for recording in recordings if recording.seconds <= SECONDS and not timestamps]
        results: dict[Recording, Any] = dict(zip(clips, listening.texts_of_clips(search, clips), strict=True))
        for recording in recordings:
            if recording not in results:
                cues = list(listening.cues_of(search, recording))
                results[recording] = cues if timestamps else " ".join(cue.text for cue in cues)
        return results[recordings[0]] if single else [results[recording] for recording in recordings]

    def fit(self, *arguments: Any, source_language: str | None = None, **options: Any) -> keras.callbacks.History:
        """Trains on clips and their texts. `source_language` is the spoken one, and the model stays set to it.

        For English translations as the texts, give `target_language="en"` too.
        """
        target_language = options.pop("target_language", None)
        self.preprocessor, self.recipe = self._text_preprocessor().set_to(self.recipe, source_language, target_language)
        return super().fit(*arguments, **options)

    def _for_text(self, *_: Any, **__: Any) -> Any:
        raise ConfigError("That method is for models whose sources are text. This one has transcribe and translate.")

    adapt = align = explain = alternatives = extend_vocabulary = _for_text
