"""What an evaluation found, as figures and as Markdown tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from score_audio.evaluate.corruptions import CORRUPTIONS
from score_audio.evaluate.metrics import SDR, mean_sdr

CLEAN = "clean"


@dataclass(frozen=True)
class Measurement:
    piece: str
    separator: str
    condition: str  # CLEAN, or a corruption's name
    part: str
    sdr: float
    framewise_sdr: float


@dataclass(frozen=True)
class Evaluation:
    measurements: tuple[Measurement, ...]
    control: str | None  # the separator that is the audio-only control

    def mean(self, separator: str, condition: str = CLEAN, piece: str | None = None) -> SDR:
        """Over a piece's parts, and then over the pieces."""
        pieces = self._by_piece[separator, condition]
        return mean_sdr(mean_sdr(parts) for name, parts in pieces.items() if piece in (None, name))

    def summary(self) -> str:
        separators = list(dict.fromkeys(found.separator for found in self.measurements))
        pieces = list(dict.fromkeys(found.piece for found in self.measurements))
        rows = [
            [piece or "mean", *("{:.2f} / {:.2f}".format(*self.mean(name, piece=piece)) for name in separators)]
            for piece in ([*pieces, None] if len(pieces) > 1 else [*pieces])
        ]
        lines = ["SDR in dB, whole-piece / framewise:", "", *_markdown([["Piece", *separators], *rows])]
        if self.control and any(found.condition != CLEAN for found in self.measurements):
            table = self._corruptions(separators, self.control)
            lines += ["", "Whole-piece SDR in dB, by what is wrong with the score:", "", *_markdown(table)]
        return "\n".join(lines)

    def _corruptions(self, separators: Sequence[str], control: str) -> list[list[str]]:
        def row(family: str, condition: str) -> list[str]:
            return [family, condition, *(f"{self.mean(name, condition).whole:.2f}" for name in separators)]

        def failures(name: str) -> str:
            below = sum(self.mean(name, wrong.name).whole < self.mean(control).whole for wrong in CORRUPTIONS)
            return "" if name == control else f"{below} of {len(CORRUPTIONS)}"

        return [
            ["Family", "Score", *separators],
            row("", CLEAN),
            *(row(wrong.family, wrong.name) for wrong in CORRUPTIONS),
            ["", "below the control in", *map(failures, separators)],
        ]

    @cached_property
    def _by_piece(self) -> dict[tuple[str, str], dict[str, list[SDR]]]:
        grouped: dict[tuple[str, str], dict[str, list[SDR]]] = {}
        for found in self.measurements:
            pieces = grouped.setdefault((found.separator, found.condition), defaultdict(list))
            pieces[found.piece].append(SDR(found.sdr, found.framewise_sdr))
        return grouped


def _markdown(table: Sequence[Sequence[str]]) -> list[str]:
    head, *body = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return [f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in (head, rule, *body)]
