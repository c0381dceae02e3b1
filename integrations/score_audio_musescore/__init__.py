"""Hand the rewritten score to MuseScore."""

from score_audio import Register, hookimpl


@hookimpl
def register_exporters(register: Register) -> None:
    register("musescore", "score_audio_musescore.export:MuseScoreExport", "MusicXML, rewritten for the new instruments")


@hookimpl
def register_installers(register: Register) -> None:
    register("musescore", "score_audio_musescore.plugin.install:install", "A menu command for MuseScore 3 and 4")


@hookimpl
def register_commands(register: Register) -> None:
    register("musescore", "score_audio_musescore.command:musescore", "Write the new score with tempo marks, or as PDF.")
