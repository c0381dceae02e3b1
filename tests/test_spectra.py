import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from score_audio.audio.source import ArrayAudio
from score_audio.audio.spectra import Grid


@given(st.integers(-6, 30), st.integers(4, 20))
def test_any_run_of_frames_inverts_to_the_same_samples(first, count):
    audio = ArrayAudio(np.random.default_rng(0).standard_normal((2, 1000), np.float32), 8000)
    grid = Grid(8000, 128, 32)
    expected = audio.read((first + 1) * 32, (first + count - 2) * 32)
    samples = grid.overlap_add(grid.spectra(audio, first, first + count))
    np.testing.assert_allclose(samples[:, 96:-96], expected, atol=1e-5)
