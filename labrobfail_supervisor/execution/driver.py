"""What the arm has been told, and whether it does it."""

from collections import deque

import numpy as np

from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.core.stillness import Stillness
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.panda import FINGER, HOME, JOINT_NAMES, OPEN_M
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.stream import Stream, Trajectory

LAG_ALLOWANCE_S = 0.4
DISPLACED_RAD = 0.02
FINGER_MARGIN_M = 0.003


class Driver:
    def __init__(self, config: ExecutorConfig) -> None:
        self.stillness = Stillness(config.joint_timeout_s)
        self.commanded = HOME.copy()
        self.measured = HOME.copy()
        self.stream: Stream | None = None
        self._collision_error_rad = config.collision_error_rad
        self._lately_commanded: deque[tuple[float, Array]] = deque()

    def on_joints(self, joints: Joints, now_s: float) -> None:
        """Only a message with all of the arm's joints shows that the arm is being heard."""
        known = {name: joints.positions[name] for name in JOINT_NAMES if name in joints.positions}
        if all(np.isfinite(known.get(name, np.nan)) for name in JOINT_NAMES[:FINGER]):
            self.stillness.add(Joints(joints.stamp_ns, known), now_s)
        for name, position in known.items():
            if np.isfinite(position):
                self.measured[JOINT_NAMES.index(name)] = position

    @property
    def ajar(self) -> bool:
        """The fingers are neither open nor shut, so something may be between them."""
        return bool(FINGER_MARGIN_M < self.measured[FINGER] < OPEN_M - FINGER_MARGIN_M)

    @property
    def loaded(self) -> bool:
        """Something keeps the fingers from closing as far as they were told to."""
        return self.ajar and bool(self.commanded[FINGER] < self.measured[FINGER] - FINGER_MARGIN_M)

    @property
    def displaced(self) -> bool:
        return bool(np.abs(self.measured - self.commanded)[:FINGER].max() > DISPLACED_RAD)

    @property
    def blocked(self) -> bool:
        """The arm is far from every pose that it was lately told to be in."""
        errors = (np.abs(self.measured - q)[:FINGER].max() for _, q in self._lately_commanded)
        commanding = self.stream is not None and bool(self._lately_commanded)
        return commanding and all(error > self._collision_error_rad for error in errors)

    def adopt_measured(self) -> None:
        """Take the arm's word for where it is. The grip stays as commanded, and so stays firm."""
        self.commanded = np.append(self.measured[:FINGER], self.commanded[FINGER])
        self._lately_commanded.clear()

    def advance(self, stream: Stream, now_s: float) -> Trajectory:
        """Play the next piece. `self.stream` becomes None once it has finished or halted."""
        self._lately_commanded.append((now_s, self.commanded))
        while now_s - self._lately_commanded[0][0] > LAG_ALLOWANCE_S:
            self._lately_commanded.popleft()
        trajectory = stream.advance(now_s)
        self.commanded = stream.path.at(stream.progress)
        self._lately_commanded.append((now_s, self.commanded))
        self.stream = None if stream.finished or stream.halted else stream
        return trajectory
