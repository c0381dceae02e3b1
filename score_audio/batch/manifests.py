"""Read a list of jobs from CSV or TOML."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from score_audio.batch.cells import cell_value, path_in
from score_audio.errors import ScoreAudioError, exists
from score_audio.options import RunOptions, Texts, complete, listed
from score_audio.spreadsheet import read_rows, read_text

FILES = ("score", "recording", "output")
TYPES: dict[str, Any] = {
    **dict.fromkeys((*FILES, "name"), str),
    **{name: type_ for name, (type_, _) in listed(RunOptions).items()},
    "hooks": Texts,
}
IGNORED = {"note", "notes", "comment", "comments", "remark", "remarks"}
LARGEST = 10_000_000  # bytes, which is some 50,000 jobs

type Fields = Sequence[tuple[str, object]]  # by heading or key, as typed. One may come twice


@dataclass(frozen=True)
class Entry:
    """One job. Its paths are absolute."""

    name: str
    files: tuple[Path, ...] = ()  # as FILES
    options: Mapping[str, Any] = field(default_factory=dict)
    hooks: tuple[Path, ...] = ()
    fault: str = ""  # why it cannot be run


def read_jobs(path: Path) -> list[Entry]:
    """What is wrong with one job is its `fault`. What is wrong with the whole is raised."""
    if not (exists(path) and path.is_file()):
        raise ScoreAudioError(f"no manifest {path}; name a CSV or TOML file that lists the jobs")
    if path.stat().st_size > LARGEST:
        raise ScoreAudioError(f"{path} is over {LARGEST // 10**6} MB; name a CSV or TOML list of jobs, or split it")
    found = _from_toml(path) if path.suffix.lower() == ".toml" else _from_csv(path)
    entries = {place: _entry(place, fields, path.absolute().parent) for place, fields in found}
    if not entries:
        raise ScoreAudioError(f"{path} lists no jobs; add a row or a [[job]] with {', '.join(FILES)}")
    _check_apart(path, {place: entry.files[-1] for place, entry in entries.items() if entry.files})
    return list(entries.values())


def _from_csv(path: Path) -> Iterator[tuple[str, Fields]]:
    header, rows = read_rows(path, FILES)
    _check_keys(path, filter(None, header))
    for line, cells in rows:
        if not (cells[0].startswith("#") and not any(cells[1:])):
            yield f"line {line}", [*zip([*header, *[""] * len(cells)], cells, strict=False)]


def _from_toml(path: Path) -> Iterator[tuple[str, Fields]]:
    """Keys above the first [[job]] hold for every job that does not state its own."""
    try:
        top = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ScoreAudioError(
            f"{path} is not TOML: {error}; correct it, with Windows paths in 'single quotes'"
        ) from None
    lists = [top.pop(key) for key in list(top) if _key(key) in ("job", "jobs")]
    if not all(isinstance(jobs, list) and all(isinstance(job, dict) for job in jobs) for jobs in lists):
        raise ScoreAudioError(f"{path} does not list its jobs; start each with [[job]], in double brackets")
    _check_keys(path, top)
    for number, job in enumerate((*jobs for jobs in lists), 1):
        _check_keys(path, job)
        own = set(map(_key, job))
        yield f"job {number}", [*((key, value) for key, value in top.items() if _key(key) not in own), *job.items()]


def _key(typed: str) -> str:
    """`--assign`, `Assign 2` and `assign` are one."""
    name = re.sub(r"[\s_-]+", "_", typed.lower()).strip("_")
    unnumbered = name.rstrip("0123456789").rstrip("_.")
    return unnumbered if TYPES.get(unnumbered) == Texts else name


def _check_keys(path: Path, keys: Iterable[str]) -> None:
    for key in keys:
        if _key(key) not in {*TYPES, *IGNORED} and not key.startswith("#"):
            close = "".join(f"write {name}, or " for name in get_close_matches(_key(key), TYPES, 1))
            raise ScoreAudioError(f"{path}: {key!r} is no option of `run`; {close}put # before it to have it ignored")


def _entry(place: str, fields: Fields, folder: Path) -> Entry:
    typed = {_key(key): value for key, value in fields if value}
    name = str(typed.get("name") or typed.get("output") or place)
    try:
        values = _values(fields)
        if missing := [key for key in FILES if key not in values]:
            raise ScoreAudioError(f"it has no {missing[0]}; give one")
        files = tuple(path_in(folder, values.pop(key)) for key in FILES)
        hooks = tuple(path_in(folder, text) for text in values.pop("hooks", ()))
        values.pop("name", None)
        if "labels" in values:
            values["labels"] = path_in(folder, values["labels"])
        complete(RunOptions, values)
    except ScoreAudioError as error:
        return Entry(name, fault=f"{place}: {error}")
    return Entry(name, files, values, hooks)


def _values(fields: Fields) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for heading, typed in fields:
        key = _key(heading)
        if typed == "" or key in IGNORED or key.startswith("#"):
            continue
        if not key:
            raise ScoreAudioError(f"{typed!r} is under no heading; put quotes round a cell that holds a separator")
        value = cell_value(key, typed, TYPES[key])
        if TYPES[key] == Texts:
            values[key] = (*values.get(key, ()), *value)
        elif key in values and values[key] != value:
            raise ScoreAudioError(f"{key} is both {values[key]!r} and {value!r}; keep one")
        else:
            values[key] = value
    return values


def _check_apart(path: Path, folders: Mapping[str, Path]) -> None:
    """Letter case and the form of an accent make no difference on most desktop disks."""
    owners: dict[Path, str] = {}
    real = {place: Path(unicodedata.normalize("NFC", os.path.realpath(f)).casefold()) for place, f in folders.items()}
    for place, folder in sorted(real.items(), key=lambda item: len(item[1].parts)):
        if other := next((owners[outer] for outer in (folder, *folder.parents) if outer in owners), None):
            raise ScoreAudioError(
                f"{path}: {other} and {place} both write in {folders[other]}; give each job an output folder of its own"
            )
        owners[folder] = place
