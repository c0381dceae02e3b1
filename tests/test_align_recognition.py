"""Telling the piece from other music, talk and noise."""

import numpy as np
import pytest
from performances import RATE, align, assert_well_formed, bars_of, compose, errors, mono, play, talk

from score_audio.align.findings import doubtful_bars
from score_audio.errors import ScoreAudioError


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_another_piece_is_refused(seed):
    with pytest.raises(ScoreAudioError, match=r"another piece.*--force"):
        align(compose(12), mono(play(compose(12, seed=seed))[0]))


def test_force_goes_on_with_less_confidence_than_the_right_score_gives():
    score, audio = compose(), mono(play(compose(seed=1))[0])
    forced, right = align(score, audio, force=True), align(compose(seed=1), audio)
    assert_well_formed(forced, audio)
    assert len(doubtful_bars(forced)) >= len(forced.bars) / 2
    assert doubtful_bars(right) == []


def test_force_goes_on_even_with_noise():
    audio = mono(np.random.default_rng(0).standard_normal(10 * RATE))
    alignment = align(compose(), audio, force=True)
    assert_well_formed(alignment, audio)
    assert max(note.confidence for note in alignment.notes) < 0.6


def test_a_recording_as_loud_as_its_hiss_is_not_refused():
    score = compose()
    samples = play(score)[0]
    hiss = samples.std() * np.random.default_rng(0).standard_normal(len(samples))
    assert bars_of(align(score, mono(samples + hiss))) == list(range(8))


def test_talk_before_between_and_after_gets_no_notes():
    score = compose()
    samples, truth = play(score, lead=31, pauses={4: 12})
    samples[: 30 * RATE] += talk(30)
    samples[40 * RATE : 50 * RATE] += talk(10, seed=1)
    alignment = align(score, mono(np.append(samples, talk(20, seed=2))))
    assert bars_of(alignment) == list(range(8))
    assert len(alignment.notes) == len(truth)
    assert errors(alignment, truth).max() < 0.05


def test_the_piece_is_found_between_two_others():
    score = compose()
    before, after = (play(compose(12, seed=seed))[0] for seed in (1, 2))
    alignment = align(score, mono(np.concatenate([before, play(score)[0], after])))
    assert bars_of(alignment) == list(range(8))
    assert alignment.bars[0].onset == pytest.approx(len(before) / RATE + 0.3, abs=0.05)
