"""What a reader of the exported pages sees: staff order, marks, the player's part, tempi and rhythms."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from fakes import Job
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from score_files import SIGNS, barline, heard, musicxml, read_text, time, words
from score_files import note as quarters
from test_exports_musescore import assert_valid, direction, note, opening, played, sounds, write
from test_score_mei import WHOLE, bar, mei, movement

from score_audio import (
    Alignment,
    Bar,
    Note,
    Part,
    PlayedBar,
    PlayedNote,
    Score,
    api,
    convert_with_musescore,
    find_musescore,
    reassign,
)
from score_audio.cli import main
from score_audio.export.musicxml.files import SCORE, musicxml_files
from score_audio.export.musicxml.score_order import seat
from score_audio.export.musicxml.transcribe import transcribe
from score_audio.score.assignment import parse_assignments
from score_audio_musescore import export

needs_musescore = pytest.mark.skipif(not shutil.which("musescore3"), reason="MuseScore 3 is not installed")
C = quarters("C4", 4)


def pages(path, *texts, score=None, performed=None):
    """The root of each exported file: the score's, then the parts'."""
    score = score or api.inspect(path)
    files = musicxml_files(path, score, reassign(score, parse_assignments(score, texts)), performed)
    return [etree.fromstring(content) for content in files.values()]


def read(root):
    return read_text(etree.tostring(root, encoding="unicode"))


def ensemble(folder, names, *parts):
    path = folder / "piece.musicxml"
    entries = [f"<part-name>{name}</part-name>" for name in names]
    path.write_text(musicxml(*(parts or [[C, C]] * len(names)), entries=entries), "utf-8")
    return path


def steady(score, seconds):
    starts = np.cumsum([0, *seconds]).tolist()
    bars = [PlayedBar(index, 1, starts[index], starts[index + 1]) for index in range(len(seconds))]
    return Alignment(score, (), tuple(bars), ())


@pytest.mark.parametrize(
    ("instruments", "new", "place"),
    [
        ("violin violin viola cello", "horn", 0),
        ("violin cello piano", "viola", 1),
        ("violin cello piano", "double-bass", 2),
        ("flute bassoon trumpet timpani harp violin", "horn", 2),
        ("clarinet clarinet bassoon", "clarinet-a", 2),
        ("violin horn cello", "horn", 2),
        ("unknown", "oboe", 0),
    ],
)
def test_a_new_staff_stands_in_score_order(instruments, new, place):
    assert seat(instruments.split(), new) == place


def test_a_new_staff_joins_its_familys_bracket_and_no_other(tmp_path):
    path = ensemble(tmp_path, ["Oboe", "Bassoon", "Violin 1", "Violin 2", "Cello"])
    text = path.read_text()
    for number, first, last in [(1, 0, 1), (2, 2, 4), (3, 2, 3)]:
        start, stop = (f'<part-group type="{end}" number="{number}"/>' for end in ("start", "stop"))
        text = text.replace(f'<score-part id="P{first}">', f'{start}<score-part id="P{first}">')
        end = text.index("</score-part>", text.index(f'<score-part id="P{last}">')) + len("</score-part>")
        text = text[:end] + stop + text[end:]
    path.write_text(text)
    root = pages(path, "cello+=flute", "cello+=horn", "cello+=viola")[0]
    listed = [entry.findtext("part-name") or "[]"[entry.get("type") == "stop"] for entry in root.find("part-list")]
    assert " ".join(listed) == "[ Flute Oboe Bassoon ] Horn in F [ [ Violin 1 Violin 2 ] Viola Cello ]"
    assert root.xpath("part/@id") == root.xpath("part-list/score-part/@id")


def test_a_new_top_staff_takes_over_the_tempo_and_rehearsal_marks(tmp_path):
    top = [words("Allegro") + words("dolce") + C, direction("<rehearsal>A</rehearsal>") + C]
    flute, violin, _ = pages(ensemble(tmp_path, ["Violin", "Cello"], top, [C, C]), "cello+=flute")[0].findall("part")
    assert flute.xpath(".//words/text() | .//rehearsal/text()") == ["Allegro", "A"]
    assert violin.xpath(".//words/text() | .//rehearsal/text()") == ["dolce"]


def test_notes_changed_for_playability_are_marked_in_the_score_alone(tmp_path):
    rest = "<note><rest/><duration>4</duration></note>"
    bars = [opening(0) + note("C3", 4) + rest, note("G4", 8), note("E4", 8) + note("C5", 8, chord=True)]
    score, part = pages(write(tmp_path, bars), "viola=flute:top")
    assert score.xpath("//measure[note/@color]/@number") == ["1", "3"]
    assert score.xpath("//words/text()") == ["[was an octave lower]", "[was a chord]"]
    assert not part.xpath("//@color")
    assert not pages(write(tmp_path, bars), "viola=flute:8va")[0].xpath("//@color")


def test_a_players_part_has_the_marks_that_the_score_prints_once(tmp_path):
    first, second = (barline(f'<ending number="{n}" type="start"/>', "left") for n in (1, 2))
    back = barline('<ending number="1" type="stop"/><repeat direction="backward"/>')
    half = quarters("C4", 2)
    top = [words("Adagio") + C, C, C, direction("<rehearsal>B</rehearsal>") + C, C]
    top += [half + words("rit.") + words("espr.") + half, first + C + back, second + C + words("Fine")]
    path = ensemble(tmp_path, ["Violin", "Viola"], top, [half + half] * 8)
    score, part = pages(path, "viola=horn:6")
    assert_valid(part)
    assert part.xpath("//words/text() | //rehearsal/text()") == ["Adagio", "B", "rit.", "Fine"]
    assert len(part.xpath("//direction[.//words='rit.']/preceding-sibling::note")) == 1
    rests = part.xpath("//measure[.//multiple-rest]")
    assert [(rest.get("number"), rest.findtext(".//multiple-rest")) for rest in rests] == [("1", "3"), ("4", "2")]
    assert read(part).order == read(score).order == (0, 1, 2, 3, 4, 5, 6, 0, 1, 2, 3, 4, 5, 7)
    assert "Horn in F" in part.xpath("credit/credit-words/text()")


def test_a_part_from_a_concert_score_is_transposed(tmp_path):
    path = write(tmp_path, [opening(0) + note("C4", 8)])
    path.write_text(path.read_text().replace("<part-list>", "<defaults><concert-score/></defaults><part-list>"))
    score, part = pages(path, "viola=horn")
    assert [root.xpath("part[1]//step/text() | part[1]//fifths/text()") for root in (score, part)] == [
        ["0", "C"],
        ["1", "G"],
    ]
    assert heard(read(part)) == [(0, 4, 60)] and not part.xpath("//concert-score")


def test_a_pickup_is_not_written_as_a_whole_bars_rest(tmp_path):
    pickup = time(4, 4) + quarters("C4").replace("<voice>", "<type>quarter</type><voice>")
    _, part = pages(ensemble(tmp_path, ["Viola"], [pickup, C, C, C]), "viola=horn:4")
    assert part.xpath("//measure[note/rest/@measure]/@number") == ["2", "3"]


def test_a_chords_trill_goes_to_the_player_of_its_top_note(tmp_path):
    chord = note("C4", 8, marks="<ornaments><trill-mark/></ornaments>") + note("E4", 8, chord=True)
    _, first, second = pages(write(tmp_path, [opening(0) + chord]), "viola=oboe")
    assert [len(part.xpath("//trill-mark")) for part in (first, second)] == [1, 0]


def test_rests_in_place_of_an_alternation_have_their_real_lengths(tmp_path):
    ratio = "<time-modification><actual-notes>2</actual-notes><normal-notes>1</normal-notes></time-modification>"
    tremolo = '<ornaments><tremolo type="{}">3</tremolo></ornaments>'
    pair = note("C4", 2, marks=tremolo.format("start")) + note("E4", 2, marks=tremolo.format("stop"))
    mixed = pair.replace("<type>quarter</type>", f"<type>half</type>{ratio}") + words("dim.") + note("C4", 4)
    viola = pages(write(tmp_path, [opening(0) + mixed]), "viola=cello:1")[0].find("part")
    assert viola.xpath(".//type/text() | .//time-modification") == ["quarter", "quarter", "half"]


def test_a_tie_in_another_movement_than_the_chosen_one_does_no_harm(tmp_path):
    bars = [SIGNS["4/4"] + quarters("C4", 4, tie="start"), quarters("C4", 4, tie="stop") + SIGNS["||"]]
    path = tmp_path / "two.musicxml"
    path.write_text(musicxml(bars * 2, numbers=[1, 2, 1, 2]))
    root = pages(path, "violin-1=oboe", score=api.inspect(path, movement=1))[0]
    assert sounds(read(root)) == [("oboe", [(0, 8, 60), (8, 8, 60)])]


def test_mei_and_midi_give_a_score_and_a_part_with_harmless_text(tmp_path):
    (path := tmp_path / "air.mei").write_text(mei(movement(bar(WHOLE), bar(WHOLE))))
    title = '=<script>"../Альт"\n&'
    from_midi = pages(tmp_path / "a.mid", "viola=flute:2", score=played([(0, 4, 60), (4, 3, 50)], label=title))
    for score, part in (pages(path, "violin=flute:2"), from_midi):
        assert score.xpath("//part-name/text()")[0] == read(part).parts[0].label == "Flute"
        assert heard(read(score)) == heard(read(part)) != []
    assert from_midi[0].xpath("//words/text()") == ["[was an octave lower]"]
    assert from_midi[1].findtext("credit/credit-words").strip() == title


@given(st.lists(st.floats(1, 4), min_size=3, max_size=12))
def test_tempo_marks_keep_every_barline_near_the_players(tmp_path_factory, seconds):
    bars = [time(4, 4) + '<sound tempo="33"/>' + C, *[C] * (len(seconds) - 1)]
    path = ensemble(tmp_path_factory.mktemp("tempo"), ["Viola"], bars)
    marked = read(pages(path, performed=steady(api.inspect(path), seconds))[0])
    played_back = np.cumsum([240 / bar.tempo for bar in marked.bars])
    assert played_back[:-1] == pytest.approx(np.cumsum(seconds)[:-1], abs=0.151)


def test_a_steady_tempo_gets_one_mark_in_the_metres_beat(tmp_path):
    path = ensemble(tmp_path, ["Viola"], [time(6, 8) + quarters("C4", 3), *[quarters("C4", 3)] * 4])
    [mark] = pages(path, performed=steady(api.inspect(path), [2, 2.02, 1.98, 2, 5]))[0].iter("metronome")
    assert [child.text for child in mark] == ["quarter", None, "60"]


@pytest.mark.parametrize("seed", range(4))
def test_a_waltz_played_with_no_click_gets_its_rhythm_and_its_pickup(tmp_path, seed):
    meant = np.cumsum([0, *[1, *[2, 0.5, 0.5, 1.5, 0.5, 1, 1, 1, 1, 3] * 4][:-1]])
    lengths = np.diff([*meant, meant[-1] + 3])
    random = np.random.default_rng(seed)
    starts = 0.7 + 1.17 * meant + 0.4 * np.sin(meant / 5) + random.normal(0, 0.02, len(meant))
    held = 1.17 * lengths * random.uniform(0.85, 1.05, len(meant))
    score = played(
        [(start, length, 60 + index % 5) for index, (start, length) in enumerate(zip(starts, held, strict=True))]
    )
    score = replace(score, bars=tuple(replace(one, tempo=120.0) for one in score.bars))
    notes = tuple(
        PlayedNote("viola", one, 1, at / 2, at, 0, 1) for one, at in zip(score.parts[0].notes, meant, strict=True)
    )
    root = pages(tmp_path / "a.mid", score=score, performed=Alignment(score, (), (), notes))[0]
    assert_valid(root)
    back = read(root)
    # Nothing in the playing tells 3/4 from 6/8 in halved values.
    scale, first = {(3, 4): (1, 2), (6, 8): (0.5, 1)}[back.bars[0].metre]
    assert [found[:2] for found in heard(back)][:-1] == list(zip(first + meant * scale, lengths * scale, strict=True))[
        :-1
    ]
    assert back.bars[2].tempo == pytest.approx(120 * scale)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([0.02, 0.3, 2, 20]), st.sampled_from([(4, 4), (3, 4), (7, 8), (2, 2)]))
def test_any_free_playing_gives_valid_bars_with_every_pitch(seed, gap, metre):
    random = np.random.default_rng(seed)
    starts, pitches = random.exponential(gap, 30).cumsum(), random.permutation(np.arange(40, 70))
    notes = zip(starts.tolist(), (random.exponential(1, 30) + 0.002).tolist(), pitches.tolist(), strict=True)
    [root] = pages(Path("a.mid"), score=played(list(notes), "piano", metre=metre))
    assert_valid(root)
    assert sorted(pitch for *_, pitch in heard(read(root))) == sorted(pitches)


@needs_musescore
def test_musescore_writes_mscz_and_pdf_and_they_go_with_their_version(tmp_path):
    job = Job.inside(tmp_path)
    job.run("viola=horn:5-8")
    result = CliRunner().invoke(main, ["musescore", "export", str(job.out), "--tempo", "--mscz", "--pdf"])
    assert result.exit_code == 0, result.output
    folder = job.out / "musescore"
    assert all((folder / name).read_bytes().startswith(b"%PDF") for name in ("score.pdf", "parts/horn.pdf"))
    saved = api.inspect(folder / "score.mscz")
    assert sounds(saved) == sounds(api.inspect(folder / SCORE))
    assert {one.tempo for one in saved.bars} == {240}
    job.run("viola=oboe")
    assert not list(folder.rglob("*.pdf")) and len(list((job.out / "versions").rglob("*.pdf"))) == 2


def test_without_musescore_a_pdf_is_refused_and_the_score_is_kept(tmp_path, monkeypatch):
    job = Job.inside(tmp_path)
    job.run("viola=horn")
    monkeypatch.setattr(export, "find_musescore", lambda: None)
    result = CliRunner().invoke(main, ["musescore", "export", str(job.out), "--pdf"])
    assert result.exit_code == 1 and "needs MuseScore" in result.output
    assert (job.out / "musescore" / SCORE).exists()


@needs_musescore
@pytest.mark.parametrize("name", ["corelli_op3no1_grave.xml", "mozart_k464_2.mxl"])
def test_real_scores_come_back_from_musescore_as_they_were_meant(real_data, name):
    score = api.inspect(path := real_data / "scores/real" / name)
    texts = [f"{score.parts[1].name}=clarinet", f"{score.parts[2].name}=horn:3-9"]
    reassignment = reassign(score, parse_assignments(score, texts))
    content = musicxml_files(path, score, reassignment)[SCORE]
    saved = convert_with_musescore(find_musescore(), content, ".musicxml", ".musicxml")
    new = [player for change in reassignment.changes for player in change.players]
    back = [part for part in read_text(saved.decode()).parts if part.label in {player.label for player in new}]
    assert sounds(replace(score, parts=back)) == sounds(replace(score, parts=new))


@pytest.mark.parametrize("text", ["Etwas langsamer", "Erstes Zeitmaß", "Cédez", "au Mouvt", "Very slow", "con moto"])
def test_a_players_part_has_tempo_words_in_other_languages(tmp_path, text):
    top = [words(text) + C, words("slow vibrato") + C]
    _, part = pages(ensemble(tmp_path, ["Violin", "Viola"], top, [C, C]), "viola=horn")
    assert part.xpath("//words/text()") == [text]


def test_prose_is_not_taken_for_the_old_instruments_marks(tmp_path):
    prose = ["in a singing style", "with an open sound"]
    bar = "".join(map(words, [*prose, "muta in A", "open", "mit Dämpfer", "sans sourdine"])) + C
    _, part = pages(ensemble(tmp_path, ["Viola"], [bar]), "viola=oboe")
    assert part.xpath("//words/text()") == prose


def test_an_opening_rest_does_not_hurry_the_first_tempo_mark(tmp_path):
    rest = quarters("C4", 3).replace(re.search("<pitch>.*</pitch>", C)[0], "<rest/>")
    path = ensemble(tmp_path, ["Viola"], [time(4, 4) + rest + quarters("C4", 1), C, C, C])
    score = api.inspect(path)
    notes = [PlayedNote("viola", n, 1, n.quarter - 3, n.quarter - 3 + n.length, 0, 1) for n in score.parts[0].notes]
    root = pages(path, performed=replace(steady(score, [1, 4, 4, 9]), notes=tuple(notes)))[0]
    assert root.xpath("//per-minute/text()") == ["60"]


def test_a_pickup_from_midi_or_mei_is_left_out_of_the_bar_count(tmp_path):
    bars = Bar("0", 0, 1, (1, 4)), Bar("1", 1, 4)
    root = transcribe(Score("", (Part("viola", "Viola", "viola", (Note(0, 0, 1, 60),)),), bars, (0, 1)))
    assert root.xpath("//measure[@implicit='yes']/@number") == ["0"]
    (tmp_path / "air.mei").write_text(mei(movement(bar(more='n="0"'), bar(more='n="1"'))))
    assert pages(tmp_path / "air.mei")[0].xpath("//measure[@implicit='yes']/@number") == ["0"]
