"""`reflex` with a bench that is disturbed, and with one that only looks it."""

import numpy as np
import pytest
from supervised_run import Supervised

from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.detectors.reflex.background import Background
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.props import OUT_OF_SIGHT_M
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split

PICK_PLACE = load_scenario("pick_place")


def test_a_hand_holds_the_arm_until_it_has_gone():
    bench = Bench(load_scenario("pick_beaker"), 1, "hand")
    with Supervised(bench) as cell:
        cell.run()
    assert {alarm.reason for alarm in cell.alarms} == {
        "something is in the work area that should not be"
    }
    assert (cell.stop, bench.gripped) == (None, "buffer_beaker")
    assert bench.beside_person_s < 1


def test_a_plain_sleeve_is_not_learnt_as_the_bench_and_leaves_nothing_behind():
    rng = np.random.default_rng(0)
    bench = (np.array([130, 200, 115]) * rng.uniform(0.6, 1, (48, 96, 1))).astype(np.float32)
    bench[20:26, 14:20] = 200, 60, 40
    sleeved = bench.copy()
    sleeved[8:, 10:30] = 40, 60, 130
    sleeved[20:26, 14:20] = 52, 80, 46  # A fold that looks like the bench in shadow.
    area, arm = np.ones((48, 96), bool), np.zeros((48, 96), bool)
    arm[:12], arm[:, 26:34] = True, True
    background = Background(bench)
    background.changes(bench, area, arm, ~area)
    for _ in range(20):
        assert background.changes(sleeved, area, arm, ~area)[12:, 10:26].mean() > 0.8
    assert not background.changes(bench, area, arm, ~area).any()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("swapped", "does not look like sulfuric_acid"),
        ("empty_source", "is empty"),
        ("removed", "is not standing in its place"),
    ],
)
def test_a_wrong_source_is_not_picked_up(fault, words):
    with Supervised(bench := Bench(PICK_PLACE, 2, fault), rate_hz=5) as cell:
        cell.run(4.5)
    assert any(words in alarm.reason for alarm in cell.alarms)
    assert not bench.mechanisms.done["lifted", "acid_beaker"]


def test_a_pour_that_is_held_when_its_source_is_empty_comes_in_again():
    with Supervised(Bench(load_scenario("dilution"), 1210, "none"), rate_hz=5) as cell:
        cell.until("pour_stock", "act").run(4)
        wire = cell.episode.wire
        cell.episode.wire = lambda message: None if isinstance(message, Permit) else wire(message)
        cell.until("pour_stock", "approach").episode.wire = wire
        cell.until("pour_stock", "act")
    assert cell.alarms == []


@pytest.mark.parametrize(("poured_s", "away_s"), [(1.2, 0.4), (2.5, 0.4), (2.5, 3)])
def test_a_supervisor_that_starts_in_mid_pour_lets_it_turn_upright_and_go_on(poured_s, away_s):
    with Supervised(Bench(load_scenario("pour"), 0, "none")) as cell:
        cell.until("pour_stock", "act").run(poured_s)
        cell.restart_supervisor(after_s=away_s)
        cell.until("pour_stock", "approach").until("pour_stock", "act")
    assert (cell.stop, cell.corrections) == (None, [])


def test_a_supervisor_that_starts_as_a_beaker_is_let_go_looks_for_it_in_its_new_place():
    with Supervised(Bench(load_scenario("cool_and_weigh"), 1066, "none"), rate_hz=5) as cell:
        cell.until("place_beaker", "leave").restart_supervisor(after_s=0.4)
        cell.until("press_balance", "act")
    assert cell.stop is None


@pytest.mark.parametrize("fault", ["shadow", "light_change"])
def test_what_is_harmless_passes(fault):
    with Supervised(bench := Bench(load_scenario("pick_beaker"), 1, fault), rate_hz=5) as cell:
        cell.run()
    assert (cell.alarms, bench.disturbed_s is not None) == ([], True)


@pytest.mark.parametrize(
    ("name", "seed", "split"),
    [
        pytest.param("lay_cap_aside", 178902525251097, Split.NOVEL_CELLS, id="pad off its place"),
        pytest.param("dispense_from_bottle", 1067334012021, Split.NOVEL_CELLS, id="shaded pad"),
        pytest.param("pick_beaker", 15401646033860, Split.NOVEL_CELLS, id="dye in bright light"),
        pytest.param("pipette_from_vial", 59802934454869, Split.SEEN, id="clutter at the edge"),
        pytest.param("clean_tip", 187327783643017, Split.SEEN, id="clutter by the way in"),
    ],
)
def test_a_good_bench_passes_its_first_inspection(name, seed, split):
    with Supervised(Bench(protocol := load_scenario(name), seed, "none", split)) as cell:
        cell.until(protocol.steps[0].id, "act")
    assert cell.alarms == []


@pytest.mark.parametrize(
    ("name", "seed", "fault", "split", "words"),
    [
        ("close_cabinet", 792669665058, "foreign_object", Split.SEEN, "is in the work area"),
        ("load_hotplate", 577209973496, "puddle", Split.NOVEL_CELLS, "is close to the labware"),
    ],
)
def test_what_lies_beside_large_labware_keeps_the_arm_held(name, seed, fault, split, words):
    with Supervised(Bench(load_scenario(name), seed, fault, split), rate_hz=5) as cell:
        cell.run(5.5)
        assert cell.episode.executor.commander.stream is None
    assert cell.alarms
    assert all(words in alarm.reason for alarm in cell.alarms)


ON_A_PAD = Protocol.model_validate(
    {
        "name": "pad",
        "reagents": {"dye": {"colour": [0.9, 0.1, 0.1]}},
        "labware": {
            "flask": {"kind": "flask", "position_m": [0.48, -0.17], "contents_ml": {"dye": 50}},
            "mat": {"kind": "pad", "position_m": [0.5, 0.1], "diameter_m": 0.12},
        },
        "steps": [
            {"id": "pick", "skill": "pick", "object": "flask"},
            {"id": "put", "skill": "place", "object": "flask", "target": "mat"},
        ],
    }
)


def test_a_box_of_the_benchs_colour_on_a_pad_holds_the_arm_until_it_is_taken_away():
    with Supervised(bench := Bench(ON_A_PAD, 2, "foreign_object"), rate_hz=5) as cell:
        cell.run(4)
        assert (bool(cell.alarms), bench.gripped) == (True, "")
        bench.move_prop(OUT_OF_SIGHT_M)
        cell.until("put", "act")


@pytest.mark.long
def test_oil_is_still_oil_when_the_light_is_turned_up():
    bench = Bench(load_scenario("pour_on_balance"), 219979207511724, "light_change")
    with Supervised(bench) as cell:
        cell.run()
    assert cell.alarms == []


@pytest.mark.long
def test_a_notebook_that_a_door_half_hides_is_not_placed_beside_the_pad():
    with Supervised(Bench(load_scenario("fetch_bottle"), 69860369648508, "shadow")) as cell:
        cell.run(16)
    assert cell.alarms == []
