"""The work of the ReaScripts. A script sends its tracks' state, and is told the items and tracks to put in place."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import click
from click.core import ParameterSource

from score_audio import RunOptions, ScoreAudioError, with_options
from score_audio_reaper.passage import revoice
from score_audio_reaper.rpp import Chunk, Document
from score_audio_reaper.separation import Report, Separation, send_channels
from score_audio_reaper.timeline import Source, find_source, sources

REVOICING = {"chords", "range", "dry", "gain", "seed", "revoicer", "device", "hooks"}


@dataclass(frozen=True)
class Request:
    action: Literal["item", "project", "revoice"]
    project: str  # its file
    tracks: list[str]  # their state chunks
    typed: str  # assignments with semicolons between them, or for "revoice" an instrument
    options: str  # as on the command line
    score: str = ""
    double: bool = False
    selection: list[float] = field(default_factory=list)


@click.command(add_help_option=False)
@click.option("--score")
@click.option("--track")
@click.option("--hooks", multiple=True)
@with_options(RunOptions)
def _typed_options() -> None:
    """What the dialogs' last field may hold."""


def answer(request: Request, progress: Report) -> dict[str, object]:
    """`items` names each item that the result rests on, with the chunks that replace it. `tracks` go below theirs."""
    path, options = Path(request.project), _options(request)
    score, track, hooks = options.pop("score"), options.pop("track"), options.pop("hooks")
    project = Document.parse("\n".join(["<REAPER_PROJECT", *request.tracks, ">"]).encode(errors="surrogateescape")).root
    if request.action == "revoice":
        start, end = request.selection
        typed = f"{'+' * request.double}={request.typed}"
        new = revoice(project.chunks("TRACK")[0], path.parent, (start, end), typed, options, hooks, progress)
        items = [_replaced(old, [piece.chunk for piece in pieces]) for old, pieces in new.pieces]
        return {"items": items, "tracks": [*map(_state, new.tracks)], "message": "\n".join(new.remarks)}

    options["assign"] = [*filter(None, map(str.strip, request.typed.split(";"))), *options["assign"]]
    source = _selected(project) if request.action == "item" else find_source(project, track)
    separation = Separation.plan(path, project, source, request.score or score, hooks)
    lines = separation.check(options)
    stems = separation.run(options, lambda media: media, progress)
    for item in source.items:
        item.put("MUTE 1 0")
    return {
        "items": [_replaced(item, [item]) for item in source.items],
        "tracks": [_state(track) for track in stems.tracks],
        "send": send_channels(source.track),
        "message": "\n".join([*lines, *stems.remarks]),
    }


def _options(request: Request) -> Any:
    words = shlex.shlex(request.options, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""  # a backslash is part of a Windows path
    try:
        context = _typed_options.make_context("Options", list(words))
    except ValueError as error:
        raise ScoreAudioError("a quote in the options is not closed; add the other one") from error
    except click.UsageError as error:
        raise ScoreAudioError(f"{error.format_message()} The options are those of 'score-audio run'.") from error
    typed = [name for name in context.params if context.get_parameter_source(name) == ParameterSource.COMMANDLINE]
    idle = {"item": {"track"}, "project": set(), "revoice": context.params.keys() - REVOICING}[request.action]
    if unused := idle.intersection(typed):
        raise ScoreAudioError(f"--{min(unused)} has no use in this action; leave it out")
    return context.params


def _selected(project: Chunk) -> Source:
    found = [
        Source(source.number, source.track, items, source.muted)
        for source in sources(project)
        if (items := [item for item in source.items if item.number("SEL")])
    ]
    if not found:
        raise ScoreAudioError("no selected item plays a sound file; select the recording, and unmute it")
    if len(found) > 1:
        raise ScoreAudioError(f"items are selected on {' and '.join(map(str, found))}; select those of one track")
    return found[0]


def _replaced(item: Chunk, chunks: list[Chunk]) -> dict[str, object]:
    return {"guid": item.text("IGUID"), "chunks": [_state(chunk) for chunk in chunks]}


def _state(chunk: Chunk) -> str:
    """As REAPER gives it to scripts, with no indentation."""
    lines = Document([chunk]).encode().splitlines()
    return b"".join(line.lstrip() + b"\n" for line in lines).decode(errors="surrogateescape")
