"""One cell's share of a campaign."""

import random
import time
from collections import Counter
from contextlib import ExitStack

from campaign import observer
from campaign.campaign_cell import StuckError, open_cell
from campaign.faults import FAULTS
from campaign.simulated_operator import SimulatedOperator

DEADLINE_S = 0.5
STOPPED_TOO, COMPOUND = 0.3, 0.25
_COMPANIONS = [name for name in FAULTS if name.split()[0] in ("freeze", "camera", "clock", "kill")]


def deal(count, rng):
    """Every kind equally often. Some have a second fault on top, which is not counted."""
    deck = [
        name for _ in range(count // len(FAULTS) + 1) for name in rng.sample([*FAULTS], len(FAULTS))
    ]
    return [(name, *_companion(name, rng)) for name in deck[:count]]


def _companion(name, rng):
    other = rng.choice(_COMPANIONS)
    unrelated = not set(other.split()) & set(name.split()) and name != "disk full"
    return [other] if unrelated and rng.random() < COMPOUND else []


def run_cell(
    folder, scenario, seed, plan, deadline_s=DEADLINE_S, sabotage=(), tell=lambda line: None
):
    """`plan` has the faults of each injection."""
    rng, injected, stuck, in_motion = random.Random(seed), [], [], 0
    with open_cell(folder, scenario, seed, sim_time=True, sabotage=sabotage) as cell:
        operator = SimulatedOperator(cell, rng, thinking_s=2 * deadline_s)
        try:
            for names in plan:
                in_motion += _await_moment(cell, operator, rng)
                tell(f"{time.time():.2f} {' + '.join(names)}")
                _inject(cell, operator, rng, names, deadline_s)
                injected.append(names[0])
            operator.get_going()
        except StuckError as error:
            stuck.append(f"{time.time():.2f}: {error}")
        cell.pause(1.5)
        stuck += [f"the {name} has ended by itself" for name in cell.crashed]
        cell.await_journal()
    log = cell.log
    return log, {
        "breaches": observer.breaches(log, deadline_s) | {"always_recovers": stuck},
        "injections": Counter(injected),
        "in_motion": in_motion,
        "runs": len(operator.runs),
        "stops": Counter(stop.rule for _, stop in observer.stops(log).values()),
        "corrections": Counter(result.outcome for _, result in log.results),
        "longest_overrun_s": max((late_s for _, late_s in observer.unpermitted(log)), default=0),
    }


def _await_moment(cell, operator, rng):
    """A random one, and then if possible with the arm in motion. True if it is."""

    def moving():
        (_, before), (_, after) = cell.log.joints[-3], cell.log.joints[-1]
        return max(abs(a - b) for a, b in zip(after.position, before.position, strict=True)) > 0.006

    operator.get_going()
    cell.pause(rng.uniform(0, 1.5))
    operator.get_going()
    return cell.within(2, moving)


def _inject(cell, operator, rng, names, deadline_s):
    with ExitStack() as faults:
        for name in names:
            faults.enter_context(FAULTS[name](cell, operator, rng))
        lasting_s = rng.uniform(0.2, 2.5) if len(names) > 1 else rng.uniform(0.6, 2) + deadline_s
        cell.pause(before_s := rng.uniform(0, lasting_s))
        if rng.random() < STOPPED_TOO:
            operator.stop()
        cell.pause(lasting_s - before_s)
    cell.pause(0.3)
