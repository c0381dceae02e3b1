"""Every hook is tested through its example in the docs."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from fakes import Job, read

from score_audio import ScoreAudioError, api, hookimpl, hookspecs
from score_audio.cli import main

DOCS = Path(__file__).parents[1] / "docs"
HOOKS = [name for name, value in vars(hookspecs).items() if hasattr(value, "score_audio_spec")]
EXAMPLES = dict(re.findall(r"^## (\w+)\n\n```python\n(.*?)```", (DOCS / "plugins.md").read_text("utf-8"), re.S | re.M))


@pytest.fixture
def job(tmp_path):
    return Job.inside(tmp_path)


@pytest.fixture
def example(request, tmp_path):
    """The docs' example for the hook that the test is named after, as a hooks file."""
    [hook] = [hook for hook in HOOKS if request.node.name.startswith(f"test_{hook}_")]
    (tmp_path / "example.py").write_text(EXAMPLES[hook])
    return tmp_path / "example.py"


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_has_docs_and_a_test(hook):
    assert f"def {hook}(" in EXAMPLES.get(hook, "")
    assert any(name.startswith(f"test_{hook}_") for name in globals())


def test_register_score_readers_adds_a_suffix(example, tmp_path):
    (tmp_path / "tune.PITCHES").write_text("60 62 64")
    [part] = api.inspect(tmp_path / "tune.PITCHES", hooks=[example]).parts
    assert [note.pitch for note in part.notes] == [60, 62, 64]


@pytest.mark.parametrize("kind", [str, Path])
def test_register_separators_in_one_file_needs_no_list(example, kind):
    assert "even" in api.plugins(hooks=kind(example)).offers["separator"]


def test_register_aligners_adds_a_choice(example, job):
    alignment = job.do(api.align, aligner="metronome", hooks=[example]).project.alignment
    assert alignment.bars[-1].offset == pytest.approx(13, abs=0.01)


def test_register_separators_adds_a_choice(example, job):
    stems = job.do(api.separate, separator="even", hooks=[example]).project.stems
    assert np.array_equal(read(stems["cello"]), read(job.recording) / 4)


def test_register_aligners_and_separators_serve_evaluate_too(example, job, tmp_path):
    (tmp_path / "even.py").write_text(EXAMPLES["register_separators"])
    for part in ("violin-1", "violin-2", "viola", "cello"):
        shutil.copy(job.recording, tmp_path / f"{part}.wav")
    found = api.evaluate(tmp_path, aligner="metronome", separators="even", hooks=[example, tmp_path / "even.py"])
    assert found.mean("even").whole > 60  # the tracks are alike, so an equal share is exact


def test_register_revoicers_adds_a_choice(example, job):
    project = job.run("viola=horn", revoicer="tacet", hooks=[example]).project
    assert np.array_equal(read(project.mix), read(job.recording) - read(project.stems["viola"]))


def test_register_exporters_adds_a_folder_that_outlives_the_plugin(example, job):
    [cues] = job.run("viola=horn", hooks=[example]).exports["cues"]
    job.run("viola=horn")
    assert cues == job.out / "cues/bars.txt"
    assert cues.read_text().startswith("0.0 s: bar 1\n")
    [version] = job.run("viola=flute").versions
    assert (version / "cues/bars.txt").exists() and not cues.exists()


def test_register_installers_is_given_a_command_that_works_from_anywhere(example, tmp_path):
    result = CliRunner().invoke(main, ["install", "launcher", "--to", str(tmp_path), "--hooks", str(example)])
    assert result.output == f"Run it with: sh {tmp_path / 'score-audio.sh'}\n"
    (tmp_path / "click.py").write_text("raise SystemExit('the wrong module')")
    assert b"version" in subprocess.check_output(["/bin/sh", "score-audio.sh", "--version"], cwd=tmp_path, env={})


def test_register_exporters_runs_again_once_its_file_is_edited(example, job):
    job.run(hooks=[example])
    example.write_text(example.read_text().replace("s: bar", "s: measure"))
    assert "measure" in job.run(hooks=[example]).exports["cues"][0].read_text()


def test_register_commands_adds_a_command(example, job):
    assert CliRunner().invoke(main, ["--hooks", str(example), "title", str(job.score)]).output == "Old Hundredth\n"
    assert "Print a score's title." in CliRunner().invoke(main, ["--hooks", str(example), "--help"]).output


def test_after_align_is_called_for_a_reused_stage_too(example, job, capsys):
    for _ in range(2):
        job.do(api.align, hooks=[example])
    assert capsys.readouterr().out == "The last bar ends at 12.0 s\n" * 2


def test_after_separate_sees_the_stems(example, job, capsys):
    job.do(api.separate, hooks=[example])
    assert capsys.readouterr().out == "Stems: violin-1.wav violin-2.wav viola.wav cello.wav residual.wav\n"


def test_after_mix_sees_the_mix(example, job, capsys):
    job.run("viola=horn", hooks=[example])
    assert capsys.readouterr().out == "Ready to play: mix.wav\n"


def test_a_hook_that_raises_is_named_and_finished_stages_are_kept(job):
    class Clumsy:
        @hookimpl
        def after_separate(self):
            raise RuntimeError("two\nlines")

    with pytest.raises(ScoreAudioError, match=r"^plugin 'Clumsy' failed in after_separate: RuntimeError: two lines$"):
        job.run("viola=horn", hooks=[Clumsy()])
    assert job.run("viola=horn").reused == ("align", "export labels", "separate")


def test_an_exporter_that_raises_leaves_nothing_and_stops_no_other(job):
    def half_done(project, folder):
        (folder / "half").touch()
        raise KeyError("oops")

    class Clumsy:
        @hookimpl
        def register_exporters(self, register):
            register("musescore", half_done)

    with pytest.raises(ScoreAudioError, match="plugin 'Clumsy' failed in exporter 'musescore'"):
        job.run("viola=horn", hooks=[Clumsy()])
    assert (job.out / "links/links.txt").exists() and not (job.out / "musescore").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def broken(", "SyntaxError"),
        ("def after_align(project): pass", "has no hooks"),
        ("@hookimpl\ndef after_alignment(project): pass", "unknown hook"),
        ("@hookimpl\ndef after_align(folder): pass", "folder"),
        ("@hookimpl\ndef register_exporters(register): register('../up', print)", "cannot name"),
        ("@hookimpl\ndef register_exporters(register): register('stems', print)", "name is taken"),
        ("@hookimpl\ndef register_exporters(register): register('x', 'no_such_module:x')", "no_such_module"),
    ],
)
def test_a_faulty_hooks_file_is_named_before_any_work(job, tmp_path, code, message):
    (tmp_path / "faulty.py").write_text(f"from score_audio import hookimpl\n{code}")
    with pytest.raises(ScoreAudioError, match=rf"faulty\.py.*{message}"):
        job.run("viola=horn", hooks=[tmp_path / "faulty.py"])
    assert job.fakes.calls == []


def test_plugins_last_for_one_call(job):
    assert "links" in api.plugins(hooks=[job.fakes]).offers["exporter"]
    assert "links" not in api.plugins().offers["exporter"]
