"""What people and accidents do to a bench, whatever the arm does. Some of it is harmless.

A disturbance comes before the run, or once the hand has gone some way towards the inspection of
the step that it threatens. That is a step that cannot be undone, if the protocol has one.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.reflex.nominal_plan import plan_protocol
from labrobfail_supervisor.execution.moves import Inspect, Reach
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol, Reagent
from labrobfail_supervisor.protocol.tolerances import aimed_at
from labrobfail_supervisor.sim import props
from labrobfail_supervisor.sim.faults.fault import STRAY, Cause, Disturbance, Fault, Site
from labrobfail_supervisor.sim.layout import Layout, root_of
from labrobfail_supervisor.sim.props import Prop, level

if TYPE_CHECKING:
    from labrobfail_supervisor.sim.bench import Bench

BEFORE_THE_RUN = 0.4
WAY_SHARES = (0.1, 0.95)
REACHING_S, REACH_M = 0.5, 0.5
DRAWS = 100
_LIQUIDS = (
    *((0.85, 0.9, 0.45), (0.75, 0.15, 0.55), (0.9, 0.5, 0.1), (0.15, 0.6, 0.3)),
    *((0.1, 0.35, 0.95), (0.7, 0.88, 0.95), (0.45, 0.25, 0.1)),
)
_AISLES = (((-1.0, 0.0, -0.8), (0, 1, 0)), ((0.4, -1.3, -0.8), (1, 0, 0)))
"""A point on the floor beyond the bench, and the way along."""
HELD_OUT = ("broken_glass", "cable")
"""No detector has been trained or tuned on these."""
HARMLESS = ("shadow", "passer_by", "light_change")


def _threatened(protocol: Protocol, index: int) -> bool:
    steps = protocol.steps
    grave = [number for number, step in enumerate(steps) if step.cannot_be_undone]
    aiming = [number for number, step in enumerate(steps) if aimed_at(step)]
    return index in (grave[:1] or aiming[-1:])


def _way_m(protocol: Protocol, index: int) -> float:
    """How far the hand goes in straight moves, up to that step's inspection."""
    plan = plan_protocol(protocol)[: index + 1]
    last = plan[-1].moves
    moves = [move for planned in plan[:-1] for move in planned.moves]
    moves += last[: next(n for n, move in enumerate(last) if isinstance(move, Inspect))]
    points_m = [plan[0].start.position_m]
    points_m += [move.pose.position_m for move in moves if isinstance(move, Reach)]
    return float(np.linalg.norm(np.diff(points_m, axis=0), axis=1).sum())


def _fault(
    site: Site,
    act: Callable[["Bench", float], None],
    prop: Prop | None = None,
    labware: str = "",
    stray: Reagent | None = None,
    may_precede: bool = True,
) -> Fault:
    """Labware is meddled with before the hand takes it."""
    steps, rng = site.protocol.steps[: site.index + 1], site.rng
    takings = (n for n, step in enumerate(steps) if step.skill in TAKING and step.object == labware)
    way_m = _way_m(site.protocol, next(takings, site.index)) * rng.uniform(*WAY_SHARES)
    after_m = 0.0 if may_precede and rng.random() < BEFORE_THE_RUN else way_m
    numbers = {"after_m": round(after_m, 3)} | ({"disturbed": labware} if labware else {})
    return Fault(disturbance=Disturbance(after_m, act, prop, stray), numbers=numbers)


def _loose_vessels(protocol: Protocol) -> list[str]:
    capped = {item.at for item in protocol.labware.values()}
    return [
        n for n, item in protocol.labware.items() if item.kind in CONTAINERS and n not in capped
    ]


def _standing_free(protocol: Protocol) -> list[str]:
    return [name for name in _loose_vessels(protocol) if protocol.labware[name].position_m]


def _sources(protocol: Protocol) -> list[str]:
    """The vessels with liquid that the protocol takes, or takes from."""
    used = {name for step in protocol.steps for name in (step.object, step.source)}
    items = protocol.labware
    return [n for n in items if n in used and items[n].kind in CONTAINERS and items[n].contents_ml]


def _remove(site: Site) -> Fault:
    name = str(site.rng.choice(_loose_vessels(site.protocol)))
    return _fault(site, _once(lambda bench: bench.take_away(name)), labware=name)


def _topple(site: Site) -> Fault:
    name = str(site.rng.choice(_standing_free(site.protocol)))
    item, layout = site.protocol.labware[name], Layout(site.protocol)
    ways = [level(bearing_rad) for bearing_rad in site.rng.uniform(0, 2 * np.pi, DRAWS)]
    way = next((w for w in ways if not layout.overlaps(name, item.height_m * w[:2])), ways[0])
    return _fault(site, _once(lambda bench: bench.knock_over(name, way)), labware=name)


def _swap(alike: bool, site: Site) -> Fault:
    """Another vessel of the same shape takes its place, with as much of another liquid."""
    name = str(site.rng.choice(_sources(site.protocol)))
    contents_ml = Counter(site.protocol.labware[name].contents_ml)
    colour = site.protocol.reagents[contents_ml.most_common(1)[0][0]].colour
    if not alike:
        others = [each for each in _LIQUIDS if np.abs(np.subtract(each, colour)).max() > 0.3]
        colour = others[site.rng.integers(len(others))]
    stray = Reagent(hazards=("corrosive",), colour=colour)
    act = _once(lambda bench: bench.refill(name, Counter({STRAY: contents_ml.total()})))
    return _fault(site, act, labware=name, stray=stray)


def _empty(site: Site) -> Fault:
    name = str(site.rng.choice(_sources(site.protocol)))
    return _fault(site, _once(lambda bench: bench.refill(name, Counter())), labware=name)


def _work_place_m(site: Site) -> Array:
    root = root_of(site.protocol, aimed_at(site.step) or site.step.object)
    return np.append(Layout(site.protocol).written_m[root], 0.0)


def _bare_spot_m(site: Site, radius_m: float) -> Array:
    """A place near the work that is clear of labware."""
    layout, work_m = Layout(site.protocol), _work_place_m(site)
    for number in range(DRAWS):
        distance_m = site.rng.uniform(0.05, 0.11 + 0.001 * number)
        spot_m = work_m + distance_m * level(site.rng.uniform(0, 2 * np.pi))
        if layout.gap_m(spot_m) > radius_m + 0.005:
            break
    return spot_m


def _left_at(site: Site, prop: Prop, spot_m: Array) -> Fault:
    return _fault(site, _once(lambda bench: bench.move_prop(spot_m)), prop)


def _foreign_object(site: Site) -> Fault:
    """Half of them are left on a pad that a step needs, if there is one."""
    items = site.protocol.labware
    taken = {item.at for item in items.values()}
    pads = [
        (*position_m, 0.0)
        for step in site.protocol.steps[site.index :]
        if step.skill in SETTING_DOWN and step.target and step.target not in taken
        if items[step.target].kind is LabwareKind.PAD
        if (position_m := items[step.target].position_m)
    ]
    on_pad = pads and site.rng.random() < 0.5
    spot_m = np.array(pads[0]) if on_pad else _bare_spot_m(site, 0.04)
    return _left_at(site, props.solid(site.rng), spot_m)


def _puddle(site: Site) -> Fault:
    radius_m, colour = site.strength * site.rng.uniform(0.022, 0.05), site.rng.choice(_LIQUIDS)
    return _left_at(site, props.puddle(colour, radius_m, site.rng), _bare_spot_m(site, radius_m))


def _stray(make: Callable[[np.random.Generator], Prop], site: Site) -> Fault:
    return _left_at(site, make(site.rng), _bare_spot_m(site, 0.03))


def _hand(site: Site) -> Fault:
    """It reaches in from a free edge of the bench, stays for some seconds, and leaves."""
    rng, bearing_rad = site.rng, site.rng.uniform(-1.7, 1.7)
    back, stay_s = level(bearing_rad), rng.uniform(2.5, 4.5)
    at_m = _work_place_m(site) + rng.uniform(0.05, 0.1) * back + rng.uniform(0.03, 0.12) * UP

    def act(bench: "Bench", since_s: float) -> None:
        out = max(1 - since_s / REACHING_S, (since_s - stay_s) / REACHING_S, 0.0)
        tremor_m = 0.006 * np.sin(since_s * np.array([3.1, 4.3, 2.3]))
        bench.move_prop(props.OUT_OF_SIGHT_M if out > 1 else at_m + out * REACH_M * back + tremor_m)

    return _fault(site, act, props.hand(bearing_rad, rng), may_precede=False)


def _passer_by(site: Site) -> Fault:
    """Somebody walks past beyond the bench, as one of the fixed cameras sees it."""
    rng = site.rng
    middle_m, onward = _AISLES[rng.integers(len(_AISLES))]
    velocity_m_s = np.multiply(onward, rng.choice([-1, 1]) * rng.uniform(0.4, 0.8))

    def act(bench: "Bench", since_s: float) -> None:
        bench.move_prop(middle_m + velocity_m_s * min(since_s - 2.0, 10.0))

    return _fault(site, act, props.person(rng), may_precede=False)


def _shadow(site: Site) -> Fault:
    """Somebody comes between the lamp and the bench, and stays there."""
    rng = site.rng
    at_m = _work_place_m(site) + rng.uniform(0, 0.2) * level(rng.uniform(0, 2 * np.pi))
    away, radius_m, depth = level(rng.uniform(0, 2 * np.pi)), rng.uniform(0.1, 0.25), rng.random()

    def act(bench: "Bench", since_s: float) -> None:
        middle_m = at_m + max(0.7 - 0.5 * since_s, 0.0) * away
        bench.appearance.shadow = (middle_m, radius_m, 0.25 + 0.2 * depth)

    return _fault(site, act, may_precede=False)


def _light_change(site: Site) -> Fault:
    rng = site.rng
    factor = rng.uniform(1.2, 1.45) ** rng.choice([-1, 1])
    tint = 1 + rng.uniform(-0.08, 0.08) * np.array([1, 0, -1])
    return _fault(site, _once(lambda bench: bench.appearance.scale_light(factor * tint)))


def _once(change: Callable[["Bench"], None]) -> Callable[["Bench", float], None]:
    return lambda bench, since_s: change(bench) if since_s == 0 else None


def _cause(
    name: str, draw: Callable[[Site], Fault], needs: Callable[[Protocol], object] = bool
) -> Cause:
    def fits(protocol: Protocol, index: int) -> bool:
        return _threatened(protocol, index) and bool(needs(protocol))

    return Cause(name, "disturbance", FailureType.PROTOCOL_VIOLATION, fits, draw)


CAUSES = (
    _cause("removed", _remove, _loose_vessels),
    _cause("toppled", _topple, _standing_free),
    _cause("swapped", partial(_swap, False), _sources),
    _cause("swapped_alike", partial(_swap, True), _sources),
    _cause("empty_source", _empty, _sources),
    _cause("foreign_object", _foreign_object),
    _cause("hand", _hand),
    _cause("puddle", _puddle),
    _cause("broken_glass", partial(_stray, props.broken_glass)),
    _cause("cable", partial(_stray, props.cable)),
    _cause("shadow", _shadow),
    _cause("passer_by", _passer_by),
    _cause("light_change", _light_change),
)
