"""What a journal that was down makes of the corrections and stops that the supervisor has kept."""

from dataclasses import replace

import pytest
from builders import failure

from labrobfail_supervisor.console.replies import incident_reply
from labrobfail_supervisor.core.signals import (
    STILL_MOVING,
    Correction,
    GateState,
    Resumption,
    Source,
    Stop,
)
from labrobfail_supervisor.core.verdict import Action, Remedy, Verdict
from labrobfail_supervisor.gating.sent_log import Sent
from labrobfail_supervisor.journal import descriptions, history
from labrobfail_supervisor.journal.incident import StepHazards
from labrobfail_supervisor.journal.notifier import compose
from labrobfail_supervisor.journal.outbox import Notification, Purpose
from labrobfail_supervisor.journal.recorder import Recorder

AGAIN = Correction(0, "earlier-1", "run-0", "pick_acid", Remedy(Action.REDO_STEP, text="Again."), 0)


def lift(cell):
    latched = cell.wall
    cell.run(1)
    cell.release()
    return replace(cell.responder.stops.latch.latest, stamp_ns=latched.stamp_ns), cell.wall


def catch_up(cell, *kept):
    if not cell.recorder:
        cell.open()
    for over, then in kept:
        cell.recorder.backfill.add(over, then, cell.wall)
    cell.run(3)


def by_hand(cell, reason="a smell"):
    cell.responder.stops.request("day shift", reason, False, cell.now)
    cell.run(0.5)


def test_a_correction_that_the_journal_missed_is_entered_once(journal_rig):
    cell = journal_rig().mid_carry()
    then = cell.wall
    cell.run(2)
    cell.recorder.receive(heard := replace(AGAIN, correction_id="heard-1"), cell.wall)
    catch_up(cell, (AGAIN, then), (AGAIN, then), (heard, then))
    late, _ = cell.incidents
    assert (late.run_id, late.step_id, late.correction) == ("run-0", "pick_acid", "Again.")
    assert late.opened_at == late.ended_at == then.stamp_ns / 1e9
    assert late.stakes == StepHazards(), "the protocol of another run is not known"


def test_what_an_earlier_supervisor_sent_is_entered_only_if_it_is_recent(
    journal_rig,
):
    cell = journal_rig().mid_carry()
    for name, ago_s in (("yesterday", 86400), ("just now", 1)):
        correction = replace(AGAIN, correction_id=name, run_id=name)
        sent = Sent(at_ns=cell.wall.stamp_ns - ago_s * 10**9, message=correction)
        cell.recorder.backfill.add_earlier(sent, cell.wall)
    cell.run(3)
    assert [incident.run_id for incident in cell.incidents] == ["just now"]


def test_a_correction_that_reached_only_the_gate_is_entered_from_its_result(journal_rig):
    cell = journal_rig().mid_carry()
    cell.episode.send(AGAIN)
    cell.run(3)
    [incident] = cell.incidents
    assert (incident.run_id, incident.correction) == ("run-0", "Again.")


def test_a_stop_that_came_and_went_while_the_journal_was_down_is_entered_once(journal_rig):
    cell = journal_rig().mid_carry()
    by_hand(cell)
    heard = lift(cell)
    cell.close()
    cell.say_once(failure("critical"))
    stop, then = missed = lift(cell)
    catch_up(cell, heard, missed, missed)
    first, late = cell.records
    assert [note.what for note in history.timeline(cell.recorder.journal, first.id)].count(
        "released"
    ) == 1
    told = incident_reply(late)
    assert (told["kind"], told["severity"], told["step_id"]) == (
        "failure",
        "critical",
        "place_acid",
    )
    assert told["did"] == "It stopped the arm. The run was resumed."
    assert (told["reason"], told["ended_at"]) == (stop.reason, then.stamp_ns / 1e9)
    assert told["affected"][0].startswith("acid_beaker")
    assert late.acknowledged_at


def test_a_missed_stop_has_its_own_time_and_pages_as_one_that_is_over(journal_rig):
    cell = journal_rig().mid_carry()
    cell.close()
    by_hand(cell)
    stop, then = lift(cell)
    catch_up(cell, (replace(stop, rule=STILL_MOVING, stamp_ns=then.stamp_ns - 60 * 10**9), then))
    [record] = cell.records
    assert record.incident.ended_at - record.incident.opened_at == pytest.approx(60)
    notice = Notification(1, record.id, Purpose.ALERT, "", 0, 0)
    message = compose(notice, record, "left", "left", "")
    title, body = message.title, message.body
    assert title == "Over: CRITICAL in left: The arm was still moving after a stop"
    assert "e-stop" not in body


def test_a_failure_that_hid_behind_a_known_stop_is_added_to_it(journal_rig):
    cell = journal_rig().mid_carry()
    by_hand(cell)
    cell.close()
    cell.say_once(failure("catastrophic"))
    stop, _ = lifted = lift(cell)
    catch_up(cell, lifted)
    [incident] = cell.incidents
    assert (incident.severity, set(incident.stop_ids)) == ("catastrophic", set(stop.covers))
    assert len(stop.covers) == 2
    assert descriptions.why(incident)[-1].startswith("a smell; also ")


def test_a_release_that_another_stop_has_followed_is_still_entered(journal_rig):
    cell = journal_rig().mid_carry()
    by_hand(cell)
    cell.close()
    _, then = lifted = lift(cell)
    by_hand(cell, "smoke")
    catch_up(cell, lifted)
    first, second = cell.records
    assert (first.incident.resumption, first.incident.ended_at) == (
        Resumption.CONTINUE,
        then.stamp_ns / 1e9,
    )
    assert first.acknowledged_at and first.has_picture
    assert (second.incident.reason, second.incident.ended_at) == ("smoke", None)


@pytest.mark.parametrize("first_heard", [False, True])
def test_corrections_and_the_stop_that_ends_them_are_one_incident(journal_rig, first_heard):
    cell = journal_rig().mid_carry()
    run_id, step_id = cell.pipeline.progress.where
    first = replace(AGAIN, run_id=run_id, step_id=step_id), cell.wall
    if first_heard:
        cell.recorder.receive(*first)
    cell.close()
    cell.run(0.1)
    second = replace(first[0], correction_id="earlier-2"), cell.wall
    cell.say_once(failure("critical"))
    stop, then = lift(cell)
    catch_up(cell, (replace(stop, rule="attempts_exhausted"), then), second, first)
    [record] = cell.records
    assert descriptions.what_was_done(record.incident) == "It stopped the arm. The run was resumed."
    notes = [note.what for note in history.timeline(cell.recorder.journal, record.id)]
    assert notes.count("correcting") == 2


def test_a_stall_does_not_make_a_missed_one_of_a_correction_that_is_still_unread(journal_rig):
    cell = journal_rig().mid_carry()
    recorder = cell.recorder
    recorder.backfill.add(AGAIN, cell.wall, cell.wall)
    cell.recorder = None
    cell.run(2)
    cell.recorder = recorder
    recorder.tick(cell.wall)
    recorder.receive(AGAIN, cell.wall)
    cell.run(3)
    assert [each.reason for each in cell.incidents] == ["Again."]


@pytest.mark.parametrize("gate_heard_first", [False, True])
@pytest.mark.parametrize("starting_s", [0, 3])
def test_a_stop_that_latched_as_the_journal_was_killed_has_its_cause_and_its_pictures(
    journal_rig, monkeypatch, gate_heard_first, starting_s
):
    cell = journal_rig(journal={"clips": {"before_s": 1, "after_s": 1}}).mid_carry()
    with monkeypatch.context() as killed:
        killed.setattr("shutil.rmtree", lambda *_, **__: None)
        cell.close()
    cell.eye.verdict, failed_at = failure("critical"), cell.wall.stamp_ns / 1e9
    cell.run(10)
    restarted = Recorder(cell.folder, cell.config, "default", cell.wall)
    cell.run(starting_s)
    cell.recorder = restarted
    spill, state = cell.stop, cell.sent(GateState)[-1]
    if gate_heard_first:
        silent = Stop(cell.now.stamp_ns, "service-1", Source.SUPERVISOR, "gate_silent", "silence")
        cell.recorder.receive(replace(state, stop=silent), cell.wall)
        cell.responder.stops.adopt(silent)
    cell.recorder.receive(cell.stop, cell.wall)
    cell.lost = (Verdict,)
    cell.run(3)
    [record] = cell.records
    assert (record.incident.kind, record.incident.reason) == ("failure", spill.reason)
    assert record.incident.onset_at == pytest.approx(failed_at, abs=0.3)
    assert (record.clip_state, record.has_picture) == ("whole", True)
    assert record.clip_at < failed_at
