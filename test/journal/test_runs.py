"""What the journal keeps of runs, on the stepped rig and from single messages."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from builders import at, failure, picture
from interface.web import restore_journal
from journal_rig import FRONT, incident

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Permit, Phase, Source, StepEvent, Stop
from labrobfail_supervisor.files import sole_writer
from labrobfail_supervisor.journal import history, run_history, store
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.journal.run_recordings import WANTED
from labrobfail_supervisor.journal.store import FILE, FORMAT_1_COPY, RECORDINGS, Journal
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.opening import open_run


class Told:
    """A journal that hears a supervisor with no gate of ours, and one camera."""

    def __init__(self, folder, **config):
        self.time_s, self.recorder = 0.0, Recorder(folder, JournalConfig(**config), "a", at(0))
        self.journal = self.recorder.journal
        self.recorder.receive(CellSetup(cameras=FRONT), at(0))

    @property
    def runs(self):
        self.recorder.wait_for_clips()
        return run_history.find(self.journal, run_history.RunSearch())[::-1]

    def passes(self, seconds, run_id="", **extra):
        for _ in range(round(seconds * 10)):
            self.time_s += 0.1
            now, jpeg = at(self.time_s), encode_jpeg(picture(round(self.time_s * 10)))
            self.recorder.receive(Permit(0, True, run_id=run_id, extra=extra), now)
            self.recorder.receive(Picture("front", now.stamp_ns, jpeg), now)
            self.recorder.tick(now)
            self.recorder.wait_for_clips()

    def announces(self, run_id, seconds=2, end=Phase.FINISHED):
        self.recorder.receive(StepEvent(0, run_id, "dose"), at(self.time_s))
        self.passes(seconds, run_id)
        if end:
            self.recorder.receive(StepEvent(0, run_id, "dose", end), at(self.time_s))
        self.passes(1.2 if end else 4)


@pytest.fixture
def told(tmp_path):
    made = []
    yield lambda **config: made.append(Told(tmp_path / "journal", **config)) or made[-1]
    made[-1].recorder.close(at(made[-1].time_s))


def test_a_recorded_run_opens_whole_with_its_steps_and_joints(journal_rig):
    cell = journal_rig()
    cell.recorder.journal.set_fact(WANTED, "me")
    cell.start().finish().run(1)
    [record] = cell.runs
    assert (record.run.outcome, record.run.protocol) == ("finished", "pick_place")
    run = open_run(cell.folder / RECORDINGS / record.recording)
    events = [each for each in run if isinstance(each, StepEvent)]
    assert run.complete and run.warnings == []
    assert (events[0].sequence, events[-1].phase) == (1, "finished")


@pytest.mark.parametrize(("back_in_time", "outcome"), [(True, "finished"), (False, "unknown")])
def test_a_run_outlasts_its_journal_and_no_end_is_made_up(journal_rig, back_in_time, outcome):
    cell = journal_rig().mid_carry()
    cell.close()
    if not back_in_time:
        cell.finish()
    cell.open()
    cell.finish().run(4)
    assert [each.run.outcome for each in cell.runs] == [outcome]


def test_a_name_that_is_used_again_is_another_run_and_a_vanished_run_broke_off(told):
    cell = told()
    cell.announces("plate-7")
    cell.announces("plate-7", end=Phase.ABORTED)
    cell.announces("plate-8", end=None)
    found = [(each.id, each.run.run_id, each.run.outcome) for each in cell.runs]
    assert found == [
        (1, "plate-7", "finished"),
        (2, "plate-7", "aborted"),
        (3, "plate-8", "interrupted"),
    ]


def test_a_run_that_taught_recognises_is_kept_and_a_jog_is_not(told):
    cell = told()
    for activity, seconds in [
        ("running", 1),
        ("idle", 11),
        ("running", 2),
        ("ending", 1),
        ("idle", 1),
    ]:
        cell.passes(seconds, activity=activity)
    assert [(each.run.source, each.run.outcome) for each in cell.runs] == [
        ("recognised", "finished")
    ]


@pytest.mark.parametrize(
    ("stopped", "outcomes"), [(False, ["unknown"]), (True, ["interrupted", "finished"])]
)
def test_a_recognised_run_that_was_lost_or_stopped_has_not_finished(told, stopped, outcomes):
    cell = told()
    cell.passes(2, activity="running")
    stop = Stop(0, "s", Source.OPERATOR, "operator_stop", "", covers=("s",))
    cell.recorder.receive(stop if stopped else None, at(cell.time_s))
    cell.passes(1, activity="idle", **({"stop": "s"} if stopped else {}))
    for activity in ("running", "ending", "idle"):
        cell.passes(1, activity=activity)
    assert [each.run.outcome for each in cell.runs] == outcomes


def test_an_incident_is_of_the_run_in_which_it_began(told):
    cell = told()
    cell.announces("a")
    cell.announces("b")
    first, second = (each.run for each in cell.runs)
    with cell.journal.change():
        cell.journal.save(incident(1, onset_at=first.ended_at - 1, opened_at=second.started_at + 1))
    assert [len(each.incidents) for each in cell.runs] == [1, 0]


def test_in_shadow_mode_an_incident_follows_its_run_through_a_pour(journal_rig):
    cell = journal_rig(scenario="pour", mode="shadow").start()
    cell.run(1)
    cell.eye.verdict = replace(failure("critical"), reason="mixing_beaker is 12 mm off")
    cell.run(1)
    assert "copper" not in " ".join(cell.incidents[0].stakes.affected[-1].contents_ml)
    cell.eye.verdict = replace(failure("critical"), reason="there is a puddle")
    cell.finish()
    [record] = cell.records
    [receiver] = [
        each for each in record.incident.stakes.affected if each.labware == "mixing_beaker"
    ]
    assert "copper_sulfate" in receiver.contents_ml
    seen = [
        note.detail for note in history.timeline(cell.recorder.journal, 1) if note.what == "seen"
    ]
    assert seen == ["reflex: mixing_beaker is 12 mm off", "reflex: there is a puddle"]


def test_an_operator_marks_the_start_and_the_end_where_nothing_announces_them(told):
    cell = told()
    cell.journal.set_fact(WANTED, "me")
    cell.passes(2)
    cell.journal.set_fact(WANTED, "")
    cell.passes(1)
    [record] = cell.runs
    assert (record.run.source, record.run.outcome) == ("operator", "finished")
    assert 18 <= len(list(open_run(cell.journal.folder / RECORDINGS / record.recording))) <= 22
    cell.journal.set_fact(WANTED, "me")
    cell.passes(1)
    cell.announces("plate-7")
    assert [(each.run.run_id, bool(each.recording)) for each in cell.runs[1:]] == [
        ("plate-7", True)
    ]


def test_the_cap_drops_old_recordings_but_never_that_of_a_good_run(told):
    cell = told(recordings={"disk_megabytes": 0.11})
    cell.journal.set_fact(WANTED, "me")
    for name in "abc":
        cell.announces(name)
        run_history.mark(cell.journal, cell.runs[-1], name != "b", "", "me", 0)
    assert [bool(each.recording) for each in cell.runs] == [True, False, True]
    cell.announces("d")
    assert "does not fit beside the good runs" in cell.recorder.health().message
    assert len(list((cell.journal.folder / RECORDINGS).iterdir())) == 2


def tables(db):
    names = db.execute("SELECT type, name FROM sqlite_master ORDER BY name").fetchall()
    return {name: db.execute(f"PRAGMA {kind}_info({name})").fetchall() for kind, name in names}


def test_format_1_migrates_whole_to_the_tables_of_a_new_journal(tmp_path):
    restore_journal(tmp_path)
    with sole_writer(tmp_path, "journal"), pytest.raises(InputError, match="is writing"):
        Journal(tmp_path)
    journal, new = Journal(tmp_path), Journal(tmp_path / "new", create=True)
    assert tables(journal.db) == tables(new.db)
    with closing(sqlite3.connect(tmp_path / FORMAT_1_COPY)) as old:
        assert old.execute("PRAGMA user_version").fetchone() == (1,)
        for table in (
            "facts",
            "incidents",
            "bodies",
            "labels",
            "pictures",
            "stops",
            "notes",
            "watching",
        ):
            columns = {row[1] for row in old.execute(f"PRAGMA table_info({table})")} - {"words"}
            query = f"SELECT {', '.join(columns)} FROM {table}"
            assert list(map(tuple, journal.db.execute(query))) == old.execute(query).fetchall()
    [record] = run_history.find(journal, run_history.RunSearch(text="gripper night"))
    assert (record.run.run_id, record.run.outcome) == ("stepped-run-1", "unknown")
    assert (record.run.protocol, [each.id for each in record.incidents]) == ("pick_place", [1])


def test_a_migration_that_fails_leaves_format_1(tmp_path, monkeypatch):
    def fail_at_the_end(db, migrate=store.from_format_1):
        migrate(db)
        raise sqlite3.OperationalError("database or disk is full")

    restore_journal(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="disk is full"):
        patch.setattr(store, "from_format_1", fail_at_the_end)
        Journal(tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert history.record(Journal(tmp_path), 1).run == 1
