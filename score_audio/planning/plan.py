"""Every stage's key. It hashes inputs, settings and earlier keys, and never a stage's output."""

from dataclasses import asdict

from score_audio import __version__
from score_audio.builtin import LABELS
from score_audio.planning.job import Job
from score_audio.plugins import Offer
from score_audio.project import input_file
from score_audio.store.cache import SIDE_RESULTS, digest, planned
from score_audio.store.manifest import Manifest, Record

type Plan = dict[str, Record]  # by stage name


def make_plan(job: Job, inputs: Manifest) -> Plan:
    plan = {"align": _plan_align(job, inputs)}
    for role, given in inputs.by_role().items():
        plan[role] = planned([], file=input_file(role, given), sha256=given.sha256)
    if job.separator:
        groups = [[name, list(parts)] for name, parts in job.groups.items()]
        plan["separate"] = planned(
            [plan["align"]], **_model(job.separator), groups=groups, bars=job.bars and job.bars.text
        )
        plan |= {
            f"minus {name}": planned([plan["separate"]], name=name, stems=list(stems))
            for name, stems in job.minus.items()
        }
    if job.revoicer and job.reassignment:
        for stage, handover in job.handovers.items():
            taken = sorted(digest([change.assignment, list(change.moves.items())]) for change in handover.changes)
            plan[stage] = planned(
                [plan["separate"]],
                **_model(job.revoicer),
                **handover.held_settings(job.score),
                seed=job.options["seed"],
                notes=digest(taken),
            )
        plan["mix"] = planned((plan[stage] for stage in job.handovers), score=digest(job.reassignment.score))
    return plan | {f"export {exporter.name}": plan_export(exporter, plan) for exporter in job.exporters}


def plan_export(exporter: Offer, plan: Plan) -> Record:
    stages = ["align"] if exporter.name == LABELS else [s for s in sorted(plan) if not s.startswith(SIDE_RESULTS)]
    return planned(
        (plan[stage] for stage in stages),
        exporter=exporter.name,
        version=str(getattr(exporter.loaded, "version", exporter.revision or __version__)),
    )


def _plan_align(job: Job, inputs: Manifest) -> Record:
    return planned(
        [],
        **_model(job.aligner),
        score=job.digest,
        recording=inputs.recording.sha256,
        frames=inputs.frames,  # another decoder may make other sound of the same file
        movement=job.options["movement"],
        instruments={part.name: part.instrument for part in job.score.parts},
        anchors=[asdict(anchor) for anchor in job.anchors],
        force=job.options["force"],
    )


def _model(offer: Offer) -> dict[str, str]:
    stage = offer.loaded
    with offer.blame():
        return {"model": offer.name, "version": str(stage.version)}
