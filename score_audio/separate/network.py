"""SCISSOR (Lu and Dong), with partial tokens."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import group_norm, layer_norm, normalize, pad, silu

from score_audio.score.vocabulary import ARTICULATION_ORDER, DYNAMIC_ORDER, INSTRUMENT_SLOTS
from score_audio.separate.collisions import SPANS
from score_audio.separate.cues import BAND_BINS, BAND_FEATURES, BANDS, band_filters
from score_audio.separate.inputs import Inputs
from score_audio.separate.scene import FINE_BINS
from score_audio.separate.sheet import ROLL, Sheet
from score_audio.separate.tokens import (
    LOBE,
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
CACHED = 100_000  # values that a block takes at a time on a CPU, so that they stay in its cache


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
    mask: Tensor  # (real and imaginary, players, 2 for stereo and otherwise 1, frames, FINE_BINS)


def embedding(rows: int, width: int) -> nn.Embedding:
    layer = nn.Embedding(rows, width)
    nn.init.normal_(layer.weight, std=0.2)
    return layer


class DualAxisBlock(nn.Module):
    """Mixes (time, positions, width) along time, and across the bands or partials."""

    def __init__(self, positions: int, width: int) -> None:
        super().__init__()
        self.along = nn.Linear(3 * width, 2 * width)
        self.gather = nn.Linear(positions * width, width)
        self.spread = nn.Linear(width, positions * width, bias=False)
        self.out = nn.Linear(width, width)

    def forward(self, state: Tensor, dilation: int, behind: Tensor, ahead: Tensor) -> Tensor:
        """`behind` and `ahead` count the steps either side that belong to the same note or sound."""
        (count, positions, width), steps = state.shape, torch.arange(len(state), device=state.device)
        # A group for each position is a layer norm, and quicker. A step of zeros follows, for what has no neighbour.
        seen = pad(group_norm(state, positions).to(state.dtype), (0, 0, 0, 0, 0, 1))
        before = torch.where(behind >= dilation, steps - dilation, count)
        after = torch.where(ahead >= dilation, steps + dilation, count)
        # With so few columns, a product is up to half as quick again if the weights are laid out by input.
        layers = self.gather, self.spread, self.out
        gather, spread, out = (layer.weight.to(state.dtype).T.contiguous() for layer in layers)
        taps = self.along.weight.to(state.dtype).view(2, width, 3, width).permute(2, 0, 3, 1).contiguous()
        gate_bias, value_bias = self.along.bias.to(state.dtype).view(2, width).repeat(1, positions)

        def add_to(result: Tensor, own: Tensor, before: Tensor, after: Tensor) -> None:
            summary = silu(self.gather.bias.addmm(own.flatten(1), gather))
            gate, value = gate_bias.addmm(summary, spread).view(-1, width), value_bias.repeat(len(own)).view(-1, width)
            for heard, tap in zip((seen.index_select(0, before), own, seen.index_select(0, after)), taps, strict=True):
                gate.addmm_(heard.view(-1, width), tap[0])
                value.addmm_(heard.view(-1, width), tap[1])
            result.view(-1, width).addmm_(silu(gate).mul_(value), out)

        whole = state + self.out.bias.to(state.dtype), seen[:-1], before, after
        if state.requires_grad or not state.is_cpu:
            add_to(*whole)
        else:
            for piece in zip(*(one.split(CACHED // (positions * width)) for one in whole), strict=True):
                add_to(*piece)
        return whole[0]


class BandEncoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = nn.Linear(BAND_FEATURES, config.band_width)
        self.band = embedding(BANDS, config.band_width)
        self.dilations = config.band_dilations
        self.blocks = nn.ModuleList(DualAxisBlock(BANDS, config.band_width) for _ in self.dilations)

    def forward(self, state: Tensor, scenes: int) -> Tensor:
        """`state` is the bands after `project`, with whatever else the model knows about them."""
        state = state + self.band.weight.to(state.dtype)
        steps = torch.arange(len(state), device=state.device) % (len(state) // scenes)
        for block, dilation in zip(self.blocks, self.dilations, strict=True):
            state = block(state, dilation, steps, steps.flip(0))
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
        self.dilations = config.token_dilations
        self.blocks = nn.ModuleList(DualAxisBlock(PARTIALS, width) for _ in self.dilations)
        self.listeners = nn.ModuleList(zeroed(nn.Linear(width, width)) for _ in self.dilations[1::2])
        self.claim_head = zeroed(nn.Linear(width, WIDTH))
        self.answer = nn.Linear(WIDTH, width)
        self.observe = nn.Linear(PARTIALS * width, 2 * width + 1)
        self.recall = zeroed(nn.Linear(2 * width, PARTIALS * width))
        self.head = zeroed(nn.Linear(width, 5 * WIDTH))
        self.trust = zeroed(nn.Linear(width, len(SPANS)), bias=0.1)

    def forward(
        self, tokens: Tokens, sheet: Sheet, identity: Tensor, logits: Tensor, stereo: bool
    ) -> tuple[Tensor, Tensor]:
        """Add the tokens' evidence to the players' `logits`, and give a correction shaped like Estimate.mask."""
        players, frames = sheet.roll.shape[:2]
        cells = tokens.cells.flatten()

        def scatter(planes: Tensor) -> Tensor:
            planes = planes.flatten(1).float()
            grid = planes.new_zeros(len(planes), players * frames * PADDED_BINS)
            grid = grid.scatter_add_(1, cells.expand_as(planes), planes)
            return grid.view(-1, players, frames, PADDED_BINS)[..., REACH : REACH + FINE_BINS]

        def for_rows(members: Tensor) -> Tensor:
            return members.index_select(0, sheet.member).unflatten(1, (PARTIALS, -1))

        row = self.project_row(tokens.row_features) + self.articulation(sheet.articulation)
        row = row + self.dynamic(sheet.dynamic)
        known = for_rows(self.project_identity(identity.flatten(0, 1)).float()).add_((row + self.project.bias)[:, None])
        by_bin, overall = self.project.weight.T.split([tokens.by_bin.shape[-1], len(tokens.overall)])
        state = known.flatten(0, 1).addmm(tokens.by_bin.flatten(0, 1), by_bin)
        state = state.addmm(tokens.overall.flatten(1).T, overall).view(known.shape)
        for depth, (block, dilation) in enumerate(zip(self.blocks, self.dilations, strict=True)):
            if depth == len(self.blocks) // 2:
                # Each token learns how its claim fares against the other parts', and how its player sounds elsewhere.
                logits = logits.add(scatter(self.claim_head(state)[None])[0], alpha=3)
                won = pad_bins(logits.softmax(0)).flatten().gather(0, cells).view(tokens.cells.shape)
                seen = self.observe(state.flatten(1))
                attention = seen[:, :1].sigmoid() * sheet.used[:, None]
                manner = self.recall(sheet.pooled(attention * seen[:, 1:].tanh(), attention))
                state = self.answer(4 * won - 2).add_(state).add_(for_rows(manner.float()))
            if depth % 2:
                rival = state.flatten(0, 1).index_select(0, tokens.rival.flatten()).view_as(state)
                state = self.listeners[depth // 2](rival.mul_(tokens.contested[..., None])).add_(state)
            state = block(state, dilation, sheet.behind, sheet.ahead)
        evidence, middle, side = self.head(state).unflatten(-1, (-1, WIDTH)).movedim(2, 0).split([1, 2, 2])
        sides = torch.stack([middle + side, middle - side], 1) if stereo else middle[:, None]
        # The fits of colliding partials go straight to the mask, as far as the token trusts each.
        departure = (tokens.departures * (0.25 * self.trust(state).float().movedim(-1, 0)[:, None])).sum(0)
        fitted = torch.view_as_real(departure[..., None] * tokens.to_mask).movedim(-1, 0)
        sides = pad(fitted, (REACH - LOBE // 2,) * 2).add(sides, alpha=0.06)
        correction = scatter(sides.flatten(0, 1)).unflatten(0, (2, -1)).transpose(1, 2)
        return logits.add(scatter(evidence)[0], alpha=3), correction


class Doubt(nn.Module):
    """Sound that lies on no note's partials belongs to the background, unless most of the score's notes are missing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.in_bands = zeroed(nn.Linear(5, width))
        self.in_scenes = zeroed(nn.Linear(4, width))
        self.head = zeroed(nn.Linear(width, 1), bias=-0.6)  # how much less the NMF counts off the partials
        self.strays = zeroed(nn.Linear(width, 4))  # the background's weights on each bin's own evidence

    def forward(self, inputs: Inputs, bare: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the bands (frames, BANDS, width), and to the players' identities (players, scenes, width)."""
        power, scenes = inputs.cues.magnitude.square(), len(inputs.sheet.gates)
        unexplained, heard = power * bare, power.sum(1)
        by_band = (unexplained @ filters.T).float() / ((power @ filters.T).float() + 1e-6)
        by_frame = unexplained.sum(1) / (heard + 0.1)
        playing = (~inputs.sheet.roll[..., -1]).float()
        # An instrument that the score lacks leaves the others' notes whole. Missing notes leave holes in every part.
        in_holes = (1 - playing.amax(0)) * heard / (heard + 3)
        by_scene = torch.stack([by_frame, 1 - playing.mean(0), 2 * in_holes], -1).view(scenes, -1, 3).mean(1)
        wider = torch.cat([by_frame[:, None], by_scene.repeat_interleave(len(heard) // scenes, 0)], -1)
        features = torch.cat([by_band[..., None], wider[:, None].expand(-1, BANDS, -1)], -1)
        resting = 1 - playing.view(len(playing), scenes, -1).mean(2, keepdim=True)
        by_player = torch.cat([by_scene.expand(len(playing), -1, -1), resting], -1)
        return self.in_bands(4 * features), self.in_scenes(4 * by_player)


class Refiner(nn.Module):
    """Shared by the slots. Per band: a gain on the tokens' correction, and a complex gain on the allocation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.audio = nn.Linear(width, width)
        self.allocation = nn.Linear(2, width)
        self.film = zeroed(nn.Linear(width, 2 * width))
        self.head = zeroed(nn.Linear(width, 3))

    def forward(self, audio: Tensor, allocation: Tensor, evidence: Tensor, identity: Tensor) -> Tensor:
        scale, shift = self.film(identity)[:, :, None].chunk(2, -1)
        hidden = self.audio(audio) + self.allocation(torch.stack([4 * allocation - 1, evidence], -1))
        return self.head(silu(torch.addcmul(shift, hidden, 1 + scale))).movedim(-1, 0)


class Scissor(nn.Module):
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
        self.doubt = Doubt(width) if self.tokens else None

    def forward(self, inputs: Inputs) -> Estimate:
        sheet, stereo = inputs.sheet, len(inputs.cues.spectra) == 2
        frames, scenes, device = sheet.roll.shape[1], len(sheet.gates), sheet.roll.device

        def slower(planes: Tensor) -> Tensor:
            filled = torch.cat([planes, planes[..., -1:, :]], -2) if frames % BAND_STRIDE else planes
            return filled.unflatten(-2, (-1, BAND_STRIDE)).mean(-2)

        def faster(planes: Tensor) -> Tensor:
            return planes.float().repeat_interleave(BAND_STRIDE, -2)[..., :frames, :]

        filters, above = band_filters(device).split([FINE_BINS, BAND_BINS - FINE_BINS], 1)
        bands = self.encoder.project(slower(inputs.cues.bands.flatten(1)).unflatten(1, (BANDS, -1)))
        identity = self.instrument(sheet.instrument) + self.section(sheet.section)
        if self.doubt:
            share, bare, excess, tokens = inputs.harmonic()
            in_bands, in_scenes = self.doubt(inputs, bare, filters)
            bands, identity = bands + slower(in_bands.flatten(1)).view_as(bands), identity + in_scenes
        audio = self.encoder(bands, scenes)
        identities = identity.repeat_interleave(len(audio) // scenes, 1)
        queries = self.pitches(slower(sheet.roll.float()) * self.config.score) + identities
        queries = torch.cat([queries, self.background.weight.expand(1, len(audio), -1)])
        cosines = torch.einsum(
            "stw,tbw->stb", normalize(self.project_query(queries), dim=-1), normalize(self.project_audio(audio), dim=-1)
        )
        band_logits = faster(cosines) * self.config.band_width**0.5

        logits, background = (band_logits @ filters).float().split(len(identity))
        if self.tokens and self.doubt:
            doubt = faster((4 * self.doubt.head(audio)[..., 0]).sigmoid()) @ filters
            logits = torch.addcmul(logits, share.add_(0.01).log_(), 1 - doubt * bare, value=1.5)
            offset, *gains = (3 * faster(self.doubt.strays(audio).movedim(-1, 0)) @ filters).float()
            background = background + offset - 5  # so that an untrained model is the NMF
            for gain, plane in zip(gains, (bare, excess, inputs.cues.level), strict=True):
                background = torch.addcmul(background, gain, plane)
            del share  # a plane for each player is most of a scene's memory
            logits, correction = self.tokens(tokens, sheet, identity, logits, stereo)
            del tokens
        else:
            correction = logits.new_zeros(2, len(logits), 1, *logits.shape[1:])
        allocation = torch.cat([logits, background]).softmax(0)
        del logits

        with torch.autocast(device.type, enabled=False):
            power = inputs.cues.magnitude.square() + 1e-9
            heard = allocation * power
            pooled = heard @ filters.T / (power @ filters.T + 1e-12)
            evidence = correction[0, :, 0].detach().abs() @ filters.T / (filters.sum(1) + 1)
        if self.tokens:  # above the fine bins, start from the shares in the octave below
            top = heard[..., FINE_BINS // 2 :].sum(-1, keepdim=True)
            band_logits = band_logits + (top / top.sum(0) + 1e-3).log()
        del heard
        band_allocation = torch.where(above.sum(1) == 0, pooled, band_logits.softmax(0))

        refinement = self.refiner(audio, slower(band_allocation[:-1]), 80 * slower(evidence), identities)
        gain, complex_gain = (faster(refinement) @ filters)[:, :, None].split([1, 2])
        own = allocation[:-1, None]
        mask = (correction * (1 + gain.float())).addcmul_(own, complex_gain)
        del correction
        # What one part gains the others lose, so the stems still add up to the recording.
        lost = mask.sum(1, keepdim=True)
        lost[0] -= 1
        return Estimate(allocation, band_allocation, mask.addcmul_(own, lost, value=-1))
