"""What a command is to make, worked out from its options, and checked, before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack

from score_audio.align.anchors import read_anchors
from score_audio.builtin import LABELS
from score_audio.errors import ScoreAudioError, file_errors
from score_audio.handover import Handover, handovers
from score_audio.options import RunOptions, complete
from score_audio.planning.grouping import Grouping, Groups
from score_audio.planning.inputs import read_corrected
from score_audio.plugins import Hooks, Offer, Plugins
from score_audio.score.assignment import Assignment, parse_assignments
from score_audio.score.model import Score
from score_audio.score.names import slug
from score_audio.score.passage import Passage, parse_passage, visits
from score_audio.score.reassign import Reassignment, reassign
from score_audio.stages import Anchor
from score_audio.store.cache import digest

Command = Literal["align", "separate", "run"]


@dataclass(frozen=True)
class Job:
    """It stops after the last stage that is given."""

    options: RunOptions
    score: Score
    anchors: tuple[Anchor, ...]
    aligner: Offer
    exporters: Sequence[Offer]
    separator: Offer | None = None
    groups: Groups = field(default_factory=dict)
    bars: Passage | None = None
    minus: Groups = field(default_factory=dict)  # the stems that each play-along recording lacks, by its name
    revoicer: Offer | None = None
    reassignment: Reassignment | None = None

    @cached_property
    def digest(self) -> str:
        """Of the score as read and corrected, so a change of layout alone redoes nothing."""
        return digest(self.score)

    @cached_property
    def handovers(self) -> dict[str, Handover]:
        """By stage name."""
        found = handovers(self.reassignment) if self.reassignment else []
        return {f"re-voice {handover.part}={handover.instrument}": handover for handover in found}


def check_run(score: str | Path, *, hooks: Hooks = (), **options: Unpack[RunOptions]) -> Job:
    """Refuse whatever `api.run` would, as far as can be told without the recording. Nothing is written."""
    checked, plugins = complete(RunOptions, options), Plugins.of(hooks)
    with file_errors():
        return make_job("run", read_corrected(Path(score), plugins, checked), checked, plugins)


def make_job(command: Command, score: Score, options: RunOptions, plugins: Plugins) -> Job:
    if not any(part.notes for part in score.parts):
        raise ScoreAudioError("the score has no notes; give the score of the recording")
    anchors = read_anchors(score, options["anchor"], None)  # labels.py adds those of a label file
    exporters = [offer for name, offer in plugins.offers["exporter"].items() if command == "run" or name == LABELS]
    job = Job(options, score, anchors, plugins.find("aligner", options["aligner"]), exporters)
    if command == "align":
        return job

    bars = None if options["bars"] is None else parse_passage(options["bars"], score)
    assignments = _assignments(score, options, bars)
    groups, minus = _stems(score, options, {assignment.part for assignment in assignments})
    job = replace(job, separator=plugins.find("separator", options["separator"]), groups=groups, bars=bars, minus=minus)
    if command == "separate":
        return job

    revoicer = plugins.find("re-voicer", options["revoicer"])
    if assignments and hasattr(revoicer.loaded, "check"):
        with revoicer.blame():
            for assignment in assignments:
                revoicer.loaded.check(assignment.target)
    return replace(job, revoicer=revoicer if assignments else None, reassignment=reassign(score, assignments))


def _assignments(score: Score, options: RunOptions, bars: Passage | None) -> list[Assignment]:
    """Only what is separated can be re-voiced, so `bars` is the passage of an assignment that names none."""
    assignments = parse_assignments(
        score,
        options["assign"],
        options["double"],
        chords=options["chords"],
        range=options["range"],
        dry=options["dry"],
        gain=options["gain"],
    )
    if bars is None:
        return list(assignments)
    for assignment in assignments:
        if assignment.bars and any(assignment.takes(*visit) and not bars.takes(*visit) for visit in visits(score)):
            raise ScoreAudioError(f"{assignment} reaches outside --bars {bars.text}; widen --bars, or leave it out")
    return list(dict.fromkeys(replace(assignment, bars=assignment.bars or bars) for assignment in assignments))


def _stems(score: Score, options: RunOptions, assigned: set[str]) -> tuple[Groups, Groups]:
    """The stems to write, and those to leave out of each play-along recording."""
    grouping = Grouping(score, options["stems"], options["group"])
    only = {*grouping.select(typed) for typed in options["only"]}
    minus = {typed: grouping.select(typed) for typed in options["minus"]}
    groups = grouping.groups(apart=[only, *minus.values()], alone=assigned)
    if only:
        wanted = only.union(assigned, *minus.values())
        groups = {name: parts for name, parts in groups.items() if wanted.issuperset(parts)}
    lacking = {
        typed: tuple(name for name in groups if parts.issuperset(groups[name])) for typed, parts in minus.items()
    }
    return groups, {stems[0] if len(stems) == 1 else slug(typed): stems for typed, stems in lacking.items()}
