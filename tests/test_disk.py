"""Room, and copies that do not follow one another's edits, on drives of each kind."""

import os
import shutil
import stat
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from fakes import Job, contents
from hypothesis import given, settings
from hypothesis import strategies as st

from score_audio import ScoreAudioError, api, kept
from score_audio.store import disk
from score_audio.store.disk import CHUNK, Drive

pytestmark = pytest.mark.usefixtures("no_slow_exporters")

EXT4, APFS, EXFAT = Drive(False, True, True), Drive(True, True, True), Drive(False, False, False)


@pytest.fixture
def job(tmp_path):
    return Job.inside(tmp_path)


@pytest.fixture(params=["links", "copies"])
def drive(request, monkeypatch):
    monkeypatch.setattr(disk, "reflink", Mock(side_effect=OSError))
    if request.param == "copies":
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    return request.param


def edit_in_place(path):
    with path.open("r+b") as file:
        file.seek(1000)
        file.write(b"edited")


def test_a_result_edited_in_place_changes_nothing_that_is_kept(job, drive):
    kept(job.run("viola=horn").project)
    project = job.run("viola=horn", "cello=tuba").project
    kept(project)
    before = contents(job.out / "kept"), contents(job.out / "versions")
    for path in (project.stems["viola"], project.revoiced["viola", "horn"], project.recording_path, project.mix):
        edit_in_place(path)
    assert (contents(job.out / "kept"), contents(job.out / "versions")) == before


def test_a_kept_file_edited_in_place_changes_no_result_and_is_never_replaced(job, drive):
    project = job.run("viola=horn").project
    stem, mine = project.stems["viola"].read_bytes(), kept(project).stems["viola"]
    edit_in_place(mine)
    result = job.run("viola=flute")
    assert "separate" in result.reused
    assert kept(result.project).stems["viola"].read_bytes() == stem != mine.read_bytes()
    assert (result.versions[0] / "stems/viola.wav").read_bytes() == stem


def test_versions_share_the_kept_stems_where_they_can_and_those_are_read_only(job, drive):
    stem = kept(job.run("viola=horn").project).stems["cello"]
    [version] = job.run("viola=flute").versions
    assert contents(version / "stems") == contents(job.out / "stems")
    assert stem.samefile(version / "stems/cello.wav") == (drive == "links") == (not stem.stat().st_mode & stat.S_IWUSR)
    assert (job.out / "stems/cello.wav").stat().st_mode & stat.S_IWUSR


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from([b"\0", b"x"]), st.sampled_from([1, CHUNK, CHUNK + 1])), max_size=3))
def test_a_copy_is_exact_wherever_the_silence_lies(tmp_path_factory, runs):
    folder, data = tmp_path_factory.mktemp("copy"), b"".join(byte * length for byte, length in runs)
    with (folder / "a").open("wb") as file:
        for byte, length in runs:
            file.truncate(file.seek(length, os.SEEK_CUR)) if byte == b"\0" else file.write(byte * length)
    disk.copy(folder / "a", folder / "b")
    assert (folder / "b").read_bytes() == data


@pytest.fixture
def room(job, monkeypatch):
    def leave(recordings, drive):
        free = recordings * job.recording.stat().st_size
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
        monkeypatch.setattr(Drive, "probe", lambda _: drive)

    return leave


def test_a_job_that_will_not_fit_is_refused_at_once_and_finished_stages_need_no_room(job, room):
    room(4, APFS)
    with pytest.raises(ScoreAudioError, match=r"need about 5\.\d MB .* has 3\.3 MB free"):
        job.do(api.separate)
    assert job.fakes.calls == []
    assert not job.out.exists()
    job.do(api.separate, only="viola")
    assert job.run("viola=horn", only="viola").project.mix


@pytest.mark.parametrize(
    ("command", "options", "fits", "too_small"),
    [(api.run, {}, APFS, EXT4), (api.separate, {"bars": "2-3"}, EXT4, EXFAT)],
)
def test_copies_and_silence_count_on_a_drive_where_they_take_room(job, room, command, options, fits, too_small):
    recordings = 4 if options else 8
    room(recordings, too_small)
    with pytest.raises(ScoreAudioError, match="make room"):
        job.do(command, **options)
    room(recordings, fits)
    assert job.do(command, **options).project.stems


def test_a_run_that_lacks_room_only_for_its_copies_points_to_separate(job, room):
    room(8, EXT4)
    with pytest.raises(ScoreAudioError, match="or use `separate`"):
        job.run()
    assert job.do(api.separate).project.stems


def test_a_version_counts_on_a_drive_without_hard_links(job, room):
    kept(job.run("viola=horn").project)
    room(4, EXFAT)
    with pytest.raises(ScoreAudioError, match="make room"):
        job.run("viola=flute")
    room(4, EXT4)
    assert job.run("viola=flute").versions
