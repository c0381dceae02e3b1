"""The default re-voicer: AdaTT on the compact backbone."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from score_audio import weights
from score_audio.revoice.following import Follower
from score_audio.score.target import Target
from score_audio.stages import PlayedNote

if TYPE_CHECKING:
    from score_audio.revoice.network import Generator
    from score_audio.revoice.player import Player


class CompactRevoicer(Follower):
    """With the shipped weights, or with others from `train revoicer`. Torch is loaded on first use."""

    def __init__(self, path: Path = weights.REVOICER) -> None:
        self.path = path

    @cached_property
    def version(self) -> str:
        return f"compact-7-{weights.fingerprint(self.path)}"

    @cached_property
    def network(self) -> "Generator":
        from score_audio.revoice.compact_player import load_generator

        return load_generator(self.path)

    def player(self, notes: Sequence[PlayedNote], target: Target, **options: Any) -> "Player":
        from score_audio.revoice.compact_player import CompactPlayer

        return CompactPlayer(self.network, notes, target, **options)
