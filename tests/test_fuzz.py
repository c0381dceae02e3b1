"""Our parsers, on random input. `--hypothesis-profile long` searches much further."""

from contextlib import contextmanager
from itertools import pairwise

import pytest
from fakes import Job
from hypothesis import given
from hypothesis import strategies as st
from score_files import SIGNS, read_plans
from test_reaper_format import ODD, SOUND

from score_audio import Bar, Note, Part, Score, ScoreAudioError, parse_assignments, reassign
from score_audio.planning.grouping import Grouping
from score_audio.score.names import part_names
from score_audio.score.passage import parse_passage, visits
from score_audio_reaper.cuts import find_cuts
from score_audio_reaper.projects import _stand_in
from score_audio_reaper.rpp import Chunk, Document
from score_audio_reaper.splice import _lay_out
from score_audio_reaper.timeline import find_source

LABELS = ["Violin I", "Violin 2", "Viola", "Horns 1, 2", "Horn", "A=415", "Cello+", "Fl: solo", "Strings", "Альт", ""]
INSTRUMENTS = ["violin", "violin", "viola", "horn", "horn", "unknown", "cello", "flute", "violin", "viola", "oboe"]
NOISE = st.sampled_from([*" \n\t\0\x85:=+-–@,;'\"“\\/.²٣１ßİ", "\udcff", "9" * 5000]) | st.characters()
BARS = st.lists(st.sampled_from([*"012345@@--", "2a", "2A", "@2", "@0"]) | NOISE, max_size=5).map("".join)
PARTS = st.sampled_from([*LABELS, *part_names(LABELS), "violins", "brass", "other", "residual", "mine"])
TARGETS = st.sampled_from(["horn", "Violins", "tuba", "a soft horn", '"horn: far = soft"', "'oboe d'amore'", "“flute”"])
WORDS = st.sampled_from(["8va", "22mb", "loco", "top", "split", "dry", "-3dB", ".5db", "1e9dB", "٣db", "-0db"])


@contextmanager
def refusal_in_one_line():
    try:
        yield
    except ScoreAudioError as error:
        assert len(str(error).splitlines()) == 1


@st.composite
def mistyped(draw, texts):
    text = draw(texts)
    for _ in range(draw(st.integers(0, 2))):
        place = draw(st.integers(0, len(text)))
        text = text[:place] + draw(NOISE) + text[place + draw(st.integers(0, 1)) :]
    return text


@st.composite
def scores(draw):
    """With awkward part names, a pickup, bars that a repeat cuts in two, and a repeat."""
    numbers = draw(st.sampled_from(["1 2 3 4 5", "0 1 2 2 3", "1 2 2a 3 4", "1 2 3 1 2"])).split()
    first, last = sorted(draw(st.tuples(st.integers(0, 4), st.integers(0, 4))))
    chosen = draw(st.lists(st.integers(0, len(LABELS) - 1), min_size=1, max_size=6))
    notes = tuple(Note(bar, 4.0 * bar, 4.0, 60 + bar) for bar in range(5))
    names = part_names([LABELS[n] for n in chosen])
    parts = tuple(Part(name, LABELS[n], INSTRUMENTS[n], notes) for name, n in zip(names, chosen, strict=True))
    bars = tuple(Bar(number, 4.0 * index, 4.0) for index, number in enumerate(numbers))
    return Score("", parts, bars, (*range(last + 1), *range(first, 5)))


def parts_of(score):
    return st.sampled_from([text for part in score.parts for text in (part.name, part.label)]) | PARTS


@given(scores(), BARS | mistyped(st.from_regex(r"[0-4](@[12])?(-[1-5](@[12])?)?", fullmatch=True)))
def test_bars_are_refused_or_are_one_stretch_whose_text_reads_back(score, typed):
    with refusal_in_one_line():
        passage = parse_passage(typed, score)
        taken = [place for place, visit in enumerate(visits(score)) if passage.takes(*visit)]
        stretch = taken if passage.visits else passage.indices
        assert taken and list(stretch) == list(range(stretch[0], stretch[-1] + 1))
        assert reread(lambda: parse_passage(passage.text, score)) == passage


def reread(parse):
    """What we wrote must not be refused."""
    try:
        return parse()
    except ScoreAudioError as error:
        raise AssertionError(error) from error


@given(scores(), st.data())
def test_assignments_are_refused_or_read_back_and_can_be_carried_out(score, data):
    fields = st.lists(WORDS | st.sampled_from(["1", "2-3", "2@2", "2a"]), max_size=2)
    written = st.builds(
        lambda part, sign, target, more: ":".join([part + sign + target, *more]),
        *(parts_of(score), st.sampled_from(["=", "+=", " = "]), TARGETS, fields),
    )
    with refusal_in_one_line():
        assignments = parse_assignments(score, data.draw(st.lists(written | mistyped(written), min_size=1, max_size=2)))
        assert reread(lambda: parse_assignments(score, map(str, assignments))) == assignments
        names = [part.name for part in reassign(score, assignments).score.parts]
        assert len(set(names)) == len(names)


@given(scores(), st.sampled_from(["parts", "sections", "families"]), st.data())
def test_groups_are_refused_or_put_each_part_in_one_stem_with_a_safe_name(score, kind, data):
    lists = st.lists(parts_of(score), min_size=1, max_size=2).map(",".join)
    written = st.builds("{}={}".format, PARTS | st.sampled_from(["../x", "CON", "ss", "ß", "violin-section"]), lists)
    with refusal_in_one_line():
        grouping = Grouping(score, kind, data.draw(st.lists(written | mistyped(written), max_size=2)))
        apart = [grouping.select(text) for text in data.draw(st.lists(lists | mistyped(lists), max_size=1))]
        groups = grouping.groups(apart=apart, alone=[part.name for part in score.parts[: data.draw(st.integers(0, 1))]])
        assert sorted(sum(groups.values(), ())) == sorted(part.name for part in score.parts)
        assert part_names(list(groups)) == list(groups)


def test_groups_whose_files_would_be_one_on_some_disks_are_refused():
    score = read_plans("-", "-")
    with pytest.raises(ScoreAudioError, match="already called bässe"):
        Grouping(
            score, "parts", [f"{name}={part.name}" for name, part in zip(("Bäße", "Bässe"), score.parts, strict=True)]
        )


MARKS = st.sampled_from([*(sign for sign in SIGNS if "9999" not in sign), "[1", "[2", "[1,2", "[3", "[1-3", "[2,4"])


@given(st.lists(st.lists(MARKS, max_size=4).map(" ".join), min_size=1, max_size=14))
def test_any_marks_are_refused_or_give_an_order_that_moves_only_where_a_mark_says(bars):
    with refusal_in_one_line():
        order = read_plans(";".join(bars)).order
        assert order[0] == 0 and set(order) <= set(range(len(bars)))
        for before, after in pairwise(order):
            assert after == before + 1 or any(bars[max(before - 2, 0) : max(before, after) + 3])
        if not any(word in " ".join(bars).lower() for word in ("[", "coda", "fine", "segno")):
            assert set(order) == set(range(len(bars)))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Job.inside(tmp_path_factory.mktemp("fuzz")).recording.parent


@given(st.data())
def test_a_damaged_project_is_refused_or_can_be_laid_out_and_saved_with_stems(home, data):
    lines = SOUND.decode().split("\r\n")
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.integers(0, len(lines) - 1))
        words = lines[place].split() or [""]
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(ODD) | st.floats().map(str))
        lines[place : place + 1] = data.draw(st.sampled_from([[" ".join(words)]] * 4 + [[], [lines[place]] * 2]))
    content = "\r\n".join(lines).encode(errors="surrogateescape")
    with refusal_in_one_line():
        document = Document.parse(content)
        assert document.encode() == content
        source = find_source(document.root, None)
        stretches, _ = _lay_out(find_cuts(source.items, document.root, home), 8000)
        assert all(stretch.silence >= 0 and stretch.first <= stretch.last for stretch in stretches)
        _stand_in(document.root, source, [Chunk.of("TRACK", "NAME stems")])
        saved = reread(lambda: Document.parse(document.encode()))
        assert saved.root.chunks("TRACK")[-1].text("NAME") == "stems"
