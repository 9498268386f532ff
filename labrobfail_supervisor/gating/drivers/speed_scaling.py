"""Pausing a trajectory controller's goal by scaling its speed to 0."""

from collections.abc import Mapping

from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import DriverLink, Procedure, ask, wait_until
from labrobfail_supervisor.gating.drivers.ros2_control import (
    STATE_MAX_AGE_S,
    STREAM_GAP_S,
    TRAJECTORY_TYPE,
    TrajectoryController,
)

SHOWN_WITHIN_S = 0.25


class SpeedScaling(Driver):
    """Holds by the speed factor, and also deactivates the controller where that would not do.

    The factor fails with no such input, if the hardware overwrites it, and if trajectories
    come by topic: each new one restarts the controller's clock, unscaled.
    """

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._controller = TrajectoryController(link, names, memory)
        self._streamed = link.feed(f"{names['controller']}/joint_trajectory", TRAJECTORY_TYPE)
        self._input = link.topic(
            f"{names['controller']}/speed_scaling_input",
            "control_msgs/msg/SpeedScalingFactor",
            latched=True,
        )

    def hold(self) -> Procedure[None]:
        if self._input.reachable and (factor := self._factor()):
            self._memory.speed_factor = factor
            yield from ask(self._link, self._input, {"factor": 0.0})
            if not self._streamed.latest(STREAM_GAP_S):
                yield from wait_until(self._link, lambda: self._factor() == 0, SHOWN_WITHIN_S)
        if self._factor() != 0 or self._streamed.latest(STREAM_GAP_S):
            yield from self._controller.hold()

    def stop(self) -> Procedure[None]:
        return self._controller.stop()

    def release(self) -> Procedure[None]:
        yield from self._controller.release()
        if self._memory.speed_factor is not None:
            yield from wait_until(self._link, lambda: self._factor() is not None, SHOWN_WITHIN_S)
            # A factor that someone has set since stays. It still replaces the latched 0.
            factor = self._factor() or self._memory.speed_factor
            yield from ask(self._link, self._input, {"factor": factor})
            # Or the next hold would take the 0 for someone else's.
            yield from wait_until(self._link, self._factor, SHOWN_WITHIN_S)
            self._memory.speed_factor = None

    def watch(self) -> Procedure[str]:
        if (warning := (yield from self._controller.watch())) or self._input.reachable:
            return warning
        return f"nothing takes {self._input.name}, so a hold ends the goal instead of pausing it"

    def _factor(self) -> float | None:
        state = self._controller.state.latest(STATE_MAX_AGE_S)
        return float(state.speed_scaling_factor) if state else None
