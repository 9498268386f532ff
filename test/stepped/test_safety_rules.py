"""The safety rules of docs/safety.md, in order. Rule 8 is in execution/test_actions.py."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from builders import at, failure, picture
from rig import OK, Rig, Scripted

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    Correction,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Joints,
    Motion,
    Permit,
    Resumption,
    Source,
    Stop,
)
from labrobfail_supervisor.core.verdict import Action, State, Verdict, unknown
from labrobfail_supervisor.execution.moves import Tilt
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.supervision.arm_monitor import StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.decision import decide
from labrobfail_supervisor.supervision.detector_runner import DetectorReport
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.supervision.workers import live_worker


def tilt_deg(rig):
    return rig.truth.tilts_deg["stock_beaker"]


def test_1_nothing_moves_before_the_first_permit():
    rig = Rig()
    rig.lost = (Permit,)
    assert rig.start().stands_still()
    rig.lost = ()
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


def test_1_a_lost_permit_halts_the_arm_and_its_return_lets_it_go_on():
    rig = Rig().mid_carry()
    rig.lost = (Permit,)
    assert rig.travel_rad(0.46) > 0.05
    assert rig.stands_still()
    rig.lost = ()
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


def test_1_a_hold_past_the_steps_deadline_latches_on_both_sides():
    rig = Rig().mid_carry()
    rig.camera = None
    rig.run(31)
    assert rig.stop.rule == "hold_timeout"
    assert "camera front sends no frames" in rig.stop.reason


def test_2_the_controller_never_holds_more_than_200_ms_and_always_ends_at_rest():
    pieces = Rig("pour").start().finish().sent(Trajectory)
    assert len(pieces) > 500
    for piece in pieces:
        assert piece.times_s[-1] <= 0.2
        assert not piece.velocities[-1].any()
        assert np.abs(piece.positions[-1] - piece.positions[-2]).max() < 0.005


def test_2_an_executor_that_froze_in_mid_tick_does_not_move_the_arm_when_it_wakes():
    rig = Rig().mid_carry()
    executor, decided = rig.executor, at(rig.now.monotonic_s + 0.02)
    [piece] = [output for output in executor.tick(decided) if isinstance(output, Trajectory)]
    assert executor.may_still_send(decided, decided.monotonic_s + 0.01)
    woken = at(decided.monotonic_s + 2)
    rig.bench.run_until(woken.monotonic_s)
    assert np.abs(piece.positions[0, :7] - rig.joints).max() > 0.02, "it would go back this far"
    assert not executor.may_still_send(decided, woken.monotonic_s)

    executor.receive(Permit(0, allowed=True, sender="s"), woken)
    executor.receive(Joints(0, rig.bench.joint_positions), woken)
    assert not [output for output in executor.tick(woken) if isinstance(output, Trajectory)]
    assert np.abs(executor.commander.commanded[:7] - rig.joints).max() < 0.003


def test_2_when_the_gate_falls_silent_the_supervisor_makes_the_stop_calls():
    rig = Rig().mid_carry()
    rig.executor.tick = lambda now: []
    rig.run(0.36)
    assert rig.stands_still()
    assert (rig.stop.rule, len(rig.sent(StopCalls))) == ("gate_silent", 1)


def test_2_an_executor_that_is_held_up_is_not_taken_for_a_stall_of_the_task():
    rig = Rig(gate_timeout_s=1).mid_carry()
    assert not rig.eye.seen[-1].paused
    rig.executor.tick = lambda now: []
    rig.run(0.5)
    assert (rig.eye.seen[-1].paused, rig.stop) == (True, None)
    rig.run(1)
    assert not rig.responder.arm.executor_held_up(rig.now.monotonic_s), "by now it is gone"


def test_2_a_hold_between_two_frames_is_not_taken_for_a_stall_of_the_task():
    rig = Rig().mid_carry()
    rig.eye.seen.clear()
    running = rig.responder.arm.gate
    for state in (replace(running, motion=Motion.HOLDING), running):
        rig.pipeline.receive(state, rig.now)
    rig.run(0.3)
    assert [each.paused for each in rig.eye.seen] == [True, False, False]


@pytest.mark.parametrize("moving", [False, True])
def test_2_a_pause_of_simulated_time_is_not_taken_for_a_stall_of_the_task(moving):
    rig = Rig().mid_carry()
    stamp_ns, now_s, positions = rig.now.stamp_ns, rig.now.monotonic_s, rig.bench.joint_positions
    for number in range(1, 16):
        now = Now(now_s + 0.02 * number, stamp_ns)
        positions = {name: q + 0.01 * moving for name, q in positions.items()}
        for message in (Joints(stamp_ns, positions), rig.responder.arm.gate):
            rig.pipeline.receive(message, now)
        rig.pipeline.tick(now)
    rig.pipeline.on_pictures({"front": rig.camera(1)}, now)
    rig.pipeline.tick(now)
    assert rig.eye.seen[-1].frames.stamp_ns == stamp_ns
    assert rig.eye.seen[-1].paused is not moving


def test_3_acknowledge_reset_and_resume_are_three_acts_and_only_the_last_moves():
    rig = Rig().mid_carry()
    rig.say_once(failure("critical"))
    rig.run(0.5)
    with pytest.raises(InputError, match="acknowledge the stop first"):
        rig.reset()
    rig.responder.stops.latch.acknowledge("operator")
    with pytest.raises(InputError, match="reset the stop first"):
        rig.responder.resume("operator", Resumption.CONTINUE, rig.now)
    rig.reset()
    assert rig.stands_still()
    rig.responder.resume("operator", Resumption.CONTINUE, rig.now)
    rig.run(0.1)
    assert rig.finish().truth.problems == []


def test_3_reset_is_refused_while_the_cause_persists_unless_overridden_for_a_while():
    rig = Rig().mid_carry()
    rig.eye.verdict = failure("critical")
    rig.run(1)
    rig.responder.stops.latch.acknowledge("operator")
    rig.run(1)
    with pytest.raises(InputError, match="the cause persists: reflex: seen"):
        rig.reset()
    with pytest.raises(InputError, match="name and a reason"):
        rig.reset(override_s=2)
    rig.reset(override_s=2, reason="a reflection")
    rig.responder.resume("operator", Resumption.CONTINUE, rig.now)
    assert rig.travel_rad(1.5) > 0.02
    assert rig.stop is None
    rig.run(1)
    assert rig.stop


def test_3_reset_is_refused_while_nobody_can_see_whether_the_cause_is_gone():
    rig = Rig().mid_carry()
    rig.say_once(failure("catastrophic"))
    rig.camera = None
    rig.run(2)
    with pytest.raises(InputError, match="camera front sends no frames"):
        rig.release()


@pytest.mark.parametrize("known", [True, False])
def test_3_a_verdict_on_frames_from_before_a_reset_stops_unless_it_is_the_one_cleared(known):
    rig = Rig().mid_carry()
    rig.say_once(failure("critical" if known else "minor"))
    rig.responder.stops.request("operator", "", True, rig.now)
    rig.run(0.6)
    late = DetectorReport(
        replace(failure("critical"), detector="reflex"), rig.now.monotonic_s - 1, True, ""
    )
    rig.release()
    rule = decide(late.verdict, rig.responder.situation(late, rig.now))
    rig.responder.carry_out(late, rule, rig.now)
    assert (rig.stop is None) == known


def test_3_a_gate_that_missed_a_release_can_still_be_released():
    rig = Rig()
    rig.responder.stops.request("operator", "first", True, rig.now)
    rig.run(1)
    rig.lost = (Stop, GateState)
    rig.release()
    rig.responder.stops.request("operator", "second", True, rig.now)
    rig.lost = ()
    rig.run(1)
    rig.release()
    assert rig.motion == "running"


def test_3_a_stop_sent_by_hand_with_no_id_can_be_released():
    rig = Rig()
    rig.episode.send(Stop(0, "", Source.OPERATOR, "", "by hand"))
    rig.run(1)
    assert rig.stop.stop_id
    rig.release()
    assert rig.motion == "running"


def test_3_an_override_does_not_hide_a_graver_finding():
    rig = Rig().mid_carry()
    rig.eye.verdict = failure("critical")
    rig.run(1)
    rig.responder.stops.latch.acknowledge("operator")
    rig.reset(override_s=60, reason="a reflection")
    rig.responder.resume("operator", Resumption.CONTINUE, rig.now)
    rig.say_once(failure("catastrophic"))
    assert rig.stop.severity == "catastrophic"


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize("stopped", [False, True])
def test_3_abort_always_ends_the_run_and_never_lifts_the_stop(stopped, mode):
    rig = Rig(mode=mode).mid_carry()
    if stopped:
        rig.responder.stops.request("operator", "", False, rig.now)
    rig.responder.resume("operator", Resumption.ABORT, rig.now)
    rig.run(0.4)
    assert (rig.executor.run, rig.motion) == (None, "stopped")
    rig.release()
    assert rig.stands_still()
    with pytest.raises(InputError, match="the gripper holds something"):
        rig.start()


def test_3_redo_starts_the_step_again_but_not_a_pour():
    rig = Rig().start().at("pick_acid", "act", then_s=0.4)
    rig.responder.stops.request("operator", "", True, rig.now)
    rig.run(0.6)
    rig.release("redo")
    assert rig.pipeline.progress.event.phase == "approach"
    assert rig.finish().truth.problems == []

    rig = Rig("pour").mid_pour()
    rig.responder.stops.request("operator", "", False, rig.now)
    rig.run(0.6)
    rig.release("redo")
    assert rig.stands_still()
    assert rig.stop.rule == "redo_refused"


def test_4_a_stop_keeps_the_grip_and_is_confirmed_and_no_later_ok_cancels_it():
    rig = Rig().mid_carry()
    rig.say_once(failure("critical"))
    assert not rig.stop.confirmed
    rig.run(0.3)
    assert rig.stands_still()
    assert rig.stop.confirmed
    assert rig.bench.vessels["acid_beaker"].base_m[2] > 0.1
    assert not rig.sent(StopCalls)


@pytest.mark.parametrize("maintenance", [False, True])
def test_4_an_arm_that_moves_on_raises_the_alarm_except_in_maintenance(maintenance):
    rig = Rig().mid_carry()
    rig.responder.stops.request("operator", "", True, rig.now)
    rig.responder.set_maintenance("operator", maintenance, rig.now)
    rig.run(2)
    moved = rig.bench.data.ctrl + 0.1 * np.eye(8)[0]
    rig.bench.command(Trajectory(np.array([1.0]), moved[None], 0 * moved[None]))
    rig.run(1.5)
    assert (rig.stop.rule == "arm_still_moving") == bool(rig.sent(StopCalls)) == (not maintenance)
    if maintenance:
        with pytest.raises(InputError, match="leave maintenance mode"):
            rig.release()
        rig.responder.set_maintenance("operator", False, rig.now)
        rig.release()
        assert rig.travel_rad(0.1) < 0.02, "it must set off from where it was left"
        assert rig.finish().truth.problems == []


def test_4_the_first_joint_state_is_not_motion():
    rig = Rig()
    rig.lost = (Joints,)
    rig.responder.stops.start_latched("test", rig.now)
    rig.run(6)
    rig.lost = ()
    rig.run(1)
    assert (rig.stop.rule, rig.stop.confirmed) == ("unclean_start", True)


@pytest.mark.parametrize("cause", ["lost permit", "hold", "critical", "catastrophic", "abort"])
def test_5_a_pour_is_turned_upright_without_a_permit(cause):
    rig = Rig("pour").mid_pour()
    if cause == "lost permit":
        rig.lost = (Permit,)
    elif cause == "abort":
        rig.executor.abort(rig.now)
    else:
        rig.eye.verdict = unknown("fog") if cause == "hold" else failure(cause)
    rig.run(3)
    assert tilt_deg(rig) < 2
    assert rig.truth.spilled_ml == 0
    assert rig.bench.vessels["stock_beaker"].liquid.volume_ml > 40
    assert len(rig.sent(StopCalls)) == (cause == "catastrophic")
    assert not rig.stop or rig.stop.rule == f"{cause}_failure"


@pytest.mark.parametrize("joints_too", [False, True])
@pytest.mark.parametrize("parted_s", [1.1, 5])
def test_5_an_executor_that_is_cut_off_is_not_frozen_as_it_turns_a_pour_upright(
    parted_s, joints_too
):
    rig = Rig("pour", gate_timeout_s=1).start()
    rig.until(lambda: tilt_deg(rig) > 80)
    hear, rig.lost = rig.pipeline.receive, (Permit, Stop, GateState)
    if joints_too:
        rig.pipeline.receive = lambda message, now: None
    rig.run(1.1)
    assert (rig.stop.rule, tilt_deg(rig) > 20) == ("gate_silent", True)
    rig.run(parted_s - 1.1)
    rig.pipeline.receive, rig.lost = hear, ()
    rig.run(3)
    assert (tilt_deg(rig) < 2, rig.truth.spilled_ml, rig.motion) == (True, 0, "stopped")
    assert bool(rig.sent(StopCalls)) == rig.stop.freeze == (parted_s == 5)


@pytest.mark.parametrize(
    ("lost", "timeout_s", "poured_s"),
    [((GateState,), 1, 2.2), ((GateState,), 1, 2.6), ((GateState, Permit, Stop), 0.5, 2.8)],
)
def test_5_a_pour_that_rests_at_full_tilt_is_not_taken_for_a_dead_executor(
    lost, timeout_s, poured_s
):
    rig = Rig("pour", gate_timeout_s=timeout_s).start().at("pour_stock", "act", poured_s)
    rig.lost = lost
    rig.run(1.2)
    rig.lost = ()
    rig.run(3)
    assert (rig.stop.rule, tilt_deg(rig) < 2) == ("gate_silent", True)


def test_5_the_stop_calls_follow_soon_if_the_executor_dies_in_a_pour():
    rig = Rig("pour", gate_timeout_s=1).mid_pour()
    rig.executor.tick = lambda now: []
    rig.run(1.6)
    assert (rig.stop.rule, rig.stop.freeze, len(rig.sent(StopCalls))) == ("gate_silent", True, 1)


@pytest.mark.parametrize("cause", ["hold", "critical"])
def test_5_a_pour_that_has_hardly_begun_waits_for_a_permit(cause):
    rig = Rig("pour").start()
    rig.until(lambda: isinstance(rig.executor.run.move, Tilt) and tilt_deg(rig) > 0.7)
    usual, rig.eye.verdict = rig.eye.verdict, unknown("fog") if cause == "hold" else failure(cause)
    rig.run(0.5)
    assert rig.stands_still()
    assert 1 < tilt_deg(rig) < 5
    rig.eye.verdict = usual
    if cause == "critical":
        assert rig.stop.confirmed
        rig.run(1)
        rig.release()
    assert rig.finish().truth.problems == []


def test_5_an_operators_e_stop_freezes_a_pour_and_resuming_turns_it_upright_first():
    rig = Rig("pour").mid_pour()
    rig.responder.stops.request("operator", "", False, rig.now)
    rig.run(2)
    assert tilt_deg(rig) > 55
    assert rig.sent(StopCalls)
    rig.release()
    rig.until(lambda: tilt_deg(rig) < 2, timeout_s=3)
    assert rig.finish().truth.problems == []


def test_5_stale_joint_states_freeze_a_pour_until_a_person_comes():
    rig = Rig("pour").mid_pour()
    rig.lost = (Joints,)
    rig.run(0.6)
    rig.lost = ()
    assert rig.stands_still()
    assert tilt_deg(rig) > 55
    assert rig.stop.rule == "stale_joints"


def test_5_a_slow_arm_still_turns_upright_in_time():
    rig = Rig("pour", executor={"joint_speed_rad_s": 0.5}).start()
    rig.until(lambda: tilt_deg(rig) > 95).say_once(failure("critical"))
    rig.run(6)
    assert (rig.stop.rule, tilt_deg(rig) < 2) == ("critical_failure", True)
    with pytest.raises(InputError, match="raise safe_stop_speed_rad_s"):
        Rig("pour", executor={"safe_stop_speed_rad_s": 0.5}).start()


def test_5_a_pour_that_keeps_being_broken_off_calls_a_person():
    rig = Rig("pour")
    rig.eye.verdict = lambda seen: unknown("glare") if tilt_deg(rig) > 20 else OK
    assert "interrupted 3 times" in rig.start().finish().stop.reason
    assert tilt_deg(rig) < 2


def test_5_a_collision_freezes_the_arm():
    rig = Rig()
    # A block that the protocol does not know of, too heavy to push, stands in the hand's way.
    block = Labware(position_m=(0.5, -0.16), diameter_m=0.2, height_m=0.17)
    protocol = rig.bench.protocol
    blocked = protocol.model_copy(update={"labware": {"block": block}})
    rig.bench = rig.episode.bench = Bench(blocked, seed=0)
    rig.bench.data.body("labware/block").xfrc_applied[2] = -2000
    rig.run(0.5)
    rig.executor.start(protocol, rig.now)
    rig.finish()
    assert (rig.stop.rule, rig.stop.freeze) == ("collision", True)
    assert np.abs(rig.bench.data.ctrl[:7] - rig.joints).max() < 0.02, "it must stop pushing"


def test_6_the_pour_is_inspected_in_its_final_pose_at_rest_from_later_frames():
    rig = Rig("pour").start()
    rig.until(lambda: any(asked.step_id == "pour_stock" for asked in rig.sent(InspectionRequest)))
    asked_s, pose, count = rig.now.monotonic_s, rig.joints, len(rig.eye.seen)
    assert rig.sent(GateState)[-1].at_rest
    rig.at("pour_stock", "act")
    answer = rig.sent(InspectionAnswer)[-1]
    assert {verdict.detector for verdict in answer.verdicts} == {"rules", "reflex"}
    assert all(
        seen.frames.captured_s > asked_s for seen in rig.eye.seen[count:] if seen.inspection_id
    )
    assert rig.joints == pytest.approx(pose, abs=0.003)


@pytest.mark.parametrize("detectors", [{"rules": {}}, {"rules": {}, "reflex": {"required": False}}])
def test_6_without_a_required_visual_detector_there_is_no_pour(detectors):
    rig = Rig("pour", detectors=detectors).start().finish()
    assert (rig.stop.rule, rig.pipeline.progress.step_id) == ("inspection_timeout", "pour_stock")
    assert "no required detector looks at pictures" in rig.stop.reason
    assert tilt_deg(rig) < 2


@pytest.mark.parametrize("event", ["hold", "clock jump"])
def test_6_an_answer_from_before_is_void(event):
    rig = Rig("pour").start().at("pour_stock", "inspect")
    rig.lost = (InspectionAnswer,)
    rig.run(1)
    late = rig.sent(InspectionAnswer)[-1]
    assert late.state is State.OK
    if event == "hold":
        rig.say_once(unknown("fog"))
        rig.run(0.4)
    else:
        rig.executor.tick(Now(rig.now.monotonic_s, 0))
    rig.executor.receive(late, rig.now)
    assert rig.stands_still()


def broken(observation):
    raise RuntimeError("out of memory")


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize("trouble", ["unknown", "raises", "dead", "frozen", "covered"])
def test_7_not_knowing_holds_if_required_and_alerts_if_not(trouble, required):
    cameras = {"front": {"topic": "front", "required": required}}
    rig = Rig(
        cameras=cameras, detectors={"rules": {}, "reflex": {"required": required}}
    ).mid_carry()
    rig.eye.verdict = {"unknown": unknown("fog"), "raises": broken}.get(trouble, OK)
    cameras = {"dead": None, "frozen": lambda n: picture(0), "covered": lambda n: picture(n) // 64}
    rig.camera = cameras.get(trouble, picture)
    rig.run(1)
    assert rig.stands_still() == required
    assert rig.stop is None
    if trouble in ("unknown", "raises"):
        last = [verdict for verdict in rig.sent(Verdict) if verdict.detector == "reflex"][-1]
        assert (last.state, last.response) == ("unknown", "hold" if required else "alert")


def test_7_a_gripper_that_falls_silent_is_not_taken_to_be_as_it_was():
    rig = Rig().mid_carry()
    deliver = rig.episode.wire

    def without_gripper(message):
        if isinstance(message, Joints):
            del message.positions["panda_finger_joint1"]
        return deliver(message)

    rig.episode.wire = without_gripper
    rig.run(1)
    assert "no fresh joint state for the gripper" in rig.sent(Permit)[-1].reason


def test_7_a_misspelt_step_cannot_turn_a_detector_off():
    config = SupervisorConfig(
        cameras={"a": {"topic": "a"}}, detectors={"rules": {"steps": ["plce"]}}
    )
    with pytest.raises(InputError, match="unknown step 'plce'; valid choices: pick_acid"):
        Pipeline("s", config, protocol=Rig().bench.protocol)


def test_9_a_hung_detector_delays_no_stop_and_nothing_queues_behind_it():
    slow, quick, release = Scripted(), Scripted(), threading.Event()
    slow.verdict = lambda seen: release.wait(60) and OK
    detectors = {"reflex": {"confirmations": 1}, "vlm": {"url": "http://127.0.0.1:1"}}
    config = SupervisorConfig(cameras={"front": {"topic": "front"}}, detectors=detectors)
    make_worker = lambda detector: live_worker(detector, wake=lambda: None)  # noqa: E731
    pipeline = Pipeline("s", config, make_worker, {"reflex": quick, "vlm": slow})
    quick.verdict = lambda seen: failure("catastrophic") if seen.frames.index > 20 else OK
    stops = []
    for number in range(3000):
        now = at(number / 30)
        pipeline.on_picture("front", picture(number), now.stamp_ns, now)
        if stops := [output for output in pipeline.tick(now) if isinstance(output, Stop)]:
            break
        time.sleep(0.002)
    assert stops
    assert len(slow.seen) == 1
    release.set()
    pipeline.close()


def test_10_in_shadow_mode_all_is_judged_and_only_an_operator_stops_the_arm():
    rig = Rig(mode="shadow").start()
    rig.say_once(failure("recoverable", Action.SHIFT, translation_m=(0.05, 0, 0)))
    rig.eye.verdict = failure("catastrophic")
    rig.at("place_acid", "approach", then_s=0.5)
    assert {"correct", "emergency_stop"} <= {verdict.response for verdict in rig.sent(Verdict)}
    assert not rig.sent((Stop, StopCalls, Correction))
    rig.responder.stops.request("operator", "", False, rig.now)
    rig.run(0.3)
    assert rig.stands_still()
    rig.release()
    assert rig.finish().truth.problems == []


def test_10_no_other_stop_hides_an_operators_from_a_gate_in_shadow_mode():
    rig = Rig(mode="shadow")
    rig.lost = (Stop, GateState)
    rig.responder.stops.request("operator", "smoke", False, rig.now)
    rig.say_once(failure("catastrophic"))
    rig.executor.receive(rig.stop, rig.now)
    assert rig.executor.gate.stop.reason == "smoke; also reflex: seen"


def test_10_abort_works_past_a_stop_that_shadow_mode_ignores():
    rig = Rig(mode="shadow").mid_carry()
    rig.responder.stops.start_latched("test", rig.now)
    rig.responder.stops.latch.acknowledge("operator")
    rig.responder.stops.latch.reset("operator", [])
    rig.responder.resume("operator", Resumption.ABORT, rig.now)
    rig.run(0.4)
    assert rig.executor.run is None


def test_the_announced_protocol_is_the_one_that_was_written():
    rig = Rig().start()
    rig.run(0.1)
    announced, written = rig.pipeline.progress.protocol, rig.bench.protocol
    assert announced.model_dump(exclude_unset=True) == written.model_dump(exclude_unset=True)


def test_a_minor_failure_only_alerts():
    rig = Rig()
    rig.eye.verdict = failure("minor")
    assert (rig.start().finish().truth.problems, rig.stop) == ([], None)


def test_one_odd_frame_is_no_alarm_and_the_onset_is_the_first_of_those_that_agree():
    rig = Rig(detectors={"reflex": {"confirmations": 3}}).mid_carry()
    rig.say_once(failure("critical"))
    rig.run(0.3)
    assert rig.stop is None
    rig.eye.verdict, count = failure("critical"), len(rig.eye.seen)
    rig.until(lambda: rig.stop)
    first, last = rig.eye.seen[count].frames, rig.sent(Verdict)[-1]
    assert (last.onset_frame, last.onset_ns) == (first.index, first.stamp_ns)
    assert len(rig.eye.seen) == count + 3


@pytest.mark.parametrize(("weight", "frames"), [("3", 1), ("2", 2), ("0", 3), ("much", 3)])
def test_strong_evidence_needs_fewer_frames(weight, frames):
    rig = Rig(detectors={"reflex": {"confirmations": 3}}).mid_carry()
    rig.eye.verdict = replace(failure("critical"), extra={"weight": weight})
    count = len(rig.eye.seen)
    rig.until(lambda: rig.stop)
    assert len(rig.eye.seen) == count + frames


def test_a_wait_runs_on_through_a_hold():
    protocol = Rig().bench.protocol
    wait = protocol.steps[0].model_copy(update={"id": "wait", "skill": "wait", "duration_s": 4.0})
    rig = Rig(protocol.model_copy(update={"steps": (wait,)})).start().at("wait", "act", then_s=2.5)
    rig.say_once(unknown("fog"))
    rig.until(lambda: rig.executor.run is None, timeout_s=2)
