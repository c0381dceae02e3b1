"""Score and recording in, the time of every note out. `aligner.py` is where to start."""
