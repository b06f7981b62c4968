"""The log-mel spectrogram that Whisper reads (Radford et al. 2022, section 2.2)."""

import functools

import numpy as np

RATE = 16_000
WINDOW = 400  # 25 ms
HOP = 160  # 10 ms
SECONDS = 30
FRAMES = SECONDS * RATE // HOP
_DECADES_KEPT = 8


def log_mel(samples: np.ndarray, bands: int) -> np.ndarray:
    """`(FRAMES, bands)`, for up to 30 seconds at 16 kHz. Silence fills the rest."""
    padded = np.pad(np.pad(samples, (0, SECONDS * RATE - len(samples))), WINDOW // 2, "reflect")
    heard = min(FRAMES, (len(samples) + WINDOW) // HOP + 1)  # the later frames hold only zeros
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:heard]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2

    logs = np.full((FRAMES, bands), -10.0, "float32")
    # A matmul would leave NumPy's threads spinning beside the model's.
    logs[:heard] = np.log10(np.maximum(np.einsum("tf,bf->tb", power, _mel_filters(bands)), 1e-10))
    return (np.maximum(logs, logs.max() - _DECADES_KEPT) + 4) / 4


@functools.cache
def _mel_filters(bands: int) -> np.ndarray:
    """Triangles of equal area, evenly spaced on Slaney's scale: linear up to 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))[:, None]
    low, centre, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.maximum(triangles, 0) * 2 / (high - low)
