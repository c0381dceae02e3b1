"""Hand the stems to REAPER: as a new project, in a copy of the user's own, or in the one that is open."""

from score_audio import Register, hookimpl


@hookimpl
def register_exporters(register: Register) -> None:
    register("reaper", "score_audio_reaper.export:export_project", "A REAPER project with stems, MIDI and a tempo map")


@hookimpl
def register_installers(register: Register) -> None:
    register("reaper", "score_audio_reaper.install:install", "ReaScripts")


@hookimpl
def register_commands(register: Register) -> None:
    register("reaper", "score_audio_reaper.command:reaper", "Add stems to REAPER projects.")
