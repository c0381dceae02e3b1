"""MuseScore's own formats: through stand-ins for the program, and through the real one where it is installed."""

import sys

import pytest
from score_files import heard, musicxml, note, transpose, zipped

from score_audio.errors import ScoreAudioError
from score_audio.score import musescore
from score_audio.score.documents import load_musescore_tree
from score_audio.score.musescore import convert_with_musescore, find_musescore
from score_audio.score.musicxml import read_musicxml

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are shell scripts")

INSTALLED = find_musescore()
TUNE = musicxml(
    [transpose(-2) + note("C5", 4).replace("<staff>", "<type>whole</type><staff>")],
    entries=["<part-name>Clarinet</part-name>"],
)
MSCX = '<museScore version="4.70"><Score><Part/></Score></museScore>'
CONVERTS = f"echo '{TUNE}' > \"$3\""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a script in a computer that has no other MuseScore."""
    for name in ("PATH", "HOME", "ProgramFiles"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv(musescore.SETTING, raising=False)

    def install(name, script=CONVERTS):
        (program := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return program

    return install


@pytest.fixture
def mscz(tmp_path):
    container = '<container><rootfile full-path="style.mss"/><rootfile full-path="inner.mscx"/></container>'
    members = {"META-INF/container.xml": container, "style.mss": "<museScore/>", "inner.mscx": MSCX}
    return zipped(tmp_path / "-o 'x'.mscz", members)


@pytest.mark.parametrize(
    "name",
    [
        "mscore4portable",
        "Applications/MuseScore 4.app/Contents/MacOS/mscore",
        "Applications/MuseScore-Studio-4.5.2-x86_64.AppImage",
        "MuseScore 4/bin/MuseScore4.exe",
    ],
)
def test_the_newest_musescore_is_found_where_each_system_puts_it(install, mscz, name):
    install("mscore3", "exit 1")
    assert install(name) == find_musescore().program
    assert heard(read_musicxml(mscz)) == [(0, 4, 70)]


def test_a_program_whose_name_has_no_version_is_asked(install, monkeypatch):
    install("mscore", "echo MuseScore4 4.4.2")
    assert find_musescore().major == 4
    monkeypatch.setenv(musescore.SETTING, str(install("elsewhere/notation", "echo MuseScore3 3.6.2")))
    assert find_musescore().major == 3
    monkeypatch.setenv(musescore.SETTING, "nothing")
    with pytest.raises(ScoreAudioError, match="SCORE_AUDIO_MUSESCORE"):
        find_musescore()


@pytest.mark.parametrize(
    ("name", "script", "message"),
    [
        ("other", "", "needs MuseScore 4 or later to be read, and none was found"),
        ("mscore3", CONVERTS, "only MuseScore 3 was found"),
        ("mscore4", "exit 3", "exit status 3"),
        ("mscore4", "exit 0", "was not converted"),
        ("mscore4", "echo '<score-partwise/>' > \"$3\"", "lost parts"),
    ],
)
def test_without_a_conversion_the_user_is_told_how_to_export(install, mscz, name, script, message):
    install(name, script)
    with pytest.raises(ScoreAudioError, match=f"^score .*{message}.*; in MuseScore choose File > Export > MusicXML"):
        read_musicxml(mscz)


def test_a_musescore_that_hangs_is_stopped(install, mscz, monkeypatch):
    monkeypatch.setattr(musescore, "TIMEOUT", 0.1)
    install("mscore4", "exec /bin/sleep 5")
    with pytest.raises(ScoreAudioError, match=r"within 0\.1 s"):
        read_musicxml(mscz)


def test_musescores_own_xml_is_loaded_without_it(install, mscz):
    assert load_musescore_tree(mscz).getroot().get("version") == "4.70"


@pytest.mark.skipif(not INSTALLED, reason="MuseScore is not installed")
@pytest.mark.parametrize("suffix", [".mscz", ".mscx"])
def test_a_file_that_musescore_saved_is_read(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"-f{suffix}").write_bytes(convert_with_musescore(INSTALLED, TUNE.encode(), ".musicxml", suffix))
    score = read_musicxml(f"-f{suffix}")
    assert (score.parts[0].instrument, heard(score)) == ("clarinet", [(0, 4, 70)])
    assert len(list(tmp_path.iterdir())) == 1
