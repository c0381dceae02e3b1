import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner
from fakes import Job, contents

from score_audio import Bar, Note, Part, Score, ScoreAudioError
from score_audio.cli import main, progress
from score_audio.cli.group import ENDINGS
from score_audio.outline import outline_json, outline_text
from score_audio.score.corrections import only_movement

HOOKS = """
from fakes import Fakes
fakes = Fakes()
register_aligners, register_separators = fakes.register_aligners, fakes.register_separators
register_revoicers = fakes.register_revoicers
"""


@pytest.fixture(autouse=True)
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = Job.inside(tmp_path)
    Path("hooks.py").write_text(HOOKS)
    return job


def invoke(line, **options):
    return CliRunner().invoke(main, [*line.split(" "), "--hooks", "hooks.py"], **options)


def test_help_imports_nothing_heavy():
    code = "import sys; from score_audio.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())
    assert {"demo", "train"} <= words
    assert not words & {"numpy", "torch", "pydantic", "rich", "lxml", "score_audio.train"}


def test_inspect_lists_the_parts():
    found = json.loads(invoke("inspect hymn.musicxml --json").output)
    assert found["bars_played"] == 12
    assert found["parts"][2] == {"part": "viola", "label": "Viola", "instrument": "viola", "notes": 32}
    assert ["violin-2", "violin", "32", "Violin", "2"] in map(
        str.split, invoke("inspect hymn.musicxml").output.splitlines()
    )


def test_inspect_lists_the_movements_and_counts_only_a_chosen_one():
    notes = tuple(Note(bar, 4 * bar, 4, 60) for bar in range(3))
    bars = (Bar("1", 0, 4), Bar("2", 4, 4), Bar("1", 8, 4, movement=2))
    score = Score("Suite", (Part("oboe", "Oboe", "oboe", notes),), bars, (0, 1, 0, 1, 2), ("Air", "Gigue"))
    assert ["1", "Air", "1-2,", "1-2"] in map(str.split, outline_text(score).splitlines())
    second = outline_json(only_movement(score, 2))
    assert (second["bars_written"], second["bars_played"], second["parts"][0]["notes"]) == (1, 1, 1)
    assert second["movements"] == [{"movement": 2, "title": "Gigue", "bars_played": 1, "bars": "1"}]


def test_plugins_says_who_offers_what():
    output = " ".join(invoke("plugins").output.split())
    assert "Plugins: built-in, musescore, reaper, hooks.py" in output
    assert "scissor [hooks.py] harmonic Score-informed NMF alone [built-in]" in output


def test_run_says_what_it_found_and_ends_with_the_files_to_play():
    result = invoke("run hymn.musicxml hymn.wav -o out --assign violin-1=tuba --assign viola=horn:5-8")
    assert "A = 442 Hz; bars 1–12" in result.stdout
    assert result.output.count("an octave lower") == 1
    assert result.output.index("an octave lower") < result.output.index("separate: done")
    played = [line.split()[0] for line in result.stdout.partition("Play:\n")[2].splitlines()]
    assert len(played) == 4 and all(Path(name).is_file() for name in played)
    assert "separate: done in" in result.stderr and "\x1b" not in result.stderr
    assert invoke("export reaper out").exit_code == 0


def test_progress_gives_the_time_left_in_a_log_and_bars_in_a_terminal(monkeypatch):
    monkeypatch.setattr(progress, "LINE_EVERY", 0)
    assert " s left" in invoke("separate hymn.musicxml hymn.wav -o log").stderr
    assert "━" in invoke("separate hymn.musicxml hymn.wav -o bars", env={"FORCE_COLOR": "1", "TERM": "xterm"}).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run none.musicxml hymn.wav -o out", "score none.musicxml does not exist"),
        ("run hymn.musicxml no\nne.wav -o out", "does not exist"),
        ("run theirs hymn.wav -o out", "not a file"),
        ("run empty.mid hymn.wav -o out", "is empty"),
        ("run hymn.musicxml empty.wav -o out", "is empty"),
        ("run cut.musicxml hymn.wav -o out", "cut.musicxml"),
        ("run hymn.musicxml cut.wav -o out", "cut short"),
        ("run hymn.musicxml silent.wav -o out", "is silent"),
        ("run hymn.musicxml hooks.py -o out", "not a sound file"),
        ("run hooks.py hymn.wav -o out", "not a score"),
        ("run hymn.wav hymn.musicxml -o out", "give the score first"),
        ("run hymn.musicxml hymn.musicxml -o out", "is a score, not a recording"),
        ("run hymn.musicxml hymn.wav -o out --assign harp=horn", "violin-1, violin-2, viola, cello"),
        ("run hymn.musicxml hymn.wav -o out --assign viola=kazoo", "kazoo"),
        ("run hymn.musicxml hymn.wav -o out --assign viola=horn:99", "no bar '99'"),
        ("run hymn.musicxml hymn.wav -o out --assign viola=horn --assign viola=flute", "both take"),
        ("run hymn.musicxml hymn.wav -o out --assign viola=horn,cello=tuba", "an --assign of its own"),
        ("run hymn.musicxml hymn.wav -o out --separator best", "scissor, harmonic"),
        ("run hymn.musicxml hymn.wav -o out --seed -1", "seed"),
        ("run hymn.musicxml hymn.wav -o out --hooks none.py", "no hooks file"),
        ("run hymn.musicxml hymn.wav -o hymn.wav", "is a file"),
        ("run hymn.musicxml hymn.wav -o hymn.wav/out", "is a file"),
        ("run hymn.musicxml hymn.wav -o theirs", "holds other files"),
        (f"run hymn.musicxml hymn.wav -o {'long' * 100}", "check the path"),
        ("run hymn.musicxml hymn.wav", "Missing option"),
        ("demo -o theirs", "holds other files"),
        ("export reaper theirs", "has no project.json"),
        ("export pdf theirs", "musescore, reaper"),
        ("inspect hymn.wav", "not a score"),
        ("inspect hymn.musicxml --movement 2", "no movement 2"),
        ("inspect hymn.musicxml --instrument viola=kazoo", "kazoo"),
        ("align hymn.musicxml hymn.wav -o out --anchor 99=1", "no bar '99'"),
        ("align hymn.musicxml hymn.wav -o out --labels none.txt", "label file none.txt does not exist"),
        ("align hymn.musicxml hymn.wav -o out --labels hymn.wav", "hymn.wav"),
        ("align hymn.musicxml long.wav -o out", "longer than 4 hours"),
        ("align hymn.musicxml long.flac -o out", "longer than 4 hours"),
        ("separate hymn.musicxml hymn.wav -o out --stems desks", "'parts', 'sections', 'families'"),
        ("separate hymn.musicxml hymn.wav -o out --only harp", "violin-1, violin-2, viola, cello"),
        ("separate hymn.musicxml hymn.wav -o out --minus ,", "names no part"),
        ("separate hymn.musicxml hymn.wav -o out --bars 9-3", "ends before it starts"),
        ("separate hymn.musicxml hymn.wav -o out --group viola,cello", "write it like"),
        ("separate hymn.musicxml hymn.wav -o out --group viola=violins", "already called viola"),
        ("separate hymn.musicxml hymn.wav -o out --group a=viola --group b=strings", "in both a and b"),
        ("separate hymn.musicxml hymn.wav -o out --stems families --group strings=viola", "another stem"),
        ("run hymn.musicxml hymn.wav -o out --bars 2-3 --assign viola=horn:3-4", "reaches outside"),
        ("run hymn.musicxml hymn.wav -o out --assign viola=horn --gain nan", "out of range"),
        ("transfer hymn.wav --to kazoo -o out/new.wav", "kazoo"),
        ("transfer hymn.wav --to horn -o out/../hymn.wav", "the recording itself"),
        ("transfer hymn.wav --to horn -o out/new.mp3", "ends in .wav"),
        ("transfer hymn.wav --to horn -o hymn.wav/new.wav", "is a file"),
        ("transfer hymn.wav --to horn -o out/new.wav --octave 4", "out of range"),
        ("transfer silent.wav --to horn -o out/new.wav", "is silent"),
        ("install word", "no installer 'word'"),
        ("mix", "No such command"),
    ],
    ids=lambda value: value[:70],
)
def test_bad_input_gets_one_line_and_changes_nothing(job, tmp_path, line, message):
    for source in (job.score, job.recording):
        source.with_stem("cut").write_bytes(source.read_bytes()[:5000])
    for name in ("empty.mid", "empty.wav"):
        Path(name).touch()
    soundfile.write("silent.wav", [0.0] * 8000, 8000)
    for name in ("long.wav", "long.flac"):
        soundfile.write(name, [0.1] * (4 * 3600 + 1), 1)
    Path("theirs").mkdir()
    Path("theirs/mix.wav").write_text("theirs")
    before = contents(tmp_path)
    result = invoke(line)
    [error] = result.stderr.splitlines()
    assert result.exit_code in (1, 2) and message in error and "--traceback" not in error
    assert contents(tmp_path) == before and not job.out.exists()


@pytest.mark.parametrize("line", ["inspect locked/hymn.musicxml", "export midi locked", "batch locked/jobs.csv"])
def test_a_file_in_a_forbidden_folder_is_not_called_missing(monkeypatch, line):
    def stat(path, *, real=os.stat, **options):  # modes do not stop root
        if Path(str(path)).parent.name == "locked":
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    assert "Permission denied; check the path" in invoke(line).stderr


def test_an_unwritable_folder_is_refused(monkeypatch):
    monkeypatch.setattr(os, "access", lambda _path, mode: not mode & os.W_OK)  # modes do not stop root
    assert "cannot write in" in invoke("align hymn.musicxml hymn.wav -o out").stderr


@pytest.mark.parametrize(
    "how", ["raise KeyboardInterrupt", *(f"signal.raise_signal({int(ending)})" for ending in ENDINGS)]
)
def test_being_stopped_gets_one_line_and_leaves_no_half_written_file(job, how):
    stop = f"import signal\ndef stop(*_, **__):\n    {how}\nfakes.separator.work = stop"
    Path("hooks.py").write_text(HOOKS + stop)
    result = invoke("separate hymn.musicxml hymn.wav -o out")
    assert result.exit_code == 130
    assert result.stderr.splitlines()[-1].startswith("Error: interrupted")
    assert (job.out / "notes.csv").exists()
    assert not any("stems" in name or ".tmp" in name for name in contents(job.out))


def test_a_traceback_is_there_for_the_asking():
    assert "no hooks file" in str(invoke("plugins --traceback --hooks none.py").exception)


def test_a_plugins_command_takes_the_traceback_option_too():
    result = CliRunner().invoke(main, ["train", "separator", "none", "-o", "none/weights", "--traceback"])
    assert isinstance(result.exception, ScoreAudioError)


def test_a_name_that_the_output_cannot_encode_is_escaped():
    Path("named.py").write_text(
        "import score_audio\n@score_audio.hookimpl\n"
        "def register_exporters(register): register('named', print, 'Скрипка')",
        "utf-8",
    )
    result = CliRunner(charset="cp1252").invoke(main, ["plugins", "--hooks", "named.py"])
    assert (result.exit_code, r"\u0421" in result.stdout) == (0, True)
