"""What can be heard on the page: the original and each version tried, as tracks that add up to it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from score_audio.audio.combining import Mixed
from score_audio.audio.reading import open_recording, open_wav
from score_audio.export.naming import stem_family, stem_label
from score_audio.export.report.media import Media
from score_audio.export.report.sound import write_pieces
from score_audio.handover import Handover, handovers
from score_audio.project import RESIDUAL, Project
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.playability import fits
from score_audio.score.reassign import Change
from score_audio.separate.audibility import buried

TAKE = "take.json"


@dataclass(frozen=True)
class Track:
    sound: str  # its name in the pieces, and its fader's
    folder: str  # of the pieces
    label: str
    line: str  # what it is soloed and muted as: a new instrument follows the part that it replaces
    parts: tuple[str, ...] = ()  # on whose staves it is written
    family: str = ""
    buried: bool = False
    origin: str = ""  # for a new instrument, such as "for Viola"
    bars: tuple[int, ...] = ()  # those that a new instrument plays, as indices into Score.bars
    strained: tuple[int, ...] = ()  # and those in which it has trouble with its range


@dataclass(frozen=True)
class Take:
    label: str
    source: str  # tells the score and the recording
    tracks: tuple[Track, ...]
    remarks: tuple[str, ...] = ()
    place: str = ""  # the folder with its full-quality files


TAKE_JSON = TypeAdapter(Take)


def list_takes(project: Project, media: Media) -> list[Take]:
    """The original, the earlier versions of it whose pages still have their sound, and last this run's."""
    source = media.key("source", project.score.bars, media.content(project.recording_path))
    original = Take("Original", source, tuple(_stems(project, media) if project.stems else _recording(project, media)))
    versions = {take.tracks: take for take in _earlier(source, media)}
    if project.mix:
        current = _version(project, original, media)
        (media.folder / TAKE).write_bytes(TAKE_JSON.dump_json(current))
        versions.pop(current.tracks, None)
        versions[current.tracks] = current
    return [original, *_told_apart(versions.values())]


def _told_apart(takes: Iterable[Take]) -> Iterator[Take]:
    """Another seed or separator gives another take with the same assignments."""
    seen: Counter[str] = Counter()
    for take in takes:
        seen[take.label] += 1
        yield take if seen[take.label] == 1 else replace(take, label=f"{take.label} ({seen[take.label]})")


def _earlier(source: str, media: Media) -> Iterator[Take]:
    for page in media.earlier[:-1]:
        if (page / TAKE).is_file():
            take = TAKE_JSON.validate_json((page / TAKE).read_bytes())
            if take.source == source and all(media.reuse(track.folder) for track in take.tracks):
                yield replace(take, place="/".join(page.parts[-3:-1]))


def _recording(project: Project, media: Media) -> Iterator[Track]:
    def encode(folder: Path) -> None:
        with open_recording(project.recording_path) as recording:
            write_pieces({"recording": recording}, folder)

    key = media.key("recording", media.content(project.recording_path))
    media.get(key, encode)
    yield Track("recording", key, "Recording", "recording")


def _stems(project: Project, media: Media) -> Iterator[Track]:
    key = _encoded("stems", project.stems, media)
    for name, members in project.groups.items():
        label, family = stem_label(project.score, name), stem_family(project, name)
        yield Track(name, key, label, name, members, family, name in buried(project.levels))
    yield Track(RESIDUAL, key, "Residual", RESIDUAL)


def _version(project: Project, original: Take, media: Media) -> Take:
    tracks, all_ = [], handovers(project.reassignment)
    for old in original.tracks:
        own = [handover for handover in all_ if handover.part == old.sound]
        leaving = [change.assignment for one in own for change in one.changes if not change.assignment.double]
        if not leaving:
            tracks.append(old)
        elif not any(assignment.replaces_part for assignment in leaving):
            held = [one.held_settings(project.score) for one in own]
            key = media.key("rest", old.folder, old.sound, [assignment.bars for assignment in leaving], held)
            media.get(key, partial(_encode_remainder, project, own))
            tracks.append(replace(old, folder=key))
        tracks += [_new_instrument(project, handover, old, media) for handover in own]
    label = ", ".join(_words(change, original) for change in project.reassignment.changes)
    remarks = project.reassignment.remarks_on(bar.bar for bar in project.alignment.bars)
    return Take(label, original.source, tuple(tracks), remarks)


def _words(change: Change, original: Take) -> str:
    """Such as "Viola → horn:17-32"."""
    old = next(track.label for track in original.tracks if track.sound == change.assignment.part)
    return f"{old} {'+' if change.assignment.double else '→'} {str(change.assignment).partition('=')[2]}"


def _new_instrument(project: Project, handover: Handover, old: Track, media: Media) -> Track:
    path, instrument = project.revoiced[handover.part, handover.instrument], INSTRUMENTS[handover.instrument]
    notes = [*moved for change in handover.changes for moved in change.moves.values()]
    bars = range(len(project.score.bars))
    assert instrument.amateur  # as every playable one has
    return Track(
        sound=path.stem,
        folder=_encoded("new", {path.stem: path}, media),
        label=instrument.label,
        line=path.stem if handover.doubles else old.line,
        parts=old.parts,
        family=instrument.family,
        origin=f"{'with' if handover.doubles else 'for'} {old.label}",
        bars=tuple(bar for bar in bars if any(change.assignment.touches(bar) for change in handover.changes)),
        strained=tuple(sorted({note.bar for note in notes if note.shift or not fits(note, *instrument.amateur)})),
    )


def _encoded(kind: str, files: Mapping[str, Path], media: Media) -> str:
    def encode(folder: Path) -> None:
        with ExitStack() as stack:
            write_pieces({name: stack.enter_context(open_wav(path)) for name, path in files.items()}, folder)

    key = media.key(kind, {name: media.content(path) for name, path in files.items()})
    media.get(key, encode)
    return key


def _encode_remainder(project: Project, own: Sequence[Handover], folder: Path) -> None:
    """What the old part still plays around its passages, with the very joins of the mix."""
    with open_wav(project.stems[own[0].part]) as stem:
        taken = [handover.taken_from(stem, project.alignment) for handover in own]
        write_pieces({own[0].part: Mixed(stem, minus=taken, plus=[])}, folder)
