"""What an operator should do next to lift a stop, such that the supervisor will accept it."""

from typing import Literal

from typing_extensions import TypedDict

from labrobfail_supervisor.core.signals import (
    HELD_FOR_THE_BENCH,
    GateKind,
    Mode,
    Obstacle,
    Permit,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Rule
from labrobfail_supervisor.journal.cell_state import CellState

Action = Literal[
    "acknowledge", "reset", "override", "continue", "lift", "redo", "abort", "leave_maintenance"
]
"""`lift` is a `resume` with `continue` where there is no run to go on with."""

_COMES_BACK: dict[str, str] = {
    Rule.NO_CORRECTION_AVAILABLE: "The arm cannot correct this.",
    Rule.ATTEMPTS_EXHAUSTED: "This step has had all the corrections that it is allowed.",
    "correction_rejected": "The arm could not make the correction.",
    "cannot_execute": "The arm cannot make this motion.",
    "no_safe_stop": "The guard has no safe stop for this protocol's pour.",
    "inspection_timeout": "The check before this step did not pass.",
    HELD_FOR_THE_BENCH: "The arm was held for something on the bench.",
}
"""The stops whose cause cannot be seen while the arm is stopped, and is still there afterwards."""


class NextStep(TypedDict):
    """`action` is null while a person must first put something right, or wait.

    `others` would be accepted too.
    """

    action: Action | None
    text: str
    others: list[Action]


def next_step(cell: CellState, now_s: float) -> NextStep | None:
    """Return None if no stop is in force."""
    if (stop := cell.stop(now_s)) is None:
        return None
    if (permit := cell.fresh_permit(now_s)) is None:
        return _step(None, "Only the supervisor can lift a stop. Wait for it, or start it again.")
    in_run = any(cell.where) and stop.resumption is None
    abort: list[Action] = ["abort"] if in_run else []
    if cell.mode is Mode.MAINTENANCE:
        return _step("leave_maintenance", "Leave maintenance mode once your hands are clear.")
    if stop.stage is StopStage.LATCHED:
        return _step("acknowledge", "Say that you have seen the stop. Nothing moves.")
    if stop.stage is StopStage.ACKNOWLEDGED:
        return _towards_reset(stop, permit, abort)
    if in_run:
        return _going_on(cell, stop, permit)
    if cell.gate and cell.gate.kind is GateKind.GUARD:
        return _step(
            "lift", "The guard then lets go, so a program that is waiting may move the arm."
        )
    return _step("lift", "No run is under way, so the arm stays where it is.")


def _towards_reset(stop: Stop, permit: Permit, abort: list[Action]) -> NextStep:
    obstacle, why = permit.obstacle
    if obstacle is None:
        return _step("reset", "Reset once the bench is safe. Nothing moves yet.", *abort)
    if obstacle is Obstacle.MOVING:
        return _step(None, "The arm is moving. If it does not stop, press the hardware e-stop.")
    if obstacle is not Obstacle.FAILURE:
        return _step(None, f"First put this right, and Reset will appear here: {why}.", *abort)
    seen = f"The supervisor still sees the failure ({why})."
    slipped = FailureType.OBJECT_SLIPPAGE in (stop.failure_type, *permit.causes)
    lost = slipped or stop.severity is Severity.CATASTROPHIC
    if abort and lost:
        return _step("abort", f"{seen} The run cannot go on, so abort it first.", "override")
    otherwise = " If you cannot, abort the run." if abort else ""
    text = f"{seen} Put it right, and Reset will appear here.{otherwise}"
    return _step(None, text, *abort, "override")


def _going_on(cell: CellState, stop: Stop, permit: Permit) -> NextStep:
    step = cell.setup.protocol.step(cell.where[1]) if cell.setup.protocol else None
    moves_itself = cell.gate is None or cell.gate.kind is not GateKind.GUARD
    repeatable = not (step and step.irreversible) and "redo_refused" not in permit.causes
    redo: list[Action] = ["redo"] if repeatable and moves_itself else []
    causes = [stop.rule, *permit.causes]
    if "hold_timeout" not in causes and HELD_FOR_THE_BENCH in causes:
        causes.remove(HELD_FOR_THE_BENCH)
    if cause := next(filter(None, map(_COMES_BACK.get, causes)), ""):
        text = f"{cause} Unless you have put it right by hand, resuming will stop the arm again."
        return _step("abort", text, "continue", *redo)
    text = "The arm moves when you resume."
    if "correction_declined" in causes:
        text += " If the miss is still there, you will be asked again."
    elif permit.out_of_attempts:
        text += " This step has no correction left, so another miss will be a stop."
    return _step("continue", text, *redo, "abort")


def _step(action: Action | None, text: str, *others: Action) -> NextStep:
    return {"action": action, "text": text, "others": list(others)}
