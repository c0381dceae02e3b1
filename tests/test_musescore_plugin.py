"""The installer, the requests that the dialog makes, and the dialog itself in a real MuseScore 3."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from fakes import Job, contents, write_noise
from score_files import SIGNS, musicxml, note

from score_audio import Project, ScoreAudioError, api, convert_with_musescore, find_musescore
from score_audio_musescore.plugin import install as installer
from score_audio_musescore.plugin.request import Request
from score_audio_musescore.plugin.serve import _for_the_dialog, serve

AWKWARD = "-Мой \"дуэт\" $(x) '%PATH%' #1 <b>"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_DOCUMENTS_DIR", "SCORE_AUDIO_MUSESCORE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def job(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    return Job.inside(tmp_path / AWKWARD)


@pytest.fixture
def ask(job, home, capsys):
    """Make a request as the dialog does, and give every reply."""

    def ask(action="run", *, selection=None, **fields):
        known = {"score_file": str(job.score), "recording": str(job.recording), "part": "viola", "instrument": "horn"}
        score = {"name": job.score.stem, "selection": selection or {}}
        (home / "request.json").write_text(json.dumps({"action": action, "score": score} | known | fields))
        serve(home / "request.json", [job.fakes])
        return [json.loads(line.partition(" ")[2]) for line in capsys.readouterr().out.splitlines() if line]

    return ask


def folder_of(reply):
    return Path(reply["score"]).parents[1]


def test_the_installer_serves_each_musescore_that_has_been_started(home):
    for version in (3, 4):
        (home / f"Documents/MuseScore{version}").mkdir(parents=True)
    text = api.install("musescore")
    three, four = (path.read_text("utf-8") for path in sorted(home.rglob("*.qml")))
    assert "Plugin Manager" in text and "Manage plugins" in text
    assert json.dumps(sys.executable) in three and json.dumps(sys.executable) in four
    # From 4.4, any other import stops a plugin, and its menu entry is read from the lines before the first inner brace.
    imports = {line.split()[1] for line in four.splitlines() if line.startswith("import ")}
    assert imports == {"QtQuick", "QtQuick.Controls", "QtQuick.Layouts", "MuseScore", "FileIO"}
    assert "QtQuick.Controls 2" in four and "QtQuick.Controls 1" in three
    assert all(key in four.split("{\n")[1] for key in ("//4.4 title:", "description:", 'pluginType: "dialog"'))


def test_without_musescore_the_installer_asks_for_a_folder(home, monkeypatch):
    monkeypatch.setattr(installer, "find_musescore", lambda: None)
    with pytest.raises(ScoreAudioError, match="--to"):
        api.install("musescore")
    assert "MuseScore 4" in api.install("musescore", to=home / "mine")


def test_the_launcher_passes_awkward_paths_on_whole(tmp_path):
    installer.install([sys.executable, "-c", "import sys; print(sys.argv[1:])"], tmp_path / AWKWARD / "MuseScore4")
    [launcher] = tmp_path.rglob("serve.sh")
    printed = subprocess.run([launcher], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str(["musescore", "serve", str(launcher.with_name("request.json"))])


def test_results_go_beside_the_score_in_a_folder_for_each_recording(ask, job):
    before = contents(job.score.parent)
    *progress, first = ask(bars=" 5 – 8 ", double=True, octave="8vb", recording=f'"{job.recording}" ')
    assert {"align", "separate", "mix"} <= {reply.get("stage") for reply in progress}
    assert folder_of(first).parent == job.score.parent / "score-audio"
    assert str(Project.open(folder_of(first)).reassignment.changes[0].assignment) == "viola+=horn:5-8:8vb"
    assert "horn" in [part.instrument for part in api.inspect(first["score"]).parts]

    Path(first["score"]).write_text("my edits")
    assert folder_of(ask(instrument="oboe")[-1]) == folder_of(first)
    assert "align" not in job.fakes.calls[1:]
    assert b"my edits" in contents(folder_of(first) / "versions").values()
    assert before.items() <= contents(job.score.parent).items()

    write_noise(job.recording, seed=1)
    assert folder_of(ask()[-1]) != folder_of(first)


def test_ticking_a_box_changes_the_score_though_no_stage_reruns(ask):
    marked = [b"parentheses" in Path(ask(tempo=tempo)[-1]["score"]).read_bytes() for tempo in (False, True, False)]
    assert marked == [False, True, False]


def test_the_recording_and_the_score_file_are_remembered(ask, job):
    assert "Score file" in ask("describe", score_file="")[-1]["error"]
    ask()
    form = ask("describe", score_file="")[-1]["form"]
    assert (form["score_file"], form["recording"]) == (str(job.score), str(job.recording))


def test_a_recent_file_is_taken_for_the_score_only_if_no_other_has_its_name(ask, job, home):
    recent = home / ".local/share/MuseScore/MuseScore4/recent_files.json"
    recent.parent.mkdir(parents=True)
    recent.write_text(json.dumps(["/gone/hymn.mscz", {"path": str(job.score)}]))
    assert ask("describe", score_file="")[-1]["form"]["score_file"] == str(job.score)
    recent.write_text(json.dumps([str(job.score), shutil.copy(job.score, home)]))
    assert ask("describe", score_file="")[-1]["form"]["score_file"] == ""


def test_each_remedy_is_named_as_the_dialog_has_it_and_works(ask, job):
    bar = SIGNS["4/4"] + note("C4", 4)
    movement = [bar, bar, bar + SIGNS["||"]]
    job.score.write_text(musicxml(movement * 2, entries=["<part-name>Viola</part-name>"], numbers=[1, 2, 3] * 2))
    form = ask("describe", selection={"part": 0, "first": 4, "last": 5})[-1]["form"]
    assert (form["bars"], form["movements"][form["movement"]]["value"]) == ("2-3", 2)
    assert ask(bars="2-3")[-1]["error"].endswith("choose one under Movement")
    assert "under Recording" in ask(recording="")[-1]["error"]
    assert "error" not in ask(bars="2-3", movement=2, anchors="2=1.2")[-1]
    assert [(anchor.bar, anchor.seconds) for anchor in job.fakes.anchors] == [(4, 1.2)]


@pytest.mark.parametrize("between", ["; ", ";", ", ", ",", " "])
def test_anchors_may_be_separated_as_people_do(between):
    anchors = ["3=1:02,5", "movement 2 bar 7@2 = 95.5", "9=100"]
    assert Request(action="run", score={"name": ""}, anchors=between.join(anchors)).anchor_list == anchors


# The stages for the real dialog: a recording that needs "Go on anyway", and a first run that waits to be cancelled.
HOOKS = """
import sys, time
from pathlib import Path
from score_audio import ScoreAudioError, hookimpl
from score_audio.align.route import ANOTHER_PIECE
sys.path.insert(0, {tests!r})
from fakes import Fakes

fakes = Fakes()
register_separators, register_revoicers = fakes.register_separators, fakes.register_revoicers

def align(score, audio, *, anchors, force, progress):
    if not force:
        raise ScoreAudioError(ANOTHER_PIECE)
    if not (once := Path(__file__).with_name("waited")).exists():
        once.touch()
        progress(0.5)
        time.sleep(600)
    return fakes._align(score, audio, progress=progress)

@hookimpl
def register_aligners(register):
    register("harmonic", type(fakes.aligner)("align", align, []))

@hookimpl
def register_exporters(register):
    register("report", lambda project, folder: [page for page in [folder.with_suffix(".html")] if not page.touch()])
"""
# Added to the installed dialog, to fill in its fields and press its buttons. Each step waits for its condition.
USER = """
    property var steps: [
        [function () { return form.parts.length && !busy }, function () {
            recording.text = RECORDING
            instrument.currentIndex = form.instruments.map(function (one) { return one.value }).indexOf("horn")
            start.clicked()
        }],
        [function () { return !busy }, function () { force.checked = true; start.clicked() }],
        [function () { return progress.value === 0.5 }, function () { stop.clicked() }],
        [function () { return !busy }, function () { start.clicked() }],
        [function () { return !busy && curScore.scoreName !== "hymn" }, function () { stop.clicked() }]
    ]
    Timer {
        running: steps.length > 0; repeat: true; interval: 50
        onTriggered: if (steps.length && steps[0][0]()) {
            var seen = {part: part.currentText, bars: bars.text, file: scoreFile.text, message: message.text,
                button: stop.text, warned: warning.visible, parts: curScore.parts.length}
            steps.shift()[1]()
            console.warn("SEEN " + JSON.stringify(seen).replace(/[^ -~]/g, escaped))
        }
    }
"""
AS_IN_4_0 = "function writeScore() { return false }\nfunction readScore() { return null }\n"
SETTINGS = """[application]
startup\\firstStart=false
[ui]
application\\startup\\showStartCenter=false
application\\startup\\showTours=false
application\\startup\\showSplashScreen=false
"""


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    path.chmod(0o755)
    return path


@pytest.mark.skipif(not all(map(shutil.which, ["musescore3", "Xvfb", "xdotool"])), reason="needs MuseScore 3 and X")
@pytest.mark.parametrize("version", [3, 4], ids=["open score", "saved file, with the controls of 4"])
def test_the_dialog_does_the_job_in_musescore(job, home, tmp_path, version):
    score = job.score.with_suffix(".mscz")
    score.write_bytes(saved := convert_with_musescore(find_musescore(), job.score.read_bytes(), ".musicxml", ".mscz"))
    hooks = write(tmp_path / AWKWARD / "hooks.py", HOOKS.format(tests=str(Path(__file__).parent)))
    installer.install([sys.executable, "-m", "score_audio", "--hooks", str(hooks)], home / f"MuseScore{version}")
    [dialog] = home.rglob("*.qml")
    user = USER.replace("RECORDING", json.dumps(str(job.recording))) + AS_IN_4_0 * (version == 4)
    write(dialog, dialog.read_text("utf-8").rstrip()[:-1] + user + "}")
    plugin = f"<Plugin><path>{dialog}</path><load>1</load><SC><seq>F7</seq></SC></Plugin>"
    write(home / ".local/share/MuseScore/MuseScore3/plugins.xml", f'<museScore version="3.01">{plugin}</museScore>')
    write(home / ".config/MuseScore/MuseScore3.ini", SETTINGS)
    browser = write(tmp_path / "bin/xdg-open", '#!/bin/sh\necho "$1" > "$HOME/page"\n')
    (temporary := tmp_path / "tmp").mkdir()
    log = tmp_path / "log"

    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE) as screen, log.open("w") as out:
        environment = os.environ | {
            "DISPLAY": f":{int(screen.stdout.readline())}",
            "PATH": f"{browser.parent}:{os.environ['PATH']}",
            "TMPDIR": str(temporary),
            "QT_QPA_PLATFORM": "xcb",
            "QT_QUICK_BACKEND": "software",
            "LC_ALL": "C.UTF-8",
        }
        with running("musescore3", score, env=environment, stderr=out) as musescore:
            # The viola's bars 2 and 3, then the plugin's shortcut.
            keys = "ctrl+Home Right Right Right alt+Down alt+Down ctrl+Right ctrl+shift+Right ctrl+shift+Right F7"
            window = ["search", "--sync", "--onlyvisible", "--name", ": hymn", "windowfocus", "--sync", "sleep", "1"]
            subprocess.run(["xdotool", *window, "key", *keys.split()], env=environment, check=True, timeout=180)
            give_up = time.monotonic() + 180
            while log.read_text().count("SEEN") < 5 or not (home / "page").exists():
                assert musescore.poll() is None and time.monotonic() < give_up, log.read_text()
                time.sleep(0.2)

    lines = log.read_text().splitlines()
    preset, refused, working, cancelled, done = (json.loads(x.partition("SEEN ")[2]) for x in lines if "SEEN" in x)
    assert [line for line in lines if dialog.name in line] == []  # QML's warnings
    assert (preset["part"], preset["bars"], preset["file"]) == ("Viola", "2-3", str(score))
    assert preset["warned"] == (version == 4)
    assert refused["message"].endswith("tick 'Go on anyway'")
    assert working["button"] == "Cancel" and "Cancelled" in cancelled["message"]
    assert (preset["parts"], done["parts"]) == (4, 5)
    [folder] = (score.parent / "score-audio").iterdir()
    assert Project.open(folder).score_path.suffix == (".mscz" if version == 4 else ".musicxml")
    assert (home / "page").read_text().strip().endswith(f"{folder.name}/report.html")
    assert score.read_bytes() == saved and not list(temporary.glob("score-audio-*"))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "make room, or choose a disk, or write fewer stems with --stems families or --only",
            "make room, or choose a disk",
        ),
        ("close other programs that use it, or give --device cpu", "close other programs that use it"),
        ("were not used; give that file with --labels.", "were not used; type their times in 'Bar anchors'."),
        ("check both files, or give --force to go on", "check both files, or tick 'Go on anyway'"),
    ],
)
def test_the_dialog_names_no_remedy_that_only_the_command_line_has(message, shown):
    assert _for_the_dialog(message) == shown
