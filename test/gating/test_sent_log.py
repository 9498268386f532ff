from dataclasses import replace

from labrobfail_supervisor.core.signals import Correction, Source, Stop, StopStage
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.gating.sent_log import MOST_KEPT, SentLog, add_service_stop

STOP = Stop(5, "s1", Source.OPERATOR, "operator_stop", "smoke\nand fire", covers=("s1",))
LIFTED = replace(STOP, stage=StopStage.RELEASED)
CORRECTION = Correction(1, "c1", "run", "step", Remedy(Action.REDO_STEP, text="Again."), 2)


def after(path, *messages):
    log = SentLog(path)
    for message in messages:
        log.add(message)
    return SentLog(path)


def test_the_next_process_finds_what_was_sent(tmp_path):
    log = after(tmp_path / "sent", CORRECTION, STOP, LIFTED)
    assert [each.message for each in log.for_the_journal] == [CORRECTION, LIFTED]
    assert log.stops_left_latched == []


def test_a_stop_that_was_left_latched_is_found_once(tmp_path):
    assert after(tmp_path / "sent", LIFTED, STOP, CORRECTION).stops_left_latched == [STOP]
    assert after(tmp_path / "sent").stops_left_latched == []


def test_the_services_stop_hides_no_other_and_counts_until_the_supervisor_has_sent_one(tmp_path):
    log, services = SentLog(path := tmp_path / "sent"), replace(STOP, stop_id="service-1")
    log.add(STOP)
    add_service_stop(path, services)
    assert SentLog(path).stops_left_latched == [STOP, services]
    add_service_stop(path, services)
    log.add(LIFTED)
    assert SentLog(path).stops_left_latched == []


def test_a_line_that_was_cut_short_costs_no_other(tmp_path):
    SentLog(path := tmp_path / "sent").add(LIFTED)
    path.write_bytes(path.read_bytes() + b'{"at_ns": 1, "mess')
    assert [each.message for each in after(path, CORRECTION).earlier] == [LIFTED, CORRECTION]


def test_only_the_latest_are_kept(tmp_path):
    sent = [replace(CORRECTION, stamp_ns=number) for number in range(2 * MOST_KEPT)]
    assert [each.message for each in after(tmp_path / "sent", *sent).earlier] == sent[MOST_KEPT:]
    assert len((tmp_path / "sent").read_bytes().splitlines()) == MOST_KEPT
