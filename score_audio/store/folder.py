"""The output folder. Results enter it whole, and nothing that a user might want leaves it."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from score_audio.errors import ScoreAudioError
from score_audio.plugins import Offer
from score_audio.project import ALIGNMENT, HELD, INPUTS, MINUS, MIX, NOTES, REVOICED, STEMS, UNISONS
from score_audio.store.disk import move, publish, remove_if_empty, remove_tree, sync_file, sync_folders
from score_audio.store.kept_names import KEPT
from score_audio.store.manifest import MANIFEST, Fingerprint, Manifest, Record
from score_audio.store.versions import VERSIONS, finish_versions, make_version

LOCK = ".score-audio.lock"
SCRATCH = ".score-audio.tmp"  # inside the folder, so that moving a file out of it is atomic
OURS = {MANIFEST, ALIGNMENT, NOTES, INPUTS, STEMS, UNISONS, MINUS, REVOICED, HELD, MIX, "report.html", LOCK, SCRATCH}
LITTER = (".ds_store", "._", "thumbs.db", "desktop.ini", ".directory", ".score-audio.")  # prefixes, in lower case


def check_folder(path: Path, *, inputs: Sequence[Path], exporters: Iterable[str], others: Sequence[Path] = ()) -> None:
    """Refuse a folder that is not ours to write in, without changing it. It may hold the `inputs` and `others`."""
    check_writable(path)
    ours = OURS | set(exporters)
    # A link to an input is kept as safe as the input itself.
    places = {place for given in inputs for place in (given.resolve(), given.parent.resolve() / given.name)}
    if (path / MANIFEST).exists():
        manifest = Manifest.read(path)
        ours |= {Path(name).parts[0] for name in manifest.files()}
        # Our own copy of an input is up to date with itself, so no run that is given it replaces it.
        places -= {given.parent.resolve() / given.name for given in inputs} & _intact_copies(path, manifest)
    elif path.exists():
        expected = [place for place in (*places, *others) if place.exists()]
        for entry in sorted(path.iterdir()):
            # Not by name, which on Windows and macOS may have been typed in another letter case.
            if not entry.name.lower().startswith(LITTER) and not (
                entry.exists() and any(map(entry.samefile, expected))
            ):
                raise ScoreAudioError(f"{path} holds other files, such as {entry.name}; choose a new or empty folder")
    outputs = [path / name for name in ours if (path / name).exists()]
    for place in filter(Path.exists, places):
        for output in outputs:
            if any(output.samefile(step) for step in (place, *place.parents)):
                raise ScoreAudioError(
                    f"the input {place} lies where results are written; copy it elsewhere, or choose another folder"
                )


def check_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not nearest.is_dir():
        raise ScoreAudioError(f"{nearest} is a file; the output must be a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ScoreAudioError(f"cannot write in {nearest}; choose another output folder, or change its permissions")


def check_exporters(exporters: Iterable[Offer]) -> None:
    for exporter in exporters:
        if exporter.name in {*OURS, VERSIONS, KEPT}:
            raise ScoreAudioError(f"plugin '{exporter.plugin}' names an exporter {exporter.name!r}; that name is taken")


def _intact_copies(path: Path, manifest: Manifest) -> set[Path]:
    records = [manifest.stages[role] for role in manifest.by_role() if role in manifest.stages]
    copies = {path / name: fingerprint for record in records for name, fingerprint in record.files.items()}
    return {copy for copy, fingerprint in copies.items() if copy.is_file() and fingerprint.matches(copy)}


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the folder for one run. The system frees the lock if the process dies. If unused, it is not left behind."""
    with ExitStack() as undo:  # each step of which is taken even if Ctrl-C stops the one before
        undo.callback(remove_if_empty, [folder for folder in (path, *path.parents) if not folder.exists()])
        path.mkdir(parents=True, exist_ok=True)
        try:
            undo.enter_context(FileLock(path / LOCK, blocking=False))
        except Timeout as error:
            raise ScoreAudioError(f"another run is using {path}; wait for it, or choose another folder") from error
        undo.callback(_remove_lone_lock, path)
        undo.callback(remove_tree, path / SCRATCH)
        remove_tree(path / SCRATCH)  # a killed run's, which may be gigabytes
        finish_versions(path)
        yield


def _remove_lone_lock(path: Path) -> None:
    with suppress(OSError):  # Windows removes the file on release, and not before
        if list(path.iterdir()) == [path / LOCK]:
            (path / LOCK).unlink()


class OutputFolder:
    """A locked folder. project.json names a file before it arrives, and until it has gone.

    So a run killed at any moment leaves at worst a missing file, which the next run makes again.
    Each step is on the disk before the next begins, so a power cut leaves the same.
    """

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.versions: list[Path] = []  # those made by this run

    def scratch(self, name: str) -> Path:
        """An empty folder to work in."""
        folder = self.path / SCRATCH / name
        remove_tree(folder)
        folder.mkdir(parents=True)
        return folder

    def missing(self, stage: str) -> list[str]:
        return [name for name in self.manifest.stages[stage].files if not (self.path / name).is_file()]

    def check_complete(self) -> None:
        """Check that all that an export draws on is there."""
        if not {"align", "score", "recording"} <= set(self.manifest.stages):
            raise ScoreAudioError(f"{self.path} is from a run that did not finish; run it again")
        for stage in self.manifest.stages:
            if not stage.startswith(("export", "minus")) and (missing := self.missing(stage)):
                raise ScoreAudioError(f"{self.path / missing[0]} is missing; run again to remake it")

    def edited(self, stage: str) -> bool:
        files = self.manifest.stages[stage].files
        return any((self.path / name).is_file() and not files[name].matches(self.path / name) for name in files)

    def store(self, stage: str, record: Record, source: Path) -> None:
        """Move in every file under `source` as the result of `stage`, whose earlier result has been removed."""
        names = _files_under(source)
        self.remove([], strangers=[name for name in names if os.path.lexists(self.path / name)])
        with ThreadPoolExecutor(8) as pool:  # a drive takes several small files in the time of one
            files = dict(zip(names, pool.map(_settled, (source / name for name in names)), strict=True))
        self.manifest.stages[stage] = record.model_copy(update={"files": files})
        self.save()
        for name in names:
            move(source / name, self.path / name)
        sync_folders(self.path, names)

    def remove(self, stages: Sequence[str], *, keep: bool = False, strangers: Sequence[str] = ()) -> None:
        """Take results out. They become a version if `keep` is set, or if the user has had a hand in any."""
        leaving = [*self._present(stages), *strangers]
        if leaving and (keep or strangers or any(map(self.edited, stages))):
            self.versions.append(make_version(self.path, self.manifest, leaving, self.scratch("version")))
        for name in leaving:
            (self.path / name).unlink(missing_ok=True)
        # Also those that a killed run emptied.
        names = [*self.manifest.stages[stage].files for stage in stages]
        remove_if_empty(sorted({self.path / up for name in names for up in Path(name).parents[:-1]}, reverse=True))
        if leaving:
            sync_folders(self.path, leaving)
        for stage in stages:
            del self.manifest.stages[stage]

    def save(self) -> None:
        content, path = self.manifest.encode(), self.path / MANIFEST
        if not path.exists() or path.read_bytes() != content:
            draft = self.scratch("manifest") / MANIFEST
            draft.write_bytes(content)
            publish(draft, path)

    def _present(self, stages: Iterable[str]) -> list[str]:
        return [name for stage in stages for name in self.manifest.stages[stage].files if (self.path / name).is_file()]


def _files_under(folder: Path) -> list[str]:
    """By the names that they were given. On exFAT and HFS+, macOS takes accents apart and adds files of its own."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("._"))
    names = (path.relative_to(folder).as_posix() for path in files)
    return sorted(
        whole if (folder / (whole := unicodedata.normalize("NFC", name))).exists() else name for name in names
    )


def _settled(file: Path) -> Fingerprint:
    sync_file(file)
    return Fingerprint.of(file)
