"""What each skill aims at, how closely, and what it is called when it misses."""

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING
from labrobfail_supervisor.protocol.labware import FURNITURE, TOOLS, LabwareKind
from labrobfail_supervisor.protocol.shapes import mouth_radius_m
from labrobfail_supervisor.protocol.steps import Protocol, Step

WORKING = ("pour", "stir", "pipette", "press", "open", "close")
SKILLS_BY_MISS = {
    FailureType.GRASP_TARGET_MISALIGNMENT: TAKING,
    FailureType.TARGET_POSITIONING_DEVIATION: SETTING_DOWN,
    FailureType.OPERATION_POSITION_ERROR: WORKING,
}
MISS_OF_SKILL = {skill: kind for kind, skills in SKILLS_BY_MISS.items() for skill in skills}

TOLERANCE_M = 0.013
TOLERANCE_RAD = 0.17
_TOLERANCES_M = {
    **dict.fromkeys((LabwareKind.RACK, LabwareKind.STAND, LabwareKind.TEST_TUBE, *TOOLS), 0.006),
    **dict.fromkeys((LabwareKind.CAP, LabwareKind.BOTTLE, LabwareKind.VIAL, *FURNITURE), 0.008),
}


def aimed_role(step: Step) -> str:
    """Return the key of the step that names what the hand goes to."""
    return "object" if step.skill in TAKING else "source" if step.source else "target"


def aimed_at(step: Step) -> str:
    """Return the labware that the hand goes to, or "" for a step such as putting something back."""
    return str(getattr(step, aimed_role(step))) if step.skill in MISS_OF_SKILL else ""


def tolerance_m(protocol: Protocol, step: Step) -> float:
    """Return how far off the hand may be in the step's final pose."""
    item = protocol.labware[aimed_at(step) or step.object]
    if step.skill in ("pour", "stir", "pipette"):
        return min(TOLERANCE_M, 0.6 * mouth_radius_m(item))
    return _TOLERANCES_M.get(item.kind, TOLERANCE_M)
