"""What a VLM may do to the arm, with and without a threshold."""

import json
from dataclasses import replace

import numpy as np
import pytest
from builders import failure
from rig import Rig, Scripted

from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.core.verdict import Action, State, Verdict

SHIFT = replace(failure("recoverable", Action.SHIFT, translation_m=(0, 0.004, 0)), score=0.95)


def cell(uncalibrated, beside=(), **settings):
    vlm = Scripted()
    vlm.uncalibrated = uncalibrated
    detectors = {"rules": {}, **dict(beside), "vlm": {"url": "http://unused", **settings}}
    return Rig(detectors=detectors, stand_ins={"vlm": vlm}).mid_carry(), vlm


def test_alone_and_uncalibrated_it_stops_the_arm_and_never_moves_it():
    rig, vlm = cell(uncalibrated=True)
    vlm.verdict = SHIFT
    stop = rig.until(lambda: rig.stop).stop
    assert (stop.rule, rig.sent(Correction)) == ("no_correction_available", [])
    assert "not calibrated" in stop.reason


@pytest.mark.parametrize("said", [SHIFT, failure("catastrophic")])
def test_beside_another_visual_detector_an_uncalibrated_one_only_advises(said):
    rig, vlm = cell(uncalibrated=True, beside={"reflex": {"confirmations": 1}})
    vlm.verdict = said
    rig.finish()
    assert (rig.stop, rig.sent(Correction)) == (None, [])
    assert {v.rule for v in rig.sent(Verdict) if v.state == "failure"} == {"advisory_detector"}


def test_a_detector_that_only_advises_does_not_take_its_stops_away():
    rig, vlm = cell(uncalibrated=True, beside={"reflex": {"advisory": True}})
    vlm.verdict = failure("critical")
    assert rig.until(lambda: rig.stop).stop.rule == "critical_failure"


@pytest.mark.parametrize("by_its_server", [True, False])
def test_a_threshold_from_its_server_or_from_calibrate_lets_it_correct(by_its_server, tmp_path):
    basis = {"false_alarm_rate": 0.05, "calibrated": True, "runs": 19, "runs_needed": 19}
    (path := tmp_path / "vlm.json").write_text(
        json.dumps({"detector": "vlm", "threshold": 0.9, **basis})
    )
    rig, vlm = cell(not by_its_server, calibration=None if by_its_server else path)
    vlm.verdict = SHIFT
    assert rig.until(lambda: rig.sent(Correction)).sent(Correction)[0].remedy == SHIFT.remedy


def test_it_is_shown_where_an_anomaly_is_and_its_explanation_joins_the_stop():
    good = np.full((8, 8, 3), 7, np.uint8)
    rig, vlm = cell(
        uncalibrated=True, beside={"reflex": {"confirmations": 1, "hold_s": 0}}, when="alarm"
    )
    asked = []
    rig.eye.good_picture = lambda view, seen, verdict: asked.append(view) or good
    vlm.verdict = replace(SHIFT, failure_type=failure("minor").failure_type, reason="it slides")
    region = (0.1, 0.2, 0.3, 0.4)
    rig.say_once(Verdict(State.FAILURE, 0.9, reason="not as usual", view="front", region=region))
    rig.until(lambda: rig.stop and "vlm" in rig.stop.reason)
    place = vlm.seen[0].alarm_place
    assert not asked, "the stop must not wait for a good picture to be found"
    assert (place.view, place.region, place.good() is good) == ("front", region, True)
    assert rig.stop.reason.startswith("reflex: not as usual; vlm (recoverable): it slides")
    assert rig.stop.failure_type == vlm.verdict.failure_type
