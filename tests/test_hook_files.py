"""The files in hooks/, used as a user would."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from av.filter.loudnorm import stats
from fakes import RATE, SHARES, Job, read

from score_audio import ScoreAudioError, api

ROOT = Path(__file__).parents[1]
HOOKS = ROOT / "hooks"

pytestmark = pytest.mark.usefixtures("no_slow_exporters")


@pytest.fixture
def job(tmp_path):
    return Job.inside(tmp_path)


@pytest.mark.parametrize("file", sorted(HOOKS.glob("*.py")), ids=lambda file: file.stem)
def test_every_file_has_docs_and_a_test(file):
    assert f"`{file.name}`" in (ROOT / "docs/plugins.md").read_text("utf-8")
    assert any(name.startswith(f"test_{file.stem}_") for name in globals())


def test_practice_tracks_have_each_stem_in_front_and_left_out(job):
    job.run(group="violins=violin-1,violin-2", hooks=[HOOKS / "practice_tracks.py"])
    recording, share = read(job.recording), SHARES["viola"]
    assert len(list((job.out / "practice").iterdir())) == 6
    np.testing.assert_allclose(read(job.out / "practice/viola.minus.flac"), recording * (1 - share), atol=1e-4)
    lead = recording * (share + (1 - share) / 4)
    np.testing.assert_allclose(read(job.out / "practice/viola.lead.flac"), lead, atol=1e-4)


def test_practice_tracks_ask_for_stems(job):
    job.do(api.align)
    with pytest.raises(ScoreAudioError, match="run `separate` first"):
        api.export("practice", job.out, hooks=[HOOKS / "practice_tracks.py"])


@pytest.mark.parametrize(("level", "assign"), [(0.01, "viola=horn"), (0.9, ())])
def test_mix_mp3_has_the_standard_loudness(job, level, assign):
    tone = level * np.sin(2 * np.pi * 440 * np.arange(13 * RATE) / RATE)
    soundfile.write(job.recording, np.c_[tone, tone], RATE)
    [path] = job.do(api.run, assign=assign, seed=1, hooks=[HOOKS / "mix_mp3.py"]).exports["mp3"]
    with av.open(path) as mp3:
        assert mp3.duration / av.time_base == pytest.approx(13, abs=0.1)
        assert float(json.loads(stats("", mp3.streams.audio[0]))["input_i"]) == pytest.approx(-16, abs=0.7)


def test_bar_subtitles_are_read_back_by_ffmpeg_with_the_users_text_intact(job):
    job.score.write_text(job.score.read_text().replace('number="2"', 'number="2&lt;i&gt; --&gt;"'))
    job.do(api.align)
    [path] = api.export("subtitles", job.out, hooks=[HOOKS / "bar_subtitles.py"]).exports["subtitles"]
    with av.open(path) as subtitles:
        cues = [(packet.pts, packet.duration, bytes(packet)) for packet in subtitles.demux() if packet.size]
    assert len(cues) == 12
    assert cues[1] == (1000, 1000, b"bar 2&lt;i&gt; --&gt;")
