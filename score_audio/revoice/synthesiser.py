"""Partials plus noise. Each note is a voice of its own, and any number of voices are computed at once."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from score_audio.harmonic.nmf import hertz
from score_audio.revoice.conditions import FrameNote
from score_audio.revoice.latent import NOISE_BANDS, NOISE_EDGES, PARTIALS, Array, Controls, frame_hop

RELEASE = 30  # frames in which a note that has ended falls by 60 dB
RING, RING_HZ = 15, 300  # and in which a partial there does, once the next note has begun. Higher ones go sooner
TABLE = 1024  # samples in one period of a frame's waveform
PULSED_HZ = 1500  # above this, the noise of a low note comes in a pulse each period
CPU = torch.device("cpu")


class Voice(NamedTuple):
    controls: Controls  # silent in the first and last frames
    pitch: float
    seed: Sequence[int]


def note_controls(controls: Controls, notes: Sequence[FrameNote], index: int) -> Controls:
    """One note's share of a line's controls, from the silent frame before its onset until it has died away."""
    note = notes[index]
    last = min([note.offset + RELEASE, *(later.onset for later in notes[index + 1 : index + 2])]) - 1
    frames = np.arange(note.onset - 1, min(note.offset + RELEASE, last + RING + 2))
    rows = frames.clip(note.onset, last).clip(0, len(controls.bend) - 1)
    # The controls hold a note's own ending, so all but a short note are left to that at first.
    released = ((frames - note.offset + 1).clip(0) / RELEASE) ** (1 if note.articulation == "short" else 2)
    rings = (RING * np.sqrt(RING_HZ / hertz(note.pitch) / np.arange(1, PARTIALS + 1))).clip(2, RING)
    fade = 10 ** (-6 * (released[:, None] + (frames - last).clip(0)[:, None] / np.append(rings, [2] * NOISE_BANDS)))
    fade[[0, -1]] = 0
    power = controls.power[rows]
    if last + 1 == note.offset + RELEASE:  # before a rest, the hiss that outlasts a tone would come as a puff
        ending = power[note.offset - note.onset :]
        np.minimum(ending, ending[0], out=ending)
    return Controls(controls.bend[rows], power * fade.astype(np.float32))


def synthesise(voices: Sequence[Voice], rate: int, device: torch.device = CPU) -> list[Array]:
    """Each voice's samples, from its first frame to its last."""
    hop, tables = frame_hop(rate), zip(*(_frames(voice, rate) for voice in voices), strict=True)
    cycles, start, angles, partials, bands, white = (torch.from_numpy(np.concatenate(t)).to(device) for t in tables)
    fade = torch.arange(hop, device=device) / hop
    phase = (start[:-1, None] + cycles[:-1, None] * fade + cycles.diff()[:, None] * (fade**2 / 2)).frac()
    sound = _tone(phase, angles, partials, fade) + _noise(phase, cycles * (rate / hop), bands, white, rate)
    edges = np.cumsum([len(voice.controls.bend) * hop for voice in voices])
    samples = sound.flatten().cpu().numpy()
    return [samples[first : stop - hop] for first, stop in zip([0, *edges], edges, strict=False)]


def _frames(voice: Voice, rate: int) -> list[Array]:
    """A row for each frame. Phases are summed and noise is drawn here, so that every device is given the same."""
    (bend, power), hop, rng = voice.controls, frame_hop(rate), np.random.default_rng(voice.seed)
    f0 = hertz(voice.pitch + bend.astype(float) / 100)
    cycles = f0 * (hop / rate)
    start = (cycles.cumsum() - cycles / 2) % 1
    # By the time that they reach a microphone, real partials have phases as good as random.
    angles = np.tile(rng.uniform(0, 2 * np.pi, PARTIALS), (len(bend), 1))
    partials = power[:, :PARTIALS] * (f0[:, None] * np.arange(1, PARTIALS + 1) < 0.48 * rate)
    white = rng.standard_normal((len(bend), hop + 1, 2), np.float32)
    return [
        values.astype(np.float32, copy=False)
        for values in (cycles, start, angles, partials, power[:, PARTIALS:], white)
    ]


def _tone(phase: Tensor, angles: Tensor, power: Tensor, fade: Tensor) -> Tensor:
    """Read each frame's waveform from a table, fading into the next frame's."""
    spectrum = torch.polar((2 * power).sqrt() * (TABLE / 2), angles)
    tables = torch.fft.irfft(torch.nn.functional.pad(spectrum, (1, 0)), TABLE)
    tables, position = torch.cat([tables, tables[:, :1]], 1), phase * TABLE
    index, fraction = position.long(), position.frac()
    this, following = (
        torch.lerp(t.gather(1, index), t[:, 1:].gather(1, index), fraction) for t in (tables[:-1], tables[1:])
    )
    return torch.lerp(this, following, fade)


@cache
def _band_shapes(rate: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each bin's frequency, and (bands, bins) that spread a band's power smoothly over its bins."""
    frequency = np.fft.rfftfreq(2 * frame_hop(rate), 1 / rate)
    centres = (NOISE_EDGES[1:] + NOISE_EDGES[:-1]) / 2
    densities = np.diag(frequency[1] / np.diff(NOISE_EDGES))
    shapes = np.array([np.interp(frequency, centres, row) for row in densities]) * (frequency < NOISE_EDGES[-1])
    return torch.tensor(frequency).float().to(device), torch.tensor(shapes).float().to(device)


def _noise(phase: Tensor, f0: Tensor, power: Tensor, white: Tensor, rate: int) -> Tensor:
    hop, (frequency, shapes) = frame_hop(rate), _band_shapes(rate, power.device)
    # What lies well under the fundamental is the rumble of the rooms that the samples were made in.
    gain = (power @ shapes).sqrt() * (frequency / f0[:, None].clamp(max=400)).clamp(max=1) ** 2
    spectra, high = torch.view_as_complex(white * (hop * gain[..., None])), frequency > PULSED_HZ
    window = torch.hann_window(2 * hop, device=power.device).sqrt()
    frames = torch.fft.irfft(torch.stack([spectra * ~high, spectra * high]), 2 * hop) * window
    steady, pulsed = frames[:, :-1, hop:] + frames[:, 1:, :hop]
    depth = (0.9 - f0[:-1, None] / 350).clamp(0, 0.7)
    return torch.addcmul(steady, pulsed, (1 + depth * (2 * torch.pi * phase).cos()) * (1 + depth**2 / 2).rsqrt())
