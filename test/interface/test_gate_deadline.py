from unittest.mock import MagicMock

import pytest

from labrobfail_supervisor import gate as module


def test_a_step_has_one_timeout_for_both_of_its_waits(monkeypatch):
    """The arm is held for 8 s before the step is announced, and for good after that."""
    clock, thread, session = MagicMock(), MagicMock(ticked_s=0.0), MagicMock(may_move=False)

    def tick(timeout_s):
        clock.monotonic.return_value = thread.ticked_s = thread.ticked_s + 1
        session.may_move = thread.ticked_s >= 8 and not session.begin_step.called

    clock.monotonic.return_value, thread.await_tick = 0.0, tick
    session.begin_correction.return_value = None
    session.begin_step.side_effect = lambda *_: setattr(session, "may_move", False)
    for name, stand_in in (("GateThread", thread), ("PythonGateCore", session)):
        monkeypatch.setattr(module, name, MagicMock(return_value=stand_in))
    monkeypatch.setattr(module, "time", clock)
    with pytest.raises(TimeoutError), module.Gate() as gate:
        gate.step("pour", timeout_s=10)
    assert (session.begin_step.call_count, thread.ticked_s) == (1, 11)
