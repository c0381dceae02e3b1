"""Which played notes, and which stretches of a stem, pass from a part to its new instrument."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import inf
from typing import ClassVar

from score_audio.audio.combining import FADE, Gated, Mixed
from score_audio.audio.source import Audio, Block
from score_audio.errors import ScoreAudioError
from score_audio.held import VERSION, bars_held_together, held_notes
from score_audio.score.model import Note, Score
from score_audio.score.ornaments import spell_out
from score_audio.score.reassign import Change, Reassignment
from score_audio.score.seating import end
from score_audio.score.target import Target
from score_audio.score.walk import ROUNDING
from score_audio.stages import Alignment, Ensemble, PlayedNote, Progress, Revoicer

RING = 0.5  # seconds for which a passage's last note may ring on, unless the old player comes in sooner
LEAD = 0.1  # seconds by which a join comes early in a rest, in case the attack does


@dataclass(frozen=True)
class Handover:
    """Everything that one part gives to one instrument, which makes one re-voiced file."""

    part: str
    instrument: str
    changes: tuple[Change, ...]

    fade: ClassVar[float] = FADE  # seconds; linear, and centred on each end of a passage

    @property
    def target(self) -> Target:
        return self.changes[0].assignment.target

    @property
    def doubles(self) -> bool:
        """Whether the old part plays on throughout."""
        return all(change.assignment.double for change in self.changes)

    @property
    def gain(self) -> float:
        """The factor for the re-voicer's sound, which comes at the old part's level."""
        return float(10 ** (self.changes[0].assignment.gain / 20))

    def check_heard(self, alignment: Alignment) -> None:
        for change in self.changes:
            if not any(_takes(change, played) for played in alignment.notes):
                raise ScoreAudioError(
                    f"{change.assignment} has nothing to replay, as none of its notes was found in the recording; "
                    "choose a part and bars that are played"
                )

    def notes(self, alignment: Alignment) -> list[PlayedNote]:
        """The new notes, with the old ones' times and tuning, and their ornaments spelt out."""
        taken = [
            (played, new)
            for played in alignment.notes
            for change in self.changes
            if _takes(change, played)
            for new in change.moves[played.note]
        ]
        top = self.changes[0].assignment.chords == "top"
        notes = _timed(taken) if top else [replace(played, note=new) for played, new in taken]
        return [*_spelt_out(played) for played in notes]

    def followed(self, stem: Audio, alignment: Alignment) -> Audio:
        """What the new instrument follows: the old part's whole stem, or only its passages."""
        return self._share(self.changes, stem, alignment)

    def played(
        self, revoicer: Revoicer, stem: Audio, recording: Audio, alignment: Alignment, *, seed: int, progress: Progress
    ) -> Iterator[Block]:
        """The new instrument alone, from the old part's whole stem."""
        ensemble = Ensemble(recording, alignment.notes, alignment.score.parts)
        notes, followed = self.notes(alignment), self.followed(stem, alignment)
        for block in revoicer(notes, followed, self.target, ensemble=ensemble, seed=seed, progress=progress):
            yield block * self.gain

    def taken_spans(self, alignment: Alignment) -> list[tuple[float, float]]:
        """The seconds in which the old part leaves the mix: (-inf, inf) for all of it, and none for a doubling."""
        return self._passages(self._replacing, alignment)

    def held(self, stem: Audio, alignment: Alignment) -> Audio | None:
        """What the mix has of the old part besides the stem outside `taken_spans`; None if no note is held over.

        It has the notes that are held into a passage and, inverted so as to cancel them, those held out of one.
        """
        return self._held(self._replacing, self.taken_spans(alignment), stem, alignment)

    def held_settings(self, score: Score) -> dict[str, str]:
        """For cache keys. Empty if no performance of the original `score` can hold a note over a passage's edge."""
        passages = [change.assignment for change in self.changes if change.assignment.bars]
        notes = next(part.notes for part in score.parts if part.name == self.part) if passages else ()
        may_hold = any(one.touches(bar) for pair in bars_held_together(notes) for bar in pair for one in passages)
        return {"held": VERSION} if may_hold else {}

    def taken_from(self, stem: Audio, alignment: Alignment) -> Audio:
        """What leaves the mix."""
        return self._share(self._replacing, stem, alignment)

    @property
    def _replacing(self) -> list[Change]:
        return [change for change in self.changes if not change.assignment.double]

    def _share(self, changes: Sequence[Change], stem: Audio, alignment: Alignment) -> Audio:
        """The sound of the notes that the `changes` take."""
        spans = self._passages(changes, alignment)
        if (-inf, inf) in spans:
            return stem
        held = self._held(changes, spans, stem, alignment)
        return Mixed(Gated(stem, spans), minus=[held] if held else [], plus=[])

    def _held(
        self, changes: Sequence[Change], spans: Sequence[tuple[float, float]], stem: Audio, alignment: Alignment
    ) -> Audio | None:
        return held_notes(stem, self._own(alignment), partial(_any_takes, changes), spans)

    def _passages(self, changes: Sequence[Change], alignment: Alignment) -> list[tuple[float, float]]:
        if any(change.assignment.bars is None for change in changes):
            return [(-inf, inf)]
        return _spans(changes, self._own(alignment))

    def _own(self, alignment: Alignment) -> list[PlayedNote]:
        return [played for played in alignment.notes if played.part == self.part]


def _spans(changes: Sequence[Change], notes: Sequence[PlayedNote]) -> list[tuple[float, float]]:
    runs = [(taken, list(run)) for taken, run in groupby(notes, partial(_any_takes, changes))]
    ends = [-inf, *(max(played.offset for played in run) for _, run in runs)]
    # Each fade is over by the onset, so that an attack belongs wholly to one side.
    starts = [
        min(run[0].onset - FADE / 2, max(run[0].onset - LEAD, last)) for (_, run), last in zip(runs, ends, strict=False)
    ] + [inf]
    return [
        (starts[index], min(ends[index + 1] + RING, starts[index + 1]))
        for index, (taken, _) in enumerate(runs)
        if taken
    ]


def _timed(taken: Sequence[tuple[PlayedNote, Note]]) -> list[PlayedNote]:
    """By onset. A note that is cut stops when the next was played, and one that is taken up starts as the last ends."""
    onsets, offsets = defaultdict(list), defaultdict(list)
    for played, _ in taken:
        onsets[round(played.note.quarter, 2)].append(played.onset)
        offsets[round(end(played.note), 2)].append(played.offset)
    notes = []
    for played, new in taken:
        old = played.note
        onset = _when(new.quarter, played, offsets) if new.quarter > old.quarter else played.onset
        offset = _when(end(new), played, onsets) if end(new) < end(old) - ROUNDING else played.offset
        if onset < offset or new.length == old.length:
            notes.append(replace(played, note=new, onset=onset, offset=offset))
    return sorted(notes, key=lambda played: played.onset)


def _when(quarter: float, played: PlayedNote, known: Mapping[float, Sequence[float]]) -> float:
    """The time of a position within a note: that of another note's edge there, on this pass, or else in proportion."""
    seconds = played.offset - played.onset
    even = played.onset + seconds * (quarter - played.note.quarter) / played.note.length
    near = [time for time in known.get(round(quarter, 2), ()) if abs(time - even) < seconds]
    return min(max(min(near, key=lambda time: abs(time - even), default=even), played.onset), played.offset)


def _spelt_out(played: PlayedNote) -> Iterator[PlayedNote]:
    """A trill's notes are slurred together. Those of a measured tremolo are each tongued or bowed."""
    note, seconds = played.note, played.offset - played.onset
    if note.ornament is None or seconds <= 0:
        yield played
        return
    tones, joined = spell_out(note, played.onset, played.offset), any(note.ornament.steps)
    for tone in tones:
        own = replace(
            note,
            quarter=note.quarter + note.length * (tone.onset - played.onset) / seconds,
            length=note.length * (tone.offset - tone.onset) / seconds,
            pitch=note.pitch + tone.step,
            slurred=note.slurred if tone is tones[-1] else joined,
            accent=note.accent and tone is tones[0],
            ornament=None,
        )
        yield replace(played, note=own, onset=tone.onset, offset=tone.offset)


def _takes(change: Change, played: PlayedNote) -> bool:
    return played.part == change.assignment.part and change.assignment.takes(played.note.bar, played.pass_number)


def _any_takes(changes: Sequence[Change], played: PlayedNote) -> bool:
    return any(_takes(change, played) for change in changes)


def handovers(reassignment: Reassignment) -> list[Handover]:
    groups = defaultdict(list)
    for change in reassignment.changes:
        groups[change.assignment.part, change.assignment.instrument].append(change)
    return [Handover(part, instrument, tuple(changes)) for (part, instrument), changes in sorted(groups.items())]
