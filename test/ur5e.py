"""A UR5e and its gripper, reduced to controllers that do as they are told."""

import random
from pathlib import Path

import numpy as np
import yaml

from labrobfail_supervisor.files import share_directory

URDF = Path(__file__).parent / "execution" / "ur5e.urdf"
ARM = [
    f"{n}_joint"
    for n in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
]
KNUCKLE = "robotiq_85_left_knuckle_joint"
START = [-0.7, -1.5, 1.9, -1.9, -0.7, 0.0]
ON_BEAKER = (0.085 - 0.044) / 0.106


def config_file(folder, gripper=(), **changes):
    """The shipped example, on this URDF."""
    config = yaml.safe_load((share_directory() / "config/ur5e/executor.yaml").read_text())
    config["gripper"].update(gripper)
    (folder / "ur5e.urdf").write_text(URDF.read_text())
    (folder / "ur5e.yaml").write_text(yaml.safe_dump({**config, "devices": {}, **changes}))
    return folder / "ur5e.yaml"


def tip_m(angles):
    """From Universal Robots' Denavit-Hartenberg table, and so independent of the URDF."""
    frame = np.diag([-1.0, -1.0, 1.0, 1.0])
    a, d = [0, -0.425, -0.3922, 0, 0, 0], [0.1625, 0, 0, 0.1333, 0.0997, 0.0996 + 0.15]
    for q, a_m, d_m, twist in zip(angles, a, d, [1, 0, 0, 1, -1, 0], strict=True):
        c, s, level = np.cos(q), np.sin(q), 1 - abs(twist)
        frame = frame @ [
            [c, -s * level, s * twist, a_m * c],
            [s, c * level, -c * twist, a_m * s],
            [0, twist, level, d_m],
            [0, 0, 0, 1],
        ]
    return frame[:3, 3]


class Ur5e:
    """Its fingers stall on a beaker. `grips` has where the tip was as they closed or opened."""

    def __init__(self):
        self.positions = {**dict(zip(ARM, START, strict=True)), KNUCKLE: 0.0}
        self.grips = []
        self._plans = {}

    def follow(self, names, times_s, rows, now_s):
        """A piece starts from where the arm is now, however long ago it was last read."""
        self._move(now_s)
        for name, column in zip(names, np.transpose(rows), strict=True):
            self._plans[name] = (
                now_s + np.append(0, times_s),
                np.append(self.positions[name], column),
            )

    def grip(self, position, now_s):
        self.follow([KNUCKLE], [0.5], [[position]], now_s)

    def read(self, now_s):
        """In no particular order, and among other joints."""
        self._move(now_s)
        readings = [*self.positions.items(), ("conveyor", now_s)]
        return dict(random.Random(0).sample(readings, len(readings)))

    def _move(self, now_s):
        held = self.positions[KNUCKLE] >= ON_BEAKER
        self.positions |= {name: np.interp(now_s, *plan) for name, plan in self._plans.items()}
        self.positions[KNUCKLE] = min(self.positions[KNUCKLE], ON_BEAKER)
        if held != (self.positions[KNUCKLE] >= ON_BEAKER):
            self.grips.append(tip_m([self.positions[name] for name in ARM]))
