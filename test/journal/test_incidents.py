"""What the journal makes of real runs of the bench, the executor and the pipeline."""

from dataclasses import replace

import pytest
from builders import failure
from rig import OK

from labrobfail_supervisor.console.replies import incident_reply
from labrobfail_supervisor.core.signals import (
    Correction,
    GateState,
    Permit,
    Resumption,
    Source,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Action, Response, Verdict, unknown
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.journal import descriptions, history
from labrobfail_supervisor.journal.clips import read_clip
from labrobfail_supervisor.journal.shadow import summarise
from labrobfail_supervisor.journal.step_hazards import hazards_of
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.supervision.health import assess_health

NUDGE = failure("recoverable", Action.SHIFT, translation_m=(0, 0.002, 0), text="Shift by 2 mm.")


def summary_of(cell):
    return [(each.kind, each.severity, each.response) for each in cell.incidents]


def test_a_good_run_and_its_start_up_hold_leave_nothing(journal_rig):
    cell = journal_rig()
    camera, cell.camera = cell.camera, None
    cell.run(6)
    cell.camera = camera
    assert cell.start().finish().truth.problems == [] == cell.incidents


def test_a_dropped_beaker_is_one_alert_that_says_what_is_at_stake(journal_rig):
    cell = journal_rig(fault="object_slippage").start().finish()
    cell.eye.verdict = failure("critical")
    cell.run(12)
    assert len([each for each in cell.sent(Verdict) if each.state == "failure"]) > 100
    [told] = map(incident_reply, cell.records)
    assert told["headline"] == "Something slipped from the gripper"
    assert (told["severity"], told["step_id"]) == ("catastrophic", "place_acid")
    assert told["did"] == "It made an emergency stop. The arm is at rest."
    assert told["affected"] == [
        "acid_beaker (sample A-1): 80 mL of sulfuric acid; hazards: corrosive"
    ]
    assert "neutraliser" in told["to_do"][0]
    assert [line.split(":")[0] for line in told["why"]] == ["Seen by rules", "Seen by reflex"]
    assert told["acknowledged_at"] is told["ended_at"] is None

    cell.responder.stops.latch.acknowledge("night shift")
    cell.run(0.1)
    cell.reset("it is a drill", 60)
    cell.responder.resume("night shift", Resumption.ABORT, cell.now)
    cell.run(12)
    [record] = cell.records
    assert (record.acknowledged_by, record.incident.stage) == ("night shift", "released")
    assert history.alerts(cell.recorder.journal, 9, cell.wall.stamp_ns / 1e9) == []


def test_a_correction_is_one_alert_and_a_later_failure_is_another(journal_rig):
    cell = journal_rig().start().at("pick_acid", "inspect")
    cell.say_once(NUDGE)
    cell.at("place_acid", "approach", then_s=0.5)
    cell.say_once(failure("critical"))
    cell.run(1)
    assert summary_of(cell) == [
        ("failure", "recoverable", "correct"),
        ("failure", "critical", "stop"),
    ]
    assert descriptions.what_was_done(cell.incidents[0]) == "It corrected the arm: Shift by 2 mm."


def test_corrections_that_run_out_stay_one_alert(journal_rig):
    cell = journal_rig().start().at("pick_acid", "inspect")
    cell.eye.verdict = NUDGE
    cell.finish()
    assert (summary_of(cell), cell.stop.rule) == (
        [("failure", "critical", "stop")],
        "attempts_exhausted",
    )


@pytest.mark.parametrize("late", [Stop, Verdict, Permit])
def test_it_is_one_alert_in_whatever_order_the_topics_come(journal_rig, late):
    cell = journal_rig().mid_carry()
    recorder, cell.recorder = cell.recorder, None
    cell.messages.clear()
    cell.say_once(replace(failure("critical"), view="front", region=(0.1, 0.1, 0.5, 0.5)))
    cell.run(0.2)
    cell.recorder = recorder
    for message in sorted(cell.messages, key=lambda each: isinstance(each, late)):
        recorder.receive(message, cell.wall)
    cell.run(1)
    [found] = cell.incidents
    assert (found.kind, found.detector, found.stage, found.view) == (
        "failure",
        "reflex",
        "latched",
        "front",
    )


def test_a_standing_minor_alert_does_not_hide_a_stop(journal_rig):
    cell = journal_rig()
    cell.eye.verdict = failure("minor")
    cell.run(12)
    cell.say_once(replace(failure("critical"), failure_type=FailureType.OBJECT_SLIPPAGE))
    cell.run(1)
    assert summary_of(cell) == [("failure", "minor", "alert"), ("failure", "critical", "stop")]


def test_a_drop_soon_after_a_minor_alert_has_its_own_hazards(journal_rig):
    cell = journal_rig(fault="object_slippage")
    cell.run(1)
    cell.say_once(failure("minor"))
    minor, drop = cell.start().finish().incidents
    assert (minor.severity, minor.step_id, drop.step_id) == ("minor", "", "place_acid")
    assert "neutraliser" in descriptions.to_do(drop)[0]


def test_a_graver_failure_of_another_type_in_a_corrected_step_is_another(journal_rig):
    cell = journal_rig().start().at("pick_acid", "inspect")
    cell.say_once(NUDGE)
    cell.run(2.2)
    cell.say_once(replace(failure("catastrophic"), failure_type=FailureType.OBJECT_SLIPPAGE))
    cell.run(1)
    assert [(each.step_id, each.severity) for each in cell.incidents] == [
        ("pick_acid", "recoverable"),
        ("pick_acid", "catastrophic"),
    ]


def test_an_operators_stop_is_theirs_until_a_catastrophe_follows(journal_rig):
    cell = journal_rig().mid_carry()
    cell.say_once(failure("minor"))
    cell.responder.stops.request("day shift", "", False, cell.now)
    cell.run(12)
    assert summary_of(cell) == [
        ("failure", "minor", "alert"),
        ("stop", "critical", "emergency_stop"),
    ]
    assert descriptions.what_was_done(cell.incidents[1]).startswith(
        "The arm was stopped by day shift."
    )
    cell.say_once(failure("catastrophic"))
    found_at = cell.wall.stamp_ns / 1e9
    cell.run(7)
    record = cell.records[1]
    assert (record.incident.kind, record.incident.severity) == ("failure", "catastrophic")
    times = [at - found_at for at, _ in read_clip(cell.folder / "clips" / record.clip)["front"]]
    assert (times[0], times[-1]) == pytest.approx((-5, 5), abs=0.3)


def test_a_hold_beside_a_standing_alert_is_one_incident_more(journal_rig):
    cell = journal_rig().mid_carry()
    cell.eye.verdict, cell.pipeline.progress.error = failure("minor"), "the protocol is unreadable"
    cell.run(10)
    assert summary_of(cell) == [("failure", "minor", "alert"), ("hold", "recoverable", "hold")]


def test_an_override_is_on_show_records_what_recurs_and_can_be_ended(journal_rig):
    cell = journal_rig()
    cell.eye.verdict = failure("catastrophic")
    cell.run(2)
    cell.responder.stops.latch.acknowledge("operator")
    cell.reset("a reflection", 600)
    cell.responder.resume("operator", Resumption.CONTINUE, cell.now)
    cell.run(12)
    health = {part.name: part.message for part in assess_health(cell.pipeline, {}, cell.now)}
    assert (
        health["override"]
        == "operator has overridden pose_control_error from reflex for 10 min more"
    )
    assert len(cell.incidents) == 1
    cell.eye.verdict = OK
    cell.run(11)
    cell.eye.verdict = failure("catastrophic")
    cell.run(3)
    assert (summary_of(cell)[1:], cell.stop) == ([("failure", "minor", "alert")], None)
    cell.responder.set_maintenance("operator", False, cell.now)
    cell.run(1)
    assert summary_of(cell)[2:] == [("failure", "catastrophic", "emergency_stop")]


def test_an_arm_that_is_being_corrected_is_not_said_to_hold(journal_rig):
    cell = journal_rig().start().at("pick_acid", "inspect")
    cell.say_once(NUDGE)
    cell.until(lambda: cell.motion == "correcting")
    assert cell.recorder.cell.condition(cell.now.monotonic_s) == (
        "running",
        "correcting: Shift by 2 mm.",
    )


def test_an_optional_detector_that_cannot_tell_and_a_silent_idle_gate_are_minor(journal_rig):
    cell = journal_rig(detectors={"rules": {}, "reflex": {"required": False}})
    cell.eye.verdict = unknown("its server is down")
    cell.run(5)
    cell.lost = (GateState,)
    cell.run(5)
    assert summary_of(cell) == [("unsure", "minor", "alert"), ("lost_contact", "minor", "none")]


def test_maintenance_to_clean_up_is_no_news(journal_rig):
    cell = journal_rig().mid_carry()
    cell.say_once(failure("catastrophic"))
    cell.responder.stops.latch.acknowledge("day shift")
    cell.run(1)
    [before] = cell.records
    cell.responder.set_maintenance("day shift", True, cell.now)
    cell.run(1)
    [after] = cell.records
    assert (after.acknowledged_by, after.incident.stop_rule) == (
        "day shift",
        "catastrophic_failure",
    )
    assert after.incident.occasion == before.incident.occasion


def test_a_slow_detector_that_goes_on_seeing_it_raises_one_alert(journal_rig):
    cell = journal_rig(mode="shadow")
    cell.run(1)
    for _ in range(2):
        cell.recorder.receive(
            replace(failure("critical"), detector="vlm", response=Response.STOP), cell.wall
        )
        cell.run(14)
    cell.recorder.receive(replace(OK, detector="vlm"), cell.wall)
    cell.run(11)
    assert [bool(each.ended_at) for each in cell.incidents] == [True]


def test_a_new_cause_makes_an_acknowledgement_void(journal_rig):
    cell = journal_rig().mid_carry()
    cell.say_once(failure("critical"))
    cell.responder.stops.latch.acknowledge("night shift")
    cell.run(1)
    assert cell.records[0].acknowledged_by == "night shift"
    cell.say_once(failure("catastrophic"))
    cell.run(1)
    [record] = cell.records
    assert (record.acknowledged_at, record.incident.severity) == (None, "catastrophic")


def test_a_dead_camera_is_a_hold_that_grows_into_its_stop(journal_rig):
    cell = journal_rig(journal={"long_hold_s": 8}).mid_carry()
    cell.camera = None
    cell.run(5)
    assert summary_of(cell) == [("hold", "recoverable", "hold")]
    assert "camera front sends no frames" in cell.incidents[0].reason
    cell.run(5)
    assert (cell.incidents[0].severity, cell.incidents[0].calls) == ("critical", True)
    cell.recorder.journal.acknowledge(1, "day shift", 1.0)
    cell.run(22)
    assert cell.records[0].acknowledged_at is None
    assert descriptions.headline(cell.incidents[0]) == "The arm was held for too long"
    assert [(each.kind, each.stop_rule) for each in cell.incidents] == [("hold", "hold_timeout")]


def test_a_dark_lab_with_no_run_and_maintenance_call_nobody(journal_rig):
    cell = journal_rig(journal={"long_hold_s": 4})
    cell.run(1)
    cell.camera = None
    cell.run(6)
    cell.responder.set_maintenance("day shift", True, cell.now)
    cell.run(1)
    cell.camera, cell.eye.verdict = cell._take_picture, failure("catastrophic")
    cell.run(1)
    assert [(each.severity, each.calls) for each in cell.incidents] == [("minor", False)] * 2
    assert descriptions.headline(cell.incidents[1]) == "Stopped for maintenance"


def test_silence_is_lost_contact_unless_an_idle_cell_was_ended_on_purpose(journal_rig):
    cell = journal_rig()
    cell.run(1)
    cell.lost = (Permit,)
    cell.recorder.receive(CellSetup(leaving=True), cell.wall)
    cell.run(5)
    assert cell.incidents == []
    cell.lost = ()
    cell.mid_carry().lost = (Permit,)
    cell.run(5)
    assert [(each.kind, each.calls, each.ended_at) for each in cell.incidents] == [
        ("lost_contact", True, None)
    ]
    assert cell.recorder.cell.condition(cell.now.monotonic_s)[0] == "no_contact"
    cell.run(30)
    assert [each.stop_rule for each in cell.incidents] == ["hold_timeout"]
    cell.lost = ()
    cell.run(1)
    cell.release()
    assert [bool(each.ended_at) for each in cell.incidents] == [True]


def test_a_restarted_journal_goes_on_with_its_incident_and_finds_a_stop_that_it_missed(journal_rig):
    cell = journal_rig().mid_carry()
    cell.say_once(failure("critical"))
    cell.run(1)
    cell.close()
    cell.open()
    cell.run(3)
    assert [each.ended_at for each in cell.incidents] == [None]
    cell.close()
    cell.release()
    cell.responder.stops.request("day shift", "a smell", False, cell.now)
    cell.run(1)
    cell.open()
    cell.run(3)
    first, second = cell.incidents
    assert first.ended_at and first.stage == "released"
    assert (second.reason, second.ended_at) == ("a smell", None)


def test_the_stops_of_two_supervisors_that_no_gate_has_joined_are_one_incident(journal_rig):
    cell = journal_rig().mid_carry()
    recorder, cell.recorder = cell.recorder, None
    for name in ("second", "first"):
        stop = Stop(
            0, f"{name}-1", Source.SUPERVISOR, "gate_silent", "silent", covers=(f"{name}-1",)
        )
        recorder.receive(stop, cell.wall)
    for name in ("first", "second") * 3:
        recorder.receive(Permit(0, False, sender=name, extra={"stop": f"{name}-1"}), cell.wall)
    cell.recorder = recorder
    assert [set(each.stop_ids) for each in cell.incidents] == [{"first-1", "second-1"}]


def test_shadow_mode_counts_what_it_would_have_done(journal_rig):
    cell = journal_rig(mode="shadow").mid_carry()
    cell.eye.verdict = failure("critical")
    cell.run(2)
    cell.eye.verdict = OK
    cell.finish().run(12)
    cell.say_once(failure("minor"))
    cell.run(1)
    summary = summarise(cell.recorder.journal)
    assert (summary.stops, summary.alerts, summary.unlabelled) == (1, 1, 1)
    assert (summary.runs, summary.runs_disturbed) == (1, 1)
    [run] = cell.runs
    in_run_s = run.run.ended_at - run.run.started_at
    assert in_run_s < cell.now.monotonic_s / 2
    assert summary.stops_per_hour == pytest.approx(3600 / in_run_s, rel=0.05)
    assert cell.pipeline.shadow.watched_s == pytest.approx(in_run_s, rel=0.05)
    assert f"1 stop ({summary.stops_per_hour:.0f} an hour)" in summary.text
    assert (
        descriptions.what_was_done(cell.incidents[0])
        == "Nothing, in shadow mode. It would have stopped the arm."
    )


@pytest.mark.parametrize("approved", [True, False])
def test_a_correction_waits_for_approval_where_the_config_asks(journal_rig, approved):
    cell = journal_rig(corrections={"approval": ["shift"]}).start().at("pick_acid", "inspect")
    cell.say_once(NUDGE)
    cell.run(4)
    proposal = cell.sent(Permit)[-1].extra["proposal"]
    assert cell.stands_still() and not cell.sent(Correction)
    assert (
        descriptions.what_was_done(cell.incidents[0])
        == "It holds the arm, and proposes: Shift by 2 mm."
    )
    with pytest.raises(RefusedError, match="the correction that waits is"):
        cell.responder.decide_proposal("day shift", "another", True, "", cell.now)
    cell.responder.decide_proposal("day shift", proposal, approved, "", cell.now)
    cell.finish()
    assert len(cell.sent(Correction)) == approved == (cell.truth.problems == [])
    assert [each.stop_rule for each in cell.incidents] == [
        "" if approved else "correction_declined"
    ]
    with pytest.raises(RefusedError, match="no correction waits"):
        cell.responder.decide_proposal("day shift", proposal, True, "", cell.now)


def test_a_correction_that_nobody_approves_is_never_made(journal_rig):
    cell = journal_rig(corrections={"approval": True}).start().at("pick_acid", "inspect")
    cell.say_once(NUDGE)
    cell.finish()
    assert cell.stop.rule in ("hold_timeout", "inspection_timeout")
    assert (cell.sent(Correction), cell.responder.corrections.proposal, len(cell.incidents)) == (
        [],
        None,
        1,
    )


def test_the_hazards_follow_the_protocols_expected_state():
    assert hazards_of(load_scenario("heating"), "wait", "", "").running == (
        "hotplate is switched on",
    )
    assert hazards_of(load_scenario("heating"), "pick_flask_2", "", "").running == ()
    step = {"id": "dose", "running": ["pump"], "hazards": ["toxic"], "on_failure": "Shut valve 2."}
    own = hazards_of(Protocol(name="p", on_failure="Ring 222.", steps=[step]), "dose", "", "")
    assert (own.running, own.instructions) == (("pump is running",), ("Shut valve 2.", "Ring 222."))
    assert list(map(descriptions.affected, own.affected)) == ["this step: hazards: toxic"]


def test_a_camera_that_flaps_is_one_incident_but_a_single_short_hold_is_none(journal_rig):
    cell = journal_rig()
    camera = cell.camera
    limit_s = cell.pipeline.config.cameras["front"].max_age_s

    def flap():
        cell.camera = None
        cell.run(limit_s + 0.3)
        cell.camera = camera
        cell.run(1)

    cell.run(2)
    flap()
    assert cell.incidents == []
    for _ in range(8):
        flap()
    [incident] = cell.incidents
    assert incident.reason.startswith("short holds keep coming: camera front")
