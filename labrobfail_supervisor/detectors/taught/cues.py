"""The signs of failure that `taught` measures, and what each of them means.

A channel is one measure in one view, or in the run as a whole, such as `novelty:wrist`.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.taught.pixels.viewpoint import OTHER_SCENE


class Cue(StrEnum):
    APPEARANCE = "appearance"
    ORDER = "order"
    PROGRESS = "progress"
    OUTCOME = "outcome"
    FINE_CHANGE = "fine_change"


@dataclass(frozen=True)
class Measure:
    """One kind of difference from the good runs, with the words of its alarm.

    Attributes:
        noise: A reading of this size means nothing. It is added before the logarithm is taken.
        spread: By how much that logarithm is expected to differ between good runs, as a prior.
        least: No limit is lower, however alike the good runs are.
    """

    name: str
    cue: Cue
    words: str
    noise: float
    spread: float
    least: float
    failure_type: FailureType | None = None

    def channel(self, view: str = "") -> str:
        return f"{self.name}:{view}" if view else self.name


_UNSEEN = "part of the picture shows something that no good run does"

# In distances between patch features.
NOVELTY = Measure("novelty", Cue.APPEARANCE, _UNSEEN, 0.1, 0.17, 0.13)
ARRIVAL = Measure(
    "arrival", Cue.APPEARANCE, "something has appeared that no good run shows", 0.1, 0.12, 0.115
)
SCENE = Measure("scene", Cue.APPEARANCE, OTHER_SCENE, 0.1, 0.25, 0.18)
ABSENCE = Measure(
    "absence", Cue.APPEARANCE, "something is missing that every good run has", 0.1, 0.4, 0.2
)
LOSS = Measure(
    "loss", Cue.APPEARANCE, "something is gone that every good run has by now", 0.05, 0.15, 0.09
)
DROP = Measure(
    "drop",
    Cue.APPEARANCE,
    "what every good run carries by now is not in the gripper",
    *(0.05, 0.1, 0.015),
    FailureType.OBJECT_SLIPPAGE,
)
RESULT = Measure("result", Cue.OUTCOME, "the bench is not as after a good run", 0.1, 0.15, 0.04)

# The same, for stills. A contrast is the peak less the median, which a new viewpoint raises too.
PEAK = Measure("peak", Cue.APPEARANCE, _UNSEEN, 0.1, 0.15, 0.22)
CONTRAST = Measure("contrast", Cue.APPEARANCE, _UNSEEN, 0.1, 0.1, 0.17)
NEW_VIEW = Measure("new_view", Cue.APPEARANCE, _UNSEEN, 0.1, 0.1, 0.22)
NEW_VIEW_CONTRAST = Measure("new_view_contrast", Cue.APPEARANCE, _UNSEEN, 0.1, 0.13, 0.17)

# In log brightness.
CHANGE = Measure("change", Cue.FINE_CHANGE, "something small has changed", 0.1, 0.25, 0.08)

# In multiples of the play that labware has, for stills.
DISPLACEMENT = Measure("displacement", Cue.FINE_CHANGE, "something is out of place", 1.0, 0.0, 1.0)

# In shares of the gripper's travel, and in multiples of the good runs' range.
GRIP = Measure(
    "grip",
    Cue.APPEARANCE,
    "the gripper is not closed as in the good runs",
    *(0.1, 0.2, 0.1),
    FailureType.GRIPPER_CONTROL_FAILURE,
)
POSE = Measure(
    "pose",
    Cue.APPEARANCE,
    "the arm is in a pose that no good run has at this point",
    *(1.0, 0.35, 0.5),
    FailureType.POSE_CONTROL_ERROR,
)
UNNAMED_POSE = replace(POSE, failure_type=None)
"""With no type it is no stop at once, so that another detector can measure and correct it."""

# In states.
RETREAT = Measure(
    "retreat", Cue.ORDER, "the run has gone back", 3.0, 0.15, 3.8, FailureType.SEQUENCE_REVERSAL
)
JUMP = Measure(
    "jump", Cue.ORDER, "the run has skipped a part", 3.0, 0.1, 3.0, FailureType.STEP_OMISSION
)
LATE_START = Measure(
    "late_start",
    Cue.ORDER,
    "the run has left out its beginning",
    *(4.0, 0.25, 5.0),
    FailureType.STEP_OMISSION,
)
SHORTFALL = Measure(
    "shortfall",
    Cue.PROGRESS,
    "the run has ended before the task was done",
    *(4.0, 0.15, 1.0),
    FailureType.INCOMPLETE_TRAJECTORY,
)

NO_RUN = Measure(
    "no_run", Cue.PROGRESS, "nothing in it looks like a run of the task", 4.0, 0.15, 1.0
)

# In multiples of the good runs' longest time at that state, plus a second.
STALL = Measure(
    "stall",
    Cue.PROGRESS,
    "the run has stopped advancing for longer than good runs do here",
    *(0.5, 0.3, 1.7),
    FailureType.INCOMPLETE_TRAJECTORY,
)
STANDSTILL = Measure(
    "standstill",
    Cue.PROGRESS,
    "nothing has moved for longer than in good runs here",
    *(0.5, 0.17, 1.3),
    FailureType.INCOMPLETE_TRAJECTORY,
)

MEASURES = {
    each.name: each
    for each in (
        *(NOVELTY, ARRIVAL, SCENE, ABSENCE, LOSS, DROP, RESULT, CHANGE, GRIP, POSE),
        *(PEAK, CONTRAST, NEW_VIEW, NEW_VIEW_CONTRAST, DISPLACEMENT),
        *(RETREAT, JUMP, LATE_START, SHORTFALL, NO_RUN, STALL, STANDSTILL),
    )
}
FOREIGN = (NOVELTY, ARRIVAL, SCENE, PEAK, CONTRAST, NEW_VIEW, NEW_VIEW_CONTRAST)
"""These see what is no part of the task, such as a person."""
OF_PLACE = (ABSENCE, LOSS, CHANGE, POSE, UNNAMED_POSE, RESULT)
"""These see that labware or the arm is not where it is in good runs."""


def measure_of(channel: str) -> Measure:
    return MEASURES[channel.partition(":")[0]]
