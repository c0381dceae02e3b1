"""The default re-voicer: AdaTT on the compact backbone."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from score_audio import weights
from score_audio.audio.source import Audio, Block
from score_audio.revoice.expression import BLOCK_FRAMES, measure_bend, measure_power
from score_audio.revoice.latent import average, frame_hop
from score_audio.revoice.placing import choose_room, place
from score_audio.score.target import Target
from score_audio.stages import Ensemble, PlayedNote, Progress, no_progress

if TYPE_CHECKING:
    from score_audio.revoice.network import Generator


class CompactRevoicer:
    """With the shipped weights, or with others from `train revoicer`. Torch is loaded on first use."""

    def __init__(self, path: Path = weights.REVOICER) -> None:
        self.path = path

    @cached_property
    def version(self) -> str:
        return f"compact-2-{weights.fingerprint(self.path)}"

    @cached_property
    def network(self) -> "Generator":
        from score_audio.revoice.player import load_generator

        return load_generator(self.path)

    def __call__(
        self,
        notes: Sequence[PlayedNote],
        stem: Audio,
        target: Target,
        *,
        ensemble: Ensemble | None = None,
        seed: int = 0,
        progress: Progress = no_progress,
    ) -> Iterator[Block]:
        from score_audio.revoice.player import Player

        target = Target(target) if isinstance(target, str) else target
        hop = frame_hop(stem.rate)
        power, bend = measure_power(stem, hop, ensemble), partial(measure_bend, stem, hop)
        player = Player(
            self.network, notes, target.timbre, power=average(power.mean(axis=0)), rate=stem.rate, seed=seed, bend=bend
        )
        room = choose_room(target, ensemble)
        yield from place(player.blocks(BLOCK_FRAMES), stem, power, player.voices > 0, room, progress)
