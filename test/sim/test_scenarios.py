from collections import Counter

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.execution.planner import rehearsed
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults import faults_of
from labrobfail_supervisor.sim.ground_truth import shortfalls
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import run_labelled

ALL = {name: load_scenario(name) for name in BUILT_IN}


def total_ml(bench):
    liquids = [part for piece in bench.pieces.values() for part in (piece.liquid, piece.puddle)]
    return sum(liquid.volume_ml for liquid in liquids + [t.film for t in bench.tools.values()])


def essence(protocol):
    """The skills, and the kinds and states that they act on; no names, places or colours."""

    def what(name):
        item = protocol.labware.get(name)
        return item and (item.kind, item.open, item.switched_on, what(item.at))

    return tuple((s.skill, *map(what, (s.object, s.source, s.target))) for s in protocol.steps)


def test_there_are_seventy_that_differ_in_more_than_place_and_colour():
    assert len(set(map(essence, ALL.values()))) >= 70
    assert sum(len(protocol.steps) >= 5 for protocol in ALL.values()) >= 10
    assert all(protocol.name == name and protocol.goal for name, protocol in ALL.items())
    assert {s.skill for p in ALL.values() for s in p.steps} == SKILLS.keys() - {"inspect"}
    assert {item.kind for p in ALL.values() for item in p.labware.values()} == set(LabwareKind)


def test_each_type_can_strike_at_least_five():
    counts = Counter(kind for protocol in ALL.values() for kind in faults_of(protocol))
    assert min(counts[kind] for kind in FailureType) >= 5


def with_the_repetitive_ones_marked():
    """Those that are left still have every skill on every kind of labware that it meets."""

    def uses(name):
        steps = essence(ALL[name])
        return {(skill, n, it[0]) for skill, *its in steps for n, it in enumerate(its) if it}

    left, kept = set().union(*map(uses, ALL)), set()
    while left:
        kept.add(best := max(ALL, key=lambda name: len(uses(name) & left) / len(ALL[name].steps)))
        left -= uses(best)
    for seed, name in enumerate(ALL):
        yield pytest.param(seed, name, marks=[] if name in kept else pytest.mark.long)


@pytest.mark.parametrize(("seed", "name"), list(with_the_repetitive_ones_marked()))
def test_with_no_fault_it_meets_its_goal_and_conserves_liquid(seed, name):
    bench = Bench(ALL[name], seed, split=[None, *Split][seed % 5])
    before_ml = total_ml(bench)
    assert shortfalls(bench), "an arm that does nothing must not meet the goal"
    label = run_labelled(bench)
    assert (label.goal_met, label.reason) == (True, "")
    assert total_ml(bench) == pytest.approx(before_ml)


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("pour", "copper_sulfate: 80}}", "copper_sulfate: 40}}", "ml of copper_sulfate, not 40"),
        ("fill_flask", "buffer: 70}}\n", "buffer: 70}, mixed: true}\n", "has not been mixed"),
        ("load_hotplate", "{at: hotplate}", "{heated_s: 60}", "was heated for"),
        ("open_drawer", "{open: true}", "{open: false}", "drawer is not shut"),
    ],
)
def test_a_goal_that_the_steps_do_not_reach_is_missed(name, old, new, problem):
    steps, goal = BUILT_IN[name].read_text().split("goal:")
    bench = Bench(parse(Protocol, f"{steps}goal:{goal.replace(old, new)}", ""), 0)
    with pytest.raises(InputError, match=problem):
        run_labelled(bench)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("stir_beaker", "copper_sulfate: 60, water: 190", "water: 10", "too little in 'beaker'"),
        ("draw_sample", "source: beaker", "source: beaker, volume_ml: 9", "at most its stroke_ml"),
        ("draw_sample", "source: beaker", "source: beaker, target: beaker", "either a 'source'"),
        ("stir_beaker", "skill: insert", "skill: place", "must be a pad, hotplate, balance"),
        ("start_balance", "skill: press", "skill: open", "must be a cabinet or drawer"),
        ("rack_tube", "slot: 3", "slot: 2", "'blank_tube' stands there"),
        ("fetch_bottle", "skill: open", "skill: wait", "'cabinet' is shut"),
        ("pick_place", "[0.5, 0.13]", "[0.79, 0.45]", "step 'place_acid': the arm cannot reach"),
    ],
)
def test_a_protocol_that_cannot_be_run_is_refused_with_the_reason(name, old, new, message):
    with pytest.raises(InputError, match=message):
        rehearsed(parse(Protocol, BUILT_IN[name].read_text().replace(old, new, 1), ""))
