"""Whether the cell is in a run, by its step events or else as `taught` recognises it."""

from collections.abc import Iterable

from labrobfail_supervisor.core.signals import Activity, GateKind
from labrobfail_supervisor.supervision.arm_monitor import ArmMonitor
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.progress import Progress

MOVING_FOR_S = 1.0
PROGRESS_STEP = 0.05
"""Progress is rounded to this, or the permit would change with every frame."""


def activity_extra(
    progress: Progress, arm: ArmMonitor, runners: Iterable[DetectorRunner], now_s: float
) -> dict[str, str]:
    """Return the permit's `activity`, `progress` and `moving`, as far as they are known."""
    moving = {"moving": "true"} if now_s - arm.standstill.moved_s < MOVING_FOR_S else {}
    return _of_the_run(progress, arm, runners) | moving


def _of_the_run(
    progress: Progress, arm: ArmMonitor, runners: Iterable[DetectorRunner]
) -> dict[str, str]:
    if progress.event:
        return {"activity": Activity.RUNNING}
    has_executor = arm.gate is not None and arm.gate.kind is GateKind.EXECUTOR
    if progress.has_announced or has_executor or arm.program_ended:
        return {"activity": Activity.IDLE}
    said = next((r.latest.verdict.extra for r in runners if r.name == "taught" and r.latest), {})
    if "stage" not in said:
        return {}
    share = round(float(said["progress"]) / PROGRESS_STEP) * PROGRESS_STEP
    return {"activity": said["stage"], "progress": f"{share * (said['stage'] != 'idle'):.2f}"}
