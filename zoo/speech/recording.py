"""A file or an array of sound, read block by block as one channel at 16 kHz."""

import contextlib
import numbers
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from zoo.corpora.files import existing_file
from zoo.errors import CorpusError
from zoo.extras import require
from zoo.speech.log_mel import RATE

_BLOCK = 1 << 18
_MOST_CHANNELS = 32
_RATES = range(1000, 1_000_001)


class Recording:
    """`audio` is a path, or `(samples, rate)`. A file is checked at once, and read only when it is needed."""

    def __init__(self, audio: Any, name: str = "audio") -> None:
        self.path: Path | None = None
        if isinstance(audio, str | os.PathLike):
            self.path = existing_file(audio)
            with self._opened() as file:
                self.rate, frames = file.samplerate, file.frames
        elif is_samples_and_rate(audio):
            self._samples, self.rate = _checked_samples(audio[0], name), audio[1]
            frames = len(self._samples)
        else:
            raise CorpusError(f"{name} must be a file's path, or (samples, rate), but is {audio!r:.60}.")
        self.name = str(self.path or name)
        if not _RATES.start <= self.rate < _RATES.stop:
            raise CorpusError(f"{self.name} has the rate {self.rate}; give the samples in a second, such as 16000.")
        self.seconds: float = frames / self.rate

    def samples(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, "float32"), *self.blocks()])

    def blocks(self) -> Iterator[np.ndarray]:
        if self.rate == RATE:
            yield from self._blocks_at_own_rate()
            return
        soxr = require("soxr", extra="speech", purpose="Resampling sound")
        resampler = soxr.ResampleStream(self.rate, RATE, 1)
        for block in self._blocks_at_own_rate():
            yield resampler.resample_chunk(block)
        yield resampler.resample_chunk(np.zeros(0, "float32"), last=True)

    def _blocks_at_own_rate(self) -> Iterator[np.ndarray]:
        if self.path is None:
            for start in range(0, len(self._samples), _BLOCK):
                yield self._one_channel(_as_floats(self._samples[start : start + _BLOCK]))
            return
        with self._opened() as file:
            # soundfile would seek after each block, which costs an MP3's decoder its state.
            file.seekable = lambda: False
            while len(block := file.read(_BLOCK, "float32", always_2d=True)):
                yield self._one_channel(block)

    def _one_channel(self, block: np.ndarray) -> np.ndarray:
        if not np.isfinite(block).all():
            raise CorpusError(f"{self.name} holds NaN or infinity.")
        return block.mean(axis=1)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        soundfile = require("soundfile", extra="speech", purpose="Reading sound")
        if self.path is None or not self.path.is_file():
            raise CorpusError(f"{self.path} is no regular file. Save the sound first, as it is read more than once.")
        try:
            with self.path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                yield file
        except soundfile.SoundFileError:
            raise CorpusError(
                f"{self.path} is not WAV, FLAC, Ogg or MP3, or it is damaged. "
                "ffmpeg converts other sound and video: ffmpeg -i FILE sound.flac"
            ) from None


def is_samples_and_rate(audio: Any) -> bool:
    return isinstance(audio, tuple | list) and len(audio) == 2 and isinstance(audio[1], numbers.Real)


def _checked_samples(samples: Any, name: str) -> np.ndarray:
    """As `(time, channels)`. soundfile gives that, and librosa and torchaudio its transpose."""
    array = np.asarray(samples)
    if array.ndim == 1:
        array = array[:, None]
    is_sound = array.dtype.kind == "f" or array.dtype in (np.int16, np.int32, np.uint8)
    if not is_sound or array.ndim != 2 or min(array.shape) > _MOST_CHANNELS:
        raise CorpusError(
            f"The samples of {name} must be floats, int16, int32 or uint8, with a column for each channel; "
            f"these are {array.dtype} of the shape {array.shape}."
        )
    return array.T if 0 < len(array) < array.shape[1] else array


def _as_floats(samples: np.ndarray) -> np.ndarray:
    """From -1 to 1."""
    if samples.dtype.kind == "f":
        return samples.astype("float32")
    limits = np.iinfo(samples.dtype)
    return ((samples.astype("float64") - limits.min) / (limits.max - limits.min + 1) * 2 - 1).astype("float32")
