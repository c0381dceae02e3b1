"""The built-in stages, offered as any plugin would offer its own."""

from score_audio.hookspecs import Register, hookimpl

DEFAULT_ALIGNER = "harmonic"
DEFAULT_SEPARATOR = "scissor"
DEFAULT_REVOICER = "compact"
DEMO_FOLDER = "score-audio-demo"


@hookimpl
def register_score_readers(register: Register) -> None:
    for suffix in (".musicxml", ".mxl", ".xml"):
        register(suffix, "score_audio.score.musicxml:read_musicxml", "MusicXML")
    for suffix in (".mid", ".midi"):
        register(suffix, "score_audio.score.midi:read_midi", "MIDI")


@hookimpl
def register_aligners(register: Register) -> None:
    register("harmonic", "score_audio.align:HarmonicAligner", "A coarse path, then each note timed separately")


@hookimpl
def register_separators(register: Register) -> None:
    register("scissor", "score_audio.separate.scissor:ScissorSeparator", "SCISSOR, with harmonic evidence")
    register("harmonic", "score_audio.separate.harmonic:HarmonicSeparator", "Score-informed NMF alone")


@hookimpl
def register_revoicers(register: Register) -> None:
    register("compact", "score_audio.revoice.compact:CompactRevoicer", "AdaTT on a small diffusion model")


@hookimpl
def register_commands(register: Register) -> None:
    register("train", "score_audio.train.command:train", "Train the separator or the re-voicer.")
