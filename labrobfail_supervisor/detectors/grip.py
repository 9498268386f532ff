"""Turns an empty gripper into a verdict, for the detectors that can tell that it is empty."""

from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING, hazards_at_stake


def loss_severity(observation: Observation, labware: str) -> tuple[Severity, str]:
    """Return the severity of dropping `labware`, and its hazards as text for the reason."""
    protocol, event = observation.protocol, observation.event
    hazards = hazards_at_stake(protocol, event.step_id, labware) if protocol and event else []
    if hazards:
        return Severity.CATASTROPHIC, f" ({', '.join(hazards)})"
    return Severity.CRITICAL, ""


def dropped(observation: Observation, event: StepEvent, evidence: str) -> Verdict:
    """Return the failure of fingers that have opened. Closing them would mend nothing."""
    severity, hazards_text = loss_severity(observation, event.holding)
    step = observation.protocol.step(event.step_id) if observation.protocol else None
    if step and step.skill in SETTING_DOWN and event.phase in (Phase.ACT, Phase.LEAVE):
        severity = Severity.CRITICAL  # It may well be standing in its place.
    reason = f"the gripper has let go of {event.holding}{hazards_text}: {evidence}"
    return Verdict(State.FAILURE, 1.0, FailureType.GRIPPER_CONTROL_FAILURE, severity, reason=reason)


class GripHistory:
    """Tells a vessel that was never caught from one that was caught and lost."""

    def __init__(self) -> None:
        self._caught: tuple[str, str] | None = None

    def has_caught(self, event: StepEvent) -> bool:
        """Return whether what the event says is held has been seen in the hand."""
        return self._caught == (event.run_id, event.holding)

    def judge(self, observation: Observation, in_hand: bool, evidence: str) -> Verdict | None:
        event = observation.event
        if event is None or not event.holding:
            self._caught = None
            return None
        if in_hand:
            self._caught = (event.run_id, event.holding)
            return None
        step = observation.protocol.step(event.step_id) if observation.protocol else None
        if not self.has_caught(event) and step and step.skill in TAKING:
            return Verdict(
                State.FAILURE,
                1.0,
                FailureType.GRASP_TARGET_MISALIGNMENT,
                Severity.RECOVERABLE,
                reason=f"the fingers missed {event.holding}: {evidence}",
                remedy=Remedy(Action.REGRASP, text=f"Open the gripper and take {event.holding}."),
            )
        severity, hazards_text = loss_severity(observation, event.holding)
        reason = f"{event.holding}{hazards_text} has slipped out of the hand: {evidence}"
        return Verdict(State.FAILURE, 1.0, FailureType.OBJECT_SLIPPAGE, severity, reason=reason)
