"""Partials plus noise, a note at a time."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import NOISE_BANDS, NOISE_EDGES, PARTIALS, Array, Controls, frame_hop

RING = 30  # frames in which a finished note falls by 60 dB, under the next one
TABLE = 1024  # samples in one period of a frame's waveform
# Fixed, scattered phases keep the partials from adding up to a spike in every period.
PHASES = torch.polar(torch.ones(PARTIALS), 2.4 * torch.arange(PARTIALS) ** 2.0)


def note_controls(controls: Controls, notes: Sequence[FrameNote], index: int) -> Controls:
    """One note's share of a line's controls, from the silent frame before its onset until it has died away."""
    note = notes[index]
    frames = np.arange(note.onset - 1, note.offset + RING)
    handover = notes[index + 1].onset - 2 if index + 1 < len(notes) else frames[-1]
    rows = frames.clip(note.onset, max(note.onset, handover)).clip(0, len(controls.bend) - 1)
    fade = 10 ** (-6 * (frames - note.offset + 1).clip(0) / RING)
    fade[[0, -1]] = 0
    return Controls(controls.bend[rows], controls.power[rows] * fade[:, None].astype(np.float32))


def synthesise(controls: Controls, pitch: float, rate: int, generator: torch.Generator) -> Array:
    """The samples from the first frame to the last."""
    f0 = torch.from_numpy(hertz(pitch + controls.bend / 100))
    partials, bands = torch.from_numpy(controls.power).split([PARTIALS, NOISE_BANDS], 1)
    return (_tone(f0, partials, rate) + _noise(float(hertz(pitch)), bands, rate, generator)).numpy()


def _tone(f0: Tensor, power: Tensor, rate: int) -> Tensor:
    """Read each frame's waveform from a table, fading into the next frame's."""
    hop = frame_hop(rate)
    below_nyquist = f0[:, None] * torch.arange(1, PARTIALS + 1) < 0.48 * rate
    spectrum = torch.nn.functional.pad((2 * power).sqrt() * below_nyquist * PHASES, (1, 0))
    tables = torch.fft.irfft(spectrum * (TABLE / 2), TABLE)
    tables = torch.cat([tables, tables[:, :1]], 1)

    cycles, fade = f0 * (hop / rate), torch.arange(hop) / hop
    gained = (cycles[:-1] + cycles[1:]) / 2
    start = (gained.cumsum(0) - gained).frac()
    phase = start.float()[:, None] + cycles[:-1, None].float() * fade + cycles.diff()[:, None].float() * (fade**2 / 2)
    position = phase.frac() * TABLE
    index, fraction = position.long(), position.frac()
    this, following = (
        torch.lerp(t.gather(1, index), t[:, 1:].gather(1, index), fraction) for t in (tables[:-1], tables[1:])
    )
    return torch.lerp(this, following, fade).flatten()


@cache
def _band_shapes(rate: int) -> tuple[Tensor, Tensor]:
    """Each bin's frequency, and (bands, bins) that spread a band's power smoothly over its bins."""
    frequency = np.fft.rfftfreq(2 * frame_hop(rate), 1 / rate)
    centres = (NOISE_EDGES[1:] + NOISE_EDGES[:-1]) / 2
    densities = np.diag(frequency[1] / np.diff(NOISE_EDGES))
    shapes = np.array([np.interp(frequency, centres, row) for row in densities]) * (frequency < NOISE_EDGES[-1])
    return torch.tensor(frequency, dtype=torch.float32), torch.tensor(shapes, dtype=torch.float32)


def _noise(f0: float, power: Tensor, rate: int, generator: torch.Generator) -> Tensor:
    hop, (frequency, shapes) = frame_hop(rate), _band_shapes(rate)
    # What lies well under the fundamental is the rumble of the rooms that the samples were made in.
    gain = (power @ shapes).sqrt() * (frequency / min(f0, 400)).clamp(max=1) ** 2
    spectra = gain * torch.randn(gain.shape, dtype=torch.complex64, generator=generator)
    frames = torch.fft.irfft(spectra * (2**0.5 * hop), 2 * hop) * torch.hann_window(2 * hop).sqrt()
    return (frames[:-1, hop:] + frames[1:, :hop]).flatten()
