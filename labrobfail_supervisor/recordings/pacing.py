"""Turning runs into the unbroken stream that live cameras would give."""

import math
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.run import Run

LONGEST_PAUSE_S = 5.0


@dataclass(frozen=True)
class Still:
    """What the cameras and the joints of `run` show for `length_s`."""

    run: Run
    frames: FrameSet
    positions: Mapping[str, float]
    length_s: float


def stills(run: Run, hold_s: float) -> Iterator[Still]:
    """Yield each frame set of a run with the time for which it is shown.

    It lasts until the next. A picture, and a run's last set, last for `hold_s`. A long pause, which
    may as well be a wrong time, is cut short unless the whole run is so slow.
    """
    before_s = 0.0
    positions: dict[str, float] = {}
    shown: tuple[FrameSet, Mapping[str, float]] | None = None
    for message in run:
        if isinstance(message, Joints):
            # An arm and its gripper may have been recorded in messages of their own.
            positions = {**positions, **message.positions}
        elif isinstance(message, FrameSet):
            if shown:
                gap_s = max(message.captured_s - shown[0].captured_s, 0.0)
                length_s, before_s = min(gap_s, max(LONGEST_PAUSE_S, 2 * before_s)), gap_s
                if run.timed and length_s < gap_s:
                    run.warn(f"its pause of {gap_s:.0f} s was played as {length_s:.0f} s")
                yield Still(run, *shown, length_s if run.timed else hold_s)
            shown = message, positions
    if shown:
        yield Still(run, *shown, hold_s)


def paced(source: Iterator[Still], rate_hz: float) -> Iterator[Still]:
    """Yield each still when it is due, and again as often as it takes to keep up `rate_hz`.

    The next one is read meanwhile, so that a slow file leaves no gap.
    """
    period_s = 1 / rate_hz
    with ThreadPoolExecutor(1) as reader:
        still, due_s = next(source, None), time.monotonic()
        while still:
            coming = reader.submit(next, source, None)
            # The slack keeps the jitter of a recording at this very rate from doubling frames.
            repeats = max(math.ceil(still.length_s * rate_hz - 0.25), 1)
            for _ in range(repeats):
                yield still
                due_s += still.length_s / repeats
                time.sleep(max(due_s - time.monotonic(), 0.0))
            while not wait([coming], period_s / 2).done:
                yield still
                time.sleep(period_s / 2)
                due_s = time.monotonic()
            still = coming.result()
