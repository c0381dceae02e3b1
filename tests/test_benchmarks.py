"""The timing scripts go on working. Nothing here depends on how long they take."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("speed.py --sizes 8x3 --only inspect align", "| API call: s / CPU s | 8 s, 3 parts |"),
        ("gpu.py cpu", "worst stem"),
    ],
)
def test_a_timing_script_prints_its_figures(arguments, printed):
    done = subprocess.run(
        [sys.executable, *arguments.split()], cwd=BENCHMARKS, capture_output=True, text=True, check=True
    )
    assert printed in done.stdout
