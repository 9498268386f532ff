"""The state that is estimated from one frame set, and the states of one attempt at a step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.execution.pose import Array


@dataclass(frozen=True, eq=False)
class Moment:
    """The estimated state of the hand and the labware at one frame set.

    Attributes:
        exact: The hand's pose is from joint states. Otherwise it may be `sigma_m` off.
        gripping: The fingers hold loose labware, which is `held` if that could be told.
        grip_chance: How sure the wrist camera is that they do, or None if it gave no picture.
        places_m: The x and y of all labware that stands, which may be `sigmas_m` off.
        unseen_s: Since each was last seen.
        taken_at_m: Where labware was last picked up.
        sight: With only one camera, its direction to the hand in x and y. Otherwise zeros.
    """

    index: int
    stamp_ns: int
    time_s: float
    tip_m: Array
    axes: Array
    finger_m: float
    exact: bool
    sigma_m: float
    gripping: bool
    held: str
    places_m: Mapping[str, Array]
    unseen_s: Mapping[str, float]
    sigmas_m: Mapping[str, float]
    taken_at_m: Mapping[str, Array]
    paused: bool
    sight: Array
    grip_chance: float | None = None


@dataclass(frozen=True, eq=False)
class StepAttempt:
    """The moments of one attempt at a step, each with its phase.

    `observed` is what the hand seems to do, and `meant` the protocol's step of that number.
    `due` is the step that should have come now.
    """

    observed: PlannedStep
    meant: PlannedStep
    due: int
    moments: Sequence[Moment]
    phases: Sequence[Phase]

    @cached_property
    def times_s(self) -> Array:
        return np.array([moment.time_s for moment in self.moments])

    @cached_property
    def tips_m(self) -> Array:
        return np.array([moment.tip_m for moment in self.moments])

    @cached_property
    def axes(self) -> Array:
        return np.array([moment.axes for moment in self.moments])

    @cached_property
    def fingers_m(self) -> Array:
        return np.array([moment.finger_m for moment in self.moments])

    @cached_property
    def sure(self) -> NDArray[np.bool_]:
        return np.array([moment.sigma_m < 0.009 for moment in self.moments])

    @property
    def exact(self) -> bool:
        return self.moments[-1].exact

    def during(self, *phases: Phase) -> NDArray[np.intp]:
        return np.flatnonzero([phase in phases for phase in self.phases])
