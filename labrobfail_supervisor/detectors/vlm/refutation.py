"""Drops a failure that a VLM reports, where step events or joint states show that it cannot be."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import Observation

SHORTEST_STALL_NS = 1_000_000_000
_OF_ORDER = (FailureType.STEP_OMISSION, FailureType.SEQUENCE_REVERSAL)
_MILD = (Severity.MINOR, Severity.RECOVERABLE)


def unless_refuted(verdict: Verdict, observation: Observation, shown_since_s: float) -> Verdict:
    """Return the verdict, or `ok` in its place. A grave one always stands.

    `shown_since_s` is when the oldest picture that the model saw was captured.
    """
    if verdict.severity not in _MILD:
        return verdict
    kind = verdict.failure_type
    if not observation.event and observation.moved_s < shown_since_s:
        why = "the arm is idle, which rules this out"
    elif (
        kind in _OF_ORDER and (_announced_in_order(observation) or _run_is_over(observation))
    ) or (kind is FailureType.INCOMPLETE_TRAJECTORY and _just_began_to_act(observation)):
        why = "the step events rule this out"
    else:
        return verdict
    return Verdict(State.OK, reason=f"{why}: {verdict.reason}", extra=verdict.extra)


def _announced_in_order(observation: Observation) -> bool:
    """Whether the run has begun the protocol's first steps in their order, and is in the last."""
    if not (observation.protocol and observation.event):
        return False
    begun = list(dict.fromkeys(event.step_id for event in observation.events if event.step_id))
    due = [step.id for step in observation.protocol.steps[: len(begun)]]
    return begun == due and begun[-1:] == [observation.event.step_id]


def _run_is_over(observation: Observation) -> bool:
    """The model is then shown only its last keyframes, as if its first steps had been left out."""
    return not observation.event and any(row.step_id for row in observation.keyframes)


def _just_began_to_act(observation: Observation) -> bool:
    """A hand that has not yet closed or moved on looks like one that has stopped short."""
    if not (event := observation.event) or event.phase is not Phase.ACT:
        return False
    return abs(observation.frames.stamp_ns - event.stamp_ns) < SHORTEST_STALL_NS
