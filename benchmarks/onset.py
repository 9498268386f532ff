"""From the moment that a beaker begins to slip to the arm's standstill, stage by stage.

PYTHONPATH=test .venv/bin/python benchmarks/onset.py
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from campaign import observer
from campaign.campaign_cell import open_cell
from campaign.setups import SETUPS
from campaign.simulated_operator import SimulatedOperator
from tables import note, table

from labrobfail_supervisor.recordings.fields import time_ns

SLIPS = 10
STAGES = (
    "the first evidence",
    "the evidence that confirms it",
    "the stop is sent",
    "the gate has shut",
    "the arm has braked",
)


def moments_s(log: observer.Log, run_id: str, since_s: float) -> list[float]:
    """The onset, and then the end of each stage. Evidence is dated by its own stamp."""
    onset_s = next(at_s for at_s, each in log.joints if at_s > since_s and each.effort[2])
    found = [v for at_s, v in log.verdicts if v.run_id == run_id and at_s > onset_s]
    deciding = next(each for each in found if each.response == "emergency_stop")
    first = next(each for each in found if each.detector == deciding.detector)
    stop_s = next(at_s for at_s, _ in log.stops if at_s > onset_s)
    shut_s = next(at_s for at_s, gate in log.gates if at_s > onset_s and gate.motion == "stopped")
    moved_s = [m.at_s for m in observer.motions(log) if shut_s < m.at_s < shut_s + 1]
    evidence_s = [time_ns(each.header.stamp) * 1e-9 for each in (first, deciding)]
    note(f"decided by {deciding.detector}")
    return [onset_s, *evidence_s, stop_s, shut_s, max(moved_s, default=shut_s - 0.02) + 0.02]


if __name__ == "__main__":
    rows = []
    with TemporaryDirectory() as folder, open_cell(Path(folder), SETUPS[0], 0) as cell:
        operator = SimulatedOperator(cell, random.Random(0), thinking_s=0)
        for _ in range(SLIPS):
            operator.get_going("wet_wall")
            began_s, run_id = cell.log.gates[-1][0], cell.gate.run_id
            cell.wait(lambda: cell.gate.motion == "stopped", "the stop")
            cell.pause(1)
            rows.append(moments_s(cell.log, run_id, began_s))
    stages_ms = 1000 * np.diff(rows).T
    named = zip((*STAGES, "in all"), (*stages_ms, stages_ms.sum(axis=0)), strict=True)
    lines = ([name, f"{np.median(each):.0f}", f"{each.max():.0f}"] for name, each in named)
    table(["Until", "Median, ms", "Worst, ms"], lines)
