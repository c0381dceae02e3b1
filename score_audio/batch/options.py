"""Where a batch runs."""

from typing import Annotated, TypedDict

from score_audio.options import About


class BatchOptions(TypedDict, total=False):
    workers: Annotated[
        int | None, About("Jobs at once on this machine.  [default: as cores and memory allow]", "N", None, (0, 1024))
    ]
    scheduler: Annotated[str | None, About("Use the Dask cluster at this address.", "ADDRESS")]
