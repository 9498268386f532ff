"""Every scenario with no fault, on seeds spread over the written bench and the four splits.

.venv/bin/python benchmarks/clean_runs.py FIRST_SEED SEEDS
"""

import os
import sys
from collections import Counter
from itertools import product

from tables import note, paragraph, rate

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import run_labelled
from labrobfail_supervisor.workers import in_processes

BENCHES = (None, *Split)


def run(case: tuple[str, int]) -> tuple[str, str]:
    """The scenario, and what went wrong. Even a minor failure counts."""
    scenario, seed = case
    split = BENCHES[seed % len(BENCHES)]
    try:
        trouble = run_labelled(Bench(load_scenario(scenario), seed, split=split)).reason
    except InputError as error:
        trouble = str(error)
    return scenario, trouble and f"seed {seed}, split {split}: {trouble}"


def main(first_seed: int, seeds: int) -> None:
    pairs = product(BUILT_IN, range(seeds))
    cases = [(scenario, first_seed + number) for number, (scenario, _) in enumerate(pairs)]
    outcomes, failures = [], Counter[str]()
    for scenario, trouble in in_processes(run, cases, len(os.sched_getaffinity(0))):
        outcomes.append(not trouble)
        if trouble:
            failures[scenario] += 1
            note(f"{scenario}, {trouble}")
    worst = seeds - max(failures.values(), default=0)
    paragraph(f"{rate(outcomes)} succeeded, and in the worst scenario {worst} of {seeds}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
