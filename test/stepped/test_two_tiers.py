"""A fast detector and a slow VLM over the real bench and executor, on the stepped clock."""

from dataclasses import replace
from functools import partial

import pytest
from builders import failure
from rig import OK, Rig, Scripted

from labrobfail_supervisor.core.signals import Correction, CorrectionResult, Permit
from labrobfail_supervisor.core.verdict import Action, unknown
from labrobfail_supervisor.evaluation.experiment.conditions import LateWorker

SHIFT = failure("recoverable", Action.SHIFT, translation_m=(0.0, 0.004, 0.0))


class Slow(Scripted):
    """With a `warning`, it gives that first."""

    warning = None

    def judge_streaming(self, observation, warn):
        if self.warning:
            warn(self.warning)
        return self.judge(observation)


def tiers(scenario="pick_place", when="alarm", latency_s=2.0, advisory=False):
    vlm, reflex = Slow("keyframes"), {"confirmations": 1, "advisory": advisory}
    detectors = {"reflex": reflex, "vlm": {"url": "http://unused", "when": when}}

    def worker(detector, clock):
        return LateWorker(detector, latency_s if detector is vlm else 0.0, clock)

    rig = Rig(
        scenario,
        detectors=detectors,
        stand_ins={"vlm": vlm},
        make_worker=partial(worker, clock=lambda: rig.bench.time_s),
    )
    return rig, vlm


def test_an_alarm_holds_the_arm_until_the_vlm_has_supplied_the_correction():
    rig, vlm = tiers()
    vlm.verdict = SHIFT
    rig.mid_carry()
    assert not vlm.seen
    rig.say_once(failure("recoverable"))
    rig.run(0.6)
    assert rig.stands_still()
    assert "waiting for a diagnosis" in rig.sent(Permit)[-1].reason
    assert [seen.alarm for seen in vlm.seen] == ["reflex: failure seen"]
    assert not rig.sent(Correction)
    rig.finish()
    assert {correction.remedy for correction in rig.sent(Correction)} == {SHIFT.remedy}
    assert rig.stop is None
    assert not rig.truth.problems


@pytest.mark.parametrize(("diagnosis", "latency_s"), [(OK, 1), (unknown("down"), 1), (OK, 999)])
def test_no_diagnosis_cancels_an_alarm(diagnosis, latency_s):
    rig, vlm = tiers(latency_s=latency_s)
    vlm.verdict = diagnosis
    rig.mid_carry().say_once(failure("recoverable"))
    assert rig.until(lambda: rig.stop).stop.reason == "reflex: seen"


def test_with_no_diagnosis_in_time_the_alarms_own_correction_is_made():
    rig, _ = tiers(latency_s=999)
    rig.mid_carry().say_once(SHIFT)
    rig.until(lambda: rig.stop or rig.sent(CorrectionResult))
    assert (rig.stop, rig.sent(CorrectionResult)[0].outcome) == (None, "applied")


def test_an_alarm_is_not_dropped_because_a_run_began_during_its_hold():
    rig, _ = tiers()
    rig.run(0.6)
    rig.say_once(failure("recoverable"))
    rig.executor.start(rig.bench.protocol, rig.now)
    assert rig.until(lambda: rig.stop, 5).stop.rule == "no_correction_available"


def test_an_inspections_late_reply_does_not_spoil_the_correction_of_an_alarm():
    rig, vlm = tiers("pour", latency_s=4)
    vlm.verdict = lambda seen: SHIFT if seen.inspection_id else OK
    rig.start().until(lambda: vlm.seen).say_once(SHIFT)
    rig.until(lambda: rig.stop or rig.sent(CorrectionResult))
    assert (rig.stop, {c.detector for c in rig.sent(Correction)}) == (None, {"reflex"})


def test_a_minor_diagnosis_moves_nothing():
    rig, vlm = tiers(latency_s=1)
    vlm.verdict = replace(SHIFT, severity=failure("minor").severity)
    rig.mid_carry().say_once(failure("recoverable"))
    assert rig.until(lambda: rig.stop, 5).stop.rule == "no_correction_available"


def test_a_diagnosis_can_make_an_alarm_graver():
    rig, vlm = tiers()
    vlm.verdict = failure("critical")
    rig.mid_carry().say_once(SHIFT)
    assert rig.until(lambda: rig.stop).stop.severity == "critical"
    assert not rig.sent(Correction)


def test_a_stop_does_not_wait_for_its_diagnosis_but_is_given_it():
    rig, vlm = tiers()
    vlm.verdict = replace(failure("critical"), reason="the beaker fell")
    rig.mid_carry().say_once(failure("critical"))
    assert rig.stop.reason == "reflex: seen"
    rig.run(2.5)
    assert rig.stop.reason == "reflex: seen; vlm (critical): the beaker fell"
    rig.release()
    assert rig.stop is None


@pytest.mark.parametrize(("verdict", "pours"), [(OK, True), (failure("critical"), False)])
def test_the_vlm_checks_before_an_irreversible_step_and_no_other(verdict, pours):
    rig, vlm = tiers("pour")
    vlm.verdict = verdict
    rig.start().finish()
    [seen] = vlm.seen
    assert seen.inspection_id
    assert rig.bench.protocol.step(seen.event.step_id).irreversible
    assert (not rig.truth.problems, rig.stop is None) == (pours, pours)


def test_a_warning_stops_the_arm_even_if_the_rest_of_the_reply_is_lost():
    rig, vlm = tiers(when="always", latency_s=0.2)
    rig.mid_carry()
    vlm.warning, vlm.verdict = replace(failure("critical"), failure_type=None), unknown("cut off")
    assert rig.until(lambda: rig.stop, 5).stop.severity == "critical"


def test_only_the_newest_moment_waits_behind_a_request():
    rig, vlm = tiers(when="always", latency_s=5)
    rig.run(16)
    times_s = [seen.frames.captured_s for seen in vlm.seen]
    assert times_s == pytest.approx([0.1, 5.1, 10.1, 15.1], abs=0.3)


@pytest.mark.parametrize("advisory", [False, True])
def test_the_vlm_is_not_told_of_an_advisory_detectors_failure(advisory):
    rig, vlm = tiers(when="always", latency_s=0.1, advisory=advisory)
    rig.mid_carry().eye.verdict = failure("minor")
    rig.run(3)
    assert any("reflex: failure" in note for note in vlm.seen[-1].notes) is not advisory


def test_a_correction_for_a_step_that_is_over_moves_nothing():
    rig, vlm = tiers(when="always", latency_s=2)
    rig.run(2.5)

    def about_the_pick(observation):
        event = observation.event
        late = event and event.step_id == "pick_acid" and event.holding
        return SHIFT if late else OK

    vlm.verdict = about_the_pick
    rig.start().finish()
    late = [v for v in rig.sent(type(SHIFT)) if v.state == "failure"]
    assert [(verdict.step_id, verdict.response) for verdict in late] == [("pick_acid", "alert")]
    assert not rig.sent(Correction)
