import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from score_audio import builtin, hookimpl, plugins

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=3000, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """A folder of real scores, recordings and samples, which are not ours to ship."""
    folder = os.environ.get("SCORE_AUDIO_TEST_DATA")
    if not folder:
        pytest.skip("SCORE_AUDIO_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="module")
def no_slow_exporters():
    """Of the built-in and installed exporters, only the labels and the MIDI file."""
    every = builtin.register_exporters

    @hookimpl
    def quick(register):
        every(lambda name, *rest: name in ("labels", "midi") and register(name, *rest))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plugins, "entry_points", lambda group: [])
        patch.setattr(builtin, "register_exporters", quick)
        yield
