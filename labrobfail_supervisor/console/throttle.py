"""Keeping those who only read from taking the processor, so that a stop never waits for them."""

import asyncio
import time

SHARE = 0.25
SAVED_S = 0.1


class ViewerThrottle:
    """Lets requests begin one by one, and only while the event loop's thread has used under `SHARE`
    of a core. A lower priority would do that too, but for the stop as well.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._used_s: float | None = None
        self._free_at_s = 0.0

    async def turn(self) -> None:
        async with self._queue:
            used_s, now_s = time.thread_time(), time.monotonic()
            spent_s = used_s - (self._used_s or used_s)
            self._used_s = used_s
            # What was spent while nobody read is not held against the next reader for long.
            self._free_at_s = min(
                max(self._free_at_s, now_s - SAVED_S) + spent_s / SHARE, now_s + SAVED_S
            )
            await asyncio.sleep(max(self._free_at_s - now_s, 0))
