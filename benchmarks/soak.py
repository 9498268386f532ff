"""Back-to-back runs through real processes: do they leak, and do they hold for no cause?

PYTHONPATH=test .venv/bin/python benchmarks/soak.py [--minutes 120] [--seed 0]

The visual detector is `taught`, which first learns from good runs in the same cell.
"""

import argparse
import random
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, pairwise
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
from tables import note, paragraph, table

from labrobfail_supervisor.api import teach
from labrobfail_supervisor.datagen.recording import RecordedEpisode
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import SIZE
from labrobfail_supervisor.sim.scenario import load_scenario

PARTS, TAUGHT, FPS = 6, 20, 10
GAUGES = ("Memory, MB", "Threads", "Open files")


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


def taught_model(folder: Path, seed: int) -> Path:
    """The runs' seeds are above any that the operator draws."""
    for number in range(10**6, 10**6 + TAUGHT):
        bench = Bench(load_scenario(SETUPS[0].arm), number, look=seed)
        for name, content in RecordedEpisode(bench, str(number), FPS, SIZE).files().items():
            write_atomically(folder / name, content)
    teach(folder / "episodes", folder / "model")
    return folder / "model"


def soak(folder: Path, minutes: float, seed: int) -> bool:
    """Return whether no rule was broken."""
    setup = replace(SETUPS[0], taught=str(taught_model(folder / "teaching", seed)))
    readings = defaultdict(list)
    with open_cell(folder, setup, seed) as cell:
        operator = SimulatedOperator(cell, random.Random(seed), thinking_s=2 * DEADLINE_S)
        until_s = time.monotonic() + 60 * minutes
        while time.monotonic() < until_s:
            operator.get_going()
            cell.within(5, lambda: cell.gate.motion == "stopped" or not cell.gate.run_id)
            for name, gauges in read_gauges(cell).items():
                readings[name].append(gauges)
        cell.pause(1.5)
        cell.await_journal()
    finished = {each.run_id for _, each in cell.log.steps if each.phase == "finished"}
    holds = holds_without_cause(cell.log, operator.runs)
    broken = [*chain(*breaches(cell.log, DEADLINE_S, "enforce").values())]
    note(*holds, *broken)
    paragraph(
        f"In {minutes:g} minutes and {len(operator.runs)} runs, the count of holds and stops "
        f"without a cause was {len(holds)}, and that of broken rules {len(broken)}."
    )
    ended = Counter(operator.runs[run_id] for run_id in finished)
    faults = Counter(operator.runs.values()).items()
    table(["Fault", "Runs", "Finished"], ([f"`{f}`", runs, ended[f]] for f, runs in sorted(faults)))
    rows = ([name, *map(course, np.transpose(each))] for name, each in readings.items())
    table(["First, highest and last", *GAUGES], rows)
    return not broken


def course(readings: np.ndarray) -> str:
    medians = [np.median(part) for part in np.array_split(readings, PARTS)]
    return f"{medians[0]:.0f}, {max(medians):.0f}, {medians[-1]:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=120)
    parser.add_argument("--seed", type=int, default=0)
    with TemporaryDirectory() as scratch:
        sys.exit(not soak(Path(scratch), **vars(parser.parse_args())))
