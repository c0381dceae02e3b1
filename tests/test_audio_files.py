import errno
import io
import sys
import tempfile
import tracemalloc
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate
from sound_files import encode

from score_audio import ArrayAudio, ScoreAudioError
from score_audio.audio import writing
from score_audio.audio.reading import blocks, open_recording, open_wav

RATE = 48000
TIME = np.arange(3 * RATE) / RATE
SWEEP = (np.sin(2 * np.pi * 150 * TIME**2) * [[0.5], [-0.25]]).astype(np.float32)
FORMATS = ["wav", "rf64", "w64", "aiff", "caf", "flac", "mp3", "ogg", "m4a", "opus", "mka", "mp4"]


def save(path, samples=SWEEP, **options):
    return encode(path, samples, RATE, **options)


def load(path):
    with open_recording(path) as audio:
        assert audio.rate == RATE
        return np.concatenate(list(blocks(audio)), axis=1)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_read_in_time_and_refused_when_cut_short(tmp_path, suffix, capfd):
    path = save(tmp_path / f"vióla: take 1.{suffix}")
    samples = load(path)
    assert samples.shape == SWEEP.shape
    assert min(range(-3, 4), key=lambda lag: np.std(np.roll(samples, lag) - SWEEP)) == 0
    assert np.std(samples - SWEEP) < 0.02
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ScoreAudioError, match="cut short"):
        load(path)
    assert capfd.readouterr().err == ""


def lateness(samples, original=SWEEP):
    return int(np.argmax(correlate(samples[0], original[0]))) - (original.shape[1] - 1)


def unsigned(data):
    """The header's delay stays, but FFmpeg believes it only of encoders that it knows."""
    assert b"LAME" in data[:400]
    return data[:400].replace(b"LAME", b"GOGO") + data[400:]


@pytest.mark.parametrize(("rate", "channels"), [(44100, 2), (48000, 1), (22050, 2), (8000, 1)])
@pytest.mark.parametrize("header", ["lame", "none", "unsigned"])
def test_an_mp3_starts_on_time_whatever_its_header(tmp_path, rate, channels, header):
    options = {"write_xing": "0"} if header == "none" else None
    sound = SWEEP[:channels, :RATE]
    path = encode(tmp_path / "a.mp3", sound, rate, options=options)
    if header == "unsigned":
        path.write_bytes(unsigned(path.read_bytes()))
    with open_recording(path) as audio:
        assert lateness(audio.read(0, audio.frames), sound) == 0
        assert not audio.read(-100, 0).any()


def test_an_mp3_with_fraunhofers_header_starts_as_if_that_were_sound(tmp_path):
    data = save(tmp_path / "a.mp3", options={"write_xing": "0", "id3v2_version": "0"}).read_bytes()
    size = data.index(data[:3], 4)
    (tmp_path / "a.mp3").write_bytes(
        (data[:4] + bytes(32) + b"VBRI\0\1" + bytes(4) + b"\0\0\0\0\0\0\0\1").ljust(size, b"\0") + data
    )
    assert lateness(load(tmp_path / "a.mp3")) == 1152


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
@pytest.mark.parametrize("late", [0, RATE // 2])
def test_a_sound_track_keeps_its_place_against_the_picture(tmp_path, suffix, late):
    slack = RATE / 1000 if suffix == "mkv" and late else 0  # its times are in milliseconds
    assert lateness(load(save(tmp_path / f"a.{suffix}", late=late))) == pytest.approx(late, abs=slack)


def test_a_change_of_rate_within_a_file_is_named(tmp_path):
    halves = [
        encode(tmp_path / "a.mp3", SWEEP, rate, options={"write_xing": "0"}).read_bytes() for rate in (RATE, 32000)
    ]
    (tmp_path / "a.mp3").write_bytes(b"".join(halves))
    with pytest.raises(ScoreAudioError, match=r"part of the way through"):
        load(tmp_path / "a.mp3")


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(ScoreAudioError, match=r"no room to decode.*TMPDIR"):
        load(save(tmp_path / "a.flac"))


@pytest.mark.parametrize("suffix", ["m4a", "opus"])
def test_compressed_surround_comes_in_the_order_of_a_wav_file(tmp_path, suffix):
    pitches = np.array([[200], [300], [400], [50], [500], [600]])
    samples = load(
        save(tmp_path / f"a.{suffix}", np.float32(0.2) * np.sin(2 * np.pi * pitches * TIME[:RATE]).astype("f"))
    )
    assert np.abs(np.fft.rfft(samples[:, :RATE])).argmax(axis=1).tolist() == pitches[:, 0].tolist()


@pytest.mark.parametrize("channels", [1, 3, 6])
@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_channels_keep_their_number_and_order(tmp_path, suffix, channels):
    samples = SWEEP[:1] / np.arange(1, channels + 1)[:, None]
    np.testing.assert_allclose(load(save(tmp_path / f"a.{suffix}", samples)), samples, atol=1e-4)


def streamed(data):
    return data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:]


@pytest.mark.parametrize(
    ("suffix", "quirk"),
    [
        ("wav", streamed),
        ("wav", lambda data: data[:4] + len(data).to_bytes(4, "little") + data[8:]),
        ("wav", lambda data: data + b"LIST\x10\0\0\0INFOINAM\x04\0\0\0\xe9t\xe9\0"),
        ("mp3", lambda data: data + b"TAG" + b"Dvo\xf8\xe1k".ljust(125, b"\0")),
        ("mp3", lambda data: data + b"LYRICSBEGIN" + b"la " * 300 + b"LYRICS200"),
        ("flac", lambda data: data + b"TAG" + bytes(125)),
    ],
)
def test_files_as_other_programs_save_them_sound_the_same(tmp_path, suffix, quirk):
    path = save(tmp_path / f"a.{suffix}")
    clean = load(path)
    path.write_bytes(quirk(path.read_bytes()))
    assert np.array_equal(load(path), clean)


@pytest.mark.parametrize(
    ("samples", "message"),
    [(SWEEP * 0, "silent"), (SWEEP[:, :0], "empty"), (np.where(TIME < 2.9, SWEEP, np.nan), r"NaN.* 2\.9 s")],
)
def test_unusable_samples_are_named(tmp_path, samples, message):
    soundfile.write(tmp_path / "a.wav", samples.T, RATE, "FLOAT")
    with pytest.raises(ScoreAudioError, match=message):
        load(tmp_path / "a.wav")


@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "txt"])
def test_text_is_not_taken_for_sound(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("<html>Not found</html>\n" * 200)
    with pytest.raises(ScoreAudioError, match=r"not a sound file|no sound track"):
        load(tmp_path / f"a.{suffix}")


@pytest.fixture(scope="module")
def mp3(tmp_path_factory):
    with open_recording(save(tmp_path_factory.mktemp("mp3") / "a.mp3")) as audio:
        yield audio, ArrayAudio(audio.read(0, audio.frames), RATE)


@given(start=st.integers(-RATE, 4 * RATE), length=st.integers(0, RATE))
def test_any_read_of_a_compressed_file_is_exact_and_padded(mp3, start, length):
    file, whole = mp3
    assert np.array_equal(file.read(start, start + length), whole.read(start, start + length))


@pytest.mark.parametrize(("limit", "kind"), [(writing.WAV_LIMIT, "WAV"), (1000, "RF64")])
def test_written_files_read_back_exactly_and_unclipped_and_hold_no_time(tmp_path, monkeypatch, limit, kind):
    monkeypatch.setattr(writing, "WAV_LIMIT", limit)
    loud = ArrayAudio(SWEEP * 5, RATE)
    with writing.wav_writer(tmp_path / "a.wav", loud) as write:
        for block in blocks(loud):
            write(block)
    assert soundfile.info(tmp_path / "a.wav").format == kind
    assert b"PEAK" not in (tmp_path / "a.wav").read_bytes()[:200]
    with open_wav(tmp_path / "a.wav") as audio:
        assert np.array_equal(audio.read(0, audio.frames), loud.samples)


@given(st.lists(st.tuples(st.integers(0, 5000), st.sampled_from([0, 0.5, -0.5])), min_size=1, max_size=6))
def test_silence_anywhere_in_a_file_reads_back_in_its_place(tmp_path_factory, runs):
    pieces = [np.full((2, length), level, np.float32) for length, level in runs]
    path, sound = tmp_path_factory.mktemp("gaps") / "a.wav", ArrayAudio(np.hstack(pieces), RATE)
    writing.write_wav(path, pieces, like=sound)
    assert np.array_equal(soundfile.read(path, dtype="float32", always_2d=True)[0].T, sound.samples)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the silence may take its full room")
@pytest.mark.parametrize("frames", [writing.WAV_LIMIT // 8, writing.WAV_LIMIT // 8 + 1, 1 << 30])
def test_a_file_around_or_over_4_gb_is_whole_to_another_reader(tmp_path, frames):
    with writing.wav_writer(tmp_path / "a.wav", SimpleNamespace(rate=96000, channels=2, frames=frames)) as write:
        write.skip(frames - SWEEP.shape[1])
        write(SWEEP)
    with av.open(tmp_path / "a.wav") as container:
        assert container.streams.audio[0].duration == frames
    with open_wav(tmp_path / "a.wav") as audio:
        assert np.array_equal(audio.read(frames - SWEEP.shape[1], frames), SWEEP)


def test_decoding_never_holds_the_whole_recording(tmp_path):
    long = np.tile(SWEEP, 20)
    path = save(tmp_path / "long.flac", long)
    tracemalloc.start()
    with open_recording(path):
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < long.nbytes / 4
