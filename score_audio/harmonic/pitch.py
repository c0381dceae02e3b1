"""The pitch of one player, frame by frame, within known bounds."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from score_audio.audio.spectra import hann
from score_audio.harmonic.nmf import hertz

type Curve = NDArray[np.float32]  # a value per frame


def track_pitch(signal: NDArray[np.float32], rate: int, hop: int, *, low: float, high: float) -> tuple[Curve, Curve]:
    """MIDI pitch between `low` and `high` at every hop, and its clarity: near 1 if periodic, 0 if none is found."""
    shortest, longest = max(2, int(rate / hertz(high))), int(rate / hertz(low)) + 2
    size = max(3 * longest, rate // 40)
    length, window = fft.next_fast_len(size + longest + 1, real=True), hann(size)

    def autocorrelation(frames: NDArray[np.float32]) -> NDArray[np.float32]:
        lags = fft.irfft(np.abs(fft.rfft(frames, length)) ** 2, length)
        return lags[..., shortest - 1 : longest + 1] / (lags[..., :1] + 1e-20)

    frames = sliding_window_view(np.pad(signal, (size // 2, size - size // 2)), size)[::hop]
    similarity = autocorrelation(frames * window) / autocorrelation(window)
    before, centre, after = similarity[:, :-2], similarity[:, 1:-1], similarity[:, 2:]
    is_peak = (centre > before) & (centre >= after)
    nudge = np.where(is_peak, 0.5 * (after - before) / np.maximum(2 * centre - before - after, 1e-9), 0)
    height = np.where(is_peak, centre + 0.25 * (after - before) * nudge, 0).clip(0, 1)
    # Multiples of the period score as well as the period does, so take the first good peak.
    best = np.argmax(height >= 0.95 * height.max(axis=1, keepdims=True), axis=1)
    rows = np.arange(len(best))
    pitch = 69 + 12 * np.log2(rate / (shortest + best + nudge[rows, best]) / 440)
    return pitch.astype(np.float32), height[rows, best].astype(np.float32)
