"""What the executor learns from its trajectory controller's own state."""

import posixpath
from collections.abc import Callable
from typing import Any

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Source
from labrobfail_supervisor.execution.executor import Executor
from labrobfail_supervisor.gating.drivers.ros2_control import STATE_TYPE
from labrobfail_supervisor.recordings.fields import time_ns
from labrobfail_supervisor.ros.driver_link import RosTopicFeed

POLL_S = 0.01
SILENT_POLLS = 20
"""Polls are counted and not timed, so that a stall of this process is no silence."""


class ControllerMonitor:
    """Notices an inactive or scaled controller. Call `poll` every `POLL_S`.

    A controller publishes its state only while it is active, and drops trajectories otherwise.
    Raises `MissingTypeError` without control_msgs.
    """

    def __init__(
        self, node: Any, trajectories: str, core: Executor, now: Callable[[], Now]
    ) -> None:
        self._node, self._core, self._now = node, core, now
        self._controller = posixpath.dirname(trajectories)
        self._topic = posixpath.join(self._controller, "controller_state")
        self._feed = RosTopicFeed(node, self._topic, STATE_TYPE, take=self._on_state)
        self._silent_polls = SILENT_POLLS + 1

    @property
    def trouble(self) -> str:
        """Why the controller would not follow a trajectory, or nothing."""
        silent = self._silent_polls > SILENT_POLLS and self._node.count_publishers(self._topic)
        return f"the controller {self._controller} is not active" if silent else ""

    def poll(self) -> None:
        core, now = self._core, self._now()
        received = self._feed.poll(now.monotonic_s)
        self._silent_polls = 0 if received else self._silent_polls + 1
        if core.commander.stream and (trouble := self.trouble):
            core.commander.give_up()
            core.gate.trip(Source.ARM, "cannot_execute", trouble, now, freeze=True)

    def withhold(self) -> None:
        """Make a run wait for the controller. After a stop, a UR's waits for a person's Play."""
        core = self._core
        if not core.client.withheld and (trouble := self.trouble):
            core.client.withheld = True
            if core.run and not core.gate.stop:
                self._warn(f"the arm waits, as {trouble}")

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=10)

    def _on_state(self, state: Any) -> None:
        # The field came with speed scaling itself.
        factor = getattr(state, "speed_scaling_factor", 1.0)
        self._core.commander.clock.on_state(time_ns(state.header.stamp), factor, self._now())
        if factor == 0 and self._core.commander.stream:
            self._warn(f"the arm waits, as the speed of {self._controller} is scaled to 0")
