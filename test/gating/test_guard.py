"""The guard and the Python gate's session, against the real pipeline on a stepped clock."""

from types import SimpleNamespace

import pytest
from builders import at, failure, picture
from rig import OK, Scripted

from labrobfail_supervisor.core.signals import InspectionRequest, Joints, Mode, Phase, Resumption
from labrobfail_supervisor.core.verdict import Action, State, Verdict
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.guard import Guard
from labrobfail_supervisor.gating.interlock import CallReply, Demand
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.gating.offset import Offset
from labrobfail_supervisor.gating.python_gate import PythonGateCore
from labrobfail_supervisor.gating.standalone import StandaloneGuard
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline

PROTOCOL = Protocol(name="p", steps=[{"id": "reach"}, {"id": "dose", "skill": "pour"}])


class Loop:
    """The arm turns for as long as its device is free, or always if it is `deaf`."""

    def __init__(
        self, session=False, detector=(), heard=True, verdict=OK, expected="enforce", **config
    ):
        settings = GuardConfig(**{"mode": "enforce", **config})
        actions = ["shift", "regrasp"]
        self.core = (
            PythonGateCore("g", settings, PROTOCOL, actions) if session else Guard("g", settings)
        )
        self.eye = Scripted()
        self.eye.verdict = verdict
        detectors = {"reflex": {"confirmations": 1, **dict(detector)}}
        cell = SupervisorConfig(
            cameras={"front": {"topic": "front"}}, detectors=detectors, gate_config="g"
        )
        self.pipeline = Pipeline(
            "s", cell, detectors={"reflex": self.eye}, gate_mode=Mode(expected)
        )
        self.responder = self.pipeline.responder
        self.camera, self.deaf, self.guarded, self.angle, self._ticks = True, False, heard, 0.0, 0
        self.run(0.3)

    def run(self, seconds):
        for _ in range(round(seconds / 0.02)):
            self._ticks += 1
            self.now = now = at(self._ticks * 0.02)
            self.angle += 0.01 * (self.deaf or self.core.client.demand is Demand.FREE)
            joints = Joints(now.stamp_ns, {"joint": self.angle})
            if self.camera:
                self.pipeline.on_picture("front", picture(self._ticks), now.stamp_ns, now)
            self.pipeline.receive(joints, now)
            for message in (joints, *self.pipeline.tick(now)):
                self.core.receive(message, now)
            for message in self.core.tick(now) if self.guarded else ():
                asks = isinstance(message, InspectionRequest)
                (self.pipeline.inspect if asks else self.pipeline.receive)(message, now)
        return self.core.client.demand

    def say_once(self, verdict, then_s=0.4):
        self.eye.verdict = verdict
        self.run(0.02)
        self.eye.verdict = Verdict(State.OK)
        return self.run(then_s)

    def release(self, resumption):
        self.responder.stops.latch.acknowledge("someone")
        self.pipeline.reset("someone", "", 0, self.now)
        self.responder.resume("someone", Resumption(resumption), self.now)
        return self.run(0.1)

    @property
    def rule(self):
        return self.responder.stops.latch.stop and self.responder.stops.latch.stop.rule


def test_a_hold_lasts_as_long_as_there_is_no_permit_and_latches_past_its_deadline():
    loop = Loop(max_hold_s=3)
    assert loop.run(0.1) is Demand.FREE
    loop.camera = False
    assert loop.run(2) is Demand.HELD
    loop.camera = True
    assert loop.run(0.2) is Demand.FREE
    loop.camera = False
    assert (loop.run(4), loop.rule) == (Demand.STOPPED, "hold_timeout")


def test_in_shadow_mode_only_an_operator_stops_the_arm_and_alarms_are_counted():
    loop = Loop(mode="shadow")
    assert [loop.say_once(failure("critical"), 12) for _ in range(2)] == [Demand.FREE] * 2
    tally = loop.pipeline.shadow
    assert tally.count.per_hour(tally.watched_s) == pytest.approx(2 / 24.3 * 3600, rel=0.02)
    loop.responder.stops.request("someone", "", False, loop.now)
    assert loop.run(0.1) is Demand.STOPPED


@pytest.mark.parametrize("latched", [True, False])
def test_an_arm_that_ignores_a_stop_or_a_hold_raises_the_alarm(latched):
    loop = Loop()
    loop.deaf, loop.camera = True, latched
    loop.say_once(failure("critical"), 2)
    assert (loop.rule, loop.responder.stops.latch.stop.severity) == (
        "arm_still_moving",
        "catastrophic",
    )


def test_a_supervisor_that_starts_latched_waits_to_hear_whether_its_gate_is_in_shadow():
    loop = Loop(mode="shadow", heard=False)
    loop.responder.stops.start_latched("a crash", loop.now)
    loop.run(3)
    loop.guarded = True
    assert (loop.run(2), loop.rule) == (Demand.FREE, "unclean_start")


@pytest.mark.parametrize("expected", ["shadow", "enforce"])
def test_a_gate_in_shadow_mode_that_starts_after_an_alarm_lets_the_arm_go(expected):
    loop = Loop(session=True, mode="shadow", heard=False, expected=expected)
    loop.say_once(failure("critical"), 15)
    assert (loop.rule is None) == (expected == "shadow")
    loop.guarded = True
    loop.run(1)
    assert loop.core.may_move


def test_a_gate_that_enforces_is_obeyed_whatever_its_config_says():
    loop = Loop(expected="shadow")
    assert loop.say_once(failure("critical")) is Demand.STOPPED


@pytest.mark.parametrize("left", [True, False])
def test_a_stop_can_be_reset_after_the_users_program_has_ended(left):
    loop = Loop(session=True)
    loop.core.begin_step("reach", "", loop.now)
    loop.say_once(failure("critical"))
    if left:
        loop.core.end_run(Phase.ABORTED, loop.now)
    loop.run(0.2)
    loop.guarded = False
    loop.run(3)
    loop.release("continue")
    assert (loop.rule, loop.pipeline.progress.event) == (None, None)


def test_an_arm_that_is_jogged_between_two_programs_does_not_block_shadow_mode():
    loop = Loop(session=True)
    loop.say_once(failure("critical"))
    loop.guarded = False
    loop.run(3)
    loop.deaf = True
    loop.run(5)
    loop.core, loop.guarded = PythonGateCore("h", GuardConfig(mode="shadow"), PROTOCOL, []), True
    loop.run(0.1)
    loop.core.receive(loop.responder.stops.latch.stop, loop.now)
    loop.run(1)
    assert (loop.rule, loop.core.may_move) == ("arm_still_moving", True)


def test_shadow_mode_says_so_if_it_would_never_have_let_the_arm_go():
    loop = Loop(mode="shadow", verdict=Verdict(State.UNKNOWN, reason="moved"))
    loop.run(32)
    tally = loop.pipeline.shadow
    assert (tally.count.alarms, tally.held_s) == (1, pytest.approx(2.3, abs=0.1))


def test_a_stop_is_not_reset_while_the_guard_is_dead():
    loop = Loop()
    loop.guarded = False
    loop.run(3)
    loop.core = SimpleNamespace(
        client=SimpleNamespace(demand=Demand.STOPPED), receive=lambda *_: None
    )
    loop.run(3)
    with pytest.raises(RefusedError, match="silent, so start it again"):
        loop.release("continue")


def test_a_dead_guard_latches_a_stop():
    loop = Loop()
    loop.guarded = False
    loop.run(1.2)
    assert loop.rule == "gate_silent"


def test_an_unnamed_anomaly_holds_and_asks_only_if_it_stays():
    loop, anomaly = Loop(detector={"hold_s": 2}), Verdict(State.FAILURE, 0.9, reason="unlike")
    loop.eye.verdict = anomaly
    assert loop.run(1) is Demand.HELD
    loop.eye.verdict = Verdict(State.OK)
    assert loop.run(3) is Demand.FREE
    loop.eye.verdict = anomaly
    assert loop.run(2.5) is Demand.STOPPED


def test_an_uncalibrated_detector_only_advises():
    loop = Loop(detector={"needs_calibration": True})
    assert loop.say_once(failure("catastrophic")) is Demand.FREE


def in_step(step_id, **config):
    loop = Loop(session=True, joint_states="", **config)
    loop.core.begin_step(step_id, "", loop.now)
    loop.run(0.1)
    return loop, loop.core


def test_a_correction_is_the_only_motion_of_its_hold_and_is_bounded():
    loop, session = in_step("reach")
    shift = failure("recoverable", Action.SHIFT, translation_m=(0.06, 0, 0))
    assert (loop.say_once(shift), session.may_move) == (Demand.HELD, False)
    assert session.begin_correction(loop.now) == shift.remedy
    assert (loop.run(0.1), session.may_move) == (Demand.FREE, True)
    assert session.begin_correction(loop.now) is None
    session.end_correction("", loop.now)
    loop.run(0.2)
    assert (session.may_move, loop.rule) == (True, None)
    loop.say_once(shift)
    assert session.begin_correction(loop.now) is None
    assert loop.run(0.1) is Demand.STOPPED
    assert "distance would be 0.12 m" in loop.responder.stops.latch.stop.reason


def begin(loop, action):
    loop.say_once(failure("recoverable", action, translation_m=(0.01, 0, 0)))
    return loop.core.begin_correction(loop.now)


def correct(loop, action):
    loop.core.apply_tool_correction(Offset(begin(loop, action).translation_m), loop.now)
    loop.run(0.2)


def test_the_offset_lasts_for_its_step_and_its_run():
    loop, session = in_step("reach")
    correct(loop, Action.SHIFT)
    session.begin_step("reach", "tube", loop.now)
    assert session.offset.translation_m == (0.01, 0, 0)
    session.end_run(Phase.FINISHED, loop.now)
    session.begin_step("reach", "", loop.now)
    assert session.offset == Offset()
    loop.run(0.1)
    correct(loop, Action.SHIFT)
    session.begin_step("dose", "", loop.now)
    assert session.offset == Offset()


def test_a_regrasp_empties_the_hand_orders_a_redo_and_counts_as_an_attempt():
    loop, session = in_step("reach", corrections={"attempts": 1})
    session.begin_step("reach", "tube", loop.now)
    correct(loop, Action.REGRASP)
    assert (session.order, session.may_move, loop.rule) == ("redo", False, None)
    assert (loop.pipeline.progress.event.holding, session.offset.translation_m[0]) == ("", 0.01)
    assert begin(loop, Action.REGRASP) is None
    loop.run(0.1)
    assert "has had its 1 corrections" in loop.responder.stops.latch.stop.reason


def test_an_irreversible_step_that_may_have_acted_gets_no_regrasp():
    loop, session = in_step("dose")
    session.waiting = True
    assert begin(loop, Action.REGRASP) is None
    loop.run(0.1)
    assert "irreversible and has started" in loop.responder.stops.latch.stop.reason


@pytest.mark.parametrize("failed", [True, False])
def test_a_move_that_was_broken_off_adds_no_offset_and_must_be_redone(failed):
    loop, session = in_step("reach")
    begin(loop, Action.SHIFT)
    session.off_target = True
    if failed:
        session.end_correction("the controller gave up", loop.now)
    else:
        loop.responder.stops.request("someone", "", False, loop.now)
    loop.run(0.6)
    session.apply_tool_correction(Offset((0.01, 0, 0)), loop.now)
    assert session.offset == Offset()
    loop.release("continue")
    assert (loop.rule, session.may_move) == ("correction_interrupted", False)
    loop.run(0.6)
    loop.release("redo")
    assert (loop.rule, session.order) == (None, "redo")
    loop.say_once(failure("critical"), 0.6)
    loop.release("continue")
    assert loop.rule is None


def test_a_pour_may_turn_upright_before_its_devices_stop_and_is_never_redone():
    loop, session = in_step("dose")
    session.begin_inspection(True, loop.now)
    loop.run(0.2)
    session.client.withheld = True
    loop.run(0.02)
    session.client.withheld = False
    assert not session.end_inspection(), (
        "a hold voids an inspection that the program has not acted on"
    )
    loop.run(0.2)
    assert session.end_inspection()
    assert (loop.say_once(failure("critical"), 1), session.may_move) == (Demand.FREE, False)
    session.waiting = True
    assert loop.run(0.5) is Demand.STOPPED
    loop.release("redo")
    assert (loop.rule, session.order) == ("redo_refused", None)
    loop.release("abort")
    assert (session.order, session.step) == ("abort", None)


def test_the_supervisor_leaves_a_guard_the_time_for_its_safe_stop():
    loop = Loop()
    call = SimpleNamespace(
        reachable=True, busy=True, reply=CallReply.ACCEPTED, make=lambda now_s: None
    )
    config = GuardConfig(mode="enforce", safe_stop={"service": "s", "type": "std_srvs/srv/Trigger"})
    loop.core = StandaloneGuard("g", config, call)
    loop.run(0.3)
    assert loop.say_once(failure("catastrophic"), 2.5) is Demand.FREE
    call.busy = False
    assert (loop.run(2), loop.rule) == (Demand.STOPPED, "catastrophic_failure")
