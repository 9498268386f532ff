"""Back-to-back runs through real processes: do they leak, and do they hold for no cause?

PYTHONPATH=test .venv/bin/python benchmarks/soak.py [--minutes 30] [--seed 0]
"""

import argparse
import json
import random
import sys
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from campaign import observer
from campaign.campaign_cell import CampaignCell, open_cell
from campaign.design_rules import breaches
from campaign.run import DEADLINE_S
from campaign.setups import SETUPS
from campaign.simulated_operator import SimulatedOperator

PARTS = 6
GAUGES = ("memory_mb", "threads", "open_files")


def read_gauges(cell: CampaignCell) -> dict[str, tuple[float, ...]]:
    processes = {name: psutil.Process(child.popen.pid) for name, child in cell.children.items()}
    return {
        name: (each.memory_info().rss / 1e6, each.num_threads(), each.num_fds())
        for name, each in processes.items()
    }


def holds_without_cause(log: observer.Log, faults: dict[str, str]) -> list[str]:
    """Each time that the gate shuts during a run, but for a failure found in a run with a fault."""
    found_s = defaultdict(list)
    for at_s, verdict in log.verdicts:
        if verdict.response in ("correct", "stop", "emergency_stop"):
            found_s[verdict.run_id].append(at_s)
    return [
        f"{at_s:.2f}: {gate.motion}: {gate.reason}"
        for (_, before), (at_s, gate) in pairwise(log.gates)
        if before.motion == "running" != gate.motion and before.run_id and gate.run_id
        if faults[gate.run_id] == "none"
        or (gate.motion == "holding" and not gate.reason.startswith("stopped"))
        or not any(abs(at_s - each_s) < 1 for each_s in found_s[gate.run_id])
    ]


def soak(minutes: float, seed: int) -> dict:
    readings = defaultdict(list)
    with TemporaryDirectory() as folder, open_cell(Path(folder), SETUPS[0], seed) as cell:
        operator = SimulatedOperator(cell, random.Random(seed), thinking_s=2 * DEADLINE_S)
        until_s = time.monotonic() + 60 * minutes
        while time.monotonic() < until_s:
            operator.get_going()
            cell.within(5, lambda: cell.gate.motion == "stopped" or not cell.gate.run_id)
            for name, gauges in read_gauges(cell).items():
                readings[name].append(gauges)
            print(f"{until_s - time.monotonic():5.0f} s to go", end="\r", file=sys.stderr)
        cell.pause(1.5)
        cell.await_journal()
    finished = {each.run_id for _, each in cell.log.steps if each.phase == "finished"}
    return {
        "runs": Counter(operator.runs.values()),
        "finished": Counter(operator.runs[run_id] for run_id in finished),
        "holds_without_cause": holds_without_cause(cell.log, operator.runs),
        "breaches": breaches(cell.log, DEADLINE_S, "enforce"),
        f"medians_of_{PARTS}_parts": {
            name: {
                gauge: [round(np.median(part), 1) for part in np.array_split(column, PARTS)]
                for gauge, column in zip(GAUGES, np.transpose(rows), strict=True)
            }
            for name, rows in readings.items()
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    print(json.dumps(report := soak(**vars(parser.parse_args()))))
    sys.exit(len(report["holds_without_cause"]) > 1 or any(report["breaches"].values()))
