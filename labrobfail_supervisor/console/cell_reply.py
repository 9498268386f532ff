"""The API's reply about how a cell stands now."""

import time
from typing import Any, Literal

from typing_extensions import TypedDict

from labrobfail_supervisor.console.cell_view import CameraPicture, CellView
from labrobfail_supervisor.console.next_step import NextStep, next_step
from labrobfail_supervisor.console.replies import IncidentReply, RunReply
from labrobfail_supervisor.core.health import Health
from labrobfail_supervisor.core.signals import Activity, Mode, Resumption, Stop, StopStage
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.journal.cell_state import CellCondition, CellState

STALE_S = 2.0


class StepReply(TypedDict):
    id: str
    description: str
    irreversible: bool


class StopReply(TypedDict):
    id: str
    stage: StopStage
    rule: str
    reason: str
    severity: Severity
    at_rest: bool
    aborted: bool


class ResumedReply(TypedDict):
    stop_id: str
    action: Resumption | None
    run_id: str
    step_id: str


class ProposalReply(TypedDict):
    id: str
    text: str


class CameraReply(TypedDict):
    name: str
    age_s: float | None
    stale: bool
    trouble: str


class HealthReply(TypedDict):
    part: str
    level: str
    message: str


class CellReply(TypedDict):
    """A cell's state. `running` means that the arm may move, and `activity` whether a run does.

    `activity` is null if the cell cannot tell. `run` is the journal's newest, under way or not.
    `stops_in_s` is how long a hold, or a proposal, may still last before it becomes a stop.
    """

    name: str
    title: str
    state: CellCondition
    reason: str
    mode: Mode | None
    gate: str | None
    activity: Literal["idle", "running"] | None
    progress: float | None
    run: RunReply | None
    run_id: str
    step_id: str
    protocol: str | None
    steps: list[StepReply]
    stop: StopReply | None
    next_step: NextStep | None
    stops_in_s: float | None
    resumed: ResumedReply | None
    proposal: ProposalReply | None
    recording: bool
    starts_runs: bool
    cameras: list[CameraReply]
    health: list[HealthReply]
    alerts: list[IncidentReply]
    simulator: dict[str, Any] | None


def state_of(cell_view: CellView) -> CellReply:
    cell, now_s, health = cell_view.cell, time.monotonic(), cell_view.health()
    (condition, reason), protocol = cell.condition(now_s), cell.setup.protocol
    stop, permit, gate = cell.stop(now_s), cell.fresh_permit(now_s), cell.fresh_gate(now_s)
    activity, release, service = cell.activity(now_s), cell.release, cell_view.service
    if activity is Activity.IDLE and permit and permit.arm_moving and not cell.announces_runs:
        # It may be a run that `taught` has lost, or not yet recognised.
        activity = None
    if service and service.switching and condition is not CellCondition.STOPPED:
        reason = "; ".join(filter(None, ["it is switching, as an operator asked", reason]))
    return {
        "name": cell_view.name,
        "title": cell_view.title,
        "state": condition,
        "reason": reason,
        "mode": cell.mode if cell.permit or cell.gate else None,
        "gate": gate.kind if gate else None,
        "activity": None if not activity else "idle" if activity is Activity.IDLE else "running",
        "progress": _progress(cell) if activity not in (None, Activity.IDLE) else None,
        "run": cell_view.run,
        "run_id": cell.where[0],
        "step_id": cell.where[1],
        "protocol": protocol.name if protocol else None,
        "steps": [
            {"id": step.id, "description": step.description, "irreversible": step.irreversible}
            for step in (protocol.steps if protocol else ())
        ],
        "stop": _stop_reply(stop) if stop else None,
        "next_step": next_step(cell, now_s),
        "stops_in_s": gate.stops_in_s if gate else None,
        "resumed": _resumed_reply(release) if release else None,
        "proposal": {"id": permit.proposal_id, "text": permit.proposal_text}
        if permit and permit.proposal_id
        else None,
        "recording": cell_view.recording,
        "starts_runs": bool(service and service.starts_runs),
        "cameras": [_camera(cell_view, name, health, now_s) for name in cell.setup.cameras],
        "health": [
            {"part": part.name, "level": part.level.name.lower(), "message": part.message}
            for part in health.values()
        ],
        "alerts": cell_view.alerts,
        "simulator": cell_view.simulator["now"] if cell_view.simulator else None,
    }


def _progress(cell: CellState) -> float | None:
    """The share of the protocol's steps that is done, or else what `taught` makes of the run."""
    protocol = cell.setup.protocol
    if protocol and (index := protocol.index_of(cell.where[1])) is not None:
        return round(index / len(protocol.steps), 3)
    return cell.permit.progress if cell.permit else None


def _stop_reply(stop: Stop) -> StopReply:
    return {
        "id": stop.stop_id,
        "stage": stop.stage,
        "rule": stop.rule,
        "reason": stop.reason,
        "severity": stop.severity,
        "at_rest": stop.confirmed,
        "aborted": stop.resumption is not None,
    }


def _resumed_reply(release: Stop) -> ResumedReply:
    return {
        "stop_id": release.stop_id,
        "action": release.resumption,
        "run_id": release.run_id,
        "step_id": release.step_id,
    }


def _camera(cell_view: CellView, name: str, health: dict[str, Health], now_s: float) -> CameraReply:
    age_s = now_s - cell_view.views.get(name, CameraPicture()).came_s
    part = health.get(f"camera {name}")
    trouble = str(part.values.get("trouble", "")) if part else ""
    return {
        "name": name,
        "age_s": round(age_s, 2) if name in cell_view.views else None,
        "stale": age_s > STALE_S or bool(trouble),
        "trouble": trouble,
    }
