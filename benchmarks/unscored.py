"""Where sound that the score lacks ends up: `python benchmarks/unscored.py MULTITRACKS...`.

Each part is left out of the score in turn, which is then aligned afresh. Then noise is added under the whole score.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from score_audio.audio.source import ArrayAudio, Block
from score_audio.builtin import DEFAULT_ALIGNER
from score_audio.evaluate.multitrack import Multitrack, find_pieces, open_multitrack
from score_audio.plugins import Offer, Plugins
from score_audio.separate.scissor import ScissorSeparator
from score_audio.stages import Alignment

SECONDS = 15
NOISE_DB = -20
SEPARATOR = ScissorSeparator()


def residual_share(alignment: Alignment, mixture: Block, stray: Block, rate: int) -> float:
    """The residual's projection on the stray sound. With those of the stems it adds up to 1."""
    blocks = SEPARATOR(alignment, ArrayAudio(mixture, rate))
    residual = mixture - np.hstack([np.sum(list(stems.values()), axis=0) for stems in blocks])
    return float(np.vdot(residual, stray) / np.vdot(mixture, stray))


def noises(shape: tuple[int, ...], rate: int) -> dict[str, Block]:
    rng = np.random.default_rng(0)
    hiss = rng.standard_normal(shape)
    hands = rng.standard_normal(shape) * (rng.random(shape) < 40 / rate)
    clap = rng.standard_normal(rate // 100) * np.geomspace(1, 0.01, rate // 100)
    return {
        "hiss": hiss,
        "clapping": np.array([np.convolve(channel, clap, "same") for channel in hands]),
        "rumble, 20 to 50 Hz": sosfilt(butter(4, (20, 50), "bandpass", fs=rate, output="sos"), hiss),
    }


def shares(whole: Multitrack, aligner: Offer) -> Iterator[tuple[str, float]]:
    score, rate, middle = whole.alignment.score, whole.mixture.rate, whole.excerpt(SECONDS)
    mixture = middle.mixture.read(0, middle.mixture.frames)
    for name, track in middle.tracks.items():
        lacking = replace(score, parts=tuple(part for part in score.parts if part.name != name))
        alignment = replace(whole, alignment=aligner.loaded(lacking, whole.mixture)).excerpt(SECONDS).alignment
        yield name, residual_share(alignment, mixture, track.read(0, track.frames), rate)
    for name, noise in noises(mixture.shape, rate).items():
        scaled = (noise * (mixture.std() / noise.std() * 10 ** (NOISE_DB / 20))).astype(np.float32)
        yield name, residual_share(middle.alignment, mixture + scaled, scaled, rate)


def main(*folders: str) -> None:
    plugins, found = Plugins(), defaultdict(list)
    aligner = plugins.find("aligner", DEFAULT_ALIGNER)
    for piece in find_pieces([Path(folder) for folder in folders], plugins):
        with open_multitrack(piece, aligner) as whole:
            for name, share in shares(whole, aligner):
                found[name].append(share)
    for name, values in found.items():
        print(
            f"{name}: {np.mean(values):.0%} to the residual ({min(values):.0%} to {max(values):.0%}, of {len(values)})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
