"""The same seeds with and without the supervisor, on the stepped clock.

.venv/bin/python benchmarks/closed_loop.py FIRST_SEED SEEDS
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from rates import rate

from labrobfail_supervisor.loop.simulate import simulate
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.supervision.config import read_config, sim_config_path

_MISSES = ("grasp_target_misalignment", "target_positioning_deviation")
KNOWN_TO_REFLEX = {
    "pick_place": (*_MISSES, "object_slippage"),
    "pour": (*_MISSES, "operation_position_error", "object_slippage"),
}


def both_ways(case: tuple[str, str, int]) -> list[dict[str, Any]]:
    scenario, fault, seed = case
    configs = (None, read_config(sim_config_path()))
    return [simulate(Bench(load_scenario(scenario), seed, fault), config) for config in configs]


def main(first_seed: int, seeds: int) -> None:
    print(
        "| Scenario | Fault | Succeeds alone | Succeeds supervised | Corrected | Stopped | Named |"
    )
    with ProcessPoolExecutor() as pool:
        for scenario, faults in KNOWN_TO_REFLEX.items():
            for fault in (NO_FAULT, *faults):
                cases = [(scenario, fault, first_seed + number) for number in range(seeds)]
                alone, watched = zip(*pool.map(both_ways, cases), strict=True)
                named = [[v["type"] for v in run["verdicts"][:1]] == [fault] for run in watched]
                cells = [
                    rate([run["success"] for run in alone]),
                    rate([run["success"] for run in watched]),
                    sum(run["corrections"] > 0 for run in watched),
                    sum(run["stopped"] for run in watched),
                    sum(named),
                ]
                print(f"| `{scenario}` | `{fault}` | {' | '.join(map(str, cells))} |", flush=True)
                for case, run in zip(cases, watched, strict=True):
                    if not run["success"] and fault != "object_slippage":
                        print(case, run["stop"], run["problems"], file=sys.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
