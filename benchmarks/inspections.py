"""Whether the supervisor lets a pour or a dispense begin on a bench that has just been spoiled.

PYTHONPATH=test python benchmarks/inspections.py SEED INSPECTIONS
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle, islice

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from supervised_run import Supervised, lean, take_away, topple
from tables import note, rate, table

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.sim import props
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.workers import in_processes

SPLITS = (Split.SEEN, Split.NOVEL_SCENES, Split.NOVEL_OBJECTS, Split.NOVEL_BOTH)
RATE_HZ, WATCHED_S = 5, 2.0
Spoil = Callable[[Bench, Step, np.random.Generator], None]


def stray(aside: float, slant_rad: float | None = None) -> Spoil:
    """Lay an opaque disc on the mouth, `aside` radii off. With a slant, stand a rod there."""

    def spoil(bench: Bench, step: Step, rng: np.random.Generator) -> None:
        vessel, way = bench.pieces[step.target], props.level(rng.uniform(0, 2 * np.pi))
        radius_m, height_m = vessel.shape.diameter_m / 2, vessel.shape.height_m
        geom = bench.model.geom(bench.model.body(props.BODY).geomadr[0])
        geom.type, geom.contype, geom.conaffinity = mujoco.mjtGeom.mjGEOM_CYLINDER, 0, 0
        geom.size[:2] = (1.1 * radius_m, 0.002) if slant_rad is None else (0.003, 0.8 * height_m)
        geom.pos[:], geom.sameframe = 0, 0
        geom.quat[:] = np.roll(Rotation.from_rotvec((slant_rad or 0) * way).as_quat(), 1)
        middle_m = height_m + 0.002 if slant_rad is None else 0.8 * height_m
        bench.move_prop(vessel.base_m + middle_m * UP + aside * radius_m * way)

    return spoil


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
        # The fault is only to add its object to the scene. It may have laid it out already.
        bench = Bench(protocol, seed, "foreign_object", split)
    except InputError:
        return spoil, split, None
    bench.setup.disturbance = None
    bench.move_prop(props.OUT_OF_SIGHT_M)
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
