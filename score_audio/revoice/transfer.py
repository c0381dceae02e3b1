"""Re-voice a solo recording that has no score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy.ndimage import convolve1d

from score_audio.audio.source import Audio, Block
from score_audio.errors import ScoreAudioError
from score_audio.revoice.expression import measure_power
from score_audio.revoice.latent import frame_hop
from score_audio.revoice.notes_by_ear import find_notes
from score_audio.score.advice import name_move
from score_audio.score.assignment import checked_gain
from score_audio.score.instruments import INSTRUMENTS, Instrument
from score_audio.score.playability import fits, in_octave
from score_audio.score.target import Target
from score_audio.stages import Ensemble, PlayedNote, Progress, Revoicer, no_progress

QUIETEST_DB = -55  # under the loudest frame; nothing quieter is listened to
LISTENING = 0.85  # its share of the work
CLEAR = 0.6  # torchcrepe's confidence
LEAST_PITCHED, MOSTLY_PITCHED = 0.2, 0.85  # the share of the recording's energy that is clear


@dataclass(frozen=True)
class Transfer:
    notes: tuple[PlayedNote, ...]  # as the new instrument plays them
    remarks: tuple[str, ...]  # sentences for the user
    blocks: Iterator[Block]  # in the recording's format; rendered as they are read


def transfer(
    audio: Audio,
    target: Target,
    revoicer: Revoicer,
    *,
    octave: int | None = None,
    gain: float = 0.0,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Transfer:
    """`octave` moves every note; None moves only the phrases that leave the range. `gain` is in dB."""
    factor, instrument = 10 ** (checked_gain(gain) / 20), INSTRUMENTS[target.instrument]
    heard, pitched = _listen(audio, lambda done: progress(LISTENING * done))
    if not heard or pitched < LEAST_PITCHED:
        raise ScoreAudioError(
            "no tune was heard in the recording; give one of a single player or singer, with no chords"
        )
    # A slur that was only heard is too unsure a place for a change of octave.
    moved = in_octave([replace(played.note, slurred=False) for played in heard], instrument, octave, quantised=False)
    notes = tuple(
        replace(played, note=replace(note, slurred=played.note.slurred))
        for played, note in zip(heard, moved, strict=True)
    )
    remarks = [f"Heard {len(notes)} notes.", *_range_remarks(notes, instrument, automatic=octave is None)]
    if pitched < MOSTLY_PITCHED:
        remarks.append(
            f"{1 - pitched:.0%} of the sound has no clear pitch, so expect wrong notes. Chords need a score and `run`."
        )
    sound = revoicer(
        notes,
        audio,
        target,
        ensemble=Ensemble(audio, heard),
        seed=seed,
        progress=lambda done: progress(LISTENING + (1 - LISTENING) * done),
    )
    return Transfer(notes, tuple(remarks), (block * factor for block in sound))


def _listen(audio: Audio, progress: Progress) -> tuple[list[PlayedNote], float]:
    """The notes, and the share of the energy that has a clear pitch."""
    from score_audio.revoice.crepe import estimate_pitch

    hop = frame_hop(audio.rate)
    channels, step = measure_power(audio, hop)[:, : -(-audio.frames // hop)], hop / audio.rate
    power = channels.sum(axis=0)
    decibels = 10 * np.log10(convolve1d(power, [0.25, 0.5, 0.25]) + 1e-20)
    loud = (decibels > decibels.max() + QUIETEST_DB) & (power > 0)
    pitch, confidence = estimate_pitch(audio, int(channels.sum(axis=1).argmax()), hop, loud, progress)
    notes = find_notes(pitch, confidence, decibels, step)
    return notes, float(power[confidence > CLEAR].sum() / (power.sum() + 1e-30))


def _range_remarks(notes: Sequence[PlayedNote], instrument: Instrument, *, automatic: bool) -> Iterator[str]:
    for shift in sorted({played.note.shift for played in notes} - {0}) if automatic else ():
        times = _name_times(notes, [played.note.shift == shift for played in notes])
        yield f"{instrument.label} plays {times} {name_move(shift)}, to stay within its range."
    beyond = [not fits(played.note, instrument.lowest, instrument.highest) for played in notes]
    if any(beyond):
        yield f"{instrument.label} leaves even a professional's range at {_name_times(notes, beyond)}."


def _name_times(notes: Sequence[PlayedNote], chosen: Sequence[bool]) -> str:
    """Such as "1.5–4.0 s, 9.2–9.8 s"."""
    runs = [list(run) for named, run in groupby(range(len(notes)), chosen.__getitem__) if named]
    return ", ".join(f"{notes[run[0]].onset:.1f}–{notes[run[-1]].offset:.1f} s" for run in runs)
