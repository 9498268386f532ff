"""A deviation from the protocol, as the simulator or a detector finds it."""

from dataclasses import dataclass, replace
from itertools import takewhile

from labrobfail_supervisor.core.correction_text import CALL_A_PERSON
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.protocol.steps import Protocol

_LEFT = {"close": "open", "cap": "uncapped"}


@dataclass(frozen=True)
class Finding:
    """A deviation and its `remedy`, which would put it right if it were applied now.
    `advice` is what to tell the arm where nothing in the action dictionary would.

    `due_step_id` is the step that should have begun, if another did. `since_s` is how long it
    had lasted before it was sure.
    """

    failure_type: FailureType
    reason: str
    remedy: Remedy | None = None
    due_step_id: str = ""
    since_s: float = 0.0
    advice: str = CALL_A_PERSON


def with_hindsight(finding: Finding, protocol: Protocol, begun: list[str]) -> Finding:
    """Reclassify a step that began early: only later steps tell a reversal from an omission."""
    due = protocol.step(finding.due_step_id)
    if due is None:
        return finding
    if due.id in begun:
        return replace(finding, failure_type=FailureType.SEQUENCE_REVERSAL)
    skipped = takewhile(
        lambda step: step.id not in begun, protocol.steps[protocol.steps.index(due) :]
    )
    *_, last = skipped
    if last.skill in _LEFT:
        reason = f"{last.target} is left {_LEFT[last.skill]}"
        return replace(finding, failure_type=FailureType.IMPROPER_HANDLING, reason=reason)
    return replace(finding, reason=f"{due.id} is left out")
