"""A track for each stem, in folders by family, with each new instrument below the part that it replaces."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path, PurePath

from score_audio import INSTRUMENTS, Handover, Project, Score, handovers, stem_family, stem_label
from score_audio_reaper.items import Item
from score_audio_reaper.tracks import OTHER, Track, colour, family

type Link = Callable[[Path], PurePath]  # gives the path by which the REAPER project refers to a file


def stem_tracks(project: Project, models: Sequence[Item], link: Link) -> list[Track]:
    """Every track has a copy of each of the `models`, whose offsets count in the recording."""
    folders: dict[str, Track] = {}
    loose = []
    for name in project.stems:
        kind = stem_family(project, name) or OTHER
        tracks = list(_tracks(project, name, colour(kind), models, link))
        if name in project.groups:
            folders.setdefault(kind, Track(kind.capitalize(), colour(kind))).children += tracks
        else:
            loose += tracks
    return [*folders.values(), *loose]


def new_instrument(
    handover: Handover, score: Score, path: PurePath, held: PurePath | None, models: Sequence[Item]
) -> Track:
    """With `held` notes it is a folder, so that muting one try mutes all that it adds."""
    old, new = stem_label(score, handover.part), INSTRUMENTS[handover.instrument].label
    name, tint = f"{new} ({'with' if handover.doubles else 'for'} {old})", colour(family(handover.instrument))
    if held is None:
        return _track(name, tint, path, models)
    return Track(
        name, tint, children=[_track(new, tint, path, models), _track(f"{old} held notes", tint, held, models)]
    )


def plain_track(name: str, path: PurePath, models: Sequence[Item], *, muted: bool) -> Track:
    return _track(name, colour(OTHER), path, models, muted=muted)


def _track(name: str, tint: int, path: PurePath, models: Sequence[Item], *, muted: bool = False) -> Track:
    return Track(name, tint, [item.playing(path, name).chunk for item in models], muted=muted)


def _tracks(project: Project, name: str, tint: int, models: Sequence[Item], link: Link) -> Iterator[Track]:
    label, path = stem_label(project.score, name), link(project.stems[name])
    own = [handover for handover in handovers(project.reassignment) if handover.part == name]
    taken = [*handover.taken_spans(project.alignment) for handover in own]
    gone = (-inf, inf) in taken
    pieces = models if gone else [*item.without(taken, Handover.fade) for item in models]
    yield _track(label, tint, path, pieces, muted=gone)
    for handover in own:
        pair = name, handover.instrument
        held = link(project.held[pair]) if pair in project.held else None
        yield new_instrument(handover, project.score, link(project.revoiced[pair]), held, models)
