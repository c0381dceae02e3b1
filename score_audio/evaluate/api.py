"""`score-audio evaluate`, as a function."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from score_audio.builtin import DEFAULT_ALIGNER, DEFAULT_SEPARATOR
from score_audio.errors import ScoreAudioError, file_errors
from score_audio.evaluate.corruptions import CORRUPTIONS, Corruption
from score_audio.evaluate.multitrack import Multitrack, find_pieces, open_multitrack
from score_audio.evaluate.results import CLEAN, Evaluation, Measurement
from score_audio.evaluate.systems import System, load_systems
from score_audio.options import DeviceOptions, complete
from score_audio.pipeline import Report, no_report
from score_audio.plugins import Hooks, Plugins
from score_audio.stages import Progress
from score_audio.weights.devices import using_device


def evaluate(
    folders: str | Path | Sequence[str | Path],
    *,
    separators: str | Path | Sequence[str | Path] = (),
    corruptions: bool = False,
    seconds: float | None = None,
    seed: int = 0,
    aligner: str = DEFAULT_ALIGNER,
    hooks: Hooks = (),
    progress: Report = no_report,
    notice: Callable[[str], None] = lambda _: None,
    **options: Unpack[DeviceOptions],
) -> Evaluation:
    """Score separators, given by name or as weights files, on the multitracks in and below `folders`.

    `corruptions` scores them again with each wrong score, beside the audio-only control.
    `seconds` scores only that much from the middle of each piece.
    """
    if seconds is not None and not 1 <= seconds < float("inf"):
        raise ScoreAudioError(f"cannot score {seconds:g} seconds of a piece; choose 1 or more")
    if seed < 0:
        raise ScoreAudioError(f"the seed {seed} is negative; choose one from 0 up")
    plugins = Plugins(hooks)
    aligning = plugins.find("aligner", aligner)
    with file_errors(), using_device(complete(DeviceOptions, options)["device"], notice):
        pieces = find_pieces([Path(folder) for folder in _several(folders)], plugins)
        systems = load_systems(_several(separators) or [DEFAULT_SEPARATOR], plugins, with_control=corruptions)
        measurements: list[Measurement] = []
        for piece in pieces:
            progress(piece.name, 0)
            with open_multitrack(piece, aligning) as whole:
                multitrack = whole.excerpt(seconds) if seconds else whole
                wrong = CORRUPTIONS if corruptions else ()
                measurements += _measure(piece.name, multitrack, systems, wrong, seed, partial(progress, piece.name))
    return Evaluation(tuple(measurements), next((system.name for system in systems if system.is_control), None))


def _several(given: str | Path | Sequence[str | Path]) -> Sequence[str | Path]:
    return [given] if isinstance(given, str | Path) else given


def _measure(
    piece: str,
    multitrack: Multitrack,
    systems: Sequence[System],
    corruptions: Sequence[Corruption],
    seed: int,
    progress: Progress,
) -> Iterator[Measurement]:
    seconds = multitrack.mixture.frames / multitrack.mixture.rate
    clean = {system.name: system.score(multitrack, multitrack.alignment) for system in systems}
    if not all(clean.values()):
        raise ScoreAudioError(f"no part plays in the middle {seconds:g} s of {piece}; score more seconds of it")
    found = {CLEAN: clean}
    for corrupt in corruptions:
        progress(len(found) / (len(corruptions) + 1))
        alignment = corrupt(multitrack.alignment, seconds, seed)
        found[corrupt.name] = {
            system.name: clean[system.name] if system.is_control else system.score(multitrack, alignment)
            for system in systems
        }
    progress(1)
    for condition, by_system in found.items():
        for name, parts in by_system.items():
            yield from (Measurement(piece, name, condition, part, *ratios) for part, ratios in parts.items())
