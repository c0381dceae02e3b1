"""The ReaScripts, as installed, under real Lua and against a strict fake of REAPER (reaper_fake.lua)."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from fakes import NEW_LEVEL, RATE, SHARES, Job, contents, read
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from reaper_player import item, outline, parse, play, project, track
from score_files import write_held_notes

from score_audio import ScoreAudioError, api
from score_audio_reaper import register_installers
from score_audio_reaper.export import export_project
from score_audio_reaper.install import install
from score_audio_reaper.lua import literal
from score_audio_reaper.mailbox import serve

LUAS = [name for name in ("lua5.4", "lua5.3") if shutil.which(name)]  # REAPER 7 and 6
pytestmark = [pytest.mark.skipif(not LUAS, reason="Lua is not installed"), pytest.mark.usefixtures("no_slow_exporters")]

TESTS = Path(__file__).parent
SEPARATE, REVOICE, PROCESS = (
    f"score-audio - {name}.lua"
    for name in ("Separate the selected item", "Re-voice the selected stem", "Process the project")
)
HOOKS = """
import time
from fakes import Fakes
from score_audio import hookimpl

fakes = Fakes()
register_aligners, register_separators = fakes.register_aligners, fakes.register_separators
register_revoicers, register_exporters = fakes.register_revoicers, fakes.register_exporters

def stall(*_, progress, **__):
    while True:
        progress(0.5)
        time.sleep(0.01)

if STALL:
    fakes.separator.work = stall
"""
QUARTET = track("Quartet", "VOLPAN 0.5 0 -1", item(2, 13, "SEL 1", "FADEIN 1 1 0"))
STEMS = ["Quartet stems", ".Strings", "..Violin 1", "..Violin 2", "..Viola", "..Cello", ".Residual"]


class Reaper:
    def __init__(self, folder):
        self.folder, self.resources = folder / "-Ω's $(song) `1`", folder / "REAPER's Ω $HOME; %x% &"
        self.folder.mkdir()
        self.job, self.file = Job.inside(self.folder), self.folder / 'a "song"\n.rpp'
        (self.folder / "fake stages.py").write_text(HOOKS.replace("STALL", "False"))
        (self.folder / "stalled.py").write_text(HOOKS.replace("STALL", "True"))
        api.install("reaper", to=self.resources, hooks=[sys.modules[register_installers.__module__]])
        self.scripts, self.tracks, self.lua = self.resources / "Scripts/score-audio", [QUARTET], LUAS[0]

    def run(self, script, *typed, options="", deed="", launch=None, **scene):
        """`typed` fills the dialog. The user does the `deed` after the launch; then the work is done, in this process.

        `launch` is called with the command's words in place of all that, and gives the deed for each poll.
        """
        typed = [*typed, f"--hooks 'fake stages.py' {options}"]
        scene = {
            "file": str(self.file),
            "resources": str(self.resources),
            "tracks": self.tracks,
            "typed": typed,
        } | scene
        (self.resources / "scene.lua").write_text(f"return {literal(scene)}")
        words = [self.lua, TESTS / "reaper_fake.lua", self.resources / "scene.lua", self.scripts / script]
        self.events, deeds = defaultdict(list), iter(())
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as lua:
            for line in lua.stdout:
                kind, *fields = (bytes.fromhex(field[1:]).decode() for field in line.split())
                self.events[kind].append(fields[0] if len(fields) == 1 else fields)
                if kind == "mkdir":
                    Path(fields[0]).mkdir(parents=True, exist_ok=True)
                if kind == "exec":
                    command = ["".join(word) for word in re.findall(r'"([^"]*)"|(\S+)', fields[0])]
                    deeds = launch(command) if launch else self._work(Path(command[-1]), deed)
                if kind in ("mkdir", "exec", "poll"):
                    print(
                        "started" if kind == "exec" else next(deeds, "") * (kind == "poll"), file=lua.stdin, flush=True
                    )
        assert lua.returncode == 0
        self.tracks = self.events["track"]
        return "\n".join(self.events["message"])

    def _work(self, request, deed):
        yield deed
        serve(request)

    def outline(self):
        return outline(parse(project(*self.tracks)))

    def hear(self):
        return play(self.file, RATE, 16, content=project("PANLAW 0.7", *self.tracks))

    def select(self, name):
        self.tracks = [text.replace("SEL 1", "SEL 0") for text in self.tracks]
        self.tracks = [
            text.replace(f'<TRACK\nNAME "{name}"\n', f'<TRACK\nNAME "{name}"\nSEL 1\n') for text in self.tracks
        ]

    def leftovers(self):
        return list((self.resources / "Data/score-audio").iterdir())


@pytest.fixture
def reaper(tmp_path):
    return Reaper(tmp_path)


def between(start, end):
    return np.s_[:, round(start * RATE) : round(end * RATE)]


@pytest.mark.parametrize("lua", LUAS)
def test_the_selected_item_is_separated_in_one_undo_step_and_sounds_the_same(reaper, lua):
    quartet = track("Quartet", "ISBUS 2 -1", item(2, 13, "SEL 1", "FADEIN 1 1 0"), item(15, 1, file="hymn.wav"))
    reaper.lua, reaper.tracks = lua, [track("Bus", "ISBUS 1 1"), quartet, track('"\\Ω', item())]
    reaper.tracks[2] = reaper.tracks[2].replace('""\\Ω"', "'\"\\Ω'")
    before = reaper.hear()
    assert "Recording: track 2 'Quartet', from 2.00 s to 15.00 s" in reaper.run(SEPARATE, "")
    assert reaper.outline() == ["Bus", ".Quartet", *(f".{name}" for name in STEMS), '"\\Ω']
    assert reaper.events["undo"] == ["score-audio: Separate the selected item"] and not reaper.leftovers()
    np.testing.assert_allclose(reaper.hear(), before, atol=1e-6)
    assert len(list(reaper.folder.glob("score-audio/hymn-*/kept/*/stems/*.wav"))) == 5


def test_the_project_is_processed_with_the_commands_options_and_asks_for_a_score_if_it_must(reaper):
    reaper.tracks = [track("Talk", item(0, 1, "MUTE 0 0")), QUARTET]
    assert "choose one with --track" in reaper.run(PROCESS, "")
    assert "No such option" in reaper.run(PROCESS, "", options="--trak 2")
    assert "quote in the options" in reaper.run(PROCESS, "", options="--track 'Quar")
    score = reaper.job.score.rename(reaper.resources / 'the "score"\n\\.musicxml')
    assert reaper.run(PROCESS, "", options="--track quartet") == "" and not reaper.events["undo"]
    reaper.run(PROCESS, "viola=horn; cello+=tuba:2;", options="--track quartet", score=str(score))
    assert reaper.outline()[6:10] == ["..[Viola]", "..Horn in F (for Viola)", "..Cello", "..Tuba (with Cello)"]
    assert len(reaper.events["undo"]) == 1 and not reaper.leftovers()


def test_a_stem_is_revoiced_within_the_time_selection_and_earlier_media_is_kept(reaper):
    reaper.run(SEPARATE, "")
    before, change = reaper.hear(), SHARES["cello"] * (NEW_LEVEL - 1)
    reaper.select("Cello")
    assert "Tuba (for Cello): bars 3–4" in reaper.run(REVOICE, "tuba", "n", selection=[3.9, 6.2])
    assert reaper.outline()[6:] == ["..Cello", "..Tuba (for Cello)", ".Residual"] and len(reaper.events["undo"]) == 1
    for where, gain in ((between(0, 3.9), 1), (between(4.05, 5.9), 1 + change), (between(6.1, 16), 1)):
        np.testing.assert_allclose(reaper.hear()[where], before[where] * gain, atol=1e-6)

    files, first = contents(reaper.folder), reaper.hear()
    reaper.select("Cello")
    reaper.run(REVOICE, "tuba", "yes", options="--seed 5", selection=[3, 7])
    assert reaper.outline()[7] == "..Tuba (with Cello)" and files.items() < contents(reaper.folder).items()
    added = (reaper.hear() - first)[between(3.05, 6.9)]
    np.testing.assert_allclose(added, before[between(3.05, 6.9)] * SHARES["cello"] * (NEW_LEVEL + 5), atol=1e-6)


def test_a_passage_with_held_notes_sounds_as_the_mix_of_a_run_does(reaper):
    write_held_notes(reaper.job.score)
    reaper.tracks = [track("Piano", item(0, 13, "SEL 1"))]
    reaper.run(SEPARATE, "")
    reaper.tracks[0] = reaper.tracks[0].replace('NAME "Piano"', 'NAME "Source"')
    before = reaper.hear()[between(0, 13)]
    reaper.select("Piano")
    assert "Horn in F (for Piano): bars 2–3" in reaper.run(REVOICE, "horn", "n", selection=[1, 3])
    assert reaper.outline()[-4:] == ["..Horn in F (for Piano)", "...Horn in F", "...Piano held notes", ".Residual"]
    project_ = reaper.job.run("piano=horn:2-3").project
    gain = before.std() / read(project_.recording_path)[:-1].std()
    np.testing.assert_allclose(reaper.hear()[between(0, 13)], gain * read(project_.mix)[:-1].T, atol=1e-5)


def test_a_whole_stem_of_an_exported_project_is_revoiced(reaper):
    folder, project_ = reaper.job.out / "reaper", reaper.job.run().project
    folder.mkdir()
    reaper.file = export_project(project_, folder)[0]
    shutil.copy(reaper.folder / "fake stages.py", folder)
    text = re.sub(r"(?m)^ +|\r", "", reaper.file.read_text())
    reaper.tracks = [f"<TRACK{rest}" for rest in text.removesuffix(">\n").split("<TRACK")[1:]]
    before = reaper.hear()
    for name, cause in (("Residual", "is not one part"), ("Original", "does not play one of our stems")):
        reaper.select(name)
        assert cause in reaper.run(REVOICE, "horn", "n")
    reaper.select("Viola")
    assert "--stems has no use" in reaper.run(REVOICE, "horn", "n", options="--stems families")
    assert "holds no bar" in reaper.run(REVOICE, "horn", "n", selection=[40, 50])
    assert "the whole part" in reaper.run(REVOICE, '"a soft, distant horn":8vb', "n")
    np.testing.assert_allclose(reaper.hear(), before * (1 + SHARES["viola"] * (NEW_LEVEL - 1)), atol=1e-6)


@pytest.mark.parametrize(("deed", "shown"), [("switch tabs", "other"), ("deselect, and add a track", "home")])
def test_the_result_lands_on_its_own_item_whatever_else_the_user_does(reaper, deed, shown):
    before = reaper.hear()
    reaper.run(SEPARATE, "", deed=deed)
    assert reaper.outline()[-8:] == ["Quartet", *STEMS] and reaper.events["shown"] == [shown]
    np.testing.assert_allclose(reaper.hear(), before, atol=1e-6)


@pytest.mark.parametrize("deed", ["close the project", "move the item", "delete the item"])
def test_a_result_that_no_longer_fits_changes_nothing(reaper, deed):
    assert "while score-audio was working" in reaper.run(SEPARATE, "", deed=deed)
    assert reaper.outline() == ["Quartet"] and not reaper.events["undo"]


def test_a_refusal_by_reaper_still_closes_the_undo_step(reaper):
    assert "Undo takes back" in reaper.run(SEPARATE, "", refuses=True) and len(reaper.events["undo"]) == 1


@pytest.mark.parametrize("deed", ["escape", "close the window", "click Cancel", "end the script"])
def test_cancelling_withdraws_the_request_and_changes_nothing(reaper, deed):
    assert reaper.run(SEPARATE, "", launch=lambda command: iter([deed])) == ""
    assert reaper.outline() == ["Quartet"] and not reaper.events["undo"] and not reaper.leftovers()


def test_the_real_command_shows_its_progress_and_stops_when_cancelled(reaper):
    started = []

    def launch(command):
        started.append(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(TESTS)}, stderr=subprocess.PIPE))
        while "separate" not in reaper.events["drawn"] and started[0].poll() is None:
            time.sleep(0.25)
            yield ""
        yield "escape"

    try:
        assert reaper.run(SEPARATE, "", options="--hooks stalled.py", launch=launch) == ""
        assert b"interrupted" in started[0].communicate(timeout=120)[1]
    finally:
        started[0].kill()
    assert not reaper.leftovers() and not list(reaper.folder.glob("score-audio/**/*.tmp"))


def test_a_program_that_dies_or_is_gone_is_reported(reaper):
    assert "has stopped" in reaper.run(SEPARATE, "", launch=lambda command: iter(())) and not reaper.leftovers()
    install(["/no/such/python"], reaper.resources)
    assert "install reaper" in reaper.run(SEPARATE, "")


def test_nothing_starts_without_a_selection_a_saved_project_or_an_answer(reaper):
    assert "Save the project" in reaper.run(SEPARATE, "", file="")
    assert reaper.run(SEPARATE, typed=False) == "" and not reaper.events["exec"]
    reaper.select("nothing")
    assert "Select the recording" in reaper.run(SEPARATE, "") and "Select one stem" in reaper.run(REVOICE, "horn", "n")


def test_the_actions_are_registered_by_a_script_and_by_the_reapack_index(reaper):
    assert reaper.run("Register the actions.lua").count("Added") == 3
    actions = {Path(path).name for _, _, path, _ in reaper.events["action"]}
    assert actions == {SEPARATE, REVOICE, PROCESS} and reaper.events["action"][-1][-1] == "true"
    sources = etree.fromstring((reaper.scripts / "index.xml").read_bytes()).findall("category/reapack/version/source")
    assert {source.get("file") for source in sources if source.get("main")} == actions
    files = {Path(url2pathname(urlparse(source.text).path)) for source in sources}
    assert files == set(reaper.scripts.glob("*.lua"))


def test_the_installer_refuses_what_reaper_could_not_use(tmp_path, monkeypatch):
    monkeypatch.setattr("score_audio_reaper.install._resource_folder", lambda: tmp_path / "REAPER")
    with pytest.raises(ScoreAudioError, match="start REAPER once"):
        install([sys.executable], None)
    with pytest.raises(ScoreAudioError, match="double quote"):
        install(['/a"b/python'], tmp_path)


@pytest.mark.parametrize("call", ["Nonsense()", "GetTrack(0, 0.5)", "GetTrack(0)", "InsertTrackAtIndex(0, false)"])
def test_the_fake_is_strict(reaper, call):
    (reaper.scripts / "wrong.lua").write_text(f"reaper.{call}")
    with pytest.raises(AssertionError):
        reaper.run("wrong.lua")


@given(st.text())
def test_any_text_reaches_lua_as_it_is(text):
    done = subprocess.run([LUAS[0], "-"], input=f"io.write({literal(text)})".encode(), capture_output=True)
    assert done.stdout == text.encode()
