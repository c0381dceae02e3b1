"""What re-voicing is on any backbone: read the old player's expression, play after it, and place the result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from score_audio.audio.source import Audio, Block
from score_audio.revoice.acoustics import choose_room
from score_audio.revoice.expression import BLOCK_FRAMES, measure_bend, measure_power
from score_audio.revoice.latent import average, frame_hop
from score_audio.revoice.placing import place
from score_audio.revoice.prompts import check_t5
from score_audio.revoice.room import NO_ROOM
from score_audio.score.target import Target
from score_audio.stages import Ensemble, PlayedNote, Progress, no_progress

if TYPE_CHECKING:
    from score_audio.revoice.player import Player


class Follower(ABC):
    @abstractmethod
    def player(self, notes: Sequence[PlayedNote], target: Target, **options: Any) -> "Player": ...

    def check(self, target: Target) -> None:
        """Refuse at once what could otherwise be refused only after aligning and separating."""
        if target.prompt:
            check_t5()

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
        hop, room = frame_hop(stem.rate), choose_room(ensemble)
        power, bend = measure_power(stem, hop, ensemble), partial(measure_bend, stem, hop, room)
        player = self.player(notes, target, power=average(power.mean(axis=0)), rate=stem.rate, seed=seed, bend=bend)
        room = NO_ROOM if target.dry else room
        yield from place(player.blocks(BLOCK_FRAMES), stem, power, player.voices > 0, room, progress)
