"""What tracks are called, and their families, so that the page and other programs show the same."""

from score_audio.project import Project
from score_audio.score.instruments import INSTRUMENTS
from score_audio.score.model import Score


def stem_label(score: Score, name: str) -> str:
    """Its part's printed name, unless several parts have that."""
    labels = {part.name: part.label for part in score.parts}
    printed = labels.get(name)
    return printed if printed and list(labels.values()).count(printed) == 1 else name.replace("-", " ").capitalize()


def stem_family(project: Project, name: str) -> str:
    """The one that its parts share, or ""."""
    members = [part.instrument for part in project.score.parts if part.name in project.groups.get(name, ())]
    found = {INSTRUMENTS[member].family if member in INSTRUMENTS else "" for member in members}
    return found.pop() if len(found) == 1 else ""
