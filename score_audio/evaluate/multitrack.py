"""Read multitracks: folders with a score and a sound file for each of its parts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from os.path import commonpath
from pathlib import Path
from typing import Self

import numpy as np

from score_audio.audio.reading import open_recording
from score_audio.audio.source import Audio, Block, padded
from score_audio.errors import ScoreAudioError
from score_audio.evaluate.track_names import match_tracks
from score_audio.planning.inputs import read_score
from score_audio.plugins import Offer, Plugins
from score_audio.score.identify import plain_words
from score_audio.score.model import Score
from score_audio.stages import Alignment, PlayedBar, PlayedNote, Progress, no_progress

SOUND_SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".w64", ".caf", ".ogg", ".opus", ".mp3", ".m4a"}
_MIDI_SUFFIXES = {".mid", ".midi"}
_MIX = re.compile(r"\b((au|full|stereo)?mix(ture|down)?|master|recording)\b")
_BACKGROUND = re.compile(r"\b(residual|background|noise|other)\b")


@dataclass(frozen=True)
class Piece:
    name: str  # its folder's, with enough of the path to tell it from the others
    score: Score
    files: dict[str, Path]  # by part name, in score order, for every part that has notes
    background: tuple[Path, ...]  # in the mixture, but no part's


class Sum:
    """Sounds added together from sample `start`. A mono one goes to every channel."""

    def __init__(self, sounds: Sequence[Audio], *, channels: int, frames: int, start: int = 0) -> None:
        self.rate, self.channels, self.frames = sounds[0].rate, channels, frames
        self._sounds, self._start = sounds, start

    def read(self, start: int, stop: int) -> Block:
        return padded(self._read, start, stop, self.channels, self.frames)

    def _read(self, first: int, last: int) -> Block:
        return reduce(np.add, (sound.read(self._start + first, self._start + last) for sound in self._sounds))


@dataclass(frozen=True)
class Multitrack:
    """Every sound has the same rate, channels and length."""

    tracks: dict[str, Audio]  # by part name
    mixture: Audio
    alignment: Alignment  # of the mixture

    def excerpt(self, seconds: float) -> Self:
        """The middle of the piece, as a piece of its own."""
        whole = self.mixture
        frames = min(round(seconds * whole.rate), whole.frames)
        start = (whole.frames - frames) // 2
        begin, end = start / whole.rate, (start + frames) / whole.rate

        def cut(sound: Audio) -> Audio:
            return Sum([sound], channels=whole.channels, frames=frames, start=start)

        def moved[Timed: (PlayedNote, PlayedBar)](events: Sequence[Timed]) -> tuple[Timed, ...]:
            heard = (event for event in events if event.offset > begin and event.onset < end)
            return tuple(
                replace(e, onset=max(e.onset, begin) - begin, offset=min(e.offset, end) - begin) for e in heard
            )

        alignment = replace(
            self.alignment,
            tuning=tuple((time - begin, cents) for time, cents in self.alignment.tuning),
            bars=moved(self.alignment.bars),
            notes=moved(self.alignment.notes),
        )
        tracks = {name: cut(track) for name, track in self.tracks.items()}
        return replace(self, tracks=tracks, mixture=cut(whole), alignment=alignment)


def find_pieces(folders: Sequence[Path], plugins: Plugins) -> list[Piece]:
    """Each folder that is a multitrack, and every one below the others. Checks all but the sound itself."""
    found: dict[Path, list[Path]] = {}
    for folder in folders:
        if not folder.is_dir():
            raise ScoreAudioError(f"{folder} is not a folder; name one with a score and a sound file for each part")
        if not (below := dict(_search(folder.resolve(), plugins))):
            suffixes = ", ".join(plugins.offers["score reader"])
            raise ScoreAudioError(f"{folder} holds no score ({suffixes}); put one beside the parts' sound files")
        found |= below
    root = commonpath([folder.parent for folder in found])
    return [_read_piece(path.relative_to(root).as_posix(), path, scores, plugins) for path, scores in found.items()]


@contextmanager
def open_multitrack(piece: Piece, aligner: Offer, *, progress: Progress = no_progress) -> Iterator[Multitrack]:
    """The tracks start together. Their sum is the mixture, in which `aligner` finds the notes."""
    with ExitStack() as stack:
        sounds = {
            file: stack.enter_context(open_recording(file)) for file in (*piece.files.values(), *piece.background)
        }
        widest = max(sounds, key=lambda file: sounds[file].channels)
        rate, channels = sounds[widest].rate, sounds[widest].channels
        for file, sound in sounds.items():
            if sound.rate != rate or sound.channels not in (1, channels):
                raise ScoreAudioError(
                    f"{file} has {sound.channels} channels at {sound.rate} Hz, and {widest.name} has {channels} "
                    f"at {rate} Hz; export all the tracks alike"
                )
        frames = max(sound.frames for sound in sounds.values())
        tracks: dict[str, Audio] = {
            name: Sum([sounds[file]], channels=channels, frames=frames) for name, file in piece.files.items()
        }
        mixture = Sum(list(sounds.values()), channels=channels, frames=frames)
        try:
            with aligner.blame():
                alignment = aligner.loaded(piece.score, mixture, anchors=(), force=False, progress=progress)
        except ScoreAudioError as error:
            raise ScoreAudioError(f"{piece.name}: {error}") from error
        yield Multitrack(tracks, mixture, alignment)


def _search(folder: Path, plugins: Plugins) -> Iterator[tuple[Path, list[Path]]]:
    """Folders, with their scores."""
    entries = _entries(folder)
    scores = [entry for entry in entries if entry.suffix.lower() in plugins.offers["score reader"] and entry.is_file()]
    if scores:
        yield folder, scores
    elif _sounds(entries):
        raise ScoreAudioError(f"{folder} has sound files but no score; put its MusicXML or MIDI file beside them")
    else:
        for inner in filter(Path.is_dir, entries):
            yield from _search(inner, plugins)


def _read_piece(name: str, folder: Path, scores: Sequence[Path], plugins: Plugins) -> Piece:
    # Notation says more than the MIDI file that is often saved beside it.
    scores = [path for path in scores if path.suffix.lower() not in _MIDI_SUFFIXES] or scores
    if len(scores) > 1:
        raise ScoreAudioError(f"{folder} has several scores ({_listed(scores)}); keep only the one that was recorded")
    score = read_score(scores[0], plugins)
    entries = _entries(folder)
    sounds = _sounds([*entries, *(*_entries(inner) for inner in filter(Path.is_dir, entries))])
    if not sounds:
        raise ScoreAudioError(f"{folder} has no sound files; put one for each part beside the score or in a subfolder")

    titles = {plain_words(folder.name), plain_words(scores[0].stem)}
    titles -= {plain_words(part.name) for part in score.parts}
    matched = match_tracks(score.parts, [file for file in sounds if plain_words(file.stem) not in titles] or sounds)
    spare = {file: plain_words(file.stem) for file in sounds if file not in matched.values()}
    spare = {file: words for file, words in spare.items() if words not in titles and not _MIX.search(words)}
    strays = [file for file, words in spare.items() if not _BACKGROUND.search(words)]
    if missing := [part.name for part in score.parts if part.notes and part.name not in matched]:
        left = f" among {_listed(strays)}" if strays else ""
        raise ScoreAudioError(
            f"{folder} has no clear track for {', '.join(missing)}{left}; name one after each part, as {missing[0]}.wav"
        )
    if strays:
        raise ScoreAudioError(
            f"{folder} has tracks that are no part of its score ({_listed(strays)}); "
            "move them away, or put 'background' in their names to mix them in"
        )
    files = {part.name: matched[part.name] for part in score.parts if part.notes}
    return Piece(name, score, files, tuple(spare))


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))


def _sounds(entries: Sequence[Path]) -> list[Path]:
    return [entry for entry in entries if entry.suffix.lower() in SOUND_SUFFIXES]


def _listed(files: Sequence[Path]) -> str:
    return ", ".join(repr(file.name) for file in files)
