"""Which played notes, and which stretches of a stem, pass from a part to its new instrument."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from score_audio.audio.combining import FADE, Gated
from score_audio.audio.source import Audio
from score_audio.errors import ScoreAudioError
from score_audio.score.reassign import Change, Reassignment
from score_audio.stages import Alignment, PlayedNote

RING = 0.5  # seconds for which a passage's last note may ring on, unless the old player comes in sooner


@dataclass(frozen=True)
class Handover:
    """Everything that one part gives to one instrument, which makes one re-voiced file."""

    part: str
    instrument: str
    changes: tuple[Change, ...]

    def check_heard(self, alignment: Alignment) -> None:
        for change in self.changes:
            if not any(_takes(change, played) for played in alignment.notes):
                raise ScoreAudioError(
                    f"{change.assignment} has nothing to replay, as none of its notes was found in the recording; "
                    "choose a part and bars that are played"
                )

    def notes(self, alignment: Alignment) -> list[PlayedNote]:
        """The new notes, with the old ones' times and tuning."""
        return [
            replace(played, note=new)
            for played in alignment.notes
            for change in self.changes
            if _takes(change, played)
            for new in change.moves[played.note]
        ]

    def taken_from(self, stem: Audio, alignment: Alignment) -> Audio:
        """What leaves the mix: the old part's whole stem, or only its passages."""
        if self.changes[0].assignment.bars is None:
            return stem
        return Gated(stem, self._spans([played for played in alignment.notes if played.part == self.part]))

    def _spans(self, notes: Sequence[PlayedNote]) -> list[tuple[float, float]]:
        runs = [
            (taken, list(run))
            for taken, run in groupby(notes, lambda played: any(_takes(change, played) for change in self.changes))
        ]
        # Each fade is over by the onset, so that an attack belongs wholly to one side.
        starts = [run[0].onset - FADE / 2 for _, run in runs] + [float("inf")]
        return [
            (starts[index], min(max(played.offset for played in run) + RING, starts[index + 1]))
            for index, (taken, run) in enumerate(runs)
            if taken
        ]


def _takes(change: Change, played: PlayedNote) -> bool:
    return played.part == change.assignment.part and change.assignment.takes(played.note.bar, played.pass_number)


def handovers(reassignment: Reassignment) -> list[Handover]:
    groups = defaultdict(list)
    for change in reassignment.changes:
        groups[change.assignment.part, change.assignment.instrument].append(change)
    return [Handover(part, instrument, tuple(changes)) for (part, instrument), changes in sorted(groups.items())]
