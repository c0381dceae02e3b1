"""`transfer`'s files: one recording in, one sound file out, and no output folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from score_audio.audio.reading import open_recording
from score_audio.audio.writing import write_wav
from score_audio.errors import ScoreAudioError
from score_audio.options import TransferOptions
from score_audio.planning.inputs import check_file
from score_audio.plugins import Plugins
from score_audio.score.target import parse_target
from score_audio.stages import PlayedNote, Progress
from score_audio.store.disk import publish
from score_audio.store.folder import check_writable
from score_audio.text import short
lazy from score_audio.revoice.transfer import transfer


@dataclass(frozen=True)
class Transferred:
    path: Path
    notes: tuple[PlayedNote, ...]  # as the new instrument plays them
    remarks: tuple[str, ...]  # sentences for the user

    def summary(self) -> str:
        return "\n".join([*self.remarks, "", "Play:", f"  {short(self.path)}"])


def transfer_file(
    recording: Path, to: str, output: Path, options: TransferOptions, plugins: Plugins, progress: Progress
) -> Transferred:
    revoicer, target = plugins.find("re-voicer", options["revoicer"]), replace(parse_target(to), dry=options["dry"])
    octave = 0 if options["octave"] is None and options["range"] == "keep" else options["octave"]
    check_file(recording, "recording")
    path = output.resolve()
    _check_output(path, recording)
    with open_recording(recording) as audio, revoicer.blame():
        if check := getattr(revoicer.loaded, "check", None):
            check(target)
        played = transfer(
            audio, target, revoicer.loaded, octave=octave, gain=options["gain"], seed=options["seed"], progress=progress
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".score-audio.", dir=path.parent) as scratch:
            write_wav(Path(scratch, path.name), played.blocks, like=audio)
            publish(Path(scratch, path.name), path)
    progress(1)
    return Transferred(path, played.notes, played.remarks)


def _check_output(output: Path, recording: Path) -> None:
    if output.suffix.lower() != ".wav" or output.is_dir():
        raise ScoreAudioError(f"cannot write the sound to {output}; name a file that ends in .wav")
    if output.exists() and output.samefile(recording):
        raise ScoreAudioError(f"{output} is the recording itself; choose another name")
    check_writable(output.parent)
