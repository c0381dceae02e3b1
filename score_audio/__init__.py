"""Align a score with its recording, separate the parts, and replay a part on another instrument.

The commands are the functions of `score_audio.api`. The names here are the rest of the public API. Each is
imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from score_audio import api as api
    from score_audio.align.findings import describe as describe
    from score_audio.align.findings import doubtful_bars as doubtful_bars
    from score_audio.audio.reading import blocks as blocks
    from score_audio.audio.reading import open_recording as open_recording
    from score_audio.audio.reading import open_wav as open_wav
    from score_audio.audio.source import ArrayAudio as ArrayAudio
    from score_audio.audio.source import Audio as Audio
    from score_audio.audio.source import Block as Block
    from score_audio.errors import ScoreAudioError as ScoreAudioError
    from score_audio.export.midi import MidiNote as MidiNote
    from score_audio.export.midi import midi_notes as midi_notes
    from score_audio.handover import handovers as handovers
    from score_audio.hookspecs import Register as Register
    from score_audio.hookspecs import hookimpl as hookimpl
    from score_audio.project import Project as Project
    from score_audio.score.assignment import Assignment as Assignment
    from score_audio.score.documents import load_musescore_tree as load_musescore_tree
    from score_audio.score.instruments import INSTRUMENTS as INSTRUMENTS
    from score_audio.score.instruments import Instrument as Instrument
    from score_audio.score.model import Bar as Bar
    from score_audio.score.model import Note as Note
    from score_audio.score.model import Ornament as Ornament
    from score_audio.score.model import Part as Part
    from score_audio.score.model import Score as Score
    from score_audio.score.musescore import convert_with_musescore as convert_with_musescore
    from score_audio.score.musescore import find_musescore as find_musescore
    from score_audio.score.musicxml import load_tree as load_tree
    from score_audio.score.names import slug as slug
    from score_audio.score.reassign import Change as Change
    from score_audio.score.reassign import Reassignment as Reassignment
    from score_audio.score.target import Target as Target
    from score_audio.score.walk import walk_part as walk_part
    from score_audio.score.xml_notes import sounding_notes as sounding_notes
    from score_audio.stages import Aligner as Aligner
    from score_audio.stages import Alignment as Alignment
    from score_audio.stages import Anchor as Anchor
    from score_audio.stages import Ensemble as Ensemble
    from score_audio.stages import PlayedBar as PlayedBar
    from score_audio.stages import PlayedNote as PlayedNote
    from score_audio.stages import Progress as Progress
    from score_audio.stages import Revoicer as Revoicer
    from score_audio.stages import Separator as Separator
else:
    _NAMES = {
        "align.findings": ["describe", "doubtful_bars"],
        "audio.reading": ["blocks", "open_recording", "open_wav"],
        "audio.source": ["ArrayAudio", "Audio", "Block"],
        "errors": ["ScoreAudioError"],
        "export.midi": ["MidiNote", "midi_notes"],
        "handover": ["handovers"],
        "hookspecs": ["Register", "hookimpl"],
        "project": ["Project"],
        "score.assignment": ["Assignment"],
        "score.documents": ["load_musescore_tree"],
        "score.instruments": ["INSTRUMENTS", "Instrument"],
        "score.model": ["Bar", "Note", "Ornament", "Part", "Score"],
        "score.musescore": ["convert_with_musescore", "find_musescore"],
        "score.musicxml": ["load_tree"],
        "score.names": ["slug"],
        "score.reassign": ["Change", "Reassignment"],
        "score.target": ["Target"],
        "score.walk": ["walk_part"],
        "score.xml_notes": ["sounding_notes"],
        "stages": [
            "Aligner",
            "Alignment",
            "Anchor",
            "Ensemble",
            "PlayedBar",
            "PlayedNote",
            "Progress",
            "Revoicer",
            "Separator",
        ],
    }
    __all__ = ["api", *(name for names in _NAMES.values() for name in names)]

    def __getattr__(name: str) -> object:
        if name == "api":
            return import_module(f"{__name__}.api")
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
