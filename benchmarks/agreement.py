"""Whether episodes end the same way as real ROS processes and on the stepped clock.

.venv/bin/python benchmarks/agreement.py SEED EPISODES
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tables import note, paragraph, rate

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.sim.faults import NO_FAULT, faults_of
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario

MOST_STEPS = 4


def gist(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "labrobfail_supervisor", *map(str, arguments), "--json"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    first = [verdict["type"] for verdict in summary["verdicts"][:1]]
    return {key: summary[key] for key in ("success", "stopped", "corrections")} | {"first": first}


def main(seed: int, episodes: int) -> None:
    """Each type in turn, and then no fault as often as is left; in the shorter scenarios."""
    rng, agreed = np.random.default_rng(seed), []
    protocols = [p for p in map(load_scenario, BUILT_IN) if len(p.steps) <= MOST_STEPS]
    for fault in [*FailureType, *[NO_FAULT] * episodes][:episodes]:
        name = rng.choice([p.name for p in protocols if fault in (NO_FAULT, *faults_of(p))])
        flags = ["--scenario", name, "--fault", fault, "--seed", rng.integers(2**31)]
        with TemporaryDirectory() as folder:
            live = gist("demo", *flags, "--video", Path(folder, "demo.mp4"))
        stepped = gist("simulate", *flags)
        agreed.append(live == stepped)
        note(*flags, live, "" if agreed[-1] else f"but stepped: {stepped}")
    paragraph(f"They agreed in {rate(agreed)}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
