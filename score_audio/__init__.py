"""Align a score with its recording, separate the parts, and replay a part on another instrument.

The commands are the functions of `score_audio.api`. `__init__.pyi` lists the rest of the public API. Each name is
imported on first use, so that the command line starts at once.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
