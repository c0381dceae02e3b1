"""What the dialog sends: the open score, and every field as it stands."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel


def _pasted(text: str) -> str:
    """File managers and terminals copy a path in quotes."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return str(Path(text).expanduser()) if text.startswith("~/") else text


TypedPath = Annotated[str, AfterValidator(_pasted)]


class Selection(BaseModel):
    """Indices into the score's parts and bars."""

    part: int = 0
    first: int | None = None
    last: int | None = None


class OpenScore(BaseModel):
    name: str
    musescore: str = ""  # the program that has it open
    selection: Selection = Selection()
    snapshot: str = ""  # the path of a MusicXML copy with any unsaved edits, where this MuseScore can write one


class Request(BaseModel):
    action: Literal["describe", "run", "open"]
    score: OpenScore
    target: str = ""  # the file to open
    score_file: TypedPath = ""
    recording: TypedPath = ""
    part: str = ""
    instrument: str = ""
    bars: str = ""
    double: bool = False
    octave: str = ""
    top: bool = False
    movement: int | None = None
    anchors: str = ""
    force: bool = False
    tempo: bool = False
    engrave: bool = False

    @property
    def source(self) -> str:
        """The file from which the score is read."""
        return self.score.snapshot or self.score_file

    @property
    def anchor_list(self) -> list[str]:
        """A semicolon, a comma or a space after its time ends an anchor."""
        marked = re.sub(r"(=\s*[\d:.,]*\d)(?:,\s*|\s+)(?=[^=;]+=)", r"\1;", self.anchors)
        return [text.strip() for text in marked.split(";") if text.strip()]

    @property
    def assignment(self) -> str:
        bars = "" if self.bars.strip().lower() == "all" else self.bars.strip()
        fields = [f"{self.part}{'+' * self.double}={self.instrument}", bars, self.octave, "top" * self.top]
        return ":".join(filter(None, fields))
