"""An incident in a chemist's words, for the page, the report, the CSV and notifications."""

from datetime import datetime

from labrobfail_supervisor.core.signals import (
    FOR_MAINTENANCE,
    STILL_MOVING,
    CorrectionOutcome,
    Mode,
    Resumption,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Response, Rule
from labrobfail_supervisor.journal.incident import (
    NOT_APPROVED,
    Affected,
    Incident,
    IncidentKind,
)
from labrobfail_supervisor.journal.open_incident import STOPPING

FAILURES = {
    FailureType.TARGET_POSITIONING_DEVIATION: "The arm is off its target",
    FailureType.OPERATION_POSITION_ERROR: "The arm is working in the wrong place",
    FailureType.GRASP_TARGET_MISALIGNMENT: "The grasp is off",
    FailureType.GRIPPER_CONTROL_FAILURE: "The gripper did not open or close properly",
    FailureType.OBJECT_SLIPPAGE: "Something slipped from the gripper",
    FailureType.POSE_CONTROL_ERROR: "The hand is tilted or twisted",
    FailureType.INCOMPLETE_TRAJECTORY: "A motion ended early",
    FailureType.SEQUENCE_REVERSAL: "Steps are out of order",
    FailureType.STEP_OMISSION: "A step was left out",
    FailureType.PROTOCOL_VIOLATION: "The protocol was not followed",
    FailureType.IMPROPER_HANDLING: "Something was handled unsafely",
}
SEVERITIES = {
    Severity.MINOR: "harmless to the run",
    Severity.RECOVERABLE: "nothing is lost yet",
    Severity.CRITICAL: "a person is needed",
    Severity.CATASTROPHIC: "danger to people or equipment",
}
_STOPS = {
    "operator_stop": "An operator stopped the arm",
    "gate_silent": "The gate, which holds the arm, fell silent",
    "unclean_start": "The cell restarted after a crash",
    "collision": "The arm hit something",
    "stale_joints": "The arm stopped reporting its position",
    "hold_timeout": "The arm was held for too long",
    "inspection_timeout": "A check before a step got no answer",
}
_RESPONSES = {
    Response.NONE: "let the run go on",
    Response.ALERT: "raised this alert and let the run go on",
    Response.HOLD: "held the arm",
    Response.CORRECT: "corrected the arm",
    Response.STOP: "stopped the arm",
    Response.EMERGENCY_STOP: "made an emergency stop",
}
_RESUMED = {
    Resumption.CONTINUE: "The run was resumed.",
    Resumption.REDO: "The step was started again.",
    Resumption.ABORT: "The run was aborted.",
    None: "The stop is over.",
}


_RULES: dict[str, str] = {
    Rule.ATTEMPTS_EXHAUSTED: "The step has had all the corrections that it is allowed.",
    Rule.NO_CORRECTION_AVAILABLE: "There is no correction for this.",
}
_CORRECTED: dict[str, str] = {
    CorrectionOutcome.APPLIED: "It corrected the arm",
    CorrectionOutcome.REJECTED: "It asked for a correction, which the arm refused",
    CorrectionOutcome.INTERRUPTED: "It began a correction, which was interrupted",
    NOT_APPROVED: "It held the arm, and proposed a correction that was not approved",
}
_PAST = {"is": "was", "are": "were", "does": "did", "cannot": "could not", "sees": "saw"}


def headline(incident: Incident) -> str:
    """Say what happened, in the past tense once it is over."""
    words = present_headline(incident).split()
    return " ".join(_PAST.get(word, word) if incident.is_past else word for word in words)


def present_headline(incident: Incident) -> str:
    failure = FAILURES[incident.type] if incident.type else "The bench does not look as it should"
    if incident.stop_rule == STILL_MOVING:
        return "The arm is still moving after a stop"
    if incident.kind is IncidentKind.STOP and incident.reason == FOR_MAINTENANCE:
        return "Stopped for maintenance"
    if incident.stage and incident.kind in (IncidentKind.HOLD, IncidentKind.LOST_CONTACT):
        return _STOPS.get(incident.stop_rule, "The arm was stopped")
    return {
        IncidentKind.FAILURE: failure,
        IncidentKind.UNSURE: "A detector cannot tell what it sees",
        IncidentKind.STOP: _STOPS.get(incident.stop_rule, "The arm was stopped"),
        IncidentKind.HOLD: f"The arm {'would be' if incident.mode is Mode.SHADOW else 'is'} held",
        IncidentKind.LOST_CONTACT: "Contact with the cell was lost",
        IncidentKind.MISSED: f"Missed by the supervisor: {failure.lower()}",
    }[incident.kind]


def why(incident: Incident) -> list[str]:
    """List the reasons for the incident, beginning with the finding that describes it."""
    found = sorted(incident.evidence.items(), key=lambda item: item[0] != incident.detector)
    lines = [] if incident.detector else [incident.reason]
    lines += [f"Seen by {detector}: {reason}" for detector, reason in found]
    said = incident.stop_reason.partition(": ")[0] in incident.evidence
    lines += ["" if said else incident.stop_reason, _RULES.get(incident.stop_rule, "")]
    return list(dict.fromkeys(filter(None, lines)))


def what_was_done(incident: Incident) -> str:
    unobeyed = " But no gate is connected, so the arm may not have obeyed."
    return _what_was_done(incident) + unobeyed * (incident.acted and not incident.gated)


def _what_was_done(incident: Incident) -> str:
    if incident.kind is IncidentKind.MISSED:
        return "It did not notice."
    if incident.stage:
        rest = "The arm is at rest." if incident.at_rest else "The arm is not yet seen to be still."
        over = _RESUMED[incident.resumption] if incident.stage is StopStage.RELEASED else rest
        if incident.lifted and not (incident.run_id or incident.step_id):
            over = "The stop was lifted."
        if incident.stopped_by is not None:
            return f"The arm was stopped by {incident.stopped_by or 'an operator'}. {over}"
        also = incident.also_stopped_by
        added = "" if also is None else f" Then {also or 'an operator'} stopped it too."
        return f"It {_RESPONSES[incident.response]}.{added} {over}"
    if incident.kind is IncidentKind.LOST_CONTACT:
        return "An enforcing gate holds the arm when the supervisor is silent."
    if incident.mode is Mode.SHADOW:
        return f"Nothing, in shadow mode. It would have {_RESPONSES[incident.response]}."
    if incident.proposal:
        return f"It holds the arm, and proposes: {incident.correction}"
    if incident.correction and incident.response is Response.CORRECT:
        unknown = "It asked for a correction, and no result came"
        usual = unknown if incident.ended_at else "It is correcting the arm"
        return f"{_CORRECTED.get(incident.correction_outcome, usual)}: {incident.correction}"
    if incident.response in STOPPING:
        return "It ordered a stop."
    return f"It {_RESPONSES[incident.response]}."


def affected(each: Affected) -> str:
    after_ml = each.after_ml or each.contents_ml
    contents = ", ".join(
        f"{_amount(each.contents_ml.get(name, 0), ml)} of {name}" for name, ml in after_ml.items()
    ).replace("_", " ")
    name = (each.labware or "this step") + (f" (sample {each.sample})" if each.sample else "")
    hazards = f"hazards: {', '.join(each.hazards)}" if each.hazards else ""
    return ": ".join(filter(None, [name, "; ".join(filter(None, [contents, hazards]))]))


def _amount(before_ml: float, after_ml: float) -> str:
    least, most = sorted((before_ml, after_ml))
    if least == most:
        return f"{most:g} mL" if most else "traces"
    return f"{least:g} to {most:g} mL" if least else f"up to {most:g} mL"


def running(incident: Incident) -> list[str]:
    carries_on = incident.mode is Mode.SHADOW or incident.response is Response.ALERT
    arm = ["the arm was not stopped"] if carries_on and not incident.stage else []
    others = [f"{each}, by the protocol" for each in incident.stakes.running]
    unknown = "not known: there is no step of a protocol to tell by"
    return [
        *arm,
        *(others or ["nothing that the protocol names" if incident.stakes.step_known else unknown]),
    ]


def to_do(incident: Incident) -> list[str]:
    stakes, grave = incident.stakes, incident.severity.rank >= Severity.CRITICAL.rank
    runaway = incident.stop_rule == STILL_MOVING and not incident.lifted
    lines = ["Press the hardware e-stop now."] if runaway else []
    failed = incident.kind in (IncidentKind.FAILURE, IncidentKind.MISSED)
    if grave and (failed or incident.stop_rule == "collision"):
        lines += stakes.spill_instructions
    if grave:
        lines += stakes.instructions
    if incident.is_past:
        return lines
    if incident.kind is IncidentKind.LOST_CONTACT:
        lines.append("Check the bench in person, then the cell's computer.")
    elif incident.proposal:
        lines.append("Approve or reject the correction.")
    elif incident.stage:
        lines.append("Make the bench safe. The console then leads you through lifting the stop.")
    elif incident.response is Response.HOLD:
        lines.append("Remove the cause. The arm goes on by itself once it is gone.")
    return lines


def local_time(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(" ", "seconds")
