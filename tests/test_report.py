"""What the page's exporter writes. test_report_browser.py opens it."""

import io
import json
import shutil
from base64 import b64decode
from dataclasses import replace

import av
import numpy as np
import pretty_midi
import pytest
from fakes import Fakes, Job, read, write_noise
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from score_files import write_held_notes
from tones import sdr

from score_audio import ArrayAudio, api, hookimpl
from score_audio.export.midi import write_midi
from score_audio.export.report import engraving, sound, takes
from score_audio.export.report.page import export_report
from score_audio.export.report.timeline import played_bars


class WithPage(Fakes):
    @hookimpl
    def register_exporters(self, register):
        register("report", export_report)


def job_with_page(folder):
    job = Job.inside(folder)
    job.fakes = WithPage()
    return job


@pytest.fixture
def job(tmp_path):
    return job_with_page(tmp_path)


@pytest.fixture
def made(monkeypatch):
    """The names of the sounds that get encoded, and "score" for an engraving."""
    made, write, engrave = [], takes.write_pieces, engraving._engrave
    monkeypatch.setattr(takes, "write_pieces", lambda sounds, folder: (made.extend(sounds), write(sounds, folder))[1])
    monkeypatch.setattr(engraving, "_engrave", lambda *arguments: (made.append("score"), engrave(*arguments))[1])
    return made


def page_data(folder):
    return json.loads(html.fromstring((folder / "report.html").read_bytes()).get_element_by_id("data").text)


def labels(folder):
    return [take["label"] for take in page_data(folder)["takes"]]


def is_whole(folder):
    data = page_data(folder)
    files = [f"{track['folder']}/{piece}.js" for take in data["takes"] for track in take["tracks"] for piece in (0, 1)]
    return all((folder / "report" / name).is_file() for name in [*files, f"{data['engraving']['folder']}/0.svg"])


def decoded(script):
    sounds = json.loads(script.read_text().partition("=")[2].rstrip(";\n"))
    frames = {name: av.open(io.BytesIO(b64decode(text))).decode(audio=0) for name, text in sounds.items()}
    return {name: np.hstack([frame.to_ndarray() for frame in own]) for name, own in frames.items()}


@settings(max_examples=12)
@given(st.sampled_from([8000, 11025, 44100, 48000, 96000]), st.sampled_from([1, 2, 6]), st.floats(8.01, 9))
def test_pieces_keep_their_time_at_any_rate_and_silence_is_left_out(tmp_path_factory, rate, channels, seconds):
    def tone(start, rate, count):
        return (0.3 * np.sin(2 * np.pi * 233 * (start + np.arange(count) / rate))).astype(np.float32)

    folder, samples = tmp_path_factory.mktemp("pieces"), np.tile(tone(0, rate, int(seconds * rate)), (channels, 1))
    sound.write_pieces({"tone": ArrayAudio(samples, rate), "tacet": ArrayAudio(samples * 0, rate)}, folder)
    assert sorted(file.name for file in folder.iterdir()) == ["0.js", "1.js"]
    piece, around_the_join = decoded(folder / "1.js"), slice(2400, 4200)
    assert {name: len(block) for name, block in piece.items()} == {"tone": 2 if channels == 2 else 1}
    expected = tone(sound.PIECE - sound.MARGIN, sound.RATE, 4200)
    assert sdr(expected[around_the_join], piece["tone"][0, around_the_join]) > 20


def test_only_what_is_new_is_encoded_and_every_version_stays_on_offer(job, made):
    assert job.run("viola=horn").exports["report"] == (job.out / "report.html",)
    assert sorted(made) == ["cello", "residual", "score", "viola", "viola.horn", "violin-1", "violin-2"]
    made.clear()
    (first,) = job.run("viola=clarinet").versions
    assert made == ["viola.clarinet"]
    assert labels(job.out) == ["Original", "Viola → horn", "Viola → clarinet"]
    api.export("report", job.out, hooks=[job.fakes])
    assert made == ["viola.clarinet"]
    assert is_whole(first)
    shutil.rmtree(first)
    assert is_whole(job.out)


def test_a_take_with_held_notes_adds_up_to_the_mix(job, monkeypatch):
    heard = {}

    def listen(sounds, folder):
        heard.update({name: audio.read(0, audio.frames) for name, audio in sounds.items()})

    monkeypatch.setattr(takes, "write_pieces", listen)
    write_held_notes(job.score)
    project = job.run("piano=horn:2-3").project
    assert project.held and heard.keys() == {"piano", "residual", "piano.horn"}
    np.testing.assert_allclose(sum(heard.values()), read(project.mix).T, atol=1e-6)


def test_another_seed_is_another_version_but_the_same_one_again_is_not(job):
    for seed in (0, 1, 0):
        job.run("viola=horn", seed=seed)
    assert labels(job.out) == ["Original", "Viola → horn", "Viola → horn (2)"]


def test_versions_of_another_recording_are_not_offered(job):
    job.run("viola=horn")
    write_noise(job.recording, seed=1)
    job.run("cello=bassoon")
    assert labels(job.out) == ["Original", "Cello → bassoon"]


def test_media_that_were_deleted_are_made_again(job, made):
    job.run("viola=horn")
    next(job.out.glob("report/new-*/1.js")).unlink()
    made.clear()
    job.run("viola=horn")
    assert made == ["viola.horn"]
    assert is_whole(job.out)


def test_a_midi_score_is_engraved_with_a_cursor_that_only_moves_on(job, tmp_path):
    write_midi(job.do(api.align).project.alignment, tmp_path / "hymn.mid")
    job.score = tmp_path / "hymn.mid"
    score = job.run().project.score
    data = page_data(job.out)
    assert len(data["engraving"]["bars"]) == len(data["bars"]) == len(score.bars)
    assert all(list(system["parts"]) == [part.name for part in score.parts] for system in data["engraving"]["systems"])
    assert max(len(bar["cursor"]) for bar in data["bars"]) > 4
    assert all((np.diff(bar["cursor"], axis=0) >= 0).all() for bar in data["bars"])


def test_grouped_stems_get_a_track_each(job):
    job.run("viola=horn", stems="sections")
    tracks = page_data(job.out)["takes"][1]["tracks"]
    assert [track["parts"] for track in tracks] == [["violin-1", "violin-2"], ["viola"], ["cello"], []]


def test_buried_stems_are_marked(job):
    job.run()
    assert [track["sound"] for track in page_data(job.out)["takes"][0]["tracks"] if track["buried"]] == ["violin-1"]


def test_a_folder_with_no_stems_plays_the_recording(job):
    job.do(api.align)
    api.export("report", job.out, hooks=[job.fakes])
    assert [track["label"] for take in page_data(job.out)["takes"] for track in take["tracks"]] == ["Recording"]
    assert is_whole(job.out)


def test_a_score_that_verovio_fails_on_still_gets_its_sound_and_the_page_says_why(job, monkeypatch):
    job.do(api.separate)
    monkeypatch.setattr(engraving.sys, "executable", shutil.which("false"))
    api.export("report", job.out, hooks=[job.fakes])
    assert "Verovio could not engrave" in page_data(job.out)["engraving"]["failure"]
    monkeypatch.undo()
    api.export("report", job.out, hooks=[job.fakes])
    assert is_whole(job.out)


def test_the_last_chords_ring_does_not_slow_the_tempo_curve(job):
    alignment = job.do(api.align).project.alignment
    *bars, last = alignment.bars
    ringing = replace(alignment, bars=(*bars, replace(last, offset=last.offset + 3)))
    assert {bar["tempo"] for bar in played_bars(ringing, {})} - {None} == {240}


def test_parts_of_one_name_are_told_apart_in_the_mixer(job):
    job.score.write_text(job.score.read_text().replace(">Violin 1<", ">Violin<").replace(">Violin 2<", ">Violin<"))
    job.run()
    labels = [track["label"] for track in page_data(job.out)["takes"][0]["tracks"]]
    assert len(set(labels)) == len(labels) == 5


def test_a_score_with_no_beams_gets_them_beat_by_beat(job, tmp_path):
    midi = pretty_midi.PrettyMIDI()
    midi.instruments.append(viola := pretty_midi.Instrument(41))
    viola.notes += [pretty_midi.Note(80, 60 + n, n / 4, (n + 1) / 4) for n in range(8)]
    job.score = tmp_path / "run.mid"
    midi.write(str(job.score))
    job.do(api.align)
    api.export("report", job.out, hooks=[job.fakes])
    [picture] = (job.out / "report").glob("score-*/*.svg")
    assert picture.read_text().count('class="beam"') == 4
