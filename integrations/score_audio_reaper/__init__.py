"""Hand the stems to REAPER."""

from score_audio import Register, hookimpl


@hookimpl
def register_exporters(register: Register) -> None:
    register("reaper", "score_audio_reaper.export:export_project", "a REAPER project with a track per stem")
