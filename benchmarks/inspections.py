"""Whether the supervisor lets a pour or a dispense begin on a bench that has just been spoiled.

PYTHONPATH=test python benchmarks/inspections.py SEED INSPECTIONS
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
from supervised_run import Supervised, bench_with_stray, lean, put_stray, take_away, topple
from tables import note, rate, table

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.workers import in_processes

SPLITS = (Split.SEEN, Split.NOVEL_SCENES, Split.NOVEL_OBJECTS, Split.NOVEL_BOTH)
RATE_HZ, WATCHED_S = 5, 2.0
Spoil = Callable[[Bench, Step, np.random.Generator], None]


def stray(aside: float, slant_rad: float | None = None) -> Spoil:
    return lambda bench, step, rng: put_stray(
        bench, step.target, aside, rng.uniform(0, 2 * np.pi), slant_rad
    )


SPOILS: dict[str, Spoil] = {
    "good": lambda bench, step, rng: None,
    "receiver absent": lambda bench, step, rng: take_away(bench, step.target),
    "receiver toppled": lambda bench, step, rng: topple(bench, step.target, rng.uniform(0, 6.3)),
    "receiver under an opaque lid": stray(aside=0),
    "receiver half covered": stray(aside=1.1),
    "rod upright in the receiver": stray(aside=0.4, slant_rad=0),
    "rod slanting in the receiver": stray(aside=0, slant_rad=0.35),
    "source leaning by 23 to 40°": lambda bench, step, rng: lean(
        bench, bench.gripped, rng.uniform(0.4, 0.7)
    ),
}


def first_irreversible(protocol: Protocol) -> Step | None:
    step = next((step for step in protocol.steps if step.cannot_be_undone), None)
    return step if step and protocol.index_of(step.id) <= 2 else None


def acts(case: tuple[str, int, Split, str]) -> tuple[str, Split, bool | None]:
    """Whether the step begins to act, and for a good one with no alarm. None if it is not tried."""
    scenario, seed, split, spoil = case
    step = first_irreversible(protocol := load_scenario(scenario))
    try:
        bench = bench_with_stray(protocol, seed, split)
    except InputError:
        return spoil, split, None
    if step.target not in bench.vessels:
        return spoil, split, None
    with Supervised(bench, RATE_HZ) as cell:
        try:
            cell.until(step.id, Phase.INSPECT)
        except AssertionError as error:
            note(*case, error)
            return spoil, split, False if spoil == "good" else None
        cell.messages.clear()
        SPOILS[spoil](bench, step, np.random.default_rng(seed))
        cell.run(WATCHED_S)
    events = (each for each in cell.messages if isinstance(each, StepEvent))
    acted = any((each.step_id, each.phase) == (step.id, Phase.ACT) for each in events)
    return spoil, split, acted and not (spoil == "good" and cell.alarms)


def main(seed: int, inspections: int) -> None:
    names = [name for name in BUILT_IN if first_irreversible(load_scenario(name))]
    cases = [
        (name, seed + number, SPLITS[number * len(SPLITS) // inspections], spoil)
        for number, name in enumerate(islice(cycle(names), inspections))
        for spoil in SPOILS
    ]
    wrong = defaultdict[tuple[str, bool], list[bool]](list)
    for spoil, split, acted in in_processes(acts, cases, len(os.sched_getaffinity(0))):
        if acted is not None:
            wrong[spoil, split in SPLITS[2:]].append(acted != (spoil == "good"))
    rows = (
        [f"{spoil}, {'held' if spoil == 'good' else 'passed'}"]
        + [rate(wrong[spoil, novel]) for novel in (False, True)]
        for spoil in SPOILS
    )
    table(["Wrong result", "Familiar glassware", "Unfamiliar glassware"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
