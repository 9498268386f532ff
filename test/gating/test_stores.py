import errno
import time

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Source, Stop
from labrobfail_supervisor.gating.stores import LatchStore, StoredLatch

STOP = Stop(5, "s1", Source.OPERATOR, "operator_stop", "smoke", freeze=True, covers=("s1",))


def full(descriptor):
    raise OSError(errno.ENOSPC, "No space left on device")


def reopened(path):
    store = LatchStore(path)
    store.close(clean=True)
    return store


@pytest.mark.parametrize("clean", [True, False])
def test_a_stop_outlives_the_process(clean, tmp_path):
    store = LatchStore(tmp_path / "latch.json")
    assert not store.unclean
    store.save(StoredLatch(stop=STOP, maintenance=True))
    store.close(clean)
    again = reopened(tmp_path / "latch.json")
    assert (again.found.stop, again.found.maintenance, not again.unclean) == (STOP, True, clean)


def test_a_damaged_file_starts_latched_and_is_kept(tmp_path):
    (tmp_path / "latch.json").write_text('{"clean": tr')
    assert "cannot be read" in reopened(tmp_path / "latch.json").unclean
    assert (tmp_path / "latch.unreadable").read_text() == '{"clean": tr'


def test_two_processes_cannot_share_a_latch(tmp_path):
    first = LatchStore(tmp_path / "latch.json")
    with pytest.raises(InputError, match="another process uses it"):
        LatchStore(tmp_path / "latch.json")
    first.close(clean=True)


def test_a_stop_that_could_not_be_written_still_latches_the_next_start(tmp_path, monkeypatch):
    store = LatchStore(tmp_path / "latch.json")
    monkeypatch.setattr("os.fsync", full)
    store.save(StoredLatch(stop=STOP))
    store.close(clean=True)
    assert "No space left" in store.error
    monkeypatch.undo()
    assert reopened(tmp_path / "latch.json").unclean


def test_an_unreadable_latch_still_latches_after_a_start_on_a_full_disk(tmp_path, monkeypatch):
    (tmp_path / "latch.json").write_text("{")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        LatchStore(tmp_path / "latch.json")
    monkeypatch.undo()
    assert reopened(tmp_path / "latch.json").unclean
    assert not reopened(tmp_path / "latch.json").unclean


def test_a_stop_that_a_full_disk_refused_is_written_once_there_is_room(tmp_path, monkeypatch):
    def wait(condition):
        give_up_s = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < give_up_s
            time.sleep(0.01)

    store = LatchStore(tmp_path / "latch.json")
    monkeypatch.setattr("os.fsync", full)
    store.save(StoredLatch(stop=STOP))
    wait(lambda: store.error)
    monkeypatch.undo()
    wait(lambda: not store.error)
    assert StoredLatch.model_validate_json((tmp_path / "latch.json").read_text()).stop == STOP
    store.close(clean=True)
