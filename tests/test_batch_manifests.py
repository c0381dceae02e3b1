"""Reading a batch's manifest, as people and spreadsheets write it."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from score_audio import ScoreAudioError
from score_audio.batch import manifests
from score_audio.batch.manifests import TYPES, Entry, read_jobs
from score_audio.options import RunOptions, listed

HEADER = "score,recording,output"
CLEAN = f"{HEADER},assign,stems,gain,dry,seed\nDvořák.xml,in/a b.wav,out/a,viola=horn;cello=tuba,sections,-1.5,yes,7\n"
OPTIONS = {"assign": ("viola=horn", "cello=tuba"), "stems": "sections", "gain": -1.5, "dry": True, "seed": 7}
SAVED = {
    "clean.csv": CLEAN,
    "excel.csv": "\ufeffsep=;\r\nMy jobs;;\r\n;;\r\nScore;RECORDING; Output ;Assign;Stems;Gain;Dry;Seed;;Remarks\r\n"
    '\r\nDvořák.xml;in\\a\xa0b.wav;out/a;"viola=horn\ncello=tuba";Sections;−1,5;TRUE;7,00;;good take\r\n;;;;\r\n',
    "tabs.txt": "# of 3 May\n#Piece\toutput\trecording\tscore\t--assign\tAssign 2\tstems\tgain\tdry\tseed\n# first\n"
    "Op. 96\tout/a\tin/a b.wav\tDvořák.xml\tviola=horn\tcello=tuba\tsections\t-1.5 dB\t1\t7.0",
    "jobs.TOML": "\ufeffScore = \"Dvořák.xml\"\nseed = 1\ndry = true\n[[Jobs]]\nrecording = 'in\\a b.wav'\n"
    'output = "out/a"\nassign = ["viola=horn", "cello=tuba"]\nstems = "sections"\ngain = -1.5\nSEED = 7',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manifests")


def jobs(folder, text, name="jobs.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_jobs(folder / name)


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_gives_the_same_jobs_however_it_was_saved(folder, name):
    files = (folder / "Dvořák.xml", folder / "in/a b.wav", folder / "out/a")
    assert jobs(folder, SAVED[name], name) == [Entry("out/a", files, OPTIONS)]


def test_a_job_can_state_every_option_of_run(folder):
    typed = {bool: "yes", int: "2", int | None: "2", float: "2"}
    cells = {name: typed.get(kind) or about.default or "x" for name, (kind, about) in listed(RunOptions).items()}
    (entry,) = jobs(folder, f"{HEADER},hooks,{','.join(cells)}\na,b,c,~/h.py,{','.join(cells.values())}")
    assert set(entry.options) == set(cells)
    assert (entry.options["labels"], entry.hooks) == (folder / "x", (Path.home() / "h.py",))


def test_a_semicolon_in_a_prompt_ends_nothing(folder):
    (entry,) = jobs(folder, f"{HEADER},assign\na,b,c,viola='a horn; far':1-4; oboe d'amore=flute; cello=tuba")
    assert entry.options["assign"] == ("viola='a horn; far':1-4", "oboe d'amore=flute", "cello=tuba")


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("seed", "1.000", "seed is '1.000'; write a whole number"),
        ("gain", "nan", "gain nan is out of range"),
        ("gain", "#DIV/0!", "write a number"),
        ("dry", "perhaps", "write yes or no"),
        ("stems", "desks", "choose from parts"),
        ("only", "viola,cello", "'cello' is under no heading"),
        ("seed,seed", "1,2", "both 1 and 2"),
        ("labels", "a\0", "cannot be a path"),
    ],
)
def test_a_wrong_value_fails_its_own_job_and_names_its_line(folder, heading, cell, cause):
    bad, good = jobs(folder, f"{HEADER},{heading}\n\na,b,bad,{cell}\na,b,good")
    assert bad.fault.startswith("line 3: ") and cause in bad.fault and not good.fault


@pytest.mark.parametrize("second", ["out", "OUT/", "other/../out", "out/inner", "link"])
def test_two_jobs_for_one_folder_are_refused(tmp_path, second):
    (tmp_path / "link").symlink_to("out")
    with pytest.raises(ScoreAudioError, match="line 2 and line 4 both write in"):
        jobs(tmp_path, f"{HEADER}\na,b,out\na,b,out-2\nc,d,{second}")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", f"{HEADER},asign\na,b,c,d", "'asign' is no option of `run`; write assign"),
        ("a.csv", "score,recording\na,b", "lacks a column"),
        ("a.csv", HEADER, "lists no jobs"),
        ("a.csv", f'{HEADER}\na,b,"c\nd,e,f', "line 2: a quotation mark is never closed"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", "\n" * 2000, "is over"),
        ("a.toml", 'score = "C:\\music"', "single quotes"),
        ("a.toml", "[job]\nscore = 'a'", "double brackets"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused_whole(folder, monkeypatch, name, text, cause):
    monkeypatch.setattr(manifests, "LARGEST", 1000)
    with pytest.raises(ScoreAudioError, match=cause):
        jobs(folder, text, name)


WORDS = st.text("a=-'\",;\t\n#Ж. ", min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=1, max_size=3), st.sampled_from(",;\t"), st.booleans())
def test_any_text_stays_as_it_was_typed_in_csv_and_in_toml(folder, rows, delimiter, quoted):
    keys = ["name", "score", "recording", "output"]
    rows = [(*row, f"out-{number}") for number, row in enumerate(rows)]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=int(quoted)).writerows([keys, *rows])
    tables = ["".join(map("{} = {}\n".format, keys, map(json.dumps, row), strict=True)) for row in rows]
    toml = "".join(f"[[job]]\n{table}" for table in tables)
    wanted = [Entry(name, tuple(folder / file for file in files)) for name, *files in rows]
    assert jobs(folder, text.getvalue()) == jobs(folder, toml, "jobs.toml") == wanted


ODD = st.sampled_from(["", " ", "1", "-1", "1e999", "nan", "9" * 5000, "a" * 300, "~", "~/", "C:\\", "/", "..", "a\nb"])
VALUES = st.recursive(ODD | st.text(max_size=4) | st.integers() | st.booleans(), st.lists, max_leaves=3)


@given(st.lists(st.dictionaries(st.sampled_from([*TYPES, "", "job", "#"]), VALUES, max_size=4), max_size=3))
def test_any_values_give_jobs_or_one_line(folder, tables):
    tables = [{"score": "a", "recording": "b", "output": f"out-{n}", **table} for n, table in enumerate(tables)]
    keys = list({key: 0 for table in tables for key in table})
    csv.writer(text := io.StringIO()).writerows([keys, *([table.get(key, "") for key in keys] for table in tables)])
    pairs = ((f"{json.dumps(k)} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in table.items()) for table in tables)
    for name, content in {"a.csv": text.getvalue(), "a.toml": "".join("[[job]]\n" + "".join(p) for p in pairs)}.items():
        try:
            entries = jobs(folder, content, name)
        except ScoreAudioError as error:
            assert "\n" not in str(error)
        else:
            assert len(entries) == len(tables)
            assert all("\n" not in entry.fault and bool(entry.fault) != bool(entry.files) for entry in entries)


@given(
    st.sampled_from(list(SAVED)), st.integers(0, 250), st.integers(0, 9), st.binary(max_size=3) | ODD.map(str.encode)
)
def test_no_damage_gives_any_error_but_ours(folder, name, place, lost, new):
    content = SAVED[name].encode()
    with suppress(ScoreAudioError):
        assert all(
            entry.fault or entry.files for entry in jobs(folder, content[:place] + new + content[place + lost :], name)
        )
