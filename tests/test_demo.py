"""The whole job, with the real stages."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from fakes import Job, contents, read

from score_audio import Project, ScoreAudioError, api
from score_audio.cli import main
from score_audio.demo.performance import beat_times


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(main, ["demo", "-o", str(folder), "--traceback"], catch_exceptions=False)
    return Project.open(folder), result.stdout


def test_the_demo_says_that_it_is_rendered_and_ends_with_the_files_to_play(demo):
    project, output = demo
    assert "rendered" in output.splitlines()[0]
    files = [project.recording_path, project.mix, project.revoiced["viola", "horn"]]
    assert all(file.name in line for file, line in zip(files, output.splitlines()[-3:], strict=True))
    assert project.channels == 2 and 15 < project.frames / project.rate < 25
    assert list(project.folder.glob("reaper/*.rpp")) and list(project.folder.glob("musescore/*.musicxml"))


def test_the_demos_notes_are_found_where_they_were_played(demo):
    notes, beats = demo[0].alignment.notes, beat_times(48)
    assert len(notes) == 128
    assert np.mean([abs(played.onset - beats[int(played.note.quarter)]) < 0.1 for played in notes]) > 0.85


def test_the_horn_takes_the_violas_place_at_its_level(demo):
    project = demo[0]
    recording, viola, horn = map(read, [project.recording_path, project.stems["viola"], *project.revoiced.values()])
    np.testing.assert_allclose(sum(map(read, project.stems.values())), recording, atol=1e-5)
    np.testing.assert_allclose(read(project.mix), recording - viola + horn, atol=1e-5)
    assert 0.25 < viola.std() / recording.std() < 0.75  # it is one of four equal players
    assert 0.5 < horn.std() / viola.std() < 2


def test_transfer_replays_the_start_of_the_viola_stem_with_no_score(demo, tmp_path, monkeypatch):
    project = demo[0]
    monkeypatch.chdir(tmp_path)
    viola = read(project.stems["viola"])[: 3 * project.rate]
    soundfile.write("viola.flac", viola, project.rate)
    result = CliRunner().invoke(main, ["transfer", "viola.flac", "--to", "horn", "-o", "new/horn.wav", "--gain", "-6"])
    assert result.stdout.endswith("Play:\n  new/horn.wav\n")
    assert list(contents(tmp_path / "new")) == ["horn.wav"]
    horn = read("new/horn.wav")
    assert horn.shape == viola.shape and 0.35 < horn.std() / viola.std() < 0.7


def test_a_second_demo_changes_nothing_and_does_not_load_torch(demo):
    folder = demo[0].folder
    before = contents(folder)
    code = "import sys; from score_audio import api; api.demo(sys.argv[1]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, folder]).returncode == 0
    assert contents(folder) == before


def test_the_demo_does_not_replace_a_users_results(tmp_path):
    job = Job.inside(tmp_path)
    job.do(api.align)
    with pytest.raises(ScoreAudioError, match="another recording"):
        api.demo(job.out)


def test_the_api_example_in_the_docs_runs(demo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo[0].folder, "out")
    shutil.copy(demo[0].score_path, "quartet.musicxml")
    shutil.copy(demo[0].recording_path, "quartet.wav")
    docs = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", docs, re.S)[1], {})
    assert "the same, with viola=horn:5-8" in capsys.readouterr().out
