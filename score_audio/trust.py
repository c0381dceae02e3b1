"""Plain words for what should not be trusted in the stems."""

from collections.abc import Iterable, Iterator

from score_audio.project import UNISONS, Project
from score_audio.score.passage import Visit, name_bars
from score_audio.separate.audibility import buried
from score_audio.separate.unison import Unisons, between_stems
from score_audio.text import short

PAIRS = 3  # in unison, beside the parts that are re-voiced
RUNS = 8  # stretches of bars named for each of those


def cautions(project: Project) -> Iterator[str]:
    found = between_stems(project.alignment, project.groups, project.bars)
    if lines := [*_revoiced_unisons(project, found), *_other_unisons(project, found)]:
        yield f"In unison, so shared between stems by estimate ({short(project.folder / UNISONS)} has every bar):"
        yield from (f"  {line}" for line in lines)
    if quiet := buried(project.levels):
        names = ", ".join(f"{name} ({-level:.0f} dB)" for name, level in quiet.items())
        remedy = " Try --stems sections or --stems families." * (len(quiet) > 3)
        yield f"Too far below the recording to trust: {names}.{remedy}"


def _revoiced_unisons(project: Project, found: Unisons) -> Iterator[str]:
    """Every bar that is handed over, and every partner, the closest first."""
    for assignment in (change.assignment for change in project.reassignment.changes):
        own = {partner: visits for (part, partner), visits in found.items() if part == assignment.part}
        taken = {partner: {visit for visit in visits if assignment.takes(*visit)} for partner, visits in own.items()}
        if partners := sorted(filter(taken.get, taken), key=lambda partner: -len(taken[partner])):
            yield f"{assignment.part} in {_bars(project, set().union(*taken.values()))}, with {', '.join(partners)}"


def _other_unisons(project: Project, found: Unisons) -> Iterator[str]:
    revoiced = {change.assignment.part for change in project.reassignment.changes}
    pairs: list[tuple[str, str]] = []
    for pair in sorted(found, key=lambda pair: -len(found[pair])):
        if revoiced.isdisjoint(pair) and pair[::-1] not in pairs:
            pairs.append(pair)
    for part, partner in pairs[:PAIRS]:
        runs = _bars(project, found[part, partner]).split(", ")
        yield f"{part} in {', '.join(runs[:RUNS])}{' and more' * (len(runs) > RUNS)}, with {partner}"
    if more := len(pairs[PAIRS:]):
        yield f"and {more} more pair{'s' * (more > 1)}"


def _bars(project: Project, visits: Iterable[Visit]) -> str:
    return name_bars(project.score, {bar for bar, _ in visits})
