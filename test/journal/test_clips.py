import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from builders import failure, json_lines, labrobfail, picture, save
from journal_rig import incident
from mcap.reader import make_reader

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.overlay import marked
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.journal import clips, history, spool
from labrobfail_supervisor.journal.config import ClipConfig, JournalConfig
from labrobfail_supervisor.journal.incident import OperatorLabel
from labrobfail_supervisor.journal.labelling import set_label
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.journal.ring_buffer import RingBuffer
from labrobfail_supervisor.journal.store import FILE, Journal
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.labels import read_labels
from labrobfail_supervisor.training.vlm.runs import read_clips, read_groups

SHORT = {"before_s": 1, "after_s": 1}


def alerts(cell, count):
    for _ in range(count):
        cell.run(2)
        cell.say_once(failure("critical"))
        cell.run(1.5)
        cell.release()


def label(cell, record, judgement, **fields):
    with cell.recorder.journal.change():
        set_label(
            cell.recorder.journal, record.id, OperatorLabel(judgement=judgement, by="me", **fields)
        )


def test_the_clip_runs_from_before_the_onset_to_after_and_the_picture_is_the_onsets(journal_rig):
    cell = journal_rig(journal={"clips": {"before_s": 2, "after_s": 3}}).mid_carry()
    seen = cell.eye.seen[-10].frames
    place = {"view": "front", "region": (0.25, 0.25, 0.75, 0.75)}
    cell.say_once(
        replace(failure("critical"), onset_frame=seen.index, onset_ns=seen.stamp_ns, **place)
    )
    cell.run(0.5)
    assert cell.records[0].clip_state == "early"
    cell.run(3)
    [record], [folder] = cell.records, (cell.folder / "clips").iterdir()
    times = [at - record.incident.onset_at for at, _ in clips.read_clip(folder)["front"]]
    assert (record.clip_state, folder.name) == ("whole", record.clip)
    assert (times[0], times[-1]) == pytest.approx((-2, 4), abs=0.15)
    shown = Decoder().compressed(history.picture(cell.recorder.journal, record.id)).astype(int)
    assert np.abs(shown - marked(seen.frames["front"].pixels, place["region"])).mean() < 25
    assert shown[320, 160].tolist() == pytest.approx([220, 30, 30], abs=45)
    with next(folder.glob("*.mcap")).open("rb") as file:
        topics = {channel.topic for _, channel, _ in make_reader(file).iter_messages()}
    assert topics >= {
        "/joint_states",
        "/supervisor/step",
        "/supervisor/verdict",
        "/supervisor/stop",
    }


@pytest.mark.long
def test_labels_reach_teach_and_finetune(journal_rig, tmp_path):
    cell = journal_rig(journal={"clips": SHORT})
    alerts(cell, 3)
    wrong, right, _ = cell.records
    label(cell, right, "false_alarm")
    label(cell, right, "confirmed", type="object_slippage", correction="Close the gripper.")
    label(cell, wrong, "false_alarm")
    good, failed = read_labels(cell.folder)
    assert (good.failure, good.run.name) == (None, wrong.clip)
    assert (failed.failure.type, failed.failure.severity) == ("object_slippage", "critical")
    assert failed.failure.onset_s == pytest.approx(1, abs=0.15)

    runs = [run for [run] in read_groups([cell.folder])]
    assert [run.protocol.name for run in runs] == ["pick_place"] * 2
    assert len(read_clips(runs[1], PromptFormat())) == pytest.approx(20, abs=2)
    command = ["teach", "--labels", cell.folder, "--out", tmp_path / "model", "--json"]
    assert "give at least one good run as well" in labrobfail(*command).stderr
    good = [save(tmp_path / f"{seed}.png", picture(seed)) for seed in range(3)]
    [card] = json_lines(labrobfail(*command, *good))
    assert (card["runs"], len(card["views"])) == (3, 1)


def test_an_unnamed_failure_is_confirmed_only_with_a_type(journal_rig):
    cell = journal_rig()
    cell.say_once(replace(failure("critical"), failure_type=None))
    with pytest.raises(InputError, match="say which type"):
        label(cell, cell.records[0], "confirmed")
    assert cell.records[0].label is None


def test_the_cap_drops_old_clips_then_pictures_and_never_a_record(journal_rig):
    cell = journal_rig(journal={"clips": SHORT})
    alerts(cell, 4)
    journal = cell.recorder.journal
    label(cell, cell.records[0], "confirmed")
    journal.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    one_clip = journal.one("SELECT min(clip_bytes) FROM incidents")
    clips.make_room(journal, clips.used_bytes(journal) - 1.5 * one_clip)
    assert [each.clip_state for each in cell.records] == ["whole", "dropped", "dropped", "whole"]
    assert all(each.has_picture for each in cell.records)
    assert len(list((cell.folder / "clips").iterdir())) == 2
    clips.make_room(journal, 1)
    assert [(each.clip, each.has_picture) for each in cell.records] == [("", False)] * 4
    assert cell.records[0].label and not (cell.folder / "labels.yaml").exists()


def test_the_running_journal_keeps_to_its_cap(journal_rig):
    cell = journal_rig(journal={"clips": SHORT, "disk_megabytes": 0.01})
    alerts(cell, 2)
    assert [each.clip_state for each in cell.records] == ["dropped"] * 2


def test_what_a_full_disk_refuses_is_written_once_there_is_room(journal_rig):
    cell = journal_rig().mid_carry()
    db = cell.recorder.journal.db
    db.execute(f"PRAGMA max_page_count = {cell.recorder.journal.one('PRAGMA page_count')}")
    cell.say_once(failure("critical"))
    cell.run(2)
    assert "cannot write records: database or disk is full" in cell.recorder.health().message
    db.execute("PRAGMA max_page_count = 100000")
    cell.run(2)
    [record] = cell.records
    assert (record.incident.stage, record.has_picture) == ("latched", True)
    assert cell.recorder.health().message == "ok"


def test_the_ring_buffer_thins_what_is_old_and_keeps_to_its_size():
    buffer = RingBuffer(ClipConfig(memory_s=100))
    for tenth in range(3000):
        buffer.add_picture(Picture("front", tenth, b"x" * 1000), tenth / 10)
    assert len(list(buffer.between(260, 300))) == 400
    assert len(list(buffer.between(0, 250))) == pytest.approx(50, abs=3)
    small = RingBuffer(ClipConfig(memory_megabytes=0.1))
    for tenth in range(3000):
        small.add_picture(Picture("front", tenth, b"x" * 1000), tenth / 10)
    assert [shot.at for shot in small.between(0, 300)] == [
        tenth / 10 for tenth in range(2900, 3000)
    ]


def test_a_journal_that_is_in_use_newer_or_no_journal_is_refused_and_left_alone(
    journal_rig, tmp_path
):
    cell = journal_rig()
    with pytest.raises(InputError, match="another `journal` is writing"):
        Recorder(cell.folder, JournalConfig(), "default", cell.wall)
    cell.recorder.journal.db.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="has format 3"):
        Journal(cell.folder, create=True)
    (tmp_path / FILE).write_bytes(noise := picture(1).tobytes())
    with pytest.raises(InputError, match="not a database"):
        Journal(tmp_path, create=True)
    assert (tmp_path / FILE).read_bytes() == noise


def test_a_journal_of_format_1_opens_whole(tmp_path, request):
    with sqlite3.connect(tmp_path / FILE) as db:
        db.executescript((request.path.parent / "format1.sql").read_text())
    [record] = history.find(journal := Journal(tmp_path), history.Search(text="sulfuric"))
    assert (record.incident.type, record.acknowledged_by) == ("object_slippage", "night shift")
    assert (record.label.judgement, record.incident.stakes.affected[0].sample) == (
        "confirmed",
        "A-1",
    )
    assert [note.what for note in history.timeline(journal, 1)][-1] == "label"
    with journal.change():
        assert journal.save(incident(2)) == 2


def test_a_killed_journal_leaves_its_last_pictures_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "SHARED_MEMORY", tmp_path)
    killed = spool.Spool("cell", span_s=5)
    pictures = [(Picture("wrist/é", n, bytes([n]) * 50), n / 2) for n in range(40)]
    for each in pictures:
        killed.add(*each)
    newest = max(tmp_path.glob("*/*"), key=lambda path: float(path.name))
    newest.write_bytes(newest.read_bytes()[:-7])
    left = list((restarted := spool.Spool("cell", span_s=5)).left_behind())
    assert 10 <= len(left) <= 20 and left == pictures[-1 - len(left) : -1]
    assert list(spool.Spool("another", span_s=5).left_behind()) == []
    restarted.remove()
    assert not list(tmp_path.glob("*-cell"))
