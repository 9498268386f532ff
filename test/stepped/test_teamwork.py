"""An anomaly detector beside one that can name and correct."""

from dataclasses import replace

from builders import failure
from rig import OK, Rig, Scripted

from labrobfail_supervisor.core.signals import Correction, Permit, StepEvent
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, State, Verdict

NUDGE = failure("recoverable", Action.SHIFT, translation_m=(0, 0.002, 0))
MISPLACED = Verdict(State.FAILURE, 0.6, severity=Severity.CRITICAL, reason="misplaced")
PERSON = replace(MISPLACED, reason="foreign")


class Anomalies(Scripted):
    def is_about_the_task(self, verdict):
        return verdict.reason != "foreign"


def team(**reflex):
    detectors = {"reflex": {"confirmations": 1, **reflex}, "taught": {"model": "", "hold_s": 6}}
    rig = Rig(detectors=detectors, stand_ins={"taught": (taught := Anomalies())})
    return rig.start().at("pick_acid", "approach", then_s=0.2), taught


def test_misplaced_labware_is_measured_and_corrected_and_the_run_succeeds():
    rig, taught = team()
    taught.verdict = MISPLACED
    rig.at("pick_acid", "inspect", then_s=0.5).say_once(NUDGE)
    taught.verdict = replace(MISPLACED, failure_type=FailureType.POSE_CONTROL_ERROR)
    rig.until(lambda: rig.motion == "correcting").run(0.2)
    taught.verdict = OK
    assert (rig.finish().stop, rig.truth.problems, len(rig.sent(Correction))) == (None, [], 1)


def test_an_anomaly_that_nobody_explains_passes_no_inspection_and_stops_the_arm():
    rig, taught = team()
    taught.verdict = MISPLACED
    rig.until(lambda: rig.stop)
    assert rig.stop.reason == "taught: misplaced"
    assert {event.phase for event in rig.sent(StepEvent)} == {"approach", "inspect"}


def test_something_foreign_holds_the_arm_on_its_way_and_in_a_correction():
    rig, taught = team()
    taught.verdict = PERSON
    rig.run(0.6)
    assert rig.motion == "holding"
    taught.verdict = OK
    rig.at("pick_acid", "inspect").say_once(NUDGE)
    taught.verdict = PERSON
    rig.run(0.3)
    assert (rig.motion, rig.sent(Permit)[-1].correction_id) == ("holding", "")


def test_with_nobody_to_measure_the_miss_it_holds_at_once():
    rig, taught = team(advisory=True)
    taught.verdict = MISPLACED
    rig.run(0.6)
    assert (rig.motion, rig.pipeline.progress.event.phase) == ("holding", "approach")
