"""An executor of your own behind the gate. The lines marked `# gate` are what it adds.

Start a supervisor, and then:

    python examples/own_executor.py enforce

Its arm is only a position that it prints. Put your own in place of `Arm`.
"""

import sys
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.gate import Aborted, Gate, Redo  # gate

STEPS = {"reach_rack": (0.4, 0.0, 0.2), "load_rack": (0.4, 0.0, 0.1), "retreat": (0.3, 0.0, 0.3)}
STRIDE_M, PERIOD_S = 0.002, 0.02


class Arm:
    def __init__(self) -> None:
        self.tip_m = np.array([0.3, 0.0, 0.3])

    def move_to(self, goal_m: NDArray[np.float64]) -> None:
        while True:
            gate.wait()  # gate: a real arm brakes first, unless gate.allowed
            way_m = goal_m + gate.offset.translation_m - self.tip_m  # gate: with the corrections
            if (distance_m := np.linalg.norm(way_m)) < 1e-6:
                return
            self.tip_m += way_m * min(STRIDE_M / distance_m, 1.0)
            time.sleep(PERIOD_S)

    def move_by(self, translation_m: Sequence[float], rotation_rad: Sequence[float]) -> None:
        """Make a correction. Once this returns, the gate adds it to `gate.offset`."""
        if any(rotation_rad):
            raise ValueError("this arm cannot turn its tool")
        # The tip has the earlier corrections in it, and `move_to` adds them again.
        self.move_to(self.tip_m - gate.offset.translation_m + translation_m)
        print(f"shifted by {translation_m} m", flush=True)


def do(step: str) -> None:
    try:
        gate.step(step)  # gate
        arm.move_to(np.array(STEPS[step]))
        gate.inspect(allow_blind=True)  # gate
        print(f"{step}: at {arm.tip_m.round(3).tolist()} m", flush=True)
    except Redo as redo:  # gate: a regrasp or an operator's choice, perhaps of the step before
        for again in dict.fromkeys([redo.step_id, step]):
            do(again)
    except Aborted as abort:  # gate
        sys.exit(str(abort))


if __name__ == "__main__":
    arm, mode = Arm(), sys.argv[1] if sys.argv[1:] else "shadow"
    with Gate(mode=mode, move_tool=arm.move_by) as gate:  # gate
        for name in STEPS:
            do(name)
