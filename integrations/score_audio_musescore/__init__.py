"""Hand the rewritten score to MuseScore."""

from score_audio import Register, hookimpl


@hookimpl
def register_exporters(register: Register) -> None:
    register("musescore", "score_audio_musescore.export:MuseScoreExport", "MusicXML, rewritten for the new instruments")
