import ast
import re
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import score_audio
from score_audio import Alignment, ArrayAudio, Bar, Note, Part, PlayedNote, Project, Score, ScoreAudioError, handovers
from score_audio.audio.combining import Mixed
from score_audio.score.assignment import parse_assignment
from score_audio.score.reassign import reassign
from score_audio_reaper.export import export_project
from score_audio_reaper.rpp import name_token, seconds_token

RATE = 44100
FRAMES = 7 * RATE + 13
TOKEN = re.compile(r"\"([^\"]*)\"|'([^']*)'|`([^`]*)`|(\S+)")


@dataclass
class Chunk:
    name: str
    lines: dict = field(default_factory=dict)
    chunks: list = field(default_factory=list)


def tokens(line):
    return ["".join(groups) for groups in TOKEN.findall(line)]


def parse(path):
    stack = [Chunk("")]
    for line in path.read_text(encoding="utf-8").split("\n"):
        key, *values = tokens(line) or [""]
        if key.startswith("<"):
            stack[-1].chunks.append(chunk := Chunk(key[1:]))
            stack.append(chunk)
        elif key == ">":
            stack.pop()
        else:
            stack[-1].lines[key] = values
    (root,) = stack
    return root.chunks[0]


def project(folder, *texts, label="Viola", recording="take 1.flac"):
    notes = tuple(Note(bar, 4.0 * bar, 4.0, 60) for bar in range(6))
    parts = (Part("viola", label, "viola", notes), Part("cello", "Cello", "cello", notes))
    score = Score("", parts, tuple(Bar(str(bar + 1), 4.0 * bar, 4.0) for bar in range(6)), tuple(range(6)))
    played = tuple(PlayedNote(p.name, note, 1, note.bar + 0.3, note.bar + 1.3, 0, 1) for note in notes for p in parts)
    assignments = [parse_assignment(text, score) for text in texts]
    out = folder / "out"
    return Project(
        folder=out,
        score_path=folder / "duo.musicxml",
        recording_path=folder / recording,
        alignment=Alignment(score, (), (), played),
        reassignment=reassign(score, assignments),
        stems={name: out / f"stems/{name}.wav" for name in ("viola", "cello", "residual")},
        revoiced={(a.part, a.instrument): out / f"revoiced/{a.part}.{a.instrument}.wav" for a in assignments},
        mix=out / "mix.wav" if texts else None,
        rate=RATE,
        channels=1,
        frames=FRAMES,
    )


def exported(job, folder):
    (path,) = export_project(job, folder)
    return parse(path)


def press_play(tracks, media, home):
    heard = np.zeros(FRAMES)
    for track in tracks:
        for item in track.chunks:
            if track.lines["MUTESOLO"][0] == item.lines["MUTE"][0] == "0":
                start, length, skip = (
                    round(float(item.lines[key][0]) * RATE) for key in ("POSITION", "LENGTH", "SOFFS")
                )
                rise, fall = (max(float(item.lines[key][1]) * RATE, 1e-9) for key in ("FADEIN", "FADEOUT"))
                middle = np.arange(length) + 0.5
                gain = np.minimum(1, np.minimum(middle / rise, middle[::-1] / fall))
                source = media[(home / item.chunks[0].lines["FILE"][0]).resolve()]
                heard[start : start + length] += gain * source.read(skip, skip + length)[0]
    return heard


@pytest.mark.parametrize(
    "texts",
    [(), ("viola=horn",), ("viola=horn:2", "viola=horn:6"), ("viola=horn:1-2", "viola=oboe:3", "cello=tuba")],
)
def test_pressing_play_gives_the_mix(tmp_path, texts):
    job = project(tmp_path, *texts)
    random = np.random.default_rng(0)
    media = {
        path: ArrayAudio(random.uniform(-1, 1, (1, FRAMES)).astype(np.float32), RATE)
        for path in [*job.stems.values(), *job.revoiced.values()]
    }
    media[job.recording_path] = ArrayAudio(sum(media[path].samples for path in job.stems.values()), RATE)
    taken = [h.taken_from(media[job.stems[h.part]], job.alignment) for h in handovers(job.reassignment)]
    mix = Mixed(media[job.recording_path], minus=taken, plus=[media[path] for path in job.revoiced.values()])
    heard = press_play(exported(job, tmp_path).chunks, media, job.folder / "reaper")
    np.testing.assert_allclose(heard, mix.read(0, FRAMES)[0], atol=1e-3)


def test_a_new_instrument_lies_beside_the_muted_part_and_links_are_relative(tmp_path):
    tracks = exported(project(tmp_path, "viola=horn"), tmp_path).chunks
    assert [(t.lines["NAME"][0], t.lines["MUTESOLO"][0], t.chunks[0].chunks[0].lines["FILE"][0]) for t in tracks] == [
        ("Original", "1", "../../take 1.flac"),
        ("Viola", "1", "../stems/viola.wav"),
        ("Horn in F (for Viola)", "0", "../revoiced/viola.horn.wav"),
        ("Cello", "0", "../stems/cello.wav"),
        ("Residual", "0", "../stems/residual.wav"),
    ]


@pytest.mark.parametrize(("channels", "wanted"), [(1, "2"), (5, "6"), (6, "6")])
def test_every_track_and_the_master_carry_all_channels(tmp_path, channels, wanted):
    root = exported(replace(project(tmp_path, "viola=horn"), channels=channels), tmp_path)
    assert {root.lines["MASTER_NCH"][0], *(track.lines["NCHAN"][0] for track in root.chunks)} == {wanted}


def test_before_separation_the_original_plays(tmp_path):
    (track,) = exported(replace(project(tmp_path), stems={}), tmp_path).chunks
    assert track.lines["MUTESOLO"][0] == "0"


def test_a_name_cannot_add_lines_and_a_path_is_exact(tmp_path):
    job = project(tmp_path, label='Альт "1"\n>\n<TRACK', recording='it\'s "live".wav')
    original, viola, *others = exported(job, tmp_path).chunks
    assert (viola.lines["NAME"], len(others)) == (['Альт "1" > <TRACK'], 2)
    assert original.chunks[0].chunks[0].lines["FILE"] == ['../../it\'s "live".wav']
    with pytest.raises(ScoreAudioError, match="rename it"):
        exported(project(tmp_path, recording="a\nb.wav"), tmp_path)


@given(st.text("\"'` <>#;\\aЖ"))
def test_any_name_is_one_token(name):
    every_quote = all(quote in name for quote in "\"'`")
    assert tokens(name_token(name)) == [name.replace("`", "'") if every_quote else name]


@given(st.integers(0, 10**10), st.sampled_from([8000, 44100, 48000, 192000]))
def test_times_are_exact_to_the_sample(frames, rate):
    assert abs(float(seconds_token(frames, rate)) * rate - frames) < 1e-3


def test_every_line_has_the_form_of_one_that_reaper_saved(tmp_path, real_data):
    def forms(chunk):
        own = {(chunk.name, key, len(values)) for key, values in chunk.lines.items()}
        return own.union(*({(chunk.name, inner.name)} | forms(inner) for inner in chunk.chunks))

    saved = set().union(*(forms(parse(path)) for path in (real_data / "reaper-projects").glob("*.[rR][pP][pP]")))
    assert forms(exported(project(tmp_path, "viola=horn:2"), tmp_path)) <= saved


def test_integrations_use_only_the_public_api():
    sources = list((Path(__file__).parents[1] / "integrations").rglob("*.py"))
    imports = [node for path in sources for node in ast.walk(ast.parse(path.read_bytes())) if hasattr(node, "module")]
    assert not [node.module for node in imports if node.module.startswith("score_audio.")]
    names = {alias.name for node in imports if node.module == "score_audio" for alias in node.names}
    assert names and names <= set(score_audio.__all__)


def test_integrations_are_light_to_import():
    code = "import sys, score_audio_musescore, score_audio_reaper; print({'lxml', 'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
