"""The separators that an evaluation compares."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from score_audio import weights
from score_audio.errors import ScoreAudioError
from score_audio.evaluate.corruptions import with_notes
from score_audio.evaluate.metrics import SDR, measure
from score_audio.evaluate.multitrack import Multitrack
from score_audio.plugins import Plugins
from score_audio.separate.scissor import ScissorSeparator
from score_audio.stages import Alignment, Separator, no_progress


@dataclass(frozen=True)
class System:
    name: str
    separator: Separator
    blame: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def is_control(self) -> bool:
        return isinstance(self.separator, ScissorSeparator) and not self.separator.reads_notes

    def score(self, multitrack: Multitrack, alignment: Alignment) -> dict[str, SDR]:
        """The SDR of each part, separated by `alignment`."""
        if self.is_control:
            alignment = with_notes(alignment, [])
        mixture, groups = multitrack.mixture, {part.name: (part.name,) for part in alignment.score.parts}
        with self.blame():
            stems = self.separator(alignment, mixture, groups=groups, span=(0, mixture.frames), progress=no_progress)
            return measure(multitrack.tracks, stems)


def load_systems(choices: Sequence[str | Path], plugins: Plugins, *, with_control: bool) -> list[System]:
    """Each choice is a separator's name or a file of SCISSOR's weights. The shipped control joins if none is one."""
    systems: list[System] = []
    for choice in dict.fromkeys(choices):
        systems.append(_load(choice, plugins, taken=[system.name for system in systems]))
    if with_control and not any(system.is_control for system in systems):
        systems.append(System("audio-only control", ScissorSeparator(weights.CONTROL)))
    return systems


def _load(choice: str | Path, plugins: Plugins, taken: Sequence[str]) -> System:
    offers, path = plugins.offers["separator"], Path(choice)
    if isinstance(choice, str) and choice.lower() in offers:
        offer = offers[choice.lower()]
        return System(choice, offer.loaded, offer.blame)
    if not path.is_file():
        raise ScoreAudioError(f"no separator {str(choice)!r}; choose from {', '.join(offers)}, or name a weights file")
    separator = ScissorSeparator(path)
    separator.network  # noqa: B018 (so that a wrong file is refused before any long work)
    return System(str(path) if path.stem in {*taken, *offers} else path.stem, separator)
