"""Small stages with known results, registered through the hooks, and a job for them to do."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

from score_audio import Alignment, PlayedBar, PlayedNote, ScoreAudioError, api, hookimpl
from score_audio.demo.piece import musicxml

RATE = 8000
QUARTER = 0.25  # seconds, so a bar takes one
SHARES = {"violin-1": 0.1, "violin-2": 0.2, "viola": 0.25, "cello": 0.3}  # of the recording, in each stem
NEW_LEVEL = -3  # a re-voiced file is its stem times this, plus the seed


class Stage:
    version = "1"

    def __init__(self, name, work, calls):
        self.name, self.work, self.calls = name, work, calls

    def __call__(self, *args, **kwargs):
        self.calls.append(self.name)
        return self.work(*args, **kwargs)


class Fakes:
    def __init__(self):
        self.calls, self.unheard, self.replayed = [], set(), []
        self.anchors, self.spans, self.foreign = (), [], False
        self.aligner = Stage("align", self._align, self.calls)
        self.separator = Stage("separate", self._separate, self.calls)
        self.revoicer = Stage("revoice", self._revoice, self.calls)
        self.exporter = Stage("export", self._export, self.calls)

    def _align(self, score, audio, *, anchors=(), force=False, progress):
        if self.foreign and not force:
            raise ScoreAudioError("this is a recording of another piece")
        self.anchors = anchors
        passes = [score.order[: place + 1].count(bar) for place, bar in enumerate(score.order)]
        moved = {anchor.bar: anchor.seconds for anchor in anchors}
        bars = [PlayedBar(bar, passes[n], moved.get(bar, float(n)), n + 1.0) for n, bar in enumerate(score.order)]
        notes = [
            PlayedNote(part.name, note, bar.pass_number, np.float32(onset), onset + note.length * QUARTER, 7.0, 1.0)
            for part in score.parts
            if part.name not in self.unheard
            for place, bar in enumerate(bars)
            for note in part.notes
            if note.bar == bar.bar
            for onset in [place + (note.quarter - score.bars[bar.bar].quarter) * QUARTER]
        ]
        return Alignment(score, ((0.0, 7.0),), tuple(bars), tuple(sorted(notes, key=lambda played: played.onset)))

    def _separate(self, alignment, audio, *, groups, span, progress):
        self.spans.append(span)
        for start in range(*span, 30000):
            block = audio.read(start, min(start + 30000, span[1]))
            yield {name: block * sum(SHARES.get(part, 0.1) for part in parts) for name, parts in groups.items()}
            progress((start - span[0]) / (span[1] - span[0]))

    def _revoice(self, notes, stem, target, *, ensemble, seed, progress):
        self.replayed.append(notes)
        yield stem.read(0, stem.frames) * (NEW_LEVEL + seed)

    def _export(self, project, folder):
        media = [project.recording_path, *project.stems.values(), *project.revoiced.values()]
        (folder / "links.txt").write_text("\n".join(f"../{p.relative_to(project.folder).as_posix()}" for p in media))
        return [folder / "links.txt"]

    @hookimpl
    def register_aligners(self, register):
        register("harmonic", self.aligner)

    @hookimpl
    def register_separators(self, register):
        register("scissor", self.separator)

    @hookimpl
    def register_revoicers(self, register):
        register("compact", self.revoicer)

    @hookimpl
    def register_exporters(self, register):
        register("links", self.exporter)
        register("report", lambda project, folder: [])  # the real one takes longer than all the rest


def write_noise(path, seed=0, seconds=13):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.2, 0.2, (RATE * seconds + 1, 2)), RATE, "FLOAT")


def read(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0]


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@dataclass
class Job:
    score: Path
    recording: Path
    out: Path
    fakes: Fakes = field(default_factory=Fakes)

    @classmethod
    def inside(cls, folder):
        job = cls(folder / "hymn.musicxml", folder / "hymn.wav", folder / "out")
        job.score.write_bytes(musicxml())
        write_noise(job.recording)
        return job

    def do(self, command, *, hooks=(), **options):
        self.fakes.calls.clear()
        return command(self.score, self.recording, self.out, hooks=[self.fakes, *hooks], **options)

    def run(self, *assign, **options):
        return self.do(api.run, assign=assign, **options)
