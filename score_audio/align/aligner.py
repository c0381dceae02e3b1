"""The built-in aligner: the ensemble's path through the score first, then each note's own time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import minimum_filter1d
from threadpoolctl import threadpool_limits

from score_audio.align import features, notes
from score_audio.align.anchors import in_order, quoted
from score_audio.align.cells import POOL, pooled
from score_audio.align.chords import list_chords, time_chords
from score_audio.align.confidence import confidence
from score_audio.align.features import Tuning
from score_audio.align.naming import clock
from score_audio.align.performance import NOT_HEARD, Performance, unfold
from score_audio.align.presence import absent_parts
from score_audio.align.route import find_route
from score_audio.align.spectrogram import resampled
from score_audio.align.written import Written
from score_audio.audio.source import Audio
from score_audio.errors import ScoreAudioError
from score_audio.score.model import Score
from score_audio.stages import LONGEST, Alignment, Anchor, PlayedBar, PlayedNote, Progress, no_progress, share

FLATTEST, SHARPEST = -230, 130  # cents: A = 392 to 466 Hz, and a little over


class HarmonicAligner:
    """Finds every note that was played, with no trained model."""

    version = "8"

    def __call__(
        self,
        score: Score,
        audio: Audio,
        *,
        anchors: Sequence[Anchor] = (),
        force: bool = False,
        progress: Progress = no_progress,
    ) -> Alignment:
        duration, anchors = audio.frames / audio.rate, in_order(score, anchors)
        _check(score, duration, anchors)
        written = Written.of(score)
        # The products are too small to gain from threads, which on a busy machine wait for each other.
        with threadpool_limits(1, "blas"), resampled(audio, share(progress, 0, 0.08)) as sound:
            tuning, played, bars = follow(written, sound, anchors, force, share(progress, 0.08, 0.7))
            _check_passes(score, bars, anchors)
            timed, signs = notes.time_notes(written, played, sound, tuning, share(progress, 0.7, 1))
        chances = confidence(signs, timed.onset)

        onsets = np.clip(timed.onset * notes.FRAME, 0, max(duration - notes.FRAME, 0))
        offsets = np.minimum(np.maximum(timed.offset * notes.FRAME, onsets + notes.FRAME), duration)
        heard = [
            PlayedNote(
                part=score.parts[timed.part[row]].name,
                note=written.notes[played.note[row]],
                pass_number=int(played.pass_number[row]),
                onset=float(onsets[row]),
                offset=float(offsets[row]),
                cents=float(timed.cents[row]),
                confidence=float(chances[row]),
            )
            for row in np.argsort(onsets, kind="stable")
        ]
        curve = tuple(zip(tuning.seconds.tolist(), tuning.cents.tolist(), strict=True))
        return Alignment(score, curve, tuple(bars), tuple(heard))


def _check(score: Score, duration: float, anchors: Sequence[Anchor]) -> None:
    bars = set(score.order)
    if not any(note.bar in bars for part in score.parts if part.instrument != "percussion" for note in part.notes):
        raise ScoreAudioError("the score has no pitched notes to follow; give a score with at least one such part")
    if duration > LONGEST:
        raise ScoreAudioError(f"the recording lasts over {LONGEST // 3600} hours, which is the limit; split it")
    for anchor in anchors:
        if anchor.bar not in bars:
            raise ScoreAudioError("an anchor names a bar that is not played in this score or movement; remove it")
        if not 0 <= anchor.seconds < duration:
            raise ScoreAudioError(
                f"the anchor {quoted(score, anchor)} lies outside the recording, which ends at {clock(duration)}; "
                "give its time in seconds, or like 1:23.5"
            )


def _check_passes(score: Score, bars: Sequence[PlayedBar], anchors: Sequence[Anchor]) -> None:
    hearings = defaultdict(list)
    for bar in bars:
        hearings[bar.bar].append(bar)
    for anchor in anchors:
        found = min(hearings[anchor.bar], key=lambda bar: abs(bar.onset - anchor.seconds), default=None)
        if found and anchor.pass_number not in (None, found.pass_number):
            raise ScoreAudioError(
                f"the anchor {quoted(score, anchor)} is on pass {found.pass_number} of that bar, which is first heard "
                f"at {clock(hearings[anchor.bar][0].onset)}; change the pass, leave it out, or anchor the earlier ones"
            )


def follow(
    written: Written, audio: Audio, anchors: Sequence[Anchor], force: bool, progress: Progress
) -> tuple[Tuning, Performance, list[PlayedBar]]:
    """The tuning, and what the ensemble played when. `audio` is as `resampled` gives it."""
    tuning = features.measure_tuning(audio, share(progress, 0, 0.15))
    long, short = features.band_powers(audio, tuning, share(progress, 0.15, 0.48))
    middle = np.median(tuning.cents)
    semitones = [shift for shift in (0, -1, 1, -2) if FLATTEST <= middle + 100 * shift <= SHARPEST]
    route = find_route(written, pooled(long), semitones, anchors, force, share(progress, 0.48, 0.82))
    if not route.legs:
        raise ScoreAudioError(NOT_HEARD)
    # The last of it is kept, as it may hold a short upbeat.
    foreign = np.repeat(minimum_filter1d(route.foreign, 3, origin=-1), POOL)[: len(long)]
    long[foreign] = short[foreign] = 0
    long, short = features.transposed(long, route.shift), features.transposed(short, route.shift)
    chords = list_chords(written, route)
    harmony, attacks = features.harmony(features.fresh(long)), features.attacks(short)
    timing = time_chords(written, route, chords, harmony, attacks, share(progress, 0.82, 1))
    played, bars = unfold(written, route, chords, timing, force or route.certain or bool(anchors))
    played = played.take(~np.isin(written.part[played.note], absent_parts(written, played, long, route.stretch)))
    return Tuning(tuning.seconds, tuning.cents + 100 * route.shift), played, bars
