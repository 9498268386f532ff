"""What the VLM is told. The fixed text comes first, so that a server can cache it."""

from collections.abc import Sequence

from labrobfail_supervisor.core.buffer import Keyframe
from labrobfail_supervisor.core.protocol import Protocol, Step
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.grid import views_of

_MEANINGS = {
    FailureType.TARGET_POSITIONING_DEVIATION: "a vessel is set down outside its target",
    FailureType.OPERATION_POSITION_ERROR: "the hand works at the wrong spot, or a pour would miss",
    FailureType.GRASP_TARGET_MISALIGNMENT: "the fingers close beside the object",
    FailureType.GRIPPER_CONTROL_FAILURE: "the fingers close too little or not at all",
    FailureType.OBJECT_SLIPPAGE: "a held object slides or falls",
    FailureType.POSE_CONTROL_ERROR: "a twisted hand spoils the step",
    FailureType.INCOMPLETE_TRAJECTORY: "the arm stops short",
    FailureType.SEQUENCE_REVERSAL: "steps run in the wrong order",
    FailureType.STEP_OMISSION: "a step is left out",
    FailureType.PROTOCOL_VIOLATION: "a lab rule is broken, such as a wrong reagent",
    FailureType.IMPROPER_HANDLING: "labware is mishandled or not put back",
}

_TASK = "\n".join(
    [
        "You supervise a robot arm in a chemistry lab. Decide whether something has gone wrong.",
        "The picture is a grid: each row is one moment, with its time index drawn on it, and each "
        "column is one camera. The last row is now. A step that is not finished yet is no failure.",
        "Types of failure:",
        *(f"- {kind}: {meaning}" for kind, meaning in _MEANINGS.items()),
        "Severities: minor (harmless), recoverable (the arm can put it right), critical (a person "
        "is needed), catastrophic (danger to people or equipment).",
        'If all is well, reply {"failure": false}. Otherwise reply in JSON with failure, severity, '
        "type, onset_frame (the time index at which it began) and correction. A correction has "
        "text, an action, and translation_mm and rotation_deg in the arm's base frame (x forward, "
        "y left, z up).",
    ]
)


def describe_task(protocol: Protocol | None) -> str:
    if protocol is None:
        return _TASK
    title = f"Protocol {protocol.name}: {protocol.description}".strip()
    return "\n".join([_TASK, title, *describe_labware(protocol), *describe_steps(protocol)])


def describe_labware(protocol: Protocol) -> list[str]:
    lines = []
    for name, item in protocol.labware.items():
        facts = [f"at {item.at}"] if item.at else []
        facts += [
            " ".join([f"{volume_ml:g} ml", *protocol.reagents[reagent].hazards, reagent])
            for reagent, volume_ml in item.contents_ml.items()
        ]
        lines.append(f"- {item.kind} {name} {', '.join(facts)}".rstrip())
    return lines


def describe_steps(protocol: Protocol) -> list[str]:
    return [f"{number}. {_words(step)}" for number, step in enumerate(protocol.steps, 1)]


def describe_moment(observation: Observation, rows: Sequence[Keyframe]) -> str:
    lines = [f"Columns: {', '.join(views_of([row.frames for row in rows]))}."]
    if any(row.step_id for row in rows):
        lines.append(
            "Rows: " + ", ".join(f"{n} {row.step_id or 'idle'}" for n, row in enumerate(rows))
        )
    if event := observation.event:
        lines.append(f"Now in step {event.step_id}, holding {event.holding or 'nothing'}.")
    if observation.inspection_id:
        lines.append("The arm waits in its final pose. Would acting from here go wrong?")
    lines += [f"Other detector {note}" for note in observation.notes]
    return "\n".join(lines)


def _words(step: Step) -> str:
    parts = [
        f"{step.id}:",
        step.skill,
        step.object,
        f"{step.volume_ml:g} ml" if step.volume_ml else "",
    ]
    parts += [step.source and f"from {step.source}", step.target and f"to {step.target}"]
    parts += [step.description, "(irreversible)" if step.irreversible else ""]
    parts += [f"(hazards: {', '.join(step.hazards)})" if step.hazards else ""]
    return " ".join(filter(None, parts))
