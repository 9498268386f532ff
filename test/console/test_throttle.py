"""Viewers wait for their turn, and a stop does not."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest
from journal_rig import soon

from labrobfail_supervisor.console import security


def test_a_stop_passes_any_number_of_waiting_viewers(serve, monkeypatch):
    console, waiting, may_read = serve(), [], Event()

    async def turn(self):
        waiting.append(True)
        while not may_read.is_set():
            await asyncio.sleep(0.02)

    monkeypatch.setattr(security.ViewerThrottle, "turn", turn)
    with ThreadPoolExecutor(30) as pool:
        try:
            viewers = [pool.submit(console.get, "api/cells") for _ in range(30)]
            soon(lambda: len(waiting) == 30)
            assert console.post("api/cells/default/stop")[0] == 200
        finally:
            may_read.set()
    assert all(viewer.result() for viewer in viewers)


def test_readers_get_their_share_of_the_processor_and_no_more(monkeypatch):
    clock = SimpleNamespace(now_s=100.0, used_s=1.0)
    clock.monotonic, clock.thread_time = lambda: clock.now_s, lambda: clock.used_s

    async def sleep(seconds):
        clock.now_s += seconds

    async def read():
        pacer = security.ViewerThrottle()
        for _ in range(2000):
            await pacer.turn()
            clock.now_s, clock.used_s = clock.now_s + 0.001, clock.used_s + 0.001

    monkeypatch.setattr(security, "time", clock)
    monkeypatch.setattr(security, "asyncio", SimpleNamespace(Lock=asyncio.Lock, sleep=sleep))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, read()).result()
    assert 2.0 / (clock.now_s - 100) == pytest.approx(0.25, rel=0.03)
