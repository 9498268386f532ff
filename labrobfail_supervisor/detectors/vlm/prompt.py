"""What the VLM is told. The fixed text comes first, so that a server can cache it.

A tuned model has learnt these very words, and is stored by its user: they must not change.
"""

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.prompt_images import Part, PromptImages
from labrobfail_supervisor.protocol.steps import Protocol, Step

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

_ROLE = "You supervise a robot arm in a chemistry lab. Decide whether something has gone wrong."
_CLOSE_UPS = " It has each view twice: whole, and as a close-up."
_INSTRUCTIONS = [
    "Types of failure:",
    *(f"- {kind}: {meaning}" for kind, meaning in _MEANINGS.items()),
    "Severities: minor (harmless), recoverable (the arm can put it right), critical (a person "
    "is needed), catastrophic (danger to people or equipment).",
    'If all is well, reply {"failure": false}. Otherwise reply in JSON with failure, severity, '
    "type, onset_frame (the time index at which it began) and correction. A correction has "
    "text, an action, and translation_mm and rotation_deg in the arm's base frame (x forward, "
    "y left, z up).",
]


def verdict_question(
    images: PromptImages, observation: Observation, prompt_format: PromptFormat
) -> list[Part]:
    moment = _in_brief(observation) if prompt_format.tuned else _in_full(observation)
    task = describe_task(images, observation.protocol, prompt_format)
    return images.between(task, "\n".join(moment))


def describe_task(
    images: PromptImages, protocol: Protocol | None, prompt_format: PromptFormat
) -> str:
    if prompt_format.small:
        return "\n".join(["Steps:", *map(_few_words, protocol.steps if protocol else ())])
    close_ups = _CLOSE_UPS if prompt_format.close_ups and not images.grid else ""
    legend = f"{images.legend}{close_ups} A step that is not finished yet is no failure."
    task = ["Find failures."] if prompt_format.tuned else [_ROLE, legend, *_INSTRUCTIONS]
    return "\n".join([*task, *(describe_protocol(protocol) if protocol else ())])


def describe_protocol(protocol: Protocol) -> list[str]:
    title = f"Protocol {protocol.name}: {protocol.description}".strip()
    return [title, *describe_labware(protocol), *describe_steps(protocol)]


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


def _in_full(observation: Observation) -> list[str]:
    lines = []
    if event := observation.event:
        lines.append(f"Now in step {event.step_id}, holding {event.holding or 'nothing'}.")
    if observation.inspection_id:
        lines.append("The arm waits in its final pose. Would acting from here go wrong?")
    if observation.alarm:
        lines.append(f"Diagnose this alarm, raised by detector {observation.alarm}")
    return lines + [f"Other detector {note}" for note in observation.notes]


def _in_brief(observation: Observation) -> list[str]:
    """These words are never cached, so there are few."""
    holding = observation.event and observation.event.holding
    notes = dict.fromkeys((observation.alarm, *observation.notes))
    lines = [f"Holds {holding}" if holding else "", "Look" if observation.inspection_id else ""]
    return list(filter(None, [*lines, *(note for note in notes if ": failure" in note)]))


def _few_words(step: Step) -> str:
    return " ".join(filter(None, [step.id, step.skill, step.source or step.target or step.object]))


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
