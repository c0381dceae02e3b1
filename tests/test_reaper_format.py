"""Reading and writing .rpp files, sound and damaged."""

import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reaper_player import chunk, item, project, source, tokens, track

from score_audio import ScoreAudioError
from score_audio_reaper import rpp
from score_audio_reaper.cuts import cautions, find_cuts
from score_audio_reaper.rpp import Document, name_token, seconds_token
from score_audio_reaper.separation import send_channels
from score_audio_reaper.timeline import open_folders, sources

SECTION = chunk("SOURCE SECTION", "LENGTH 6", "STARTPOS 2", "MODE 0", "OVERLAP 0", source("hymn.wav"))
SOUND = project(
    'RECORD_PATH "Audio" ""',
    chunk("NOTES 0 2", "|<TRACK", "|> it's"),
    track("Bus <>", "ISBUS 1 1", "MUTESOLO 0 0 0"),
    track(
        "Ω",
        *("ISBUS 2 -1", "NCHAN 2", "FREEMODE 2", "LANESOLO 3 0"),
        item(0, 4, "LOOP 1", "YPOS 0 0.5 2", "SOFFS 1", "PLAYRATE 1 0 0", after=[chunk("VOLENV", "PT 1 1 0")]),
        item(4, 3, "VOLPAN 1 0 1 -1", after=["TAKE SEL", "TAKEVOLPAN 0 1 -1", SECTION]),
    ),
)
ODD = [
    "",
    "-1",
    "0",
    "1e9",
    "-1e9",
    "1e999",
    "1e-320",
    "nan",
    "1,5",
    "x",
    '"',
    "<",
    ">",
    "\0",
    "٣",
    "\udcff",
    "x" * 300,
]


def mutated(content, chance):
    lines = content.decode(errors="surrogateescape").split("\n")
    for _ in range(chance.randint(1, 3)):
        place, kind = chance.randrange(len(lines)), chance.random()
        if kind < 0.7:
            words = lines[place].split() or [""]
            words[chance.randrange(len(words))] = chance.choice(ODD)
            lines[place] = " ".join(words)
        else:
            lines[place : place + 1] = [] if kind < 0.85 else [lines[place], chance.choice(lines)]
    return "\n".join(lines).encode(errors="surrogateescape")


def use(content, home):
    """All that is done with a user's project. Only our own error may come of it."""
    with suppress(ScoreAudioError):
        document = Document.parse(content)
        assert document.encode() == content
        open_folders(document.root)
        for found in sources(document.root):
            send_channels(found.track)
            cuts = find_cuts(found.items, document.root, home)
            list(cautions(cuts))
            for cut in cuts:
                for piece in cut.item.without([(2, 3)], 0.03):
                    assert piece.playing(home / "a.wav", "a").length >= 0


@pytest.mark.parametrize(
    "content",
    [
        SOUND,
        SOUND.replace(b"\r\n", b"\n"),
        SOUND.replace(b"\r\n", b"\r"),
        SOUND.replace(b"  ", b"\t").rstrip(),
        b"\xef\xbb\xbf" + SOUND + b"\r\n\0\0",
        SOUND.replace("Ω".encode(), b"caf\xe9 \x0b\x0c\xc2\x85\xe2\x80\xa8>"),
    ],
)
def test_a_project_as_any_editor_left_it_is_read_alike_and_written_back_byte_for_byte(content):
    document = Document.parse(content)
    assert document.encode() == content
    assert [len(found.items) for found in sources(document.root)] == [0, 2]
    document.root.put("TEMPO 60 3 4")
    assert Document.parse(document.encode()).root.fields("TEMPO") == ["60", "3", "4"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a REAPER project"),
        (b"RIFF\0\0\n<REAPER_PROJECT\n>", "not a REAPER project"),
        (SOUND.decode().encode("utf-16"), "not a REAPER project"),
        (SOUND[:-30], "cut short"),
        (SOUND.replace(b"  <TRACK", b">\n<TRACK", 1), "ends before its last lines"),
        (b"<REAPER_PROJECT\n" + b"<A\n" * 5000, "nested too deeply"),
    ],
)
def test_a_damaged_project_is_refused_with_its_cause(content, cause):
    with pytest.raises(ScoreAudioError, match=cause):
        Document.parse(content)


def test_no_damage_gives_any_error_but_ours(tmp_path):
    (tmp_path / "hymn.wav").touch()
    chance = random.Random(0)
    for _ in range(1500):
        use(mutated(SOUND, chance), tmp_path)


@settings(max_examples=100)
@given(st.binary() | st.lists(st.sampled_from([b"<A", b">", b"\r", b"\n", b" ", b'"', b"\xff"])).map(b"".join))
def test_whatever_is_read_is_written_back(tmp_path_factory, middle):
    use(b"<REAPER_PROJECT\n" + middle + b"\n>", tmp_path_factory.getbasetemp())


def test_real_projects_round_trip_unchanged(real_data):
    paths = sorted((real_data / "reaper-projects").glob("*.[rR][pP][pP]"))
    assert len(paths) >= 15
    for path in paths:
        document = Document.parse(path.read_bytes())
        assert list(sources(document.root)) and document.encode() == path.read_bytes()


@given(st.text("\"'` <>#;\\aЖ"))
def test_any_name_is_one_token(name):
    every_quote = all(quote in name for quote in "\"'`")
    wanted = ["NAME", name.replace("`", "'") if every_quote else name]
    assert tokens(f"NAME {name_token(name)}") == rpp.tokens(f"NAME {name_token(name)}") == wanted


@given(st.integers(0, 10**10), st.sampled_from([8000, 44100, 48000, 192000]))
def test_times_are_exact_to_the_sample(frames, rate):
    assert abs(float(seconds_token(frames / rate)) * rate - frames) < 1e-3
