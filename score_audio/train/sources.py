"""Lines of real playing, for the re-voicer to give to other instruments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from score_audio.errors import ScoreAudioError
from score_audio.revoice.conditions import Line, without_edges
from score_audio.revoice.latent import Array, Controls, average
from score_audio.revoice.synthesiser import RELEASE, Voice, note_controls, synthesise
from score_audio.revoice.vibrato import SHORTEST
from score_audio.score.instruments import INSTRUMENTS
from score_audio.train.analysis import HOP, controls_of
from score_audio.train.crops import Crops
from score_audio.train.labels import RATE
from score_audio.train.samples import Clip

# The paper's, by mean pitch, with our three more instruments.
CLUSTERS = (
    ("violin", "flute", "oboe", "clarinet", "trumpet"),
    ("viola", "bassoon", "saxophone", "horn", "english-horn"),
    ("double-bass", "cello", "tuba", "trombone", "bass-clarinet", "contrabassoon"),
)
TRIES = 300


class Source(NamedTuple):
    line: Line
    controls: Controls  # as the real player's sound analyses


class Sources:
    def __init__(self, clips: Sequence[Clip]) -> None:
        """`clips` come from `analyse_clip`."""
        clips = [clip for clip in clips if clip.entry.articulation == "sustain" and not clip.entry.section]
        self.crops = Crops(clips)
        self.table = np.concatenate([clip.data for clip in self.crops.clips])
        self.instruments = {take.entry.instrument for take in self.crops.takes}

    def directions(self, to: Sequence[str] = ()) -> list[tuple[str, str]]:
        """Every ordered pair of instruments that share a cluster, or only those that lead `to` some."""
        clusters = [[name for name in cluster if name in self.instruments] for cluster in CLUSTERS]
        if not (pairs := [(a, b) for names in clusters for a in names for b in names if a != b and b in (to or names)]):
            raise ScoreAudioError("the samples lack a source and a target that share a pitch range; add some")
        return pairs

    def draw(self, rng: np.random.Generator, instrument: str, target: str, frames: int) -> Source:
        """A line that is mostly held notes, and that lies in the target's range."""
        takes = [take for take in self.crops.takes if take.entry.instrument == instrument]
        chances = np.array([take.frames for take in takes]) / sum(take.frames for take in takes)
        low, high = INSTRUMENTS[target].lowest - 0.5, INSTRUMENTS[target].highest + 0.5
        for _ in range(TRIES):
            rows, gains, notes = self.crops.chain(rng, takes[rng.choice(len(takes), p=chances)], frames)
            first = notes[rng.integers(1 + sum(n.onset < len(rows) - frames for n in notes[1:]))].onset
            first = max(0, min(first - 4, len(rows) - frames))
            notes = [note.moved(-first) for note in notes if first <= note.onset < first + frames - 4]
            notes = [note._replace(offset=min(note.offset, frames), vibrato=(-1, -1), slur=0) for note in notes]
            held = sum(note.offset - note.onset for note in notes if note.offset - note.onset >= SHORTEST)
            if held > 0.6 * frames and notes[0].onset <= 4 and all(low < note.pitch < high for note in notes):
                bend, power = controls_of(self.table[rows[first : first + frames]])
                power *= gains[first : first + frames, None]
                power /= average(power.sum(axis=1)).max()
                heard = np.full(frames, np.nan, np.float32)
                for note in notes:
                    heard[note.onset : note.offset] = without_edges(bend[note.onset : note.offset])
                return Source(Line(notes, heard, average(power.sum(axis=1)).astype(np.float32)), Controls(bend, power))
        raise ScoreAudioError(f"the samples have no held notes of the {instrument} in the {target}'s range; add some")


def sound_of(line: Line, controls: Controls) -> Array:
    """The line on the synthesiser, at RATE."""
    sound, notes = np.zeros((len(line.power) + RELEASE + 1) * HOP, np.float32), line.notes
    voices = [Voice(note_controls(controls, notes, i), note.pitch, [i]) for i, note in enumerate(notes)]
    for note, samples in zip(notes, synthesise(voices, RATE), strict=True):
        sound[note.onset * HOP :][: len(samples)] += samples
    return sound[HOP:][: len(line.power) * HOP]
