import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from score_audio.separate.collisions import NEARNESS, find_rivals, fit_pairs
from score_audio.separate.scene import Cast, Player, SceneNote, separation_grid
from score_audio.separate.sheet import lay_out


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2), st.integers(0, 8)), min_size=1, max_size=12))
def test_a_rival_is_the_strongest_token_nearby_of_another_player(tokens):
    cells, player, strength = torch.tensor(tokens).T[:, :, None]
    rival, contested = find_rivals(cells, 20, player, strength / 8)
    nearness = dict(enumerate(NEARNESS, -2))
    for own, (cell, who, _) in enumerate(tokens):
        bids = [size * nearness.get(place - cell, 0) * (other != who) for place, other, size in tokens]
        assert contested[own] == (max(bids) > 0)
        assert not contested[own] or bids[rival[own]] == pytest.approx(max(bids))


def fit(hertz):
    """A steady partial of 1, under a rival as strong that is `hertz` away."""
    grid = separation_grid(44100)
    sheet = lay_out(grid, 96, [Cast([Player("violin", False)], [SceneNote(0, 60, 60, 0, 3, "sustain", None)])])
    beat = torch.exp(2j * np.pi * hertz * sheet.since)[:, None]
    heard = (1 + 1j * beat)[None]
    fits = fit_pairs(sheet, heard, torch.ones(beat.shape), beat)
    return (heard[0, 30:60] / 2 + fits.departure[-1, 0, 30:60]), fits.ambiguity[-1, 30:60]


def test_two_partials_in_one_bin_are_told_apart_by_their_beating():
    own, ambiguity = fit(2.5)
    assert (own - 1).abs().max() < 0.1
    assert ambiguity.max() < 0.1


def test_two_partials_in_step_are_shared_as_a_mask_would():
    own, ambiguity = fit(0)
    assert (own - (1 + 1j) / 2).abs().max() < 1e-3
    assert ambiguity.min() > 0.8
