"""Telling from the fingers alone when they take hold of something, and when they let it go."""

from labrobfail_supervisor.execution.pose import Pose

SHUT_M = 0.003
SQUEEZE_M, STILL_M, STILL_TICKS = 0.0007, 0.0001, 3


class GraspDetector:
    """Tells from the fingers alone when they take hold and let go. Call `update` every tick.

    Attributes:
        travel_m: Where something has stopped the fingers, until they are told to open past that.
        pose: Where the hand was when they were stopped.
    """

    def __init__(self) -> None:
        self.travel_m: float | None = None
        self.pose: Pose | None = None
        self._measured_m, self._ticks = 0.0, 0

    def update(self, hand: Pose, commanded_m: float, measured_m: float) -> None:
        still, self._measured_m = abs(measured_m - self._measured_m) < STILL_M, measured_m
        if self.travel_m is not None:
            self.travel_m = self.travel_m if commanded_m <= self.travel_m else None
            return
        stopped = still and measured_m > max(commanded_m + SQUEEZE_M, SHUT_M)
        self._ticks = self._ticks + 1 if stopped else 0
        if self._ticks == 1:
            self.pose = hand
        elif self._ticks == STILL_TICKS:
            self.travel_m, self._ticks = measured_m, 0
