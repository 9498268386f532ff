"""A gate undoes what others' stop calls did, in whatever order it hears of stop and changes."""

import pytest

from labrobfail_supervisor.gating.drivers.driver import Memory
from labrobfail_supervisor.gating.drivers.stop_changes import LATE_S, OthersChanges, StopChanges

PAUSED = StopChanges(stop_ids=("s1",), devices={"arm": Memory(paused=True)})


def stopped(memory, stop_id="s1"):
    others = OthersChanges({"arm": memory})
    others.note_stop([stop_id], 0.0)
    others.adopt(True, 0.0)
    return others


@pytest.mark.parametrize(
    ("stop_id", "after_s", "undone"), [("s1", 1, True), ("s2", 1, False), ("s1", LATE_S + 1, False)]
)
def test_changes_that_come_just_after_the_release_are_still_undone(stop_id, after_s, undone):
    others = stopped(memory := Memory(), stop_id)
    others.add(PAUSED)
    assert (others.adopt(False, after_s), memory.paused) == ({"arm"} if undone else set(), undone)


def test_changes_wait_for_their_stop():
    others = OthersChanges({"arm": Memory()})
    others.add(PAUSED)
    assert not others.adopt(False, 0.0)
    others.note_stop(["s1"], 1.0)
    assert others.adopt(True, 1.0) == {"arm"}


def test_a_device_that_the_release_has_freed_is_not_freed_again():
    others = stopped(memory := Memory(paused=True))
    memory.paused = False
    others.add(PAUSED)
    assert not others.adopt(False, 1.0) and not memory.paused
