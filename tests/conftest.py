import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """A folder of real scores, recordings and samples, which are not ours to ship."""
    folder = os.environ.get("SCORE_AUDIO_TEST_DATA")
    if not folder:
        pytest.skip("SCORE_AUDIO_TEST_DATA is not set")
    return Path(folder)
