"""SCISSOR (Lu and Dong), with partial tokens."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, layer_norm, normalize, pad, silu

from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER, INSTRUMENT_SLOTS
from score_audio.separate.cues import BAND_FEATURES, BANDS, band_filters
from score_audio.separate.inputs import ROLL, Inputs
from score_audio.separate.scene import FINE_BINS
from score_audio.separate.tokens import (
    PADDED_BINS,
    PARTIALS,
    REACH,
    ROW_FEATURES,
    TOKEN_FEATURES,
    WIDTH,
    Tokens,
    pad_bins,
)
from score_audio.weights.networks import zeroed

BAND_STRIDE = 2  # the band path runs at half the frame rate


@dataclass(frozen=True)
class Config:
    tokens: bool = True  # off, with the NMF that they build on: the paper's model
    score: bool = True  # off: its audio-only control
    band_width: int = 32
    band_dilations: tuple[int, ...] = (1, 3)
    token_width: int = 48
    token_dilations: tuple[int, ...] = (1, 2, 6, 1, 3, 12)


class Estimate(NamedTuple):
    """Slots are the players, then the background."""

    allocation: Tensor  # (slots, frames, FINE_BINS), adding up to 1 over the slots
    band_allocation: Tensor  # (slots, frames, BANDS), likewise
    mask: Tensor  # (3, players, frames, FINE_BINS): real, imaginary, and what left has over the mean of both sides


def embedding(rows: int, width: int) -> nn.Embedding:
    layer = nn.Embedding(rows, width)
    nn.init.normal_(layer.weight, std=0.2)
    return layer


class DualAxisBlock(nn.Module):
    """Mixes (time, positions, width) along time, and across the bands or partials."""

    def __init__(self, positions: int, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.along = nn.Linear(3 * width, 2 * width)
        self.gather = nn.Linear(positions * width, width)
        self.spread = nn.Linear(width, positions * width, bias=False)
        self.out = nn.Linear(width, width)

    def forward(self, state: Tensor, behind: Tensor, ahead: Tensor) -> Tensor:
        """`behind` and `ahead` count the steps either side that belong to the same note or sound."""
        seen = layer_norm(state, state.shape[-1:])
        across = self.spread(silu(self.gather(seen.flatten(1)))).view(seen.shape)
        padded = pad(seen, (0, 0, 0, 0, self.dilation, self.dilation))
        before = padded[: len(seen)] * (behind >= self.dilation).to(seen.dtype)[:, None, None]
        after = padded[2 * self.dilation :] * (ahead >= self.dilation).to(seen.dtype)[:, None, None]
        gate, value = self.along(torch.cat([before, seen, after], -1)).chunk(2, -1)
        return state + self.out(silu(gate + across) * value)


class BandEncoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = nn.Linear(BAND_FEATURES, config.band_width)
        self.band = embedding(BANDS, config.band_width)
        self.blocks = nn.ModuleList(DualAxisBlock(BANDS, config.band_width, d) for d in config.band_dilations)

    def forward(self, bands: Tensor) -> Tensor:
        state = self.project(bands)
        state = state + self.band.weight.to(state.dtype)
        steps = torch.arange(len(state), device=state.device)
        for block in self.blocks:
            state = block(state, steps, steps.flip(0))
        return layer_norm(state, state.shape[-1:])


class TokenEncoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.token_width
        self.project = nn.Linear(TOKEN_FEATURES, width)
        self.project_row = nn.Linear(ROW_FEATURES, width)
        self.project_identity = nn.Linear(config.band_width, PARTIALS * width)
        self.articulation = embedding(len(ARTICULATION_ORDER), width)
        self.dynamic = embedding(len(DYNAMIC_ORDER), width)
        self.blocks = nn.ModuleList(DualAxisBlock(PARTIALS, width, d) for d in config.token_dilations)
        self.claim_head = zeroed(nn.Linear(width, WIDTH))
        self.answer = nn.Linear(WIDTH, width)
        self.head = zeroed(nn.Linear(width, 4 * WIDTH))

    def forward(self, tokens: Tokens, identity: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Add the tokens' evidence to the players' `logits`, and give a correction shaped like Estimate.mask."""
        players, frames = len(identity), logits.shape[1]
        cells = tokens.cells.flatten()

        def scatter(values: Tensor) -> Tensor:
            planes = values.unflatten(-1, (-1, WIDTH)).movedim(2, 0).flatten(1).float()
            grid = planes.new_zeros(len(planes), players * frames * PADDED_BINS)
            grid = grid.scatter_add_(1, cells.expand_as(planes), planes)
            return grid.view(-1, players, frames, PADDED_BINS)[..., REACH : REACH + FINE_BINS]

        row = self.project_row(tokens.row_features) + self.articulation(tokens.articulation)
        row = row + self.dynamic(tokens.dynamic)
        timbre = self.project_identity(identity.index_select(0, tokens.player)).unflatten(1, (PARTIALS, -1))
        state = self.project(tokens.features) + timbre + row[:, None].to(timbre.dtype)
        for depth, block in enumerate(self.blocks):
            if depth == len(self.blocks) // 2:  # each token learns how its claim fares against the other parts'
                logits = logits + 3 * scatter(self.claim_head(state))[0]
                won = pad_bins(logits.softmax(0)).flatten().gather(0, cells).view(tokens.cells.shape)
                state = state + self.answer(4 * won - 2)
            state = block(state, tokens.behind, tokens.ahead)
        evidence, correction = scatter(self.head(state)).split([1, 3])
        return logits + 3 * evidence[0], 0.5 * correction


class Refiner(nn.Module):
    """Shared by the slots. Per band: a gain on the tokens' correction, and a complex gain on the allocation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.audio = nn.Linear(width, width)
        self.allocation = nn.Linear(2, width)
        self.film = zeroed(nn.Linear(width, 2 * width))
        self.head = zeroed(nn.Linear(width, 3))

    def forward(self, audio: Tensor, allocation: Tensor, evidence: Tensor, identity: Tensor) -> Tensor:
        scale, shift = self.film(identity)[:, None, None].chunk(2, -1)
        hidden = self.audio(audio) + self.allocation(torch.stack([4 * allocation - 1, evidence], -1))
        return self.head(silu(torch.addcmul(shift, hidden, 1 + scale))).movedim(-1, 0)


class Scissor(nn.Module):
    filters: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, width = config, config.band_width
        self.encoder = BandEncoder(config)
        self.instrument = embedding(INSTRUMENT_SLOTS, width)
        self.section = embedding(2, width)
        self.background = embedding(1, width)
        self.pitches = nn.Sequential(nn.Linear(ROLL, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.project_audio = nn.Linear(width, width)
        self.project_query = nn.Linear(width, width)
        self.refiner = Refiner(width)
        self.tokens = TokenEncoder(config) if config.tokens and config.score else None
        self.register_buffer("filters", band_filters().clone(), persistent=False)

    def forward(self, inputs: Inputs) -> Estimate:
        frames, device = inputs.roll.shape[1], inputs.roll.device

        def slower(planes: Tensor) -> Tensor:
            return avg_pool1d(planes.transpose(-1, -2), BAND_STRIDE, ceil_mode=True).transpose(-1, -2)

        def faster(planes: Tensor) -> Tensor:
            return planes.float().repeat_interleave(BAND_STRIDE, -2)[..., :frames, :]

        audio = self.encoder(slower(inputs.cues.bands.flatten(1)).unflatten(1, (BANDS, -1)))
        identity = self.instrument(inputs.instrument) + self.section(inputs.section)
        roll = slower(inputs.roll) * self.config.score
        queries = self.pitches(roll) + identity[:, None]
        queries = torch.cat([queries, self.background.weight.expand(1, len(audio), -1)])
        cosines = torch.einsum(
            "stw,tbw->stb", normalize(self.project_query(queries), dim=-1), normalize(self.project_audio(audio), dim=-1)
        )
        band_logits = faster(cosines) * self.config.band_width**0.5

        filters = self.filters[:, :FINE_BINS]
        logits, background = (band_logits @ filters).float().split(len(identity))
        correction = logits.new_zeros(3, *logits.shape)
        if self.tokens:
            logits = logits + 1.5 * (inputs.share + 0.01).log()
            background = background - 5  # so that an untrained model is the NMF
            logits, correction = self.tokens(inputs.tokens, identity, logits)
        allocation = torch.cat([logits, background]).softmax(0)

        with torch.autocast(device.type, enabled=False):
            power = inputs.cues.magnitude.square() + 1e-9
            heard = allocation * power
            pooled = heard @ filters.T / (power @ filters.T + 1e-12)
            evidence = correction[0].detach().abs() @ filters.T / (filters.sum(1) + 1)
        if self.tokens:  # above the fine bins, start from the shares in the octave below
            top = heard[..., FINE_BINS // 2 :].sum(-1, keepdim=True)
            band_logits = band_logits + (top / top.sum(0) + 1e-3).log()
        is_fine = self.filters[:, FINE_BINS:].sum(1) == 0
        band_allocation = torch.where(is_fine, pooled, band_logits.softmax(0))

        refinement = self.refiner(audio, slower(band_allocation[:-1]), 10 * slower(evidence), identity)
        gain, real, imaginary = (faster(refinement) @ filters).float()
        own = allocation[:-1]
        changes = correction * (1 + gain) + own * torch.stack([real, imaginary, torch.zeros_like(real)])
        # What one part gains the others lose, so the stems still add up to the recording.
        changes = changes - own * changes.sum(1, keepdim=True)
        return Estimate(allocation, band_allocation, torch.cat([(changes[0] + own)[None], changes[1:]]))


def channel_masks(mask: Tensor, channels: int) -> Tensor:
    """Estimate.mask as complex numbers (players, 2 for stereo and otherwise 1, frames, FINE_BINS)."""
    real, imaginary, side = mask[:, :, None]
    if channels == 2:
        real = torch.cat([real + side, real - side], 1)
    return torch.complex(real, imaginary.expand_as(real))
