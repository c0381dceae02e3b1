"""A scene as the tensors that SCISSOR takes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from score_audio.score.vocabulary import instrument_index
from score_audio.separate.cues import Cues, listen
from score_audio.separate.scene import Scene, harmonic_fit
from score_audio.separate.tokens import Tokens, make_tokens

ROLL = 129  # the MIDI pitches, and silence


@dataclass(frozen=True, eq=False)
class Inputs:
    cues: Cues
    instrument: Tensor  # (players,)
    section: Tensor
    roll: Tensor  # (players, frames, ROLL)
    share: Tensor  # (players, frames, FINE_BINS), by NMF
    tokens: Tokens


def make_inputs(scene: Scene, device: torch.device) -> Inputs:
    cues = listen(scene.spectra, device)
    roll = torch.zeros(len(scene.players), scene.spectra.shape[1], ROLL)
    for note in scene.notes:
        first, last = (max(0, round(time / scene.grid.frame_seconds)) for time in (note.onset, note.offset))
        roll[note.player, first:last, min(max(note.key, 0), ROLL - 2)] = 1
    roll[..., -1] = 1 - roll.amax(-1)

    fitted, nominal = (torch.from_numpy(planes).to(device) for planes in harmonic_fit(scene))
    share = fitted / (fitted.sum(0) + 1e-20)
    return Inputs(
        cues,
        torch.tensor([instrument_index(player.instrument) for player in scene.players], device=device),
        torch.tensor([int(player.section) for player in scene.players], device=device),
        roll.to(device),
        share,
        make_tokens(scene, cues, share, nominal),
    )
