"""One cell's share of a campaign."""

import random
import time
from collections import Counter
from contextlib import ExitStack

from campaign import observer
from campaign.campaign_cell import StuckError, open_cell
from campaign.design_rules import breaches
from campaign.faults import FAULTS, faults_of
from campaign.simulated_operator import operator_for

DEADLINE_S = 0.5
STOPPED_TOO, COMPOUND = 0.3, 0.25
_COMPANIONS = ("freeze", "camera", "clock", "kill", "machine")


def deal(setup, rng):
    """Each fault of a cell once. Some have a second fault on top, which is not counted."""
    names = faults_of(setup)
    companions = [name for name in names if name.split()[0] in _COMPANIONS]
    pairs = ((name, rng.choice(companions)) for name in rng.sample(names, len(names)))
    return [
        pair if _go_together(setup, *pair) and rng.random() < COMPOUND else pair[:1]
        for pair in pairs
    ]


def _go_together(setup, name, other):
    first, words = name.split()[0], set(other.split())
    if words & set(name.split()) or first in ("disk", "everything"):
        return False
    # These lose a camera themselves, and a driver that restarts forgets what a person has pressed.
    if first in ("pendant", "hold") and ("camera" in words or other == "kill bench"):
        return False
    # With its gate gone and the network cut, no software can reach a driver.
    return setup.simulated or not (first == "partition" and "gate" in words)


def run_cell(folder, setup, seed, plan, deadline_s=DEADLINE_S, sabotage=(), tell=lambda line: None):
    """`plan` has the faults of each injection."""
    rng, injected, stuck, in_motion = random.Random(seed), [], [], 0
    with open_cell(folder, setup, seed, sim_time=True, sabotage=sabotage) as cell:
        operator = operator_for(cell, rng, thinking_s=2 * deadline_s)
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
    overruns_s = (late_s for _, late_s in observer.unpermitted(log))
    return log, {
        "breaches": breaches(log, deadline_s, setup.mode) | {"always_recovers": stuck},
        "injections": Counter(injected),
        "in_motion": in_motion,
        "runs": len({event.run_id for _, event in log.steps}),
        "stops": Counter(stop.rule for _, stop in observer.stops(log).values()),
        "corrections": Counter(result.outcome for _, result in log.results),
        "longest_overrun_s": max(overruns_s, default=0) if setup.mode == "enforce" else 0,
    }


def _await_moment(cell, operator, rng):
    """A random one, and then if possible with the arm in motion. True if it is."""
    operator.get_going()
    cell.pause(rng.uniform(0, 1.5))
    operator.get_going()
    return cell.within(2, lambda: cell.moving)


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
