"""`score-audio reaper process`."""

import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import rpp
import soundfile
from click.testing import CliRunner
from fakes import NEW_LEVEL, RATE, SHARES, Job, contents, read, write_noise
from reaper_player import chunk, grid, item, outline, parse, play, project, source, track

from score_audio import ScoreAudioError, api
from score_audio.cli import main
from score_audio_reaper import register_commands
from score_audio_reaper.items import Item
from score_audio_reaper.projects import process

pytestmark = pytest.mark.usefixtures("no_slow_exporters")

SECONDS = 20


class Studio:
    """A folder with a score, two recordings and projects."""

    def __init__(self, folder):
        self.folder, self.fakes = folder, Job.inside(folder).fakes
        write_noise(folder / "patch.wav", seed=1)

    def save(self, *lines, name="song.rpp"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(project(*lines))
        return self.folder / name

    def process(self, *lines, **options):
        (outcome,) = process([self.save(*lines)], hooks=[self.fakes], **options).outcomes
        return outcome

    def hear(self, name="song.stems.rpp"):
        return play(self.folder / name, RATE, SECONDS)

    def changes(self):
        """The old project's lines that the new one lacks. The others must be there, and in order."""
        old, new = ((self.folder / name).read_bytes().splitlines(True) for name in ("song.rpp", "song.stems.rpp"))
        lost, place = [], 0
        for line in old:
            if line.split()[:1] in ([b"MUTE"], [b"TEMPO"], [b"ACT"], [b"PT"]) and new[place] != line:
                lost.append(line.decode().strip())
            else:
                place = new.index(line, place)
            place += 1
        return lost


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


def section(*lines):
    return chunk("SOURCE SECTION", "LENGTH 6", "STARTPOS 2", *lines, source("hymn.wav"))


SECOND_TAKE = "TAKE NULL", "TAKE SEL", "NAME b", "TAKEVOLPAN 0 -0.7 -1", "SOFFS 0.25", source("patch.wav")
EDITS = {
    "trimmed between samples": [
        item(1.00003, 12, "SOFFS 0.50007", "VOLPAN 0.5 0 0.8 -1", "FADEIN 1 2 0", "CHANMODE 1")
    ],
    "second take": [item(2, 12, "VOLPAN 0.5 0 0.1 -1", "SOFFS 9", "FADEOUT 1 3 0", after=SECOND_TAKE)],
    "play rate": [item(1, 10, "SOFFS 0.5", "PLAYRATE 1.25 0 0 -1")],
    "looped": [item(0, 19, "LOOP 1", "SOFFS -2")],
    "past both ends": [item(0, 19, "LOOP 0", "SOFFS -2")],
    "section": [item(1, 15, "LOOP 1", "SOFFS 1", section("OVERLAP 0"), file=None)],
    "take envelope": [item(after=[chunk("VOLENV", "EGUID {A}", "PT 0 0.2 0", "PT 9 1 0")])],
    "crossfades and a gap": [
        item(0, 4.3, "FADEOUT 1 0 0.3"),
        item(4, 3, "SOFFS 7", "FADEIN 1 0 0.3", file="patch.wav"),
        item(12, 6, "SOFFS 7"),
        item(7, 5, "MUTE 1 0"),
    ],
    "lanes": [
        *("FREEMODE 2", "LANESOLO 4 0 0 0 0 0 0 0"),
        item(0, 13, "YPOS 0 0.333333 2"),
        item(1, 13, "YPOS 0.666667 0.333333 2", file="patch.wav"),
    ],
    "playback offset": ["PLAYOFFS 0.125 0", item()],
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_new_project_sounds_the_same_and_only_its_source_items_change(studio, edit):
    outcome = studio.process(
        "PANLAW 0.7",
        track("Bus", "ISBUS 1 1", "VOLPAN 0.6 0 -1"),
        track("Quartet", "VOLPAN 1.5 0 -1", "ISBUS 2 -1", *EDITS[edit]),
        track("Reverb", "AUXRECV 1 0 0.3 0 0 0 0 0 0 -1:U 0 -1 ''"),
        chunk("EXTENSIONS"),
    )
    assert outcome.lines[0] == "saved song.stems.rpp"
    before = studio.hear("song.rpp")
    assert np.abs(before).max() > 0.01
    np.testing.assert_allclose(studio.hear(), before, atol=1e-6)
    assert set(studio.changes()) == {"MUTE 0 0"}
    names = outline(parse((studio.folder / "song.stems.rpp").read_bytes()))
    assert names[3:] == ["Quartet stems", ".Strings", "..Violin 1", "..Violin 2", "..Viola", "..Cello", ".Residual"]


@pytest.mark.parametrize("edit", ["crossfades and a gap", "play rate", "take envelope"])
def test_assignments_change_the_sound_only_where_they_should(studio, edit):
    studio.process(track("Quartet", *EDITS[edit]), assign=["viola=horn:3", "cello=tuba"])
    before, after = studio.hear("song.rpp"), studio.hear()
    start, speed = (1, 1.25) if edit == "play rate" else (0, 1)
    bars = (np.arange(SECONDS * RATE) / RATE - start) * speed
    rest = 1 + SHARES["cello"] * (NEW_LEVEL - 1)
    for where, gain in (
        ((bars < 1.9) | (bars > 3.1), rest),
        ((bars > 2.05) & (bars < 2.9), rest + SHARES["viola"] * (NEW_LEVEL - 1)),
    ):
        np.testing.assert_allclose(after[:, where], before[:, where] * gain, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_any_edit_sounds_the_same(studio, seed):
    items, start = [], 0.0
    for length, gap, offset, speed, *chances in np.random.default_rng(seed).random((5, 6)).tolist():
        other, split = chances[0] < 0.3, chances[1] < 0.6
        lines = f"SOFFS {start if split else 8 * offset}", f"PLAYRATE {1 if split else 0.5 + speed} 0 0"
        fades = "FADEIN 1 0.2 0", "FADEOUT 0 0.1 0"
        items.append(item(start, 1 + length, *lines, *fades, file="patch.wav" if other else "hymn.wav"))
        start += 0.6 + length + 2 * gap
    assert studio.process(track("Edit", *items)).status == "done"
    np.testing.assert_allclose(studio.hear(), studio.hear("song.rpp"), atol=1e-6)


def test_the_splits_of_one_item_are_heard_as_one_recording(studio):
    studio.process(track("Split", item(3, 5.5, "FADEOUT 1 0 0.5"), item(8, 8.000125, "SOFFS 5", "FADEIN 1 0 0.5")))
    (recording,) = studio.folder.glob("score-audio/*/inputs/recording.wav")
    np.testing.assert_array_equal(read(recording), read(studio.folder / "hymn.wav"))


def test_mono_and_stereo_files_may_share_an_edit_but_rates_may_not(studio):
    sound = read(studio.folder / "patch.wav")[:, 0]
    edit = track("Edit", item(0, 6), item(6, 7, file="patch.wav"))
    soundfile.write(studio.folder / "patch.wav", sound, RATE, "FLOAT")
    studio.process(edit)
    np.testing.assert_allclose(studio.hear(), studio.hear("song.rpp"), atol=1e-6)
    soundfile.write(studio.folder / "patch.wav", sound, 2 * RATE, "FLOAT")
    assert "differ in rate" in studio.process(edit).lines[0]


def test_a_folder_left_open_is_closed_without_touching_it_and_a_send_carries_every_channel(studio):
    receive = "AUXRECV 1 0 1 0 0 0 0 0 0 -1:U 0 -1 ''", chunk("AUXVOLENV", "PT 0 1 0")
    studio.process(track("Hall", "NCHAN 6", *receive, item()), track("Old", "ISBUS 1 1", "MUTESOLO 1 0 0"), track("x"))
    new = parse((studio.folder / "song.stems.rpp").read_bytes())
    assert outline(new)[:5] == ["Hall", "[Old]", ".x", ".", "Hall stems"] and studio.changes() == ["MUTE 0 0"]
    hall = new.all("TRACK")[0]
    assert (hall.entries[3].name, hall.entries[4][1], hall.entries[4][8]) == ("AUXVOLENV", "4", "3072")
    assert {each["NCHAN"][0] for each in new.all("TRACK")[4:]} == {"6"}


def test_the_tempo_map_is_replaced_only_if_asked_and_anchors_are_in_the_projects_time(studio):
    old = chunk("TEMPOENVEX", "ACT 0 -1", "VIS 1 0 1", "PT 0 80 1")
    lines = old, track("Slow", item(7, 26, "PLAYRATE 0.5 1 0"))
    outcome = studio.process(*lines, tempo_map=True, anchor="3=0:11.05")
    assert studio.fakes.anchors[0].seconds == pytest.approx(2.025)
    assert any("stretches" in line for line in outcome.lines)
    bars = grid(parse((studio.folder / "song.stems.rpp").read_bytes()))
    np.testing.assert_allclose([times[0] for _, times in bars[:5]], [0, 7, 9, 11.05, 13], atol=1e-3)
    assert studio.changes() == ["TEMPO 120 4 4", "ACT 0 -1", "PT 0 80 1", "MUTE 0 0"]
    studio.process(*lines, anchor="3=11")
    assert studio.fakes.anchors[0].seconds == 2 and studio.fakes.anchors[0].within > 0
    assert "no item of the recording plays at 2 s" in studio.process(*lines, anchor="1=2").lines[0]


def test_no_later_run_touches_a_project_or_its_media(studio):
    studio.process(edit := track("Quartet", item()), assign=["viola=horn"])
    first, files = studio.hear(), contents(studio.folder)
    studio.fakes.calls.clear()
    assert studio.process(edit, assign=["viola=horn"]).lines[0] == "song.stems.rpp is up to date"
    assert studio.fakes.calls == []
    assert studio.process(edit, assign=["viola=horn"], seed=1).lines[0] == "saved song.stems-2.rpp"
    write_noise(studio.folder / "hymn.wav", seed=5)
    assert studio.process(edit, stems="families").lines[0] == "saved song.stems-3.rpp"
    (folder,) = (studio.folder / "score-audio").iterdir()
    api.align(studio.folder / "hymn.musicxml", studio.folder / "patch.wav", folder, hooks=[studio.fakes])
    shutil.rmtree(folder / "versions")
    moved = shutil.move(studio.folder, studio.folder.with_name(f"{studio.folder.name}-moved"))
    assert (moved / "song.stems.rpp").read_bytes() == files["song.stems.rpp"]
    np.testing.assert_array_equal(play(moved / "song.stems.rpp", RATE, SECONDS), first)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([item(0, 13, "SM 0 0 + 1 2")], "the item 'take' at 0.00 s has stretch markers; glue it"),
        ([item(0, 5, section("MODE 2"), file=None)], "is reversed"),
        ([item(0, 9, "LOOP 1", section("OVERLAP 0.01"), file=None)], "loops a section with a crossfade"),
        ([item(0, 5, source("a.rpp", "RPP_PROJECT"), file=None)], "is a subproject"),
        ([item(0, 5, "ALLTAKES 1", after=SECOND_TAKE)], "plays all its takes at once"),
        ([item(0, 5, chunk("SPLS 0", "SPL 1 0.5"))], "has sample or spectral edits"),
        ([item(0, 5, "PLAYRATE 0")], "play rate out of range"),
        ([item(), item(3, 1, file="patch.wav")], "at 3.00 s lies over the item 'take' at 0.00 s"),
        ([item(0, 1e6, "LOOP 1")], "longer than 4 hours"),
        ([item(file="gone.wav")], "'gone.wav' is missing"),
        ([item("nan")], "POSITION cannot be 'nan'"),
        ([item(0, 5, "MUTE 1 0"), item(0, 5, chunk("SOURCE MIDI"), file=None)], "no track plays a sound file"),
    ],
)
def test_what_cannot_be_handled_is_named_and_nothing_is_written(studio, lines, cause):
    outcome = studio.process(track("Quartet", *lines))
    assert outcome.status == "failed" and cause in outcome.lines[0]
    assert len(list(studio.folder.iterdir())) == 4


def test_several_tracks_are_listed_and_one_may_be_chosen(studio):
    tracks = [
        track("Off", "ISBUS 1 1", "MUTESOLO 1 0 0"),
        track("Old", "ISBUS 2 -1", item()),
        track("Main", item()),
        track("Спот", item(file="patch.wav")),
        track("Picture", item(0, 5, source("a.JPG", "VIDEO"), file=None)),
    ]
    assert "recording: track 3 'Main', track 4 'Спот'; choose one with --track" in studio.process(*tracks).lines[0]
    assert "choose from track 2 'Old', track 3" in studio.process(*tracks, track="Picture").lines[0]
    for typed in ("4", "спот"):
        assert "track 4 'Спот'" in studio.process(*tracks, track=typed, dry_run=True).lines[1]


def test_several_scores_are_listed_unless_one_has_the_projects_name(studio):
    def planned(**options):
        return str(studio.process(track("Quartet", item()), dry_run=True, **options))

    shutil.copy(studio.folder / "hymn.musicxml", studio.folder / "other.xml")
    assert "several scores lie beside it: 'hymn.musicxml', 'other.xml'; choose one with --score" in planned()
    assert "Score: other.xml" in planned(score=studio.folder / "other.xml")
    (studio.folder / "other.xml").rename(studio.folder / "Song.musicxml")
    assert "Score: Song.musicxml" in planned()
    assert "no part 'tuba'" in planned(assign="tuba=horn")


@pytest.mark.parametrize(
    "stated",
    [
        "Audio Files\\Take.wav",
        "C:" + "\\long" * 60 + "\\Take.wav",
        "E:\\Jobs\\take.WAV",
        "/Volumes/x/Audio Files/take.wav",
    ],
)
def test_media_is_found_in_a_project_from_another_computer(studio, stated):
    (studio.folder / "Audio Files").mkdir()
    (studio.folder / "patch.wav").rename(studio.folder / "Audio Files/Take.wav")
    outcome = studio.process('RECORD_PATH "Audio Files" ""', track("A", item(file=stated)), dry_run=True)
    assert "1 item of Take.wav" in outcome.lines[1]


def test_a_folder_is_done_past_its_failures_without_backups_or_our_own_files(studio):
    good = track("Quartet", item(file=studio.folder / "hymn.wav"))
    for name in ("b.RPP", "b-autosave.rpp", "b.rpp-bak", "Backups/b.rpp", "._b.rpp", "-it's `Ω` \"=.rpp"):
        studio.save(good, name=name)
    (studio.folder / "a.rpp").write_bytes(project(good)[:-20])

    def statuses():
        batch = process([studio.folder, studio.folder / "b.RPP"], hooks=[studio.fakes], workers=0)
        return {outcome.name.removeprefix(f"{studio.folder}/"): outcome.status for outcome in batch.outcomes}

    first = {"-it's `Ω` \"=.rpp": "done", "a.rpp": "failed", "b-autosave.rpp": "skipped", "b.RPP": "done"}
    assert statuses() == first
    (studio.folder / "b.stems.rpp").rename(studio.folder / "mixed.rpp")
    studio.save(good, name=f"score-audio/{next((studio.folder / 'score-audio').iterdir()).name}/labels/mine.rpp")
    assert statuses() == first | {"mixed.rpp": "skipped", "-it's `Ω` \"=.stems.rpp": "skipped"}


def test_a_dry_run_shows_the_plan_and_a_summary_and_writes_nothing(studio, monkeypatch):
    hook = studio.folder / "hook.py"
    hook.write_text(f"from {register_commands.__module__} import register_commands")
    studio.save(track("Quartet", item(2)))
    monkeypatch.chdir(studio.folder)
    before = contents(studio.folder)
    words = ["--hooks", "hook.py", "reaper", "process", "song.rpp", "gone.rpp", "--dry-run", "--assign", "viola=horn"]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 1 and contents(studio.folder) == before
    assert "Recording: track 1 'Quartet', from 2.00 s to 15.00 s: 1 item of hymn.wav" in result.output
    assert "Assignments: viola=horn" in result.output
    *_, count, done, failed = result.output.splitlines()
    assert (count, done) == ("Nothing was written. 1 done, 1 failed:", "  done    song.rpp  would save song.stems.rpp")
    assert failed.startswith("  failed  gone.rpp  ")


def test_real_projects_lose_no_line_but_their_sources_mute(studio, real_data):
    """They come without media, so each file is our noise, and a project is done for the first track that can be."""
    done = 0
    for original in sorted((real_data / "reaper-projects").glob("*.[rR][pP][pP]")):
        content = re.sub(rb"(?m)^( *FILE ).*?(\r?)$", rb'\1"hymn.wav"\2', original.read_bytes())
        (studio.folder / "song.rpp").write_bytes(content)
        for number in range(1, content.count(b"<TRACK") + 1):
            (outcome,) = process(
                studio.folder / "song.rpp", track=str(number), only="viola", hooks=[studio.fakes]
            ).outcomes
            assert "fault" not in outcome.lines[0]
            if outcome.status == "done":
                assert set(studio.changes()) in ({"MUTE 0 0"}, {"MUTE 0"})
                rpp.loads((studio.folder / "song.stems.rpp").read_text("utf-8"))
                (studio.folder / "song.stems.rpp").unlink()
                done += 1
                break
    assert done >= 8


@pytest.mark.parametrize("options", [{"only": "tuba"}, {"bars": "99"}, {"anchor": "99=1"}, {"separator": "none"}])
def test_a_dry_run_refuses_the_options_that_a_real_one_would(studio, options):
    dry, real = (studio.process(track("Quartet", item()), dry_run=flag, **options) for flag in (True, False))
    assert dry == real and dry.status == "failed"


def test_a_recording_that_is_refused_leaves_nothing_beside_the_project(studio):
    studio.fakes.aligner.work = Mock(side_effect=ScoreAudioError("another piece"))
    assert "another piece" in studio.process(track("Quartet", item())).lines[0]
    assert len(list(studio.folder.iterdir())) == 4


def test_the_next_run_clears_what_a_killed_one_left_beside_the_project(studio):
    def copy_scratch(*args, **options):
        (scratch,) = studio.folder.glob(".score-audio.*")
        shutil.copytree(scratch, studio.folder / "left" / scratch.name)
        return align(*args, **options)

    align, studio.fakes.aligner.work = studio.fakes.aligner.work, copy_scratch
    quartet = track("Quartet", item())
    studio.process(quartet)
    shutil.move(next((studio.folder / "left").iterdir()), studio.folder)
    assert studio.process(quartet).lines[0] == "song.stems.rpp is up to date"
    assert not list(studio.folder.glob(".*"))


def test_a_full_disk_leaves_no_half_project(studio, monkeypatch):
    def half(path, content):
        write(path, content[: len(content) // 2] if ".stems" in path.name else content)
        if ".stems" in path.name:
            raise OSError(28, "No space left on device")

    write = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", half)
    assert "No space left" in studio.process(track("Quartet", item())).lines[0]
    assert not list(studio.folder.glob("*.stems*"))


@pytest.mark.parametrize(("flag", "warned"), [("", True), (" 0", True), (" 1", False)])
def test_an_mp3_is_played_without_its_encoders_delay_or_else_the_user_is_told(studio, flag, warned):
    (studio.folder / "take.mp3").touch()
    old = item(after=[chunk("SOURCE MP3", f'FILE "take.mp3"{flag}')], file=None)
    assert ("encoder's delay" in str(studio.process(track("Quartet", old), dry_run=True))) == warned
    (ours,) = Item.new(1).playing(Path("take.mp3"), "Original").chunk.chunks("SOURCE")
    assert ours.fields("FILE") == ["take.mp3", "1"]
