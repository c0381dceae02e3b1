"""Left to itself, glibc hands each large tensor back to the system, and clearing the pages again takes a fifth of a
model's time. Yet it keeps what the model's threads last held, which the later stages then cannot use.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
MB = 1 << 20
REUSING = {M_TRIM_THRESHOLD: 1024 * MB, M_TOP_PAD: 64 * MB, M_MMAP_THRESHOLD: 32 * MB}
USUAL = {M_TRIM_THRESHOLD: 64 * MB, M_TOP_PAD: MB // 8}  # where glibc settles once it has seen large blocks


@contextmanager
def memory_reused() -> Iterator[None]:
    """A context that keeps freed memory at hand, and gives it all back at the end."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in REUSING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)
