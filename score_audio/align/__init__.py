"""Score and recording in, the time of every note out."""

from score_audio.align.aligner import HarmonicAligner

__all__ = ["HarmonicAligner"]
