import pytest
from hypothesis import given
from hypothesis import strategies as st
from mido import Message, MetaMessage
from score_files import write_midi

from score_audio.errors import ScoreAudioError
from score_audio.score.midi import read_midi


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("midi") / "piece.mid"


def key(start, stop, pitch=60, channel=0, velocity=80):
    on = Message("note_on", note=pitch, channel=channel, velocity=velocity)
    return [(start, on), (stop, on.copy(velocity=0))]


def name(text):
    return [(0, MetaMessage("track_name", name=text))]


def program(number, channel=0, tick=0):
    return [(tick, Message("program_change", program=number - 1, channel=channel))]


def metre(tick, beats, unit):
    return [(tick, MetaMessage("time_signature", numerator=beats, denominator=unit))]


def players(score):
    return [(part.name, part.instrument, len(part.notes)) for part in score.parts]


def spans(score):
    return [(note.quarter, note.length) for note in score.parts[0].notes]


@given(
    st.lists(st.tuples(st.integers(0, 900), st.integers(1, 900), st.integers(60, 62)), min_size=1, max_size=20),
    st.sampled_from([96, 220, 480]),
)
def test_positions_are_ticks_over_resolution_whatever_the_tempo(path, melody, resolution):
    events, expected, tick = [], [], 0
    for gap, length, pitch in melody:
        events += key(tick + gap, tick + gap + length, pitch)
        expected.append(((tick + gap) / resolution, length / resolution))
        tick += gap + length
    tempo = [(100, MetaMessage("set_tempo", tempo=900_000))]
    score = read_midi(write_midi(path, tempo + metre(0, 3, 8) + metre(1000, 5, 4), events, resolution=resolution))
    assert spans(score) == expected
    for note in score.parts[0].notes:
        assert 0 <= note.quarter - score.bars[note.bar].quarter < score.bars[note.bar].length


def test_bars_follow_every_time_signature_and_tempo(path):
    conductor = (
        metre(0, 1, 4) + metre(480, 3, 4) + metre(3360, 6, 8) + [(1920, MetaMessage("set_tempo", tempo=750_000))]
    )
    score = read_midi(write_midi(path, name("Minuet") + conductor, key(0, 4800)))
    assert [(bar.number, bar.quarter, bar.length, bar.metre, bar.tempo) for bar in score.bars] == [
        ("0", 0, 1, (1, 4), None),
        ("1", 1, 3, (3, 4), None),
        ("2", 4, 3, (3, 4), 80),
        ("3", 7, 3, (6, 8), 80),
    ]
    assert (score.title, score.order) == ("Minuet", (0, 1, 2, 3))


def test_the_channels_of_one_track_are_parts_named_for_their_programs(path):
    track = name("Song") + program(41) + program(41, 1) + program(61, 2) + program(25, 3)
    track += [event for channel in (0, 1, 2, 3, 9) for event in key(0, 480, channel=channel)]
    assert [found[:2] for found in players(read_midi(write_midi(path, track, kind=0)))] == [
        ("violin-1", "violin"),
        ("violin-2", "violin"),
        ("horn", "horn"),
        ("acoustic-guitar-nylon", "unknown"),
        ("percussion", "percussion"),
    ]


def test_pizzicato_stays_in_its_part_by_program_change_or_by_channel(path):
    changing = program(42) + key(0, 480) + program(46, tick=480) + key(480, 960) + key(960, 1440)
    two_channels = program(43, 1) + program(46, 2) + key(0, 480, channel=1) + key(480, 960, channel=2)
    score = read_midi(write_midi(path, changing, two_channels))
    assert players(score) == [("viola", "viola", 3), ("cello", "cello", 2)]
    assert [note.articulation for note in score.parts[1].notes] == ["sustain", "pizzicato"]


def test_tracks_that_reuse_a_channel_keep_their_own_sounds(path):
    tracks = program(74, 1), name("Скрипка") + program(41) + key(0, 9), program(69) + key(0, 9), key(0, 9, channel=1)
    assert players(read_midi(write_midi(path, *tracks))) == [
        ("скрипка", "violin", 1),
        ("oboe", "oboe", 1),
        ("flute", "flute", 1),
    ]


def test_repeated_notes_that_overlap_keep_their_lengths_and_the_pedal_adds_nothing(path):
    pedal = [(0, Message("control_change", control=64, value=127))]
    assert spans(read_midi(write_midi(path, pedal + key(0, 540) + key(480, 960)))) == [(0, 1.125), (1, 1)]


def test_a_missing_release_spoils_no_later_note(path):
    track = key(0, 240)[:1] + key(480, 720) + key(960, 1200)
    assert spans(read_midi(write_midi(path, track))) == [(0, 1), (1, 0.5), (2, 0.5)]


def test_velocities_are_dynamics_unless_all_are_equal(path):
    def dynamics(*velocities):
        track = [event for n, velocity in enumerate(velocities) for event in key(n, n + 1, velocity=velocity)]
        return [note.dynamic for note in read_midi(write_midi(path, track)).parts[0].notes]

    assert dynamics(33, 80, 112) == ["pp", "mf", "ff"]
    assert dynamics(100, 100) == [None, None]


@pytest.mark.parametrize(
    ("track", "options", "message"),
    [
        (name("Empty"), {}, "has no notes"),
        (key(0, 1), {"kind": 2}, "type 2"),
        (key(0, 1), {"resolution": -6360}, "SMPTE"),
        (key(0, 200_000_000), {}, "more than 50000 bars"),
    ],
)
def test_a_file_that_cannot_be_a_score_is_refused(path, track, options, message):
    with pytest.raises(ScoreAudioError, match=message):
        read_midi(write_midi(path, track, **options))


def test_a_file_cut_anywhere_is_refused(path):
    content = write_midi(path, metre(0, 3, 4), name("Viola") + key(0, 480)).read_bytes()
    for size in range(len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(ScoreAudioError, match=r"is empty|not a MIDI file|cut short"):
            read_midi(path)
