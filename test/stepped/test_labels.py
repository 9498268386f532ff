# ruff: noqa: E501
"""Every cause of failure, run in the physics: its label, and whether its correction is right."""

from dataclasses import replace

import numpy as np
import pytest

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults import CAUSES, draw_fault
from labrobfail_supervisor.sim.labels import UnexplainedError
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import is_rescued, run_labelled

CASES = [
    line.split()
    for line in """
misplaced_object    pick_flask      0 grasp_target_misalignment    recoverable  -        shift
misplaced_seat      pick_place      0 target_positioning_deviation recoverable  -        shift
misplaced_workplace fill_flask      0 operation_position_error     critical     spill    shift
wet_wall            pick_place      0 object_slippage              catastrophic cracked  -
scaled_physics      pick_bottle     0 object_slippage              critical     -        -
grasp_noise         uncap_bottle    1 grasp_target_misalignment    recoverable  -        shift
seat_noise          load_balance    0 target_positioning_deviation recoverable  -        shift
work_noise          open_drawer     0 operation_position_error     recoverable  -        shift
rotation_noise      move_cylinder   1 pose_control_error           recoverable  -        rotate
weak_grip           pick_tube       0 gripper_control_failure      recoverable  -        regrasp
weak_grip           open_cabinet    0 gripper_control_failure      recoverable  -        redo_step
stall               open_drawer     0 incomplete_trajectory        recoverable  - finish_motion
shallow_stir        stir_beaker     0 protocol_violation           recoverable  -        shift
reversed_steps      warm_up         0 sequence_reversal            minor        -        go_to_step
reversed_steps  acid_into_water 0 sequence_reversal catastrophic incompatible_mixture    go_to_step
skipped_step        fetch_bottle    0 step_omission           catastrophic collision     go_to_step
left_open           shut_down       0 improper_handling            recoverable  -        go_to_step
wrong_object        pick_tube       0 protocol_violation           recoverable  -        pick_object
wrong_vessel        pipette_to_tube 0 protocol_violation           recoverable  -        redo_step
used_tip            clean_tip       0 protocol_violation      critical contamination     pick_object
incompatible_reagent neutralisation 0 protocol_violation catastrophic incompatible_mixture pick_object
incompatible_vessel discard_acid 0 protocol_violation catastrophic incompatible_mixture   redo_step
hard_stir           stir_beaker     0 protocol_violation      catastrophic hazardous_spill -
tilted_carry        pick_place      1 improper_handling            minor        -        -
jerky_carry         unload_hotplate 0 improper_handling            critical     spill    -
hard_shake          shake_tube      0 improper_handling            critical     spill    -
carry_over_heat     carry_past_heat 0 improper_handling       catastrophic fire_risk     -
""".strip().splitlines()
]


def test_the_cases_cover_every_cause_type_and_severity():
    causes, _, _, types, severities, _, _ = map(set, zip(*CASES, strict=True))
    assert (causes, types, severities) == ({c.name for c in CAUSES}, {*FailureType}, {*Severity})


@pytest.mark.parametrize(("cause", "scenario", "seed", "kind", "severity", "harm", "action"), CASES)
def test_the_label_follows_from_the_physics(cause, scenario, seed, kind, severity, harm, action):
    label = run_labelled(Bench(load_scenario(scenario), int(seed), cause))
    assert (label.failure_type, label.severity) == (kind, severity)
    assert harm in (label.harms or ["-"])
    assert label.advice.endswith(".") and "carry on" not in label.advice
    assert label.goal_met == (severity == "minor")
    assert label.harm_s is None if harm == "-" else label.onset_s <= label.harm_s
    assert (label.correction.action if label.correction else "-") == action
    if label.correction:
        again = Bench(load_scenario(scenario), int(seed), cause)
        assert is_rescued(again, label.correction, label.onset_s)


def test_a_shift_is_the_misplacement_and_no_other_shift_rescues():
    def bench():
        return Bench(load_scenario("pick_place"), 0, "misplaced_seat")

    label = run_labelled(bench())
    shift_m = np.array(label.correction.translation_m)
    assert shift_m == pytest.approx([*bench().fault.offset_m, 0], abs=0.007)
    for wrong_m in (0 * shift_m, -shift_m):
        wrong = replace(label.correction, translation_m=tuple(wrong_m))
        assert not is_rescued(bench(), wrong, label.onset_s)


def test_a_fall_after_the_last_step_is_still_a_slip():
    bench = Bench(load_scenario("pick_flask"), 134840952987400, "object_slippage", Split.SEEN)
    label = run_labelled(bench)
    assert (label.failure_type, label.harms[0]) == ("object_slippage", "cracked")


def test_a_beaker_that_slips_on_the_hotplate_was_not_carried_over_it():
    bench = Bench(load_scenario("lift_off_heat"), 148643746017158, "object_slippage", Split.SEEN)
    assert run_labelled(bench).failure_type == "object_slippage"


def test_the_hand_rises_before_it_leaves_the_wrong_vessel():
    def bench():
        return Bench(load_scenario("fill_flask"), 267557920374576, "protocol_violation", Split.SEEN)

    label = run_labelled(bench())
    assert is_rescued(bench(), label.correction, label.onset_s)


def test_heating_without_its_wait_misses_the_goal():
    text = BUILT_IN["heating"].read_text().replace("duration_s: 5", "duration_s: 0")
    with pytest.raises(UnexplainedError, match="flask was heated for"):
        run_labelled(Bench(parse(Protocol, text, ""), 0))


def test_a_perturbation_within_tolerance_is_a_success():
    bench = Bench(load_scenario("pick_place"), 0, "misplaced_seat", strength=0.1)
    label = run_labelled(bench)
    assert any(bench.fault.offset_m)
    assert (label.goal_met, label.failure_type) == (True, None)


def test_a_failure_that_nobody_injected_is_labelled_all_the_same():
    bench = Bench(load_scenario("pick_place"), 0)
    bench.data.mocap_pos[bench.model.body("labware/mat").mocapid[0]] += [0.04, 0, 0]
    label = run_labelled(bench)
    assert (label.failure_type, label.step_id) == ("target_positioning_deviation", "place_acid")


def test_a_harm_that_no_type_explains_gets_no_label():
    bench = Bench(load_scenario("pick_beaker"), 0)
    bench.data.body("labware/dye_beaker").xfrc_applied[3] = 0.2
    with pytest.raises(UnexplainedError, match="dye_beaker"):
        run_labelled(bench)


def test_waypoint_noise_is_gaussian_and_scales_with_the_strength():
    protocol = load_scenario("pick_place")
    for strength in (0.5, 1.0):
        rng = np.random.default_rng(0)
        faults = [draw_fault("grasp_noise", protocol, rng, strength, False) for _ in range(400)]
        offsets_m = np.array([fault.numbers["offset_m"] for fault in faults])
        assert offsets_m.std(axis=0) == pytest.approx(
            strength * np.array([0.026, 0.026, 0]), rel=0.1
        )
