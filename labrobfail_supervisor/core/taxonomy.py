"""The kinds of failure and how bad they are, after the LabRobFail paper."""

from enum import StrEnum


class Category(StrEnum):
    PERCEPTION = "perception"
    GRASPING = "grasping"
    MOTION = "motion"
    LOGIC = "logic"
    SAFETY = "safety"


class FailureType(StrEnum):
    TARGET_POSITIONING_DEVIATION = "target_positioning_deviation"
    OPERATION_POSITION_ERROR = "operation_position_error"
    GRASP_TARGET_MISALIGNMENT = "grasp_target_misalignment"
    GRIPPER_CONTROL_FAILURE = "gripper_control_failure"
    OBJECT_SLIPPAGE = "object_slippage"
    POSE_CONTROL_ERROR = "pose_control_error"
    INCOMPLETE_TRAJECTORY = "incomplete_trajectory"
    SEQUENCE_REVERSAL = "sequence_reversal"
    STEP_OMISSION = "step_omission"
    PROTOCOL_VIOLATION = "protocol_violation"
    IMPROPER_HANDLING = "improper_handling"

    @property
    def category(self) -> Category:
        return _CATEGORIES[self]


_CATEGORIES = {
    FailureType.TARGET_POSITIONING_DEVIATION: Category.PERCEPTION,
    FailureType.OPERATION_POSITION_ERROR: Category.PERCEPTION,
    FailureType.GRASP_TARGET_MISALIGNMENT: Category.PERCEPTION,
    FailureType.GRIPPER_CONTROL_FAILURE: Category.GRASPING,
    FailureType.OBJECT_SLIPPAGE: Category.GRASPING,
    FailureType.POSE_CONTROL_ERROR: Category.MOTION,
    FailureType.INCOMPLETE_TRAJECTORY: Category.MOTION,
    FailureType.SEQUENCE_REVERSAL: Category.LOGIC,
    FailureType.STEP_OMISSION: Category.LOGIC,
    FailureType.PROTOCOL_VIOLATION: Category.SAFETY,
    FailureType.IMPROPER_HANDLING: Category.SAFETY,
}


class Severity(StrEnum):
    MINOR = "minor"
    RECOVERABLE = "recoverable"
    CRITICAL = "critical"
    CATASTROPHIC = "catastrophic"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)
