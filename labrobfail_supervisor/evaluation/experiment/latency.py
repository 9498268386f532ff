"""A detector's latency, passing on the stepped clock while the arm goes on."""

import time
from collections.abc import Callable

from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.interface import Detector, Observation
from labrobfail_supervisor.supervision.workers import Worker


class LateWorker(Worker):
    """A visual detector's verdict takes `latency_s`, or with None the time that it really took."""

    def __init__(self, detector: Detector, latency_s: float | None, clock: Callable[[], float]):
        super().__init__(detector)
        self._latency_s = 0.0 if detector.cadence == "clock" else latency_s
        self._clock, self._due_s = clock, 0.0

    def submit(self, observation: Observation) -> None:
        began_s = time.perf_counter()
        super().submit(observation)
        took_s = time.perf_counter() - began_s
        self._due_s = self._clock() + (took_s if self._latency_s is None else self._latency_s)

    def collect(self) -> tuple[Observation, Verdict] | None:
        return super().collect() if self._clock() >= self._due_s - 1e-9 else None
