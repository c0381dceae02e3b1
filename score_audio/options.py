"""Every command's options, written once. The API takes them as keywords, and the command line is built from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, cast, get_args, get_origin, get_type_hints

from score_audio.builtin import DEFAULT_ALIGNER, DEFAULT_REVOICER, DEFAULT_SEPARATOR
from score_audio.errors import ScoreAudioError

type Texts = Sequence[str]  # of an option that may be repeated; one text alone will do


@dataclass(frozen=True)
class About:
    help: str
    metavar: str | None = None
    default: object = None
    within: tuple[float, float] | None = None


_PLUGIN = "One that `plugins` lists."
_ASSIGNMENT = "PART=INSTRUMENT[:BARS]"


class DeviceOptions(TypedDict, total=False):
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"], About("Where the models run: auto takes a GPU.", default="auto")
    ]


class InspectOptions(TypedDict, total=False):
    movement: Annotated[int | None, About("Use this movement alone, counted from 1.", "N")]
    instrument: Annotated[Texts, About("Correct the instrument that a part was taken for.", "PART=NAME", ())]


class AlignOptions(InspectOptions, total=False):
    anchor: Annotated[Texts, About("Say when a bar starts, such as 17=1:02.5 or 17@2=95.", "BAR=TIME", ())]
    labels: Annotated[str | Path | None, About("Take anchors from an edited label file.", "FILE")]
    force: Annotated[bool, About("Go on even if the recording seems to be of another piece.", default=False)]
    aligner: Annotated[str, About(_PLUGIN, "NAME", DEFAULT_ALIGNER)]


class SeparateOptions(AlignOptions, DeviceOptions, total=False):
    stems: Annotated[Literal["parts", "sections", "families"], About("What shares a stem.", default="parts")]
    group: Annotated[Texts, About("Give these parts one stem.", "NAME=PART,PART", ())]
    only: Annotated[Texts, About("Write only these stems, and leave the rest in the residual.", "PART,PART", ())]
    bars: Annotated[str | None, About("Separate only these bars, such as 17-32.", "BARS")]
    minus: Annotated[Texts, About("Write the recording without these parts, to play along with.", "PART,PART", ())]
    separator: Annotated[str, About(_PLUGIN, "NAME", DEFAULT_SEPARATOR)]


class _RevoiceOptions(TypedDict, total=False):
    range: Annotated[
        Literal["move", "keep"], About("Whether a phrase out of range moves by an octave.", default="move")
    ]
    dry: Annotated[bool, About("Add no room to the new instrument.", default=False)]
    gain: Annotated[float, About("Make the new instrument louder or softer.", "DB", 0.0, (-60, 60))]
    seed: Annotated[int, About("Another seed gives another take.", "N", 0, (0, (1 << 32) - 1))]
    revoicer: Annotated[str, About(_PLUGIN, "NAME", DEFAULT_REVOICER)]


class TransferOptions(_RevoiceOptions, DeviceOptions, total=False):
    octave: Annotated[int | None, About("Move every note by this many octaves.", "N", None, (-3, 3))]


class _AssignOptions(TypedDict, total=False):
    assign: Annotated[
        Texts, About("""Such as viola=horn, violin-2=flute:17-32:8va or 'viola="a soft horn"'.""", _ASSIGNMENT, ())
    ]
    double: Annotated[Texts, About("The same, but keep the original too.", _ASSIGNMENT, ())]
    chords: Annotated[
        Literal["split", "top"], About("Share chords between wind players, or keep the top note.", default="split")
    ]


class RunOptions(_AssignOptions, _RevoiceOptions, SeparateOptions, total=False):
    pass


def listed(kind: type) -> dict[str, tuple[Any, About]]:
    """The type and the description of each option of a `kind`, such as RunOptions."""
    return {name: get_args(hint) for name, hint in get_type_hints(kind, include_extras=True).items()}


def choices(type_: Any) -> tuple[str, ...]:
    return get_args(type_) if get_origin(type_) is Literal else ()


def complete[Options: Mapping[str, object]](kind: type[Options], given: Mapping[str, object]) -> Options:
    """Check the options that are given, and fill in the others."""
    known = listed(kind)
    if unknown := given.keys() - known.keys():
        raise TypeError(f"no option {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    return cast(
        Options,
        {name: _checked(name, given.get(name, about.default), type_, about) for name, (type_, about) in known.items()},
    )


def _checked(name: str, value: Any, type_: Any, about: About) -> object:
    if type_ == Texts:
        return (value,) if isinstance(value, str) else tuple(value)
    if choices(type_) and value not in choices(type_):
        raise ScoreAudioError(f"{name} cannot be {value!r}; choose from {', '.join(choices(type_))}")
    if about.within and value is not None and not about.within[0] <= value <= about.within[1]:
        raise ScoreAudioError(f"the {name} {value} is out of range; choose from {about.within[0]} to {about.within[1]}")
    return value
