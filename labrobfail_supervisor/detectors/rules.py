"""The `rules` detector: what needs no model, from step events and joint states."""

from itertools import takewhile

from pydantic import Field

from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict, unknown
from labrobfail_supervisor.detectors.grip import GripHistory, dropped
from labrobfail_supervisor.detectors.interface import (
    Cadence,
    DetectorConfig,
    InlineDetector,
    Observation,
)
from labrobfail_supervisor.protocol.expected_state import TAKING, ExpectedState
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.shapes import widest_grip_radius_m
from labrobfail_supervisor.protocol.steps import Protocol

EMPTY_BELOW_M = 0.004
LOOSE_BEYOND_M = 0.01
_ACTING = (Phase.ACT, Phase.LEAVE, Phase.FINISHED)


class RulesConfig(DetectorConfig):
    confirmations: int = Field(default=2, ge=1, le=30)
    gripper_joint: str = "panda_finger_joint1"
    opening_at_zero_m: float = 0.0
    opening_per_unit_m: float = 2.0

    def build(self) -> "Rules":
        return Rules(self)


class Rules(InlineDetector):
    cadence: Cadence = "clock"

    def __init__(self, config: RulesConfig) -> None:
        self._config = config
        self._grip = GripHistory()

    def judge(self, observation: Observation) -> Verdict:
        protocol, events = observation.protocol, observation.events
        findings = [self._check_gripper(observation)]
        if protocol and events:
            findings += [_check_mixture(protocol, events[-1]), _check_order(protocol, events)]
        failures = [found for found in findings if found and found.severity]
        if failures:
            return max(failures, key=lambda found: found.severity.rank if found.severity else 0)
        return findings[0] or Verdict(State.OK)

    def _check_gripper(self, observation: Observation) -> Verdict | None:
        event, config = observation.event, self._config
        if event is None or not event.holding or not config.gripper_joint:
            return self._grip.judge(observation, True, "")
        step = observation.protocol.step(event.step_id) if observation.protocol else None
        retaking = step and step.skill in TAKING and step.object == event.holding
        phases = [each.phase for each in observation.events[-2:]]
        if retaking and phases == [Phase.CORRECT, Phase.APPROACH]:
            return None  # The pick is being redone, and has yet to open the fingers.
        positions = observation.joints.positions if observation.joints else {}
        if config.gripper_joint not in positions:
            return unknown(f"no fresh joint state for the gripper joint '{config.gripper_joint}'")
        opening_m = config.opening_at_zero_m
        opening_m += config.opening_per_unit_m * positions[config.gripper_joint]
        evidence = f"the fingers are {max(opening_m, 0) * 1000:.0f} mm apart"
        labware = observation.protocol.labware.get(event.holding) if observation.protocol else None
        sized = labware and (
            labware.kind is not LabwareKind.VESSEL or "diameter_m" in labware.model_fields_set
        )
        # Others may take a flask by its widest part.
        width_m = labware and (
            2 * widest_grip_radius_m(labware) if observation.by_our_skills else labware.diameter_m
        )
        if width_m and sized and opening_m > width_m + LOOSE_BEYOND_M:
            meant = observation.stopped or event.phase is Phase.CORRECT
            if self._grip.has_caught(event) and not meant:
                return dropped(observation, event, evidence)
            return _failure(
                FailureType.GRIPPER_CONTROL_FAILURE,
                f"the gripper has not closed on {event.holding}: {evidence}",
                Remedy(Action.CLOSE_GRIPPER, text="Close the gripper."),
            )
        return self._grip.judge(observation, opening_m > EMPTY_BELOW_M, evidence)


def _failure(kind: FailureType, reason: str, remedy: Remedy | None = None) -> Verdict:
    severity = Severity.RECOVERABLE if remedy else Severity.CRITICAL
    return Verdict(State.FAILURE, 1.0, kind, severity, reason=reason, remedy=remedy)


def _check_order(protocol: Protocol, events: tuple[StepEvent, ...]) -> Verdict | None:
    event = events[-1]
    index = protocol.index_of(event.step_id)
    if index is None:
        reason = not_one_of("step", event.step_id, [step.id for step in protocol.steps])
        return _failure(FailureType.PROTOCOL_VIOLATION, reason)
    before = next((e for e in reversed(events) if e.step_id != event.step_id), None)
    if before is None and events[0].sequence > 1:
        return None  # The supervisor joined in mid-run, so it cannot know what came before.
    previous = protocol.index_of(before.step_id) if before else -1
    if previous is None:
        return None
    if index > previous + 1:
        skipped = protocol.steps[previous + 1].id
        own = takewhile(lambda e: e.step_id == event.step_id, reversed(events))
        started = protocol.steps[index].irreversible and any(e.phase in _ACTING for e in own)
        remedy = Remedy(Action.GO_TO_STEP, target=skipped, text=f"Go back and do '{skipped}'.")
        reason = f"'{event.step_id}' began, but '{skipped}' has not been done"
        return _failure(FailureType.STEP_OMISSION, reason, None if started else remedy)
    if before and index < previous and before.phase is not Phase.CORRECT:
        reason = f"'{event.step_id}' began after '{before.step_id}', which should follow it"
        return _failure(FailureType.SEQUENCE_REVERSAL, reason)
    return None


def _check_mixture(protocol: Protocol, event: StepEvent) -> Verdict | None:
    step = protocol.step(event.step_id)
    if step is None or not (step.skill == "pour" or (step.skill == "pipette" and step.target)):
        return None
    source = event.holding or step.object
    if step.object and source != step.object:
        reason = f"'{step.id}' needs {step.object}, but the hand holds {source}"
        remedy = Remedy(Action.PUT_BACK, text=f"Put {source} back.")
        in_time = event.phase not in _ACTING
        return _failure(FailureType.PROTOCOL_VIOLATION, reason, remedy if in_time else None)
    traces = ExpectedState(protocol, protocol.index_of(step.id)).traces
    if not (clash := protocol.clash(traces.get(source, ()), traces.get(step.target, ()))):
        return None
    severity = Severity.CATASTROPHIC if event.phase in _ACTING else Severity.CRITICAL
    reason = f"'{step.id}' mixes {clash}"
    return Verdict(State.FAILURE, 1.0, FailureType.PROTOCOL_VIOLATION, severity, reason=reason)
