"""The command line. It parses, calls `score_audio.api` and prints."""

from score_audio.cli.commands import main

__all__ = ["main"]
