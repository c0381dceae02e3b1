"""The paper's pair construction, with a judge in place of its listeners. The pairs are model-labelled."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from score_audio.errors import ScoreAudioError
from score_audio.revoice.adatt import Scales
from score_audio.revoice.latent import Array
from score_audio.score.target import Target
from score_audio.train.backbones import Backbone
from score_audio.train.judge import Judge, chroma_score
from score_audio.train.labels import RATE
from score_audio.train.manifest import YES_NO, read_table
from score_audio.train.samples import Clip
from score_audio.train.sources import Source, Sources, sound_of

TABLE = "pairs.csv"
BETAS = np.linspace(1.8, 0.2, 9)  # of f0; that of RMS makes 2 with it
ALPHAS = np.linspace(1, 0.2, 5)
LEAST_CHROMA = 0.7
UNNOTICED = 0.1  # a difference of verdict for which none of the player's expression is given up
CLEARLY = 2  # a pair is kept if it passes for the target, or comes this much nearer to that than its source does


class Candidate(NamedTuple):
    beta_f0: float
    alpha: float
    chroma: float
    judge: float
    latent: Array


def choose(transfer: Callable[[NDArray[np.floating], NDArray[np.floating]], list[Candidate]]) -> Candidate | None:
    """Search β and then α. `transfer` gives a candidate for each of its β of f0 and α.

    The paper's listeners hear only the three β with the best chroma. A judge that costs nothing can hear them all.
    """

    def best(candidates: list[Candidate]) -> Candidate | None:
        faithful = [candidate for candidate in candidates if candidate.chroma >= LEAST_CHROMA]
        verdict = max((candidate.judge for candidate in faithful), default=0)
        return max((c for c in faithful if c.judge >= verdict - UNNOTICED), key=lambda c: c.chroma, default=None)

    balanced = best(transfer(BETAS, np.ones_like(BETAS)))
    return balanced and best([balanced, *transfer(np.full(len(ALPHAS) - 1, balanced.beta_f0), ALPHAS[1:])])


def _search(
    backbone: Backbone, judge: Judge, source: Source, direction: tuple[str, str], seed: int
) -> Candidate | None:
    def transfer(betas: NDArray[np.floating], alphas: NDArray[np.floating]) -> list[Candidate]:
        line, device = source.line, backbone.model.adatt.entry.weight.device
        values = torch.tensor(np.array([alphas, betas, 2 - betas]), dtype=torch.float32, device=device)
        latents = backbone.sample(line, Target(direction[1]), Scales(*values[..., None, None]), len(betas), seed)
        heard = [backbone.hear(latent, line) for latent in latents]
        return [
            Candidate(beta, alpha, chroma_score(line, source.controls, own), judge(own, line.notes, *direction), latent)
            for beta, alpha, own, latent in zip(betas, alphas, heard, latents, strict=True)
        ]

    return choose(transfer)


def make_pairs(
    backbone: Backbone,
    clips: Sequence[Clip],
    folder: Path,
    *,
    each: int,
    to: Sequence[str],
    seed: int,
    report: Callable[[str], None],
) -> None:
    """Try `each` lines in every direction, and write the table, and each pair's tensors and sound."""
    import soundfile

    sources, judge, rng = Sources(clips), Judge(clips), np.random.default_rng(seed)
    directions, kept = sources.directions(to), 0
    folder.mkdir()
    with (folder / TABLE).open("w", newline="", encoding="utf-8", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["pair", "keep", "labelled_by", "source", "target", *Candidate._fields[:4]])
        for number, (instrument, target) in enumerate(directions * each, 1):
            source, name = sources.draw(rng, instrument, target, backbone.frames), f"{instrument}-{target}-{number}"
            if pair := _search(backbone, judge, source, (instrument, target), int(rng.integers(1 << 31))):
                np.savez_compressed(folder / name, pair.latent, *backbone.given(source.line, Target(target)))
                sounds = sound_of(*source), np.zeros(RATE // 2), backbone.sound(pair.latent, source.line)
                sound = np.concatenate([0.7 * part / (np.abs(part).max() + 1e-9) for part in sounds])
                soundfile.write(folder / f"{name}.flac", sound, RATE)
                figures = (round(float(value), 3) for value in pair[:4])
                keep = pair.judge > min(0, judge(source.controls, source.line.notes, instrument, target) + CLEARLY)
                table.writerow([name, "yes" if keep else "no", "model", instrument, target, *figures])
                kept += keep
            if number % len(directions) == 0:
                report(f"Tried {number} of {len(directions) * each} lines, and kept {kept}")


def read_pairs(folder: Path) -> list[list[NDArray[np.generic]]]:
    """The latent and the conditions of each pair that the table keeps."""
    pairs = []
    for line, row in read_table(folder / TABLE, ("pair", "keep")):
        if row["keep"].lower() not in YES_NO:
            raise ScoreAudioError(f"{folder / TABLE}, line {line}: keep is {row['keep']!r}; write yes or no")
        if YES_NO[row["keep"].lower()]:
            path = folder / f"{row['pair']}.npz"
            if not path.is_file():
                raise ScoreAudioError(f"{path} does not exist; set its pair's keep to no")
            with np.load(path) as fields:
                pairs.append([*fields.values()])
    if not pairs:
        raise ScoreAudioError(f"{folder / TABLE} keeps no pair; set keep to yes for some")
    return pairs
