"""`score-audio musescore`."""

from pathlib import Path

import click

import score_audio
lazy from score_audio_musescore.export import NAME, MuseScoreExport
lazy from score_audio_musescore.plugin.serve import serve as serve_dialog


@click.group()
def musescore() -> None:
    """Write the new score with tempo marks, as .mscz or as PDF."""


@musescore.command()
@click.argument("folder", metavar="DIR")
@click.option("--tempo", is_flag=True, help="Add the performed tempo as metronome marks.")
@click.option("--mscz", is_flag=True, help="Also write .mscz files, through an installed MuseScore.")
@click.option("--pdf", is_flag=True, help="Also write PDF files, likewise.")
def export(folder: str, tempo: bool, mscz: bool, pdf: bool) -> None:
    """Write an output folder's score and parts again."""
    exporter = MuseScoreExport(tempo, (".mscz",) * mscz + (".pdf",) * pdf)
    with score_audio.progress_bars() as progress:
        result = score_audio.api.export(NAME, folder, hooks=[*score_audio.hooks(), exporter], progress=progress)
    click.echo("\n".join(map(str, result.exports[NAME])))


@musescore.command(hidden=True)
@click.argument("request", type=click.Path(path_type=Path))
def serve(request: Path) -> None:
    """Do the work that the dialog asks for."""
    serve_dialog(request, score_audio.hooks())
