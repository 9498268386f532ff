"""Disturbances of the bench, and the labels that follow from them."""

import mujoco
import numpy as np
import pytest

from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults import any_fault, disturbances_of
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.labelling import run_labelled

DISCARD = load_scenario("discard_acid")


@pytest.mark.parametrize(
    ("fault", "reason", "harm"),
    [
        ("removed", "is not on the bench", None),
        ("toppled", "has been knocked over", "toppled"),
        ("swapped", "a liquid that the protocol does not have", "contamination"),
        ("empty_source", "is missing", None),
        ("puddle", "a puddle is in the work area", "spill"),
        ("hand", "a person's hand is in the work area", "person"),
    ],
)
def test_a_disturbance_is_labelled_from_its_moment_and_by_what_follows(fault, reason, harm):
    label = run_labelled(bench := Bench(DISCARD, 2, fault))
    assert reason in label.reason
    assert label.onset_s == pytest.approx(max(bench.disturbed_s, 0.5), abs=0.5)
    assert not label.goal_met
    assert harm is None or harm in label.harms


def test_somebody_far_behind_is_no_failure():
    label = run_labelled(bench := Bench(load_scenario("pick_beaker"), 2, "passer_by"))
    assert (label.failure_type, bench.disturbed_s > 0) == (None, True)


def test_some_come_before_the_run_and_some_during_it():
    starts_m = [Bench(DISCARD, seed, "puddle").fault.disturbance.after_m for seed in range(8)]
    assert min(starts_m) == 0 < max(starts_m)


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_left_inside_an_instrument(seed):
    bench = Bench(load_scenario("stop_hotplate"), seed, "foreign_object")
    bench.fault.disturbance.act(bench, 0.0)
    mujoco.mj_forward(bench.model, bench.data)
    bodies = [bench.model.body(name).id for name in ("prop", "labware/hotplate")]
    prop, hotplate = (np.flatnonzero(bench.model.geom_bodyid == body) for body in bodies)
    gaps_m = [mujoco.mj_geomDistance(bench.model, bench.data, *prop, g, 1, None) for g in hotplate]
    assert min(gaps_m) > 0


def test_the_seeds_take_every_disturbance_in_turn():
    drawn = {any_fault("disturbances", DISCARD, seed) for seed in range(13)}
    assert drawn == set(disturbances_of(DISCARD))
    assert "empty_source" not in disturbances_of(load_scenario("start_hotplate"))
