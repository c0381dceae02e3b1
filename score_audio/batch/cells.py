"""A manifest's values, from a spreadsheet's cell or from TOML, as the API takes them."""

import os
import re
from pathlib import Path
from typing import Any

from score_audio.errors import ScoreAudioError
from score_audio.options import Texts, choices
from score_audio.score.passage import tidy
from score_audio.spreadsheet import YES_NO

# A semicolon inside a quoted prompt ends nothing.
_ITEM = re.compile(r"""(?:=\s*(?:"[^"]*"|'[^']*'|“[^“”]*”|‘[^‘’]*’)|[^;\r\n])+""")


def cell_value(key: str, typed: object, type_: Any) -> Any:
    """`type_` is the option's."""
    if type_ == Texts and isinstance(typed, list):
        return tuple(cell_value(key, item, str) for item in typed)
    if not isinstance(typed, str | int | float):
        raise ScoreAudioError(f"{key} is {typed!r}; give one value, in quotes")
    text = str(typed).strip()
    if type_ == Texts:
        return tuple(item.strip() for item in _ITEM.findall(text) if item.strip())
    if type_ is bool:
        if (flag := YES_NO.get(text.lower().removesuffix(".0"))) is None:
            raise ScoreAudioError(f"{key} is {text!r}; write yes or no")
        return flag
    if type_ in (int, int | None):
        # Not 1.000, which may be a thousand.
        if not (whole := re.fullmatch(r"([-+]?[0-9]{1,18})(?:[.,]00?)?", tidy(text))):
            raise ScoreAudioError(f"{key} is {text!r}; write a whole number in plain digits")
        return int(whole[1])
    if type_ is float:
        try:
            return float(tidy(text).lower().removesuffix("db").replace(",", "."))
        except ValueError:
            raise ScoreAudioError(f"{key} is {text!r}; write a number, such as -1.5") from None
    return text.lower() if choices(type_) else text


def path_in(folder: Path, typed: str) -> Path:
    """Unless a file has just that name, a backslash is Windows's slash, and a no-break space is a space."""
    if not typed or "\0" in typed:
        raise ScoreAudioError(f"{typed!r} cannot be a path; correct it")
    text = typed if os.path.lexists(folder / typed) else typed.replace("\\", "/").replace("\xa0", " ")
    if re.match("[A-Za-z]:/", text) and not Path(text).is_absolute():
        raise ScoreAudioError(f"{typed} is on a Windows drive; give its path from the manifest's folder")
    return Path.home() / text[2:] if text.startswith("~/") else folder / text
