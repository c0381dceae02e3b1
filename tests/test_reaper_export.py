"""The new project that `run` writes."""

import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
import rpp
from fakes import RATE, Job, read, write_noise
from hypothesis import given
from hypothesis import strategies as st
from reaper_player import Node, grid, outline, parse, play, seconds_at
from score_files import write_held_notes

import score_audio_reaper
from score_audio import (
    Alignment,
    Bar,
    Note,
    Part,
    PlayedBar,
    PlayedNote,
    Project,
    Score,
    ScoreAudioError,
    api,
    reassign,
)
from score_audio_reaper.export import new_project

pytestmark = pytest.mark.usefixtures("no_slow_exporters")


def exported(job, *assign, **options):
    return job.run(*assign, hooks=[score_audio_reaper], **options).exports["reaper"][0]


def performance(bars, beats, *, order=None, label="Viola", movements=()):
    """A note on each quarter of the bars in `order`, at the times in `beats`, which has one more for the end."""
    quarters = accumulate((bar.length for bar in bars), initial=0)
    bars = [replace(bar, quarter=quarter) for bar, quarter in zip(bars, quarters, strict=False)]
    notes = [Note(n, bar.quarter + q, 1, 60 + q % 12) for n, bar in enumerate(bars) for q in range(int(bar.length))]
    order, played, heard = order or range(len(bars)), [], []
    for place, bar in enumerate(order):
        start, number = len(played), order[: place + 1].count(bar)
        for note in (note for note in notes if note.bar == bar):
            played.append(PlayedNote("viola", note, number, beats[len(played)], beats[len(played) + 1], 0, 1))
        heard.append(PlayedBar(bar, number, beats[start], beats[len(played)]))
    score = Score("", (Part("viola", label, "viola", tuple(notes)),), tuple(bars), tuple(order), movements)
    return Alignment(score, (), tuple(heard), tuple(played))


def written(alignment, folder, **changes):
    stems = {name: folder / f"stems/{name}.wav" for name in ("viola", "residual")}
    frames = round((alignment.bars[-1].offset + 1) * RATE)
    project = Project(
        *(folder, folder / "score.xml", folder / "take.flac", alignment, reassign(alignment.score, [])),
        *(stems, {}, None, RATE, 1, frames, {"viola": ("viola",)}),
    )
    return parse(new_project(replace(project, **changes)))


def bar(length=4, metre=(4, 4), number="1", **more):
    return Bar(number, 0, length, metre, **more)


@pytest.mark.parametrize(
    "assign",
    [
        ("viola=horn",),
        ("viola=horn:1", "viola=horn:6", "violin-1+=flute:2-3"),
        ("viola=horn:1-2", "viola=oboe:3", "viola+=flute", "cello=tuba"),
    ],
)
def test_pressing_play_gives_the_mix_wherever_the_folder_goes(tmp_path, assign):
    job = Job.inside(tmp_path)
    exported(job, *assign)
    moved = shutil.move(job.out, tmp_path / "elsewhere")
    job.recording.unlink()
    mix = read(moved / "mix.wav").T
    np.testing.assert_allclose(play(moved / "reaper/project.rpp", RATE, mix.shape[1] / RATE), mix, atol=1e-5)


def test_held_notes_lie_beside_their_new_instrument_and_a_version_still_plays_its_mix(tmp_path):
    job = Job.inside(tmp_path)
    write_held_notes(job.score)
    path = exported(job, "piano=horn:2-3", "piano=oboe:4")
    assert outline(parse(path.read_bytes()))[2:9] == [
        *(".Piano", ".Horn in F (for Piano)", "..Horn in F", "..Piano held notes"),
        *(".Oboe (for Piano)", "..Oboe", "..Piano held notes"),
    ]
    (version,) = job.run("piano=horn:1", hooks=[score_audio_reaper]).versions
    for folder in (job.out, version):
        mix = read(folder / "mix.wav")[:-1].T
        np.testing.assert_allclose(play(folder / "reaper/project.rpp", RATE, 13), mix, atol=1e-5)
    assert len(list(job.out.glob("kept/*/stems"))) == 1


def test_a_project_saved_under_another_name_and_a_version_both_play_on_after_later_runs(tmp_path):
    job = Job.inside(tmp_path)
    mine = shutil.copy(exported(job, "viola=horn"), job.out / "reaper/mine.rpp")
    before = play(mine, RATE, 13)
    write_noise(job.recording, seed=1)
    exported(job, "cello=tuba", stems="families")
    np.testing.assert_array_equal(play(job.out / "versions/01-viola.horn/reaper/project.rpp", RATE, 13), before)
    shutil.rmtree(job.out / "versions")
    np.testing.assert_array_equal(play(mine, RATE, 13), before)


def test_an_export_plays_a_stem_that_the_user_has_replaced(tmp_path):
    job = Job.inside(tmp_path)
    path = exported(job)
    (job.out / "stems/viola.wav").unlink()
    write_noise(job.out / "stems/viola.wav", seed=1)
    api.export("reaper", job.out, hooks=[score_audio_reaper])
    wanted = sum(map(read, job.out.glob("stems/*.wav"))).T[:, :-1]
    np.testing.assert_allclose(play(path, RATE, 13), wanted, atol=1e-6)


def test_stems_lie_in_coloured_folders_with_each_new_instrument_below_its_muted_part(tmp_path):
    job = Job.inside(tmp_path)
    path = exported(job, "viola=horn", "cello+=tuba", instrument=["violin-1=flute"])
    project = parse(path.read_bytes())
    assert outline(project) == [
        *("[Original]", "Woodwind", ".Violin 1"),
        *("Strings", ".Violin 2", ".[Viola]", ".Horn in F (for Viola)", ".Cello", ".Tuba (with Cello)", "Residual"),
        *("MIDI", ".Violin 1 MIDI", ".Violin 2 MIDI", ".Viola MIDI", ".Cello MIDI"),
    ]
    colours = {track["NAME"][0]: int(track["PEAKCOL"][0]) for track in project.all("TRACK")}
    assert colours["Strings"] == colours["Cello"] != colours["Woodwind"] != colours["Tuba (with Cello)"]
    assert all(colour >> 24 == 1 for colour in colours.values())
    assert len(rpp.loads(path.read_text()).findall("TRACK")) == len(colours)


def test_grouped_and_missing_stems_still_add_up(tmp_path):
    job = Job.inside(tmp_path)
    path = exported(job, group=["duo=violin-1,cello"], only=["duo,viola"], instrument=["violin-1=flute"])
    assert outline(parse(path.read_bytes()))[:6] == ["[Original]", "Other", ".Duo", "Strings", ".Viola", "Residual"]
    np.testing.assert_allclose(play(path, RATE, 13), read(job.recording).T[:, :-1], atol=1e-6)


@given(
    st.lists(
        st.sampled_from([(1, (3, 4)), (3, (3, 4)), (3, (6, 8)), (4, (4, 4)), (4, (2, 2)), (7, (7, 4))]), min_size=1
    ),
    st.sampled_from([0, 0.0005, 0.0011, 0.02, 0.07, 0.8, 75, 4000]),
    st.randoms(use_true_random=True),
)
def test_the_grid_is_on_the_beats_within_a_millisecond(tmp_path_factory, lengths, lead_in, random):
    steps = [random.choice([random.uniform(0.3, 1), 9]) for _ in range(sum(length for length, _ in lengths))]
    alignment = performance([bar(*kind) for kind in lengths], list(accumulate(steps, initial=lead_in)))
    bars = grid(written(alignment, tmp_path_factory.getbasetemp()))[lead_in >= 0.001 :]
    for played, (length, metre), ((count, unit), times) in zip(alignment.bars, lengths, bars, strict=False):
        assert (count, unit) == (length * metre[1] // 4, metre[1])
        onsets = [note.onset for note in alignment.notes if note.note.bar == played.bar]
        np.testing.assert_allclose(times[:: max(unit // 4, 1)], onsets[:: max(4 // unit, 1)], atol=1e-3)


@given(st.lists(st.sampled_from([0, 1e-4, 0.003, 0.05, 0.5, 70, 900]), min_size=13, max_size=13))
def test_no_alignment_takes_the_tempo_past_reapers_limits_or_the_grid_off_the_barlines(tmp_path_factory, steps):
    alignment = performance([bar()] * 3, list(accumulate(steps)))
    downbeats = np.array([times[0] for _, times in grid(written(alignment, tmp_path_factory.getbasetemp()))])
    for played in alignment.bars:
        if played.offset - played.onset > 0.2:
            assert np.abs(downbeats - played.onset).min() < 1e-3


def test_pauses_cuts_and_rests_at_either_end_leave_the_grid_in_tempo(tmp_path):
    whole = performance([bar()] * 5, np.arange(21) / 2 + 1)
    notes = [*whole.notes[1:6], *whole.notes[14:16], whole.notes[16]]  # a rest, a cut from bar 2 to bar 4, and a pause
    times = [1.5, 2, 2.5, 3, 3.5, 4, 4.5, 9]
    bars = [(0, 1.5, 3, 0), (1, 3, 4, 0), (3, 4, 5, 2), (4, 9, 9.5, 0)]
    alignment = replace(
        whole,
        notes=tuple(replace(note, onset=time, offset=time + 0.5) for note, time in zip(notes, times, strict=True)),
        bars=tuple(PlayedBar(index, 1, *rest) for index, *rest in bars),
    )
    found = grid(written(alignment, tmp_path))[:6]
    assert [metre for metre, _ in found] == [(3, 4), (3, 4), (2, 4), (2, 4), (8, 4), (4, 4)]
    np.testing.assert_allclose(np.concatenate([times for _, times in found]), np.arange(22) / 2, atol=1e-6)


def test_a_beat_is_the_median_of_its_notes_even_if_an_earlier_note_came_later(tmp_path):
    alignment = performance([bar()], range(5))
    second = alignment.notes[1]
    more = [replace(second, onset=0.9), replace(second, onset=1.5)]
    more.append(replace(second, note=replace(second.note, quarter=0.9), onset=1.1))
    (_, times), *_ = grid(written(replace(alignment, notes=(*alignment.notes, *more)), tmp_path))
    np.testing.assert_allclose(times, range(4), atol=1e-6)


@pytest.mark.parametrize(("length", "metres"), [(1 / 3, [(1, 12)]), (0.75, [(3, 16)]), (300, [(255, 4), (45, 4)])])
def test_an_odd_bar_gets_a_metre_that_fits_it(tmp_path, length, metres):
    alignment = performance([bar(length), bar()], np.arange(306) / 2)
    alignment = replace(alignment, notes=(), bars=(PlayedBar(0, 1, 0, length), PlayedBar(1, 1, length, length + 4)))
    assert [metre for metre, _ in grid(written(alignment, tmp_path))][: len(metres) + 1] == [*metres, (4, 4)]


def test_midi_notes_sound_when_they_were_played(tmp_path):
    alignment = performance([bar(1), bar(), bar()], np.cumsum(np.random.default_rng(0).uniform(0.3, 0.9, 10)))
    late = [replace(note, onset=note.onset + 0.02, offset=note.offset - 0.1) for note in alignment.notes]
    project = written(replace(alignment, notes=tuple(late)), tmp_path)
    (item,) = project.all("TRACK")[-1].all("ITEM")
    *events, last = rows = item.all("SOURCE")[0].rows("E")
    times = seconds_at(project, np.cumsum([int(row[0]) for row in rows]) / 960)
    assert [(row[1], int(row[2], 16)) for row in events] == [(s, n.note.pitch) for n in late for s in ("90", "80")]
    wanted = [*(time for note in late for time in (note.onset, note.offset)), float(item["LENGTH"][0])]
    np.testing.assert_allclose(times, wanted, atol=1e-3)
    assert last[1:] == ["b0", "7b", "00"]


def test_markers_name_movements_marks_and_repeats_by_the_printed_bars(tmp_path):
    bars = [bar(1), bar(1, number="2", mark='A"\n>'), bar(1, number="3"), bar(1, movement=2)]
    alignment = performance(bars, range(1, 8), order=[0, 1, 0, 1, 2, 3], movements=("Allegro", ""))
    assert [row[:3] for row in written(alignment, tmp_path).rows("MARKER")] == [
        ["1", "1", "Allegro (movement 1 bar 1)"],
        ["2", "2", 'A" > (movement 1 bar 2)'],
        ["3", "3", "movement 1 bar 1@2"],
        ["4", "4", 'A" > (movement 1 bar 2@2)'],
        ["5", "6", "movement 2 bar 1"],
    ]


@pytest.mark.parametrize(("channels", "wanted"), [(1, "2"), (5, "6"), (6, "6")])
def test_every_track_and_the_master_carry_all_channels(tmp_path, channels, wanted):
    root = written(performance([bar(1)], [0, 1]), tmp_path, channels=channels)
    assert {root["MASTER_NCH"][0], *(track["NCHAN"][0] for track in root.all("TRACK"))} == {wanted}


def test_before_separation_the_original_plays(tmp_path):
    assert outline(written(performance([bar(1)], [0, 1]), tmp_path, stems={})) == ["Original", "MIDI", ".Viola MIDI"]


def test_a_name_cannot_add_lines_and_a_path_is_exact(tmp_path):
    alignment = performance([bar(1)], [0, 1], label='Альт "1"\n>\n<TRACK')
    root = written(alignment, tmp_path, recording_path=tmp_path / 'it\'s "live".wav')
    assert outline(root)[:4] == ["[Original]", "Strings", '.Альт "1" > <TRACK', "Residual"]
    assert root.all("TRACK")[0].all("ITEM")[0].all("SOURCE")[0]["FILE"] == ['../it\'s "live".wav']
    with pytest.raises(ScoreAudioError, match="rename it"):
        written(alignment, tmp_path, recording_path=tmp_path / "a\nb.wav")


def test_every_line_has_the_form_of_one_that_reaper_saved(tmp_path, real_data):
    def forms(node):
        own = {(node.name, entry[0], len(entry)) for entry in node.entries if isinstance(entry, list)}
        inner = [entry for entry in node.entries if isinstance(entry, Node) and entry.name != "EXT"]
        return own.union(*({(node.name, each.name)} | forms(each) for each in inner))

    paths = (real_data / "reaper-projects").glob("*.[rR][pP][pP]")
    saved = set().union(*(forms(parse(path.read_bytes())) for path in paths))
    assert forms(parse(exported(Job.inside(tmp_path), "viola=horn:2").read_bytes())) - saved == set()


def test_integrations_are_light_to_import():
    code = "import sys, score_audio_musescore, score_audio_reaper; print({'lxml', 'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize("in_place", [False, True])
def test_an_edited_stem_stays_in_its_own_project_and_out_of_the_next(tmp_path, in_place):
    job = Job.inside(tmp_path)
    path, stem = exported(job), job.out / "stems/viola.wav"
    if not in_place:
        stem.unlink()
    write_noise(stem, seed=5)
    api.export("reaper", job.out, hooks=[score_audio_reaper])
    mine = shutil.copy(path, path.with_name("mine.rpp"))
    before = play(mine, RATE, 13)
    exported(job, "cello=horn")
    np.testing.assert_array_equal(play(mine, RATE, 13), before)
    np.testing.assert_allclose(play(path, RATE, 13), read(job.out / "mix.wav")[:-1].T, atol=1e-5)
