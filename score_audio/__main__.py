"""`python -m score_audio`, which is how other programs start us."""

from score_audio.cli import main

main(prog_name="score-audio")
