"""Re-voice a stem that is already in a project, from the alignment beside its file. No other file is touched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from score_audio import (
    Assignment,
    Handover,
    Passage,
    Project,
    RunOptions,
    ScoreAudioError,
    api,
    blocks,
    handovers,
    keep_take,
    name_bars,
    open_recording,
    open_wav,
    parse_assignments,
    reassign,
    using_device,
    write_wav,
)
from score_audio_reaper.items import Item, Span, rejoined
from score_audio_reaper.rpp import Chunk
from score_audio_reaper.separation import Report, is_output_folder
from score_audio_reaper.stems import new_instrument
from score_audio_reaper.timeline import has_takes
from score_audio_reaper.tracks import shared_lines, track_chunks


@dataclass(frozen=True)
class Revoiced:
    tracks: list[Chunk]
    pieces: list[tuple[Chunk, list[Item]]]  # each of the stem's items, and what replaces it; nothing if it stays
    remarks: list[str]


def revoice(
    track: Chunk, home: Path, selection: Span, typed: str, options: RunOptions, hooks: Sequence[object], report: Report
) -> Revoiced:
    """`typed` is an assignment without its part, such as "=horn:8vb". An empty `selection` means the whole part."""
    stem, chunks = _stem_on(track, home)
    project, items = Project.open(stem.parents[1]), [Item(chunk) for chunk in chunks]
    if project.groups.get(stem.stem) != (stem.stem,):
        raise ScoreAudioError(f"the stem {stem.stem} is not one part; select a part's stem, from --stems parts")
    (assignment,) = parse_assignments(
        project.score,
        [stem.stem + typed],
        chords=options["chords"],
        range=options["range"],
        dry=options["dry"],
        gain=options["gain"],
    )
    assignment = _within(assignment, project, items, selection)
    reassignment = reassign(project.score, [assignment])
    (handover,) = handovers(reassignment)
    handover.check_heard(project.alignment)
    file, held = _render(project, handover, options, hooks, report)

    new = new_instrument(handover, project.score, file, held, list(rejoined(items)))
    chunks = track_chunks([new], shared_lines(track))
    for line in track.lines("VOLPAN")[:1]:
        chunks[0].put(line.strip())
    bars = name_bars(project.score, assignment.bars.indices) if assignment.bars else "the whole part"
    pieces = [(item.chunk, _pieces(item, handover.taken_spans(project.alignment))) for item in items]
    remarks = reassignment.remarks_on(bar.bar for bar in project.alignment.bars)
    return Revoiced(chunks, pieces, [f"{new.name}: {bars}", *remarks])


def _stem_on(track: Chunk, home: Path) -> tuple[Path, list[Chunk]]:
    files = [(home / Item(chunk).source.text("FILE"), chunk) for chunk in track.chunks("ITEM")]
    files = [(file, chunk) for file, chunk in files if file.parent.name == "stems"]
    stems = {file.resolve() for file, _ in files if is_output_folder(file.parent.parent)}
    if len(stems) != 1:
        raise ScoreAudioError(f"the track {track.text('NAME')!r} does not play one of our stems; select one that does")
    chunks = [chunk for file, chunk in files if file.resolve() in stems]
    if any(has_takes(chunk) or chunk.lines("SM") for chunk in chunks):
        raise ScoreAudioError("an item of this stem has several takes or stretch markers; remove them first")
    return stems.pop(), sorted(chunks, key=lambda chunk: Item(chunk).start)


def _within(assignment: Assignment, project: Project, items: Sequence[Item], selection: Span) -> Assignment:
    bars = assignment.bars or (_selected_bars(project, items, selection) if selection[1] > selection[0] else None)
    assignment = replace(assignment, bars=bars or project.bars)
    wanted = [
        (bar.bar, bar.pass_number) for bar in project.alignment.bars if assignment.takes(bar.bar, bar.pass_number)
    ]
    if project.bars and not all(project.bars.takes(*visit) for visit in wanted):
        raise ScoreAudioError(f"only bars {project.bars.text} were separated; choose among those, or separate more")
    return assignment


def _selected_bars(project: Project, items: Sequence[Item], selection: Span) -> Passage:
    """Those that it covers by half or more, on that pass alone. Failing that, the one that it covers most."""
    spans = list(_source_spans(items, selection))
    shares = {
        (bar.bar, bar.pass_number): sum(max(min(end, bar.offset) - max(start, bar.onset), 0) for start, end in spans)
        / (bar.offset - bar.onset)
        for bar in project.alignment.bars
        if bar.offset > bar.onset
    }
    most = max(shares.values(), default=0)
    if not most:
        raise ScoreAudioError("the time selection holds no bar of this stem; move it, or clear it for the whole part")
    visits = sorted(visit for visit, share in shares.items() if share >= min(most, 0.5))
    indices = sorted({bar for bar, _ in visits})
    text = "-".join(dict.fromkeys(project.score.bars[bar].number for bar in (indices[0], indices[-1])))
    return Passage(text, tuple(indices), tuple(visits))


def _source_spans(items: Sequence[Item], selection: Span) -> Iterator[Span]:
    for item in items:
        start, end = max(selection[0], item.start), min(selection[1], item.end)
        if start < end:
            yield item.source_time(start), item.source_time(end)


def _render(
    project: Project, handover: Handover, options: RunOptions, hooks: Sequence[object], report: Report
) -> tuple[Path, Path | None]:
    """The files of the new instrument, and of any held notes."""
    revoicer = api.plugins(hooks=hooks).find("re-voicer", options["revoicer"])
    loaded, progress = revoicer.loaded, partial(report, "re-voice")
    with (
        open_wav(project.stems[handover.part]) as stem,
        open_recording(project.recording_path) as recording,
        TemporaryDirectory(prefix=".score-audio.", dir=project.folder) as scratch,
    ):
        draft = Path(scratch) / f"{handover.part}.{handover.instrument}.wav"
        with using_device(options["device"]), revoicer.blame():
            sound = handover.played(loaded, stem, recording, project.alignment, seed=options["seed"], progress=progress)
            write_wav(draft, sound, like=stem)
        if not (held := handover.held(stem, project.alignment)):
            return keep_take(draft, project.folder), None
        held_draft = draft.with_suffix(".held.wav")
        write_wav(held_draft, blocks(held), like=stem)
        return keep_take(draft, project.folder), keep_take(held_draft, project.folder)


def _pieces(item: Item, taken: Sequence[Span]) -> list[Item]:
    pieces = [] if item.muted else item.without(taken, Handover.fade)
    return pieces if any(piece.muted for piece in pieces) else []
