"""The built-in stages, offered as any plugin would offer its own."""

from score_audio.hookspecs import Register, hookimpl

DEFAULT_ALIGNER = "harmonic"
DEFAULT_SEPARATOR = "scissor"
DEFAULT_REVOICER = "compact"
LABELS = "labels"  # the exporter that needs only the alignment, and so runs in every command
DEMO_FOLDER = "score-audio-demo"


@hookimpl
def register_score_readers(register: Register) -> None:
    notated = {
        "MusicXML": (".musicxml", ".mxl", ".xml"),
        "MuseScore, through the installed program": (".mscz", ".mscx"),
        "MEI": (".mei",),
        "Humdrum kern": (".krn", ".kern"),
    }
    for summary, suffixes in notated.items():
        for suffix in suffixes:
            register(suffix, "score_audio.score.musicxml:read_musicxml", summary)
    for suffix in (".mid", ".midi"):
        register(suffix, "score_audio.score.midi:read_midi", "MIDI")


@hookimpl
def register_aligners(register: Register) -> None:
    register("harmonic", "score_audio.align.aligner:HarmonicAligner", "A coarse path, then each note timed separately")


@hookimpl
def register_separators(register: Register) -> None:
    register("scissor", "score_audio.separate.scissor:ScissorSeparator", "SCISSOR, with harmonic evidence")
    register("harmonic", "score_audio.separate.harmonic:HarmonicSeparator", "Score-informed NMF alone")


@hookimpl
def register_revoicers(register: Register) -> None:
    register("compact", "score_audio.revoice.compact:CompactRevoicer", "AdaTT on a small diffusion model")
    register("stable-audio", "score_audio.revoice.stable_audio:StableAudioRevoicer", "AdaTT on Stable Audio Open")


@hookimpl
def register_exporters(register: Register) -> None:
    register("report", "score_audio.export.report.page:export_report", "A page to listen on")
    register(LABELS, "score_audio.export.labels:export_labels", "Bar labels for Audacity and Sonic Visualiser")
    register("midi", "score_audio.export.midi:export_midi", "The performance as MIDI")
    register("match", "score_audio.export.match:export_match", "The alignment as a match file")


@hookimpl
def register_commands(register: Register) -> None:
    register("batch", "score_audio.batch.command:batch", "Do `run` for each job of a CSV or TOML file.")
    register("train", "score_audio.train.command:train", "Train the separator or the re-voicer.")
    register("evaluate", "score_audio.evaluate.command:evaluate", "Score separators on multitracks.")
