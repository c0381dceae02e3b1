"""Sounds made from other sounds, worked out only where they are read."""

from collections.abc import Sequence

import numpy as np

from score_audio.audio.source import Audio, Block

FADE = 0.03  # seconds


class Gated:
    """`source` within the spans (in seconds) and silence elsewhere.

    Fades are linear and centred on a span's ends, so spans that touch add up to the source exactly.
    """

    def __init__(self, source: Audio, spans: Sequence[tuple[float, float]]) -> None:
        self.rate, self.channels, self.frames = source.rate, source.channels, source.frames
        self._source, self._spans = source, spans

    def read(self, start: int, stop: int) -> Block:
        seconds = np.arange(start, stop) / self.rate
        gain = np.zeros(stop - start, np.float32)
        for opens, closes in self._spans:
            if opens - FADE < stop / self.rate and closes + FADE > start / self.rate:
                gain += np.clip((seconds - opens) / FADE, -0.5, 0.5) - np.clip((seconds - closes) / FADE, -0.5, 0.5)
        return self._source.read(start, stop) * gain


class Mixed:
    """`source`, less some sounds and with others added."""

    def __init__(self, source: Audio, *, minus: Sequence[Audio], plus: Sequence[Audio]) -> None:
        self.rate, self.channels, self.frames = source.rate, source.channels, source.frames
        self._source, self._minus, self._plus = source, minus, plus

    def read(self, start: int, stop: int) -> Block:
        block = self._source.read(start, stop)
        for sound in self._minus:
            block -= sound.read(start, stop)
        for sound in self._plus:
            block += sound.read(start, stop)
        return block
