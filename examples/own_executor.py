"""An executor of your own behind the gate. The lines marked `# gate` are what it adds.

Start a supervisor, and then:

    python examples/own_executor.py enforce

Its arm is only a position that it prints. Put your own in place of `Arm`.
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.gate import Aborted, Gate, Redo, Remedy  # gate

STEPS = {"reach_rack": (0.4, 0.0, 0.2), "load_rack": (0.4, 0.0, 0.1), "retreat": (0.3, 0.0, 0.3)}
STRIDE_M, PERIOD_S = 0.002, 0.02


class Arm:
    def __init__(self) -> None:
        self.tip_m = np.array([0.3, 0.0, 0.3])
        self.offset_m = np.zeros(3)

    def move_to(self, goal_m: NDArray[np.float64]) -> None:
        while (distance_m := np.linalg.norm(way_m := goal_m + self.offset_m - self.tip_m)) > 1e-6:
            if not gate.allowed:  # gate
                gate.wait()  # gate: a real arm brakes first
                continue  # gate
            self.tip_m += way_m * min(STRIDE_M / distance_m, 1.0)
            time.sleep(PERIOD_S)

    def shift(self, remedy: Remedy) -> None:
        """A correction. What it changes holds for the rest of the step."""
        if remedy.frame != "base":
            raise ValueError("this arm knows only the base frame")
        here_m = self.tip_m - self.offset_m
        self.offset_m += remedy.translation_m
        self.move_to(here_m)
        print(f"shifted by {remedy.translation_m} m", flush=True)


def do(step: str) -> None:
    try:
        gate.step(step)  # gate
        arm.offset_m[:] = 0
        arm.move_to(np.array(STEPS[step]))
        gate.inspect(allow_blind=True)  # gate
        print(f"{step}: at {arm.tip_m.round(3).tolist()} m", flush=True)
    except Redo as redo:  # gate: an operator's choice after a stop, perhaps of the step before
        for again in dict.fromkeys([redo.step_id, step]):
            do(again)
    except Aborted as abort:  # gate
        sys.exit(str(abort))


if __name__ == "__main__":
    arm, mode = Arm(), sys.argv[1] if sys.argv[1:] else "shadow"
    with Gate(mode=mode, corrections={"shift": arm.shift}) as gate:  # gate
        for name in STEPS:
            do(name)
