"""The manual's examples are taken from its pages and run, and what it names exists."""

import os
import pkgutil
import re
import runpy
import shlex
import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import click
import pytest
import soundfile
from click.testing import CliRunner
from fakes import RATE, Fakes, write_noise
from manual import PAGES, ROOT, anchors, commands, nodes, options, subcommand
from players import held, write_samples
from reaper_player import item, project, track

from score_audio import api, check_run, find_musescore, plugins, weights
from score_audio.cli import main
from score_audio.demo import piece
from score_audio.train import api as training
from score_audio.train.loop import Run

# Blocks that are not run here, by page and first line, and why.
BLOCKS_NOT_RUN = {
    ("alignment.md", "A = 430 Hz"): "a sample of output, whose wording test_align_findings.py checks",
    ("evaluation.md", "multitracks/"): "a listing of files, whose names test_evaluate.py matches",
    ("api.md", "from score_audio import ScoreAudioError, api"): "test_demo.py runs it with the real models",
    ("batch.md", "score,recording,output"): "`score-audio batch jobs.csv` reads it",
    ("batch.md", 'score = "quartet.musicxml"'): "test_batch.py runs it",
    ("batch.md", "2 done:"): "test_batch.py compares it with the output",
    ("batch.md", "from score_audio import api"): "test_batch.py runs it",
}
# Commands that are only parsed, and why.
COMMANDS_NOT_RUN = {
    r"python3 -m venv |(\.venv/bin/)?pip install |\.venv/bin/pytest$": "they install and test, as .ci/run does",
    r"\.venv/bin/score-audio demo$": "test_demo.py runs it",
    r"dask |.* --scheduler ": "they need other machines; test_batch.py has a cluster on this one",
    r"torchrun ": "test_train.py runs it, for less than an hour",
    r".* --device cuda|.*benchmarks/gpu\.py": "they need a GPU",
    r"python benchmarks/": "they take minutes; test_benchmarks.py runs the timing scripts on small inputs",
    r".* --revoicer stable-audio": "it needs gated weights",
}
OURS = re.compile(r"(?:.*/)?score-audio|score_audio\.train\.command")
FEWER = {"train": {"adatt": {"pairs": {"each": 1}, "ablation": {"each": 1}}}}


def blocks(name):
    """Those to run here. test_plugins.py runs the one that opens each hook's section."""
    return [
        block
        for block in nodes(PAGES[name], "fence", "code_block")
        if not any(name == page and block.content.startswith(start) for page, start in BLOCKS_NOT_RUN)
        and not (name == "plugins.md" and block.previous_sibling.type == "heading")
    ]


def inline_code(page):
    return [node.content for node in nodes(page, "code_inline")]


def dask_commands():
    modules = {name: pytest.importorskip(f"distributed.cli.dask_{name}") for name in ("scheduler", "worker")}
    return {name: module.main for name, module in modules.items()}


def our_words(words):
    """What follows the program's name, however it is started."""
    for place, word in enumerate(words):
        if OURS.fullmatch(word):
            return ["train"] * word.endswith("command") + words[place + 1 :]
    return None


@pytest.fixture
def quartet(tmp_path, monkeypatch):
    """A score of 36 bars, in a folder that is also the user's home."""
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr(piece, "PITCHES", [f"{line} " * 3 for line in piece.PITCHES])
    Path("quartet.musicxml").write_bytes(piece.musicxml())
    installed = [*plugins.entry_points(group="score_audio"), SimpleNamespace(name="light", load=Fakes)]
    monkeypatch.setattr(plugins, "entry_points", lambda group: installed)
    return Path("quartet.musicxml")


@pytest.fixture
def desk(quartet, monkeypatch, name):
    """The files that a page's examples speak of. Stages are light, and training takes one step."""
    write_noise("quartet.wav", seconds=37)
    for folder in ("Documents/MuseScore4", ".config/REAPER", "Library/Application Support/REAPER", "REAPER", "FOLDER"):
        Path(folder).mkdir(parents=True)
    if name == "orchestrators.md":
        soundfile.write("tune.wav", held(62, 1, 16000), 16000)
    if name == "musescore.md":
        if not find_musescore():
            pytest.skip("MuseScore is not installed")
        api.run(quartet, "quartet.wav", "DIR", assign="viola=horn")
    if name == "reaper.md":
        Path("concert.rpp").write_bytes(project(track("Main pair", item(0, 37, file="quartet.wav"))))
        shutil.copytree(".", "Sessions", ignore=lambda _, names: [n for n in names if Path(n).is_dir()])
    if name == "batch.md":
        Path("jobs.csv").write_text(next(block.content for block in nodes(PAGES[name], "fence") if block.info == "csv"))
        for take in ("monday.wav", "tuesday.wav"):
            shutil.copy("quartet.wav", take)
        monkeypatch.setattr(api, "batch", lambda batch=api.batch, **given: batch(**given | {"workers": 0}))
    if name in ("evaluation.md", "training.md"):
        for folder in map(Path, ("multitracks", "other-multitracks")):
            folder.mkdir()
            shutil.copy(quartet, folder)
            for pitch, part in zip((76, 71, 62, 50), ("violin-1", "violin-2", "viola", "cello"), strict=True):
                soundfile.write(folder / f"{part}.wav", held(pitch, 5 if name == "training.md" else 1, RATE), RATE)
    if name == "evaluation.md":
        shutil.copy(weights.SEPARATOR, "mine.safetensors")
    if name in ("training.md", "revoicing-model.md"):
        for folder in ("SAMPLES", "banks", "score_audio/weights"):
            Path(folder).mkdir(parents=True)
        write_samples(Path("SAMPLES"))
        shutil.copytree(ROOT / "checkpoints", "checkpoints")
        monkeypatch.setattr(training, "Run", lambda *file, **given: Run(*file, **given | {"minutes": 1e-6, "batch": 1}))
    if name == "revoicing-model.md":
        shutil.copy(quartet, "score.musicxml")
        shutil.copy("quartet.wav", "recording.wav")
        shutil.copy("checkpoints/revoicer.safetensors", "first.checkpoint.safetensors")  # or no pair would pass


def parse(words):
    """As the real program would. Dots stand for the usual files."""
    if words[0] == "dask":
        dask_commands()[words[1]].make_context("dask", words[2:])
    elif (ours := our_words(words)) is not None:
        command, rest = subcommand(ours)
        assert not isinstance(command, click.Group)
        command.make_context("", shlex.split(shlex.join(rest).replace("...", "SCORE RECORDING -o DIR")))


def run(words):
    assert OURS.fullmatch(words[0]), "list it in COMMANDS_NOT_RUN, or its block in BLOCKS_NOT_RUN"
    result = CliRunner().invoke(main, [*map(os.path.expanduser, words[1:]), "--traceback"], default_map=FEWER)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}{result.exception!r}"


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name)])
def test_a_pages_examples_run_in_order(desk, name):
    for block in blocks(name):
        if block.info == "python":
            Path("example.py").write_text(block.content, "utf-8")
            if "@hookimpl" in block.content:
                offers = api.plugins(hooks=["example.py"]).offers.values()
                own = [offer for kind in offers for offer in kind.values() if offer.plugin == "example.py"]
                assert own and all(offer.loaded.version for offer in own)
            else:
                runpy.run_path("example.py")
            continue
        for words in commands(block.content):
            excused = any(re.match(pattern, " ".join(words)) for pattern in COMMANDS_NOT_RUN)
            (parse if excused else run)(words)


def test_each_excuse_is_for_one_block_that_is_still_there():
    found = Counter(
        (page, start)
        for page, start in BLOCKS_NOT_RUN
        for block in nodes(PAGES[page], "fence")
        if block.content.startswith(start)
    )
    assert found == Counter(BLOCKS_NOT_RUN.keys())


def test_the_assignments_in_the_text_are_understood(quartet):
    repeat = b'<bar-style>light-heavy</bar-style><repeat direction="backward"/>'
    quartet.write_bytes(quartet.read_bytes().replace(b"<bar-style>light-heavy</bar-style>", repeat))
    typed = [
        code for page in PAGES.values() for code in inline_code(page) if re.match("--(assign|double) [a-z']", code)
    ]
    assert typed
    for code in typed:
        given = subcommand(["run"])[0].make_context("", ["SCORE", "RECORDING", "-o", "DIR", *shlex.split(code)]).params
        assert check_run(quartet, assign=given["assign"], double=given["double"]).reassignment.changes


@pytest.mark.parametrize("name", PAGES)
def test_the_commands_and_options_that_a_page_names_exist(name):
    flags = partial(re.findall, r"(?<![\w-])--[a-z][a-z-]*")
    scripts = "".join(script.read_text("utf-8") for script in ROOT.glob("benchmarks/*.py"))
    anywhere = {*options(main), *flags(scripts)}.union(*map(options, dask_commands().values()))
    for code in inline_code(PAGES[name]):
        command, rest = subcommand(code.removeprefix("score-audio ").split())
        if code.startswith("score-audio ") and isinstance(command, click.Group):
            assert not rest or rest[0].startswith("-"), f"`{code}` names no command"
        assert set(flags(code)) <= (anywhere if command is main else options(command)), code


@pytest.mark.parametrize("name", PAGES)
def test_the_source_files_and_python_names_that_a_page_names_exist(name):
    folders = ("score_audio", "integrations", "tests", "hooks", "benchmarks")
    sources = [file.as_posix() for folder in folders for file in (ROOT / folder).rglob("*.py")]
    sources += ["/my_hooks.py", "/title.py"]  # the reader's own
    text = " ".join(inline_code(PAGES[name]))
    files = re.findall(r"\w[\w/]*\.py\b", text)
    assert [file for file in files if not any(source.endswith(f"/{file}") for source in sources)] == []
    for dotted in re.findall(r"(?<![\w./])(?:score_audio\w*|api)(?:\.(?!py\b)\w+)+", text):
        assert pkgutil.resolve_name(re.sub(r"^api", "score_audio.api", dotted))


@pytest.mark.parametrize("page", [*PAGES.values(), *ROOT.glob("score_audio/weights/*.md")], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for node in nodes(page, "link", "image"):
        link = urlsplit(node.attrs.get("href") or node.attrs["src"])
        if not link.scheme:
            target = page.parent / (link.path or page.name)
            assert target.exists() and (not link.fragment or link.fragment in anchors(target)), link.geturl()


def test_the_readme_lists_every_page():
    listed = {urlsplit(node.attrs["href"]).path for node in nodes(PAGES["README.md"], "link")}
    assert {f"docs/{name}" for name in PAGES.keys() - {"README.md"}} <= listed
