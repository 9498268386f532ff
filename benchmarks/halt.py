"""The time from killing or freezing a process to the arm's standstill, through real processes.

PYTHONPATH=test .venv/bin/python benchmarks/halt.py
"""

import signal
from itertools import product, starmap
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from cell import running_cell
from tables import table

from labrobfail_supervisor.core.signals import StepEvent

SPEEDS_RAD_S = (0.15, 0.25, 0.35, 0.4, 0.45)
BLOWS = {signal.SIGKILL: "killed", signal.SIGSTOP: "frozen"}


def halt_s(victim: str, number: int, speed_rad_s: float) -> float:
    with TemporaryDirectory() as folder, running_cell(Path(folder)) as cell:
        cell.start_sim()
        cell.wait_for(StepEvent, step_id="place_acid")
        return cell.strike_in_motion(victim, number, speed_rad_s)


def row(victim: str, number: int) -> list[str]:
    times_ms = [1000 * halt_s(victim, number, speed) for speed in SPEEDS_RAD_S]
    return [f"{victim} {BLOWS[number]}", f"{median(times_ms):.0f} ms", f"{max(times_ms):.0f} ms"]


if __name__ == "__main__":
    table(["Process", "Median", "Worst"], starmap(row, product(("supervisor", "executor"), BLOWS)))
