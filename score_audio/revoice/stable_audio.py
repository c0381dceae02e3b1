"""The `stable-audio` re-voicer: AdaTT on the paper's backbone, Stable Audio Open."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from score_audio import weights
from score_audio.errors import ScoreAudioError
from score_audio.revoice.following import Follower
from score_audio.score.target import Target
from score_audio.stages import PlayedNote

if TYPE_CHECKING:
    from score_audio.revoice.player import Player
    from score_audio.revoice.stable_network import StableAudio

VARIABLE = "SCORE_AUDIO_STABLE_AUDIO"


class StableAudioRevoicer(Follower):
    """With weights from `train adatt stable-audio`: at `path`, or else where the environment says."""

    def __init__(self, path: Path | None = None) -> None:
        self.given = path

    @property
    def path(self) -> Path:
        path = self.given or Path(os.environ.get(VARIABLE, "")).expanduser()
        if not path.is_file():
            raise ScoreAudioError(
                f"stable-audio ships without weights; set {VARIABLE} to a file from `train adatt stable-audio`"
            )
        return path

    @cached_property
    def version(self) -> str:
        return f"stable-audio-3-{weights.fingerprint(self.path)}"

    @cached_property
    def network(self) -> "StableAudio":
        from score_audio.revoice.stable_network import load_stable_audio

        return load_stable_audio(self.path)

    def player(self, notes: Sequence[PlayedNote], target: Target, **options: Any) -> "Player":
        from score_audio.revoice.stable_player import StablePlayer

        return StablePlayer(self.network, notes, target, **options)
