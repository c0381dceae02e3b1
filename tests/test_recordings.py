"""Recordings as users have them, through the real stages."""

import numpy as np
import pytest
import soundfile
import soxr
from fakes import read
from sound_files import encode

from score_audio import api
from score_audio.demo.performance import RATE, beat_times, render
from score_audio.demo.piece import PHRASE, musicxml

BEATS = beat_times(48)

pytestmark = pytest.mark.usefixtures("no_slow_exporters")


@pytest.fixture(scope="module")
def phrase(tmp_path_factory):
    score = tmp_path_factory.mktemp("phrase") / "hymn.musicxml"
    score.write_bytes(musicxml())
    return score, render(api.inspect(score), lambda _: None).samples[:, : round(BEATS[PHRASE] * RATE)]


def surround(sound):
    return np.vstack([sound, sound[:1] / 2, sound[:1] * 0, sound / 3])


def with_a_dropout(sound):
    return sound * (np.abs(np.arange(sound.shape[1]) / RATE - 2.6) > 0.4)


@pytest.mark.parametrize(
    ("name", "rate", "change"),
    [
        ("mono.aiff", 8000, lambda sound: sound[:1]),
        ("clipped.flac", 192000, lambda sound: np.clip(12 * sound[:1], -0.8, 0.8)),
        ("quiet.wav", 22050, lambda sound: sound / 1000),
        ("dropout.mp3", 44100, with_a_dropout),
        ("one-sided.ogg", 32000, lambda sound: sound * [[1], [0]]),
        ("opposed.opus", 48000, lambda sound: sound * [[1], [-1]]),
        ("surround.mp4", 48000, surround),
    ],
)
def test_an_ordinary_recording_gives_stems_in_time_with_it_and_a_horn_at_the_violas_level(
    phrase, tmp_path, name, rate, change
):
    score, sound = phrase
    sound = soxr.resample(change(sound).T, RATE, rate)
    project = api.run(score, encode(tmp_path / name, sound.T, rate), tmp_path / "out", assign="viola=horn").project
    assert soundfile.info(project.mix).samplerate == rate
    total, viola = sum(map(read, project.stems.values())), read(project.stems["viola"])
    assert total.shape == sound.shape
    assert np.std(total - sound) < 0.1 * sound.std()  # what the codec lost
    played = [note for note in project.alignment.notes if note.note.quarter < PHRASE]
    assert sum(abs(note.onset - BEATS[int(note.note.quarter)]) < 0.1 for note in played) >= 28  # of 32
    assert 0.25 < viola.std() / sound.std() < 0.75
    assert 0.5 < read(project.revoiced["viola", "horn"]).std() / viola.std() < 2
