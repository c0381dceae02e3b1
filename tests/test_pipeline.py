import csv
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from fakes import NEW_LEVEL, RATE, SHARES, Job, contents, read, write_noise
from hypothesis import given, settings
from hypothesis import strategies as st

from score_audio import Project, ScoreAudioError, api, hookimpl

EVERYTHING = ["align", "separate", "revoice", "export"]


pytestmark = pytest.mark.usefixtures("no_slow_exporters")


@pytest.fixture
def job(tmp_path):
    return Job.inside(tmp_path)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_stems_have_the_recordings_shape_and_add_up_to_it(job):
    stems = job.do(api.separate).project.stems
    assert list(stems) == [*SHARES, "residual"]
    assert {(soundfile.info(p).subtype, soundfile.info(p).samplerate) for p in stems.values()} == {("FLOAT", RATE)}
    np.testing.assert_allclose(sum(map(read, stems.values())), read(job.recording), atol=1e-7)


def test_the_alignment_is_stored_whole_and_as_a_table(job):
    job.do(api.align)
    alignment = Project.open(job.out).alignment
    assert alignment == job.fakes.aligner(api.inspect(job.score), None, progress=None)
    rows = list(csv.reader((job.out / "notes.csv").read_text().splitlines()))
    assert rows[0] == ["part", "bar", "quarter", "pitch", "onset", "offset", "confidence"]
    assert len(rows) == 1 + 128
    assert ["viola", "2", "5.0", "54", "1.25", "1.5", "1.0"] in rows


def test_the_mix_has_the_old_part_out_and_the_new_one_in(job):
    project = job.run("Viola=Horn").project
    recording, viola = read(job.recording), read(project.stems["viola"])
    np.testing.assert_allclose(read(job.out / "revoiced/viola.horn.wav"), viola * NEW_LEVEL, atol=1e-7)
    np.testing.assert_allclose(read(project.mix), recording - viola + viola * NEW_LEVEL, atol=1e-6)


def test_the_revoicer_gets_the_new_notes_with_the_old_times_and_tuning(job):
    project = job.run("violin-1=tuba").project
    old = [played for played in project.alignment.notes if played.part == "violin-1"]
    [new] = job.fakes.replayed
    assert [(n.onset, n.offset, n.cents, n.note.pitch - n.note.shift) for n in new] == [
        (n.onset, n.offset, n.cents, n.note.pitch) for n in old
    ]
    assert any(played.note.shift for played in new)


def test_remarks_on_playability_are_only_for_the_bars_that_were_heard(job):
    assert "bars 1–12 an octave lower" in " ".join(job.run("violin-1=tuba").remarks)
    whole = job.fakes.aligner(api.inspect(job.score), None, progress=None)
    job.fakes.aligner.work = lambda *_, **__: replace(whole, bars=whole.bars[:9])
    assert "bars 1–9 an octave lower" in " ".join(job.run("violin-1=tuba", force=True).remarks)


def test_passages_share_a_file_and_leave_the_other_bars_untouched(job):
    project = job.run("viola=horn:2-3", "viola=horn:7").project
    assert names(job.out / "revoiced") == ["viola.horn.wav"]
    assert {played.note.bar for played in job.fakes.replayed[0]} == {1, 2, 6}
    taken = (read(project.mix) - read(job.recording))[:, 0] / read(project.stems["viola"])[:, 0] / (NEW_LEVEL - 1)
    for start, stop, share in [(0, 0.95, 0), (1, 2.95, 1), (3, 5.95, 0), (6, 6.95, 1), (7, 13, 0)]:
        np.testing.assert_allclose(taken[int(start * RATE) : int(stop * RATE)], share, atol=1e-3)
    assert np.abs(np.diff(taken)).max() < 0.01


def test_passages_that_meet_take_out_just_what_one_long_one_does(job):
    whole = read(job.run("viola=horn:2-6").project.mix)
    np.testing.assert_allclose(read(job.run("viola=horn:2-3", "viola=flute:4-6").project.mix), whole, atol=1e-6)


def test_a_part_that_was_not_heard_is_refused_before_separating(job):
    job.fakes.unheard = {"viola"}
    with pytest.raises(ScoreAudioError, match="viola=horn has nothing to replay"):
        job.run("viola=horn")
    assert job.fakes.calls == ["align"]


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        (lambda job: None, []),
        (lambda job: job.recording.touch(), []),
        (lambda job: write_noise(job.recording, seed=1), EVERYTHING),
        (lambda job: job.score.write_text(job.score.read_text().replace("<step>E", "<step>A")), EVERYTHING),
        (lambda job: job.score.write_text(job.score.read_text() + "<!-- layout -->"), ["export"]),
        (lambda job: setattr(job.fakes.aligner, "version", "2"), EVERYTHING),
        (lambda job: setattr(job.fakes.separator, "version", "2"), EVERYTHING[1:]),
        (lambda job: setattr(job.fakes.revoicer, "version", "2"), EVERYTHING[2:]),
        (lambda job: (job.out / "notes.csv").unlink(), ["align"]),
        (lambda job: (job.out / "stems/cello.wav").unlink(), ["separate"]),
        (lambda job: shutil.rmtree(job.out / "revoiced"), ["revoice"]),
        (lambda job: (job.out / "mix.wav").unlink(), []),
        (lambda job: shutil.rmtree(job.out / "links"), ["export"]),
    ],
)
def test_only_what_depends_on_a_change_is_redone(job, change, redone):
    job.run("viola=horn")
    before = contents(job.out)
    change(job)
    job.run("viola=horn")
    assert job.fakes.calls == redone
    assert {name for name in contents(job.out) if not name.startswith("versions")} == set(before)


def test_another_seed_or_assignment_costs_only_its_own_revoicing(job):
    job.run("viola=horn")
    job.run("viola=horn", seed=1)
    assert job.fakes.calls == ["revoice", "export"]
    job.run("cello=bassoon", "viola=horn", seed=1)
    assert job.fakes.calls == ["revoice", "export"]


def test_a_replaced_take_becomes_a_version_whose_links_still_work(job):
    horn = read(job.run("viola=horn").project.mix)
    [version] = job.run("cello=tuba").versions
    assert version == job.out / "versions/01-viola.horn"
    assert names(job.out / "revoiced") == ["cello.tuba.wav"]
    stem = read(job.out / "stems/viola.wav")
    write_noise(job.recording, seed=1)
    job.run("cello=tuba")
    assert np.array_equal(read(version / "mix.wav"), horn)
    assert np.array_equal(read(version / "stems/viola.wav"), stem)
    assert all((version / "links" / link).is_file() for link in (version / "links/links.txt").read_text().split())
    assert Project.open(version).revoiced == {("viola", "horn"): version / "revoiced/viola.horn.wav"}


def test_earlier_commands_leave_a_finished_folder_alone(job):
    job.run("viola=horn")
    before = contents(job.out)
    job.do(api.align)
    job.do(api.separate)
    assert contents(job.out) == before


def test_a_run_with_no_assignments_has_no_mix(job):
    job.run("viola=horn")
    result = job.run()
    assert result.project.mix is None
    assert not (job.out / "mix.wav").exists()
    assert (result.versions[0] / "mix.wav").exists()


def test_no_stale_stem_is_left(job):
    job.do(api.separate)
    job.score.write_text(job.score.read_text().replace("Violin 2", "Fiddle"))
    job.do(api.separate)
    assert names(job.out / "stems") == ["cello.wav", "fiddle.wav", "residual.wav", "viola.wav", "violin-1.wav"]
    write_noise(job.recording, seed=1)
    job.do(api.align)
    assert not (job.out / "stems").exists()
    assert ["viola.wav" in names(version / "stems") for version in (job.out / "versions").iterdir()] == [True, True]


@pytest.mark.parametrize("name", ["stems/viola.wav", "alignment.json", "links/links.txt", "revoiced/viola.flute.wav"])
def test_a_file_that_the_user_edited_or_put_in_the_way_is_kept(job, name):
    job.run("viola=horn")
    (job.out / name).write_bytes(b"mine")
    (job.out / "stems/extra.txt").write_bytes(b"also mine")
    result = job.run("viola=flute")
    assert b"mine" in [contents(version).get(name) for version in result.versions]
    assert (job.out / name).read_bytes() != b"mine"
    assert (job.out / "stems/extra.txt").read_bytes() == b"also mine"


def test_an_edited_export_stays_until_something_replaces_it(job):
    job.run("viola=horn")
    (job.out / "links/links.txt").write_text("mine")
    assert not job.run("viola=horn").versions
    [version] = api.export("links", job.out, hooks=[job.fakes]).versions
    assert (version / "links/links.txt").read_text() == "mine"
    assert "viola.horn" in (job.out / "links/links.txt").read_text()
    job.run("viola=horn")
    assert job.fakes.calls == []


def test_a_folder_copied_elsewhere_is_still_fresh_and_exports_without_its_inputs(job, tmp_path):
    job.run("viola=horn")
    job.out = shutil.copytree(job.out, tmp_path / "far/away", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "out")
    job.recording = job.recording.rename(tmp_path / "renamed.wav")
    assert not job.run("viola=horn").versions
    assert job.fakes.calls == []
    given = [path.read_bytes() for path in (job.score, job.recording)]
    job.score.unlink()
    job.recording.unlink()
    project = api.export("links", job.out, hooks=[job.fakes]).project
    assert [project.score_path.read_bytes(), project.recording_path.read_bytes()] == given


def test_a_folder_runs_again_from_its_own_copies_of_the_inputs(job):
    job.score.write_bytes(job.score.read_bytes().replace(b"Old Hundredth", b""))  # many scores have no title
    project = job.run("viola=horn").project
    job.score, job.recording = project.score_path, project.recording_path
    before = contents(job.out / "inputs")
    job.run("viola=flute")
    assert job.fakes.calls == ["revoice", "export"]
    assert api.export("links", job.out, hooks=[job.fakes]).exports["links"]
    assert contents(job.out / "inputs") == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_need_not_be_utf8(job):
    job.recording = job.recording.rename(job.recording.with_name(os.fsdecode(b"caf\xe9.wav")))
    job.do(api.align)
    assert job.do(api.align).reused == ("align", "export labels")


def test_a_folder_of_format_1_opens_exports_and_runs_again(job):
    """Every release must pass this on tests/format-1 as it is, so never make that folder again."""
    shutil.copytree(Path(__file__).with_name("format-1"), job.out, copy_function=shutil.copy)
    project = api.export("midi", job.out).project
    assert [str(change.assignment) for change in project.reassignment.changes] == ["viola=horn:2-3"]
    assert (len(project.alignment.notes), project.alignment.bars[2].onset) == (128, 2.1)
    np.testing.assert_allclose(sum(map(read, project.stems.values())), read(project.recording_path))
    mix = project.mix.read_bytes()
    job.score, job.recording = project.score_path, project.recording_path
    assert job.run("cello=tuba").project.mix.read_bytes() != mix
    assert mix in contents(job.out / "versions").values()


def test_export_refuses_a_folder_that_lacks_a_stem(job):
    job.run("viola=horn")
    (job.out / "stems/cello.wav").unlink()
    with pytest.raises(ScoreAudioError, match=r"cello\.wav is missing"):
        api.export("links", job.out, hooks=[job.fakes])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format=2, stages="new"), "upgrade"),
        (lambda manifest: manifest.pop("format"), "another program's"),
        (lambda m: m["stages"]["align"]["files"].update({"../x": m["stages"]["mix"]["files"]["mix.wav"]}), "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(job, edit, message):
    job.run("viola=horn")
    manifest = json.loads((job.out / "project.json").read_text())
    edit(manifest)
    (job.out / "project.json").write_text(json.dumps(manifest))
    with pytest.raises(ScoreAudioError, match=message):
        job.run("viola=flute")


def test_a_folder_may_hold_the_inputs_and_the_systems_litter(job):
    job.out = job.score.parent
    (job.out / ".DS_Store").touch()
    before = contents(job.out)
    job.run("viola=horn")
    job.run("viola=flute")
    assert before.items() <= contents(job.out).items()


@pytest.mark.parametrize("name", ["mix.wav", "stems/viola.wav", "inputs/recording.wav", "links/take.wav"])
@pytest.mark.parametrize("linked", [False, True])
def test_an_input_among_the_results_is_never_touched(job, name, linked):
    job.run("viola=horn")
    write_noise(job.out / name, seed=1)
    before = contents(job.out)
    job.recording = job.out / name
    if linked:
        job.recording = job.out.parent / "link.wav"
        job.recording.symlink_to(job.out / name)
    with pytest.raises(ScoreAudioError, match="lies where results are written"):
        job.run("viola=flute")
    assert contents(job.out) == before


def test_an_input_in_the_folder_is_known_under_another_name(job, tmp_path_factory):
    """As when it is typed in another letter case, on Windows or macOS."""
    job.out, typed = job.score.parent, tmp_path_factory.mktemp("typed") / "HYMN.wav"
    typed.hardlink_to(job.recording)
    job.recording = typed
    assert job.do(api.align).project.alignment.notes


def test_a_second_run_on_a_busy_folder_is_refused(job):
    class Rival:
        @hookimpl
        def after_align(self):
            with pytest.raises(ScoreAudioError, match="another run is using"):
                Job(job.score, job.recording, job.out).run("cello=tuba")

    assert list(job.run("viola=horn", hooks=[Rival()]).project.revoiced) == [("viola", "horn")]


@pytest.mark.parametrize("block", [np.zeros((2, 5)), np.zeros((1, 13 * RATE + 1)), np.full((2, 13 * RATE + 1), np.nan)])
def test_a_stage_that_gives_bad_sound_leaves_the_folder_as_it_was(job, block):
    job.run("viola=horn")
    before = contents(job.out)
    job.fakes.revoicer.work = lambda *_, **__: [block]
    with pytest.raises(ScoreAudioError, match="plugin 'Fakes' failed in re-voicer 'compact'"):
        job.run("viola=flute")
    assert contents(job.out) == before


ASSIGNMENTS = st.lists(st.sampled_from(["viola=horn:1-4", "viola=flute:5", "cello=tuba"]), unique=True)


@settings(max_examples=12)
@given(history=st.lists(st.tuples(ASSIGNMENTS, st.integers(0, 1), st.integers(0, 1)), min_size=2, max_size=4))
def test_results_never_depend_on_the_folders_history(tmp_path_factory, history):
    used, fresh = (Job.inside(tmp_path_factory.mktemp("history")) for _ in range(2))
    for job, runs in ((used, history), (fresh, history[-1:])):
        for assign, seed, take in runs:
            write_noise(job.recording, seed=take)
            job.run(*assign, seed=seed)
    expected = contents(fresh.out)
    assert {name for name in contents(used.out) if not name.startswith("versions")} == set(expected)
    made = [name for name in expected if not name.startswith(("project.json", "inputs"))]
    assert [name for name in made if (used.out / name).read_bytes() != expected[name]] == []


@pytest.mark.parametrize("existing", [False, True])
def test_a_refused_run_leaves_no_folder_of_its_own_behind(job, existing):
    job.out = job.out / "deeper"
    if existing:
        job.out.mkdir(parents=True)
    before = sorted(job.score.parent.rglob("*"))
    job.fakes.aligner.work = Mock(side_effect=ScoreAudioError("another piece"))
    with pytest.raises(ScoreAudioError, match="another piece"):
        job.run()
    assert sorted(job.score.parent.rglob("*")) == before
