"""The ensemble's timing: when each chord begins, found in a band around the coarse path.

A chord is a moment at which any note starts. It gains by the harmony that follows and the attack at its start, and
pays for lasting longer or shorter than the local tempo says.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, maximum_filter1d, median_filter

from score_audio.align.cells import POOL
from score_audio.align.features import CLEAR, FRAME, UNRELATED, expected_attacks, expected_harmony
from score_audio.align.route import Route
from score_audio.align.search import MISMATCH
from score_audio.align.written import TOUCH, Floats, Indices, Written
from score_audio.harmonic.nmf import Matrix
from score_audio.stages import Anchor, Progress

TOGETHER = 0.03  # seconds within which notes make one chord
DOUBT = 0.6  # seconds of score, either side of a start, stop or cut, that may or may not have been played
ATTACK = 5.0  # a clear attack is worth this many frames of perfect likeness
UNHEARD = 5.0  # the price of a chord of which nothing is heard at its start
# For each pass: the band's reach in seconds, the weight of the tempo, and the seconds that the tempo is taken over.
PASSES = ((2.5, 10.0, 16), (1.0, 30.0, 4), (0.5, 30.0, 4))
RUBATO = 6.0  # the price beyond which a duration counts as a liberty, and grows little dearer


@dataclass(frozen=True)
class Chords:
    """In the order played. A gap, which has no length and no notes, stands at each start, stop and cut."""

    anchors: dict[int, Anchor]  # by chord
    start: Floats  # written positions
    end: Floats
    leg: Indices  # into Route.legs, or -1 for a gap
    optional: NDArray[np.bool_]
    seconds: Floats  # as the coarse path has it


@dataclass(frozen=True)
class Timing:
    """For each chord."""

    onset: Floats
    offset: Floats  # the next chord's onset
    fades: Floats  # when it is last heard, which is earlier where a rest or a pause follows
    stretch: Floats  # the local tempo, as seconds for a written second
    likeness: Floats


def list_chords(written: Written, route: Route) -> Chords:
    rows: list[tuple[float, float, int, bool, float]] = []
    anchors: dict[int, Anchor] = {}
    doubt = DOUBT / route.stretch
    for index, leg in enumerate(route.legs):
        open_start = not leg.joined
        open_end = index + 1 == len(route.legs) or not route.legs[index + 1].joined
        movement = written.movements[written.movement_at(leg.start)]
        late = open_start and leg.start > movement.first_note + TOUCH  # from the top, the first notes are in no doubt
        limit = movement.fine if leg.end <= movement.fine + TOUCH else movement.end
        low, high = leg.start - doubt * open_start, min(leg.end + doubt * open_end, limit)
        first, last = np.searchsorted(written.start, [low - TOUCH, high - TOUCH])
        if open_start:
            rows.append((0, 0, -1, True, leg.seconds[0] if rows else 0))
            first = max(first - 1, np.searchsorted(written.start, movement.first_note - TOUCH))
        starts = [] if open_start else [low]
        for start in np.unique(written.start[first:last]):
            if not starts or start - starts[-1] > TOGETHER / route.stretch:
                starts.append(start)
        # An anchor is a chord even where no note starts. Only the rest before the very first note is never timed.
        pinned = np.array([max(written.barlines[anchor.bar], movement.first_note) for anchor in leg.anchors])
        starts = sorted({*pinned, *(start for start in starts if not (np.abs(pinned - start) < TOUCH).any())})
        if open_end:
            high = min(float(written.start[last] if last < len(written.start) else written.end.max()), limit)
        for position, anchor in zip(pinned, leg.anchors, strict=True):
            half = (position - written.barlines[anchor.bar]) * route.stretch / 2  # of that rest
            chord = len(rows) + bisect_left(starts, position)
            anchors[chord] = replace(anchor, seconds=anchor.seconds + half, within=anchor.within + half)
        sure_from = min(leg.start + doubt if late else -np.inf, pinned.min(initial=np.inf))
        sure_to = max(leg.end - doubt if open_end else np.inf, pinned.max(initial=-np.inf))
        for start, end in zip(starts, [*starts[1:], max([high, *(pinned + TOGETHER)])], strict=False):
            optional = not sure_from <= start <= sure_to
            rows.append((start, end, index, optional, float(np.interp(start, leg.positions, leg.seconds))))
    rows.append((0, 0, -1, True, route.legs[-1].seconds[-1]))
    return Chords(anchors, *map(np.array, zip(*rows, strict=True)))


def time_chords(
    written: Written, route: Route, chords: Chords, harmony: Matrix, attacks: Matrix, progress: Progress
) -> Timing:
    """`harmony` and `attacks` describe each frame of the recording."""
    # The depths of a long pause are left out, so that the band reaches across it.
    paused = binary_erosion(route.idle, iterations=6, border_value=1)
    frames = np.flatnonzero(~np.repeat(paused, POOL)[: len(harmony)])
    sounding = expected_harmony(written.roll(chords.start, chords.end))
    beginning = ATTACK * expected_attacks(written.entries(chords.start, chords.end))
    band = _Band(harmony[frames], attacks[frames], sounding, beginning, chords.optional, *_bounds(chords, frames))

    starts = np.searchsorted(frames, chords.seconds / FRAME)
    expected = np.full(len(starts), np.inf)
    for done, (reach, weight, span) in enumerate(PASSES, 1):
        # A chord that far outlasts the last pass's tempo is a fermata, and says nothing about the tempo.
        lasted = np.where(np.diff(starts) > 1.6 * expected[:-1] + 4, expected[:-1], np.diff(starts))
        stretch = _local_stretch(chords, lasted * FRAME, route.stretch, span)
        expected = (chords.end - chords.start) * stretch / FRAME
        starts = band.best_starts(np.maximum.accumulate(starts), round(reach / FRAME), expected, weight)
        progress(done / len(PASSES))

    ends, fades, likeness = np.append(starts[1:], len(frames)), starts.copy(), np.zeros(len(starts))
    for chord in np.flatnonzero(ends > starts):
        heard = band.harmony[starts[chord] : ends[chord]] @ sounding[chord]
        length = np.cumsum(heard - UNRELATED).argmax() + 1
        fades[chord], likeness[chord] = starts[chord] + length, heard[:length].mean()
    seconds = np.append(frames, frames[-1]) * FRAME
    return Timing(seconds[starts], seconds[ends], seconds[fades], stretch, likeness)


def _bounds(chords: Chords, frames: Indices) -> tuple[Indices, Indices]:
    """The earliest and the latest of `frames` at which the anchors let each chord start."""
    earliest, latest = np.zeros(len(chords.start), np.intp), np.full(len(chords.start), len(frames))
    for chord, anchor in chords.anchors.items():
        ends = np.array([anchor.seconds - anchor.within, anchor.seconds + anchor.within])
        earliest[chord], latest[chord] = np.searchsorted(frames, (ends / FRAME).round()).clip(max=len(frames) - 1)
    return np.maximum.accumulate(earliest), np.minimum.accumulate(latest[::-1])[::-1]


def _local_stretch(chords: Chords, lasted: Floats, overall: float, span: int) -> Floats:
    """Each chord's tempo: the median pace over about `span` seconds, given how long all but the last chord lasted."""
    sure = np.flatnonzero(~chords.optional[:-1])
    if not len(sure):
        return np.full(len(chords.start), overall)
    written = np.append(0, np.cumsum((chords.end - chords.start)[sure]))
    played = np.append(0, np.cumsum(lasted[sure]))
    step = 0.2 / overall
    grid = np.arange(0, written[-1] + step, step)
    low, high = np.clip([grid - 2 * step, grid + 2 * step], 0, written[-1])
    pace = (np.interp(high, written, played) - np.interp(low, written, played)) / np.maximum(high - low, TOUCH)
    pace = np.interp((written[:-1] + written[1:]) / 2, grid, median_filter(pace, 5 * span + 1, mode="reflect"))
    return np.interp(np.arange(len(chords.start)), sure, pace.clip(overall / 8, overall * 8))


def _duration_price(frames: Indices, expected: float, weight: float, optional: bool) -> Floats:
    """Grows ever more slowly away from the expected length, so that a fermata stays possible. A gap is free."""
    ratio = np.log((np.maximum(frames, 0) + 2) / (expected + 2))
    price = RUBATO * np.log1p(weight / RUBATO * ratio**2) * bool(expected)
    # An optional chord may be cut short or left out; any other is seldom played together with the next.
    if optional:
        price = np.where(frames < expected, np.minimum(price, 2), price) * (frames > 0)
    else:
        price += 4 * (frames == 0)
    return np.where(frames < 0, 1e9, price)


@dataclass(frozen=True)
class _Band:
    harmony: Matrix  # by frame
    attacks: Matrix
    sounding: Matrix  # the same, as expected of each chord
    beginning: Matrix
    optional: NDArray[np.bool_]
    earliest: Indices
    latest: Indices

    def best_starts(self, around: Indices, reach: int, expected: Floats, weight: float) -> Indices:
        """The frame at which each chord starts, within `reach` of `around`, given how long each should last."""
        around = around.clip(self.earliest, self.latest)
        low, high = np.maximum(around - reach, self.earliest), np.minimum(around + reach, self.latest) + 1
        totals, choices = np.zeros(high[0] - low[0]), []
        for chord in range(len(around) - 1):
            first, last, next_first, next_last = low[chord], high[chord], low[chord + 1], high[chord + 1]
            likeness = np.append(self.harmony[first : next_last + 5] @ self.sounding[chord], np.zeros(7))
            gain = np.maximum(likeness[: next_last - 1 - first] - UNRELATED, -MISMATCH)
            gained = np.append(0, np.cumsum(gain * bool(expected[chord])))
            # A chord must be heard soon after its start, or the first of repeated notes slips into the rest before.
            soon = maximum_filter1d(likeness[: last - first + 6], 7, origin=-3)[: last - first]
            attack = -UNHEARD * np.clip(1 - soon / CLEAR, 0, 1) * bool(expected[chord])
            attack[: len(self.attacks) - first] += self.attacks[first:last] @ self.beginning[chord]
            lengths = np.arange(next_last - 1 - first, next_first - last, -1)
            prices = _duration_price(lengths, expected[chord], weight, self.optional[chord])
            # A row for each start of the next chord, and a column for each start of this one.
            table = (totals + attack - gained[: last - first]) - sliding_window_view(prices, last - first)[::-1]
            both = np.arange(next_first, last)
            table[both - next_first, both - first] -= attack[both - first]  # a chord that takes no time has no attack
            choice = table.argmax(axis=1)
            totals = table[np.arange(len(table)), choice] + gained[next_first - first :]
            choices.append(choice.astype(np.int16))
        starts = [low[-1] + totals.argmax()]
        for chord in reversed(range(len(choices))):
            starts.append(low[chord] + choices[chord][starts[-1] - low[chord + 1]])
        return np.array(starts[::-1])
