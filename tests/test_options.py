"""What each option does to the results, and to what is made again."""

import csv
import json
import re
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fakes import NEW_LEVEL, RATE, SHARES, Job, contents, read, write_noise
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from score_audio import Anchor, Bar, Part, Project, Score, ScoreAudioError, api
from score_audio.cli import main
from score_audio.options import RunOptions, listed
from score_audio.planning.grouping import Grouping

pytestmark = pytest.mark.usefixtures("no_slow_exporters")

LABELS = "labels/bars.audacity.txt"
PLAYERS = {
    "flute": "flute",
    "horns-1-2": "horn",
    "horns-3-4": "horn",
    "timpani": "timpani",
    "theremin": "unknown",
    "ondes": "unknown",
    "violin": "violin",
    "violin-2": "violin",
    "violoncello": "cello",
}
LABELLED = {"horns-1-2": "Horns 1, 2", "horns-3-4": "Horns 3, 4"}
ORCHESTRA = Score("", tuple(Part(n, LABELLED.get(n, n), i, ()) for n, i in PLAYERS.items()), (Bar("1", 0, 4),), (0,))


@pytest.fixture
def job(tmp_path):
    return Job.inside(tmp_path)


def with_repeat(job):
    """Bars 1 to 6 are played twice."""
    repeat = '<barline location="right"><repeat direction="backward"/></barline></measure><measure number="7"'
    text = re.sub(r'</measure>\s*<measure number="7"', repeat, job.score.read_text())
    job.score.write_text(text)
    write_noise(job.recording, seconds=19)


def test_every_option_is_on_the_command_line_and_in_the_docs():
    docs = (Path(__file__).parents[1] / "docs/commands.md").read_text("utf-8")
    assert {parameter.name for parameter in main.commands["run"].params} >= set(listed(RunOptions))
    assert [name for name in listed(RunOptions) if f"`--{name}" not in docs] == []


def test_the_api_refuses_an_option_of_a_later_stage_and_a_wrong_choice(job):
    with pytest.raises(TypeError, match="no option only"):
        job.do(api.align, only="viola")
    with pytest.raises(ScoreAudioError, match="parts, sections, families"):
        job.do(api.separate, stems="desks")


CHANGES = {
    "movement": (1, "align"),
    "instrument": ("cello=bassoon", "align"),
    "anchor": ("3=2.1", "align"),
    "force": (True, "align"),
    "stems": ("sections", "separate"),
    "group": ("outer=violin-1,cello", "separate"),
    "only": ("cello", "separate"),
    "bars": ("2-5", "separate"),
    "minus": ("cello", None),
    "double": ("cello=tuba", "revoice"),
    "chords": ("top", "revoice"),
    "range": ("keep", "revoice"),
    "dry": (True, "revoice"),
    "gain": (-3, "revoice"),
    "seed": (1, "revoice"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_an_option_redoes_its_own_stage_once_and_is_remembered_by_the_folder(job, name):
    value, first = CHANGES[name]
    job.run("viola=horn")
    project = job.run("viola=horn", **{name: value}).project
    assert job.fakes.calls[:1] == ([first] if first else [])
    assert Project.open(job.out) == project
    job.run("viola=horn", **{name: value})
    assert job.fakes.calls == []


def test_a_corrected_instrument_reaches_inspect_and_later_exports(job):
    assert api.inspect(job.score, instrument="Cello=Fagotto").parts[3].instrument == "bassoon"
    job.do(api.align, instrument="cello=bassoon")
    assert api.export("midi", job.out).project.score.parts[3].instrument == "bassoon"
    settings = json.loads((job.out / "project.json").read_text())["stages"]["align"]["settings"]
    assert settings["instruments"]["cello"] == "bassoon"


def test_a_refused_recording_leaves_no_stems_and_harms_no_earlier_results(job):
    job.fakes.foreign = True
    with pytest.raises(ScoreAudioError, match="another piece"):
        job.run("viola=horn")
    assert not any(contents(job.out).values())
    assert job.run("viola=horn", force=True).project.mix
    before = contents(job.out)
    write_noise(job.recording, seed=1)
    with pytest.raises(ScoreAudioError, match="another piece"):
        job.run("viola=horn")
    assert contents(job.out) == before


def edit_labels(job, old="2.000000", new="2.400000"):
    path = job.out / LABELS
    path.write_text(path.read_text().replace(f"\n{old}\t{old}", f"\n{new}\t{new}"))
    return path


def test_labels_edited_in_place_are_used_and_kept_and_the_same_command_then_settles(job):
    job.do(api.align)
    path = edit_labels(job)
    edited = path.read_bytes()
    result = job.do(api.separate, labels=path)
    assert result.project.alignment.bars[2].onset == 2.4
    assert edited in contents(job.out / "versions").values()
    job.run("viola=horn", labels=path)
    assert job.fakes.calls == ["revoice", "export"]
    bars = job.do(api.align, labels=edit_labels(job, "5.000000", "5.300000")).project.alignment.bars
    assert (bars[2].onset, bars[5].onset) == (2.4, 5.3)


def test_unedited_labels_stand_for_the_earlier_anchors_and_new_ones_join_them(job):
    job.do(api.align, anchor=["3=2.4", "5=4.2"])
    job.do(api.align, labels=job.out / LABELS, anchor=["5=4.3", "7=6.1"])
    assert job.fakes.anchors == (Anchor(2, None, 2.4), Anchor(4, None, 4.3), Anchor(6, None, 6.1))


def test_a_label_file_may_wait_in_a_new_output_folder(job):
    job.out.mkdir()
    (job.out / "mine.txt").write_text("2.4\t2.4\tbar 3\n")
    assert job.do(api.align, labels=job.out / "mine.txt").project.alignment.bars[2].onset == 2.4


def test_corrections_that_are_not_given_again_are_mentioned_and_kept(job):
    job.do(api.align, anchor="3=2.4")
    result = job.do(api.align)
    assert "not given again" in result.summary()
    assert Project.open(result.versions[0]).alignment.bars[2].onset == 2.4
    edit_labels(job)
    assert "give that file with --labels" in job.do(api.separate).summary()


def test_sections_merge_an_instruments_players_and_families_leave_the_rest_together():
    sections = Grouping(ORCHESTRA, "sections").groups()
    assert list(sections) == ["flute", "horn", "timpani", "theremin", "ondes", "violin-section", "violoncello"]
    assert sections["violin-section"] == ("violin", "violin-2")
    families = Grouping(ORCHESTRA, "families", ["Low End=Violoncello, timpani"]).groups()
    assert list(families) == ["woodwind", "brass", "low-end", "other", "strings"]


@pytest.mark.parametrize("typed", ["horns", "Brass", "Horns 1, 2,horns-3-4", "horn,", " HORNS 3, 4 , Horns 1, 2"])
def test_parts_may_be_listed_as_printed_or_by_instrument_or_family(typed):
    assert Grouping(ORCHESTRA).select(typed) == {"horns-1-2", "horns-3-4"}


PARTS = st.sets(st.sampled_from(sorted(PLAYERS)), max_size=4)


@given(st.sampled_from(["parts", "sections", "families"]), PARTS, st.lists(PARTS, max_size=2), PARTS)
def test_every_part_has_one_stem_and_whatever_is_asked_for_can_be_taken_out(kind, grouped, apart, alone):
    typed = [f"mine={','.join(sorted(grouped))}"] if grouped else []
    groups = Grouping(ORCHESTRA, kind, typed).groups(apart=apart, alone=alone)
    assert sorted(part for parts in groups.values() for part in parts) == sorted(PLAYERS)
    assert all(groups[part] == (part,) for part in alone)
    assert all(chosen.issuperset(parts) or chosen.isdisjoint(parts) for chosen in apart for parts in groups.values())


@pytest.mark.parametrize(
    ("options", "stems"),
    [
        ({"stems": "sections"}, ["violin", "viola", "cello"]),
        ({"stems": "families"}, ["strings"]),
        ({"stems": "families", "only": "Viola"}, ["viola"]),
        ({"stems": "sections", "only": "violins"}, ["violin"]),
        ({"group": "../Residual=violin-2,viola"}, ["violin-1", "residual-part", "cello"]),
        ({"only": ["cello", "violin-1"], "minus": "viola", "bars": "3-4"}, ["violin-1", "viola", "cello"]),
    ],
)
def test_any_choice_of_stems_adds_up_to_the_recording(job, options, stems):
    job.do(api.separate)
    project = job.do(api.separate, **options).project
    assert list(project.stems) == [*stems, "residual"]
    assert set((job.out / "stems").iterdir()) == set(project.stems.values())
    np.testing.assert_allclose(sum(map(read, project.stems.values())), read(job.recording), atol=1e-7)


@pytest.mark.parametrize("options", [{"stems": "families"}, {"group": "inner=violin-2,viola"}, {"only": "cello"}])
def test_a_part_is_revoiced_alike_whatever_the_grouping(job, options):
    project = job.run("viola=horn", **options).project
    assert project.groups["viola"] == ("viola",)
    np.testing.assert_allclose(read(project.mix), read(job.recording) * (1 + 0.25 * (NEW_LEVEL - 1)), atol=1e-6)


@pytest.mark.parametrize(("bars", "passes"), [("2-3", [1, 7]), ("2@2-3", [7])])
def test_bars_separates_each_pass_alone_and_fades_outside_it(job, bars, passes):
    with_repeat(job)
    viola = read(job.do(api.separate, bars=bars).project.stems["viola"])
    assert job.fakes.spans == [((start - 0.25) * RATE, (start + 3) * RATE) for start in passes]
    share = viola[:, 0] / read(job.recording)[:, 0] / SHARES["viola"]
    assert all(np.allclose(share[start * RATE : (start + 2) * RATE], 1) for start in passes)
    assert np.count_nonzero(share) <= len(passes) * 3.25 * RATE
    assert np.abs(np.diff(share)).max() < 0.01


def test_bars_is_the_passage_of_an_assignment_that_names_none(job):
    passage = read(job.run("viola=horn:2-3").project.mix)
    np.testing.assert_allclose(read(job.run("viola=horn", bars="2-3").project.mix), passage, atol=1e-7)


def test_bars_that_were_not_played_are_refused_before_separating(job):
    align = job.fakes.aligner.work
    job.fakes.aligner.work = lambda score, *args, **rest: align(replace(score, order=(0, 1)), *args, **rest)
    with pytest.raises(ScoreAudioError, match="bars 5-6 were not found"):
        job.do(api.separate, bars="5-6")


def test_minus_writes_the_recording_without_those_parts_and_follows_the_stems(job):
    minus = job.do(api.separate, stems="families", minus=["Viola", "violin-1, violin-2"]).project.minus
    assert minus == {name: job.out / f"minus/{name}.wav" for name in ("viola", "violin-1-violin-2")}
    for path, share in zip(minus.values(), (0.25, 0.3), strict=True):
        np.testing.assert_allclose(read(path), read(job.recording) * (1 - share), atol=1e-7)
    write_noise(job.recording, seed=1)
    job.do(api.separate)
    assert not (job.out / "minus").exists()


def in_unison(job, bars):
    """The viola plays the cello's notes in those bars."""
    tree = etree.parse(job.score)
    viola, cello = tree.findall("part")[2:]
    for bar in bars:
        viola.replace(viola[bar - 1], deepcopy(cello[bar - 1]))
    tree.write(job.score)


def unisons(job, part, partner):
    rows = csv.DictReader((job.out / "unisons.csv").read_text().splitlines())
    return {int(row["bar"]) for row in rows if (row["part"], row["with"]) == (part, partner)}


def test_unisons_are_named_for_the_bars_that_are_replaced_and_only_between_stems(job):
    job.do(api.separate)
    before = unisons(job, "viola", "cello")
    in_unison(job, [4, 5, 10])
    assert "  viola in bars 4–5, with cello" in job.run("viola=horn:4-5").summary()
    assert unisons(job, "viola", "cello") == unisons(job, "cello", "viola") == before | {4, 5, 10}
    assert "with cello" in job.do(api.separate, only="viola").summary()
    job.do(api.separate, group="low=viola,cello")
    assert not unisons(job, "viola", "cello")


def test_stems_that_another_choice_replaces_are_kept_as_a_version(job):
    viola = job.do(api.separate, only="viola").project.stems["viola"].read_bytes()
    [version] = job.do(api.separate, only="cello").versions
    assert Project.open(version).stems["viola"].read_bytes() == viola


def test_a_stem_is_called_buried_by_its_level_while_it_plays(job):
    project = (result := job.do(api.separate, bars="2-3")).project
    assert project.levels == pytest.approx({name: 20 * np.log10(share) for name, share in SHARES.items()}, abs=0.3)
    [line] = [line for line in result.summary().splitlines() if "to trust" in line]
    assert "violin-1" in line and "violin-2" not in line
