"""Cuts a recording at its pauses into windows that Whisper can take, so that no word lies across two."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from zoo.speech.log_mel import RATE, SECONDS

_FRAME = RATE // 50  # 20 ms
_SILENCE_DB = -85
# Speech rises this far above the quiet around it, even in noise that is as loud as itself. Hum and hiss do not.
_ABOVE_QUIET_DB = 3
_BELOW_LOUDEST_DB = 50
_MARGIN = 12  # frames that are kept around a sound
_LONG_PAUSE = 100  # frames. Whisper loses its place in time after a longer one, so that ends a window.
_PAUSE = 30  # frames, over which the quietest place is judged
_NEAR, _SHORTEST_PAUSE = 0.7, 0.15  # seconds


class Window(NamedTuple):
    """Up to 30 seconds of samples, which begin at `start` seconds."""

    start: float
    samples: np.ndarray

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def between(self, start: float, end: float) -> "Window":
        """The part between these times, which count from its own start."""
        return Window(self.start + start, self.samples[round(start * RATE) : round(end * RATE)])

    def halves(self) -> list["Window"]:
        """Cut where the middle third is quietest."""
        decibels = loudness(self.samples)
        third = len(decibels) // 3
        cut = (third + _quietest(decibels[third : 2 * third])) * _FRAME / RATE
        return [self.between(0, cut), self.between(cut, self.seconds)]


def loudness(samples: np.ndarray) -> np.ndarray:
    """Of each frame, in decibels below full scale. Only the band of speech counts, so rumble cannot hide a voice."""
    if len(samples) < _FRAME:
        return np.zeros(0)
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    spectra = np.fft.rfft(frames * np.hanning(_FRAME), norm="forward")
    hertz = np.fft.rfftfreq(_FRAME, 1 / RATE)
    power = (np.abs(spectra[:, (hertz >= 250) & (hertz <= 4000)]) ** 2).sum(axis=1)
    # A mean over five frames makes steady noise level.
    return 10 * np.log10(np.convolve(np.pad(power, 2, "edge"), np.ones(5) / 5, "valid") + 1e-12)


def sounding(samples: np.ndarray) -> np.ndarray:
    """The times, in seconds, of the frames that may hold speech."""
    return np.flatnonzero(_is_sounding(loudness(samples))) * _FRAME / RATE


def at_pauses(sounds: np.ndarray, start: float, end: float) -> tuple[float, float] | None:
    """A stretch's times, each moved to the longest pause near it. None if it holds none of the `sounds`.

    Whisper often rounds its times to whole seconds.
    """
    inside = sounds[(start <= sounds) & (sounds < end)]
    if not len(inside):
        return None
    befores, afters = np.append(-np.inf, sounds + _FRAME / RATE), np.append(sounds, np.inf)

    def longest_near(time: float) -> int | None:
        lengths = np.where((befores < time + _NEAR) & (afters > time - _NEAR), afters - befores, 0)
        return int(lengths.argmax()) if lengths.max() >= _SHORTEST_PAUSE else None

    before, after = longest_near(start), longest_near(end)
    first, last = inside[0] if before is None else afters[before], inside[-1] if after is None else befores[after]
    return (float(first), float(last)) if first < last else (float(inside[0]), float(inside[-1] + _FRAME / RATE))


def _is_sounding(decibels: np.ndarray) -> np.ndarray:
    if not len(decibels):
        return np.zeros(0, bool)
    quiet = np.percentile(decibels, 5)
    return decibels > max(_SILENCE_DB, quiet + _ABOVE_QUIET_DB, decibels.max() - _BELOW_LOUDEST_DB)


def windows_of(blocks: Iterable[np.ndarray]) -> Iterator[Window]:
    """Every part that has sound. Only a window and a block are held at a time."""
    size, remaining = SECONDS * RATE, iter(blocks)
    held, done = np.zeros(0, "float32"), 0
    while True:
        while len(held) <= size and (block := next(remaining, None)) is not None:
            held = np.concatenate([held, block])
        if len(held) < _FRAME:
            return
        first, last = _next_window(loudness(held[:size]), is_end=len(held) <= size)
        if first < last:
            yield Window((done + first * _FRAME) / RATE, held[first * _FRAME : last * _FRAME])
        held, done = held[last * _FRAME :], done + last * _FRAME


def _next_window(decibels: np.ndarray, *, is_end: bool) -> tuple[int, int]:
    """Its first frame and the frame after its last. If they are equal, all before that is to be passed over."""
    frames, count = np.flatnonzero(_is_sounding(decibels)), len(decibels)
    if not len(frames):
        return (count, count) if is_end else (count - _MARGIN, count - _MARGIN)
    first = max(0, frames[0] - _MARGIN)
    if first > _LONG_PAUSE and not is_end:  # look again, with the whole 30 seconds ahead
        return first, first
    gaps = np.diff(frames, append=count)
    if (gaps >= _LONG_PAUSE).any():
        return first, frames[np.argmax(gaps >= _LONG_PAUSE)] + _MARGIN
    if is_end:
        return first, count
    return first, count // 2 + _quietest(decibels[count // 2 :])


def _quietest(decibels: np.ndarray) -> int:
    """The middle of the quietest stretch."""
    return int(np.argmin(np.convolve(np.maximum(decibels, _SILENCE_DB), np.hanning(_PAUSE), "valid"))) + _PAUSE // 2
