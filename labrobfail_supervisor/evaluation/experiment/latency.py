"""A detector's latency, passing on the stepped clock while the arm goes on."""

import time
from collections import deque
from collections.abc import Callable

from labrobfail_supervisor.detectors.interface import Detector, Observation
from labrobfail_supervisor.supervision.workers import Worker, WorkerResult


class LateWorker(Worker):
    """Delays visual verdicts on the stepped clock by `latency_s`, or with None the real time."""

    def __init__(self, detector: Detector, latency_s: float | None, clock: Callable[[], float]):
        super().__init__(detector)
        self._latency_s = 0.0 if detector.cadence == "clock" else latency_s
        self._clock, self._began_s = clock, 0.0
        self._due_s: deque[float] = deque()

    def submit(self, observation: Observation) -> None:
        self._began_s = time.perf_counter()
        super().submit(observation)

    def collect(self) -> WorkerResult | None:
        if not self._due_s or self._clock() < self._due_s[0] - 1e-9:
            return None
        self._due_s.popleft()
        return super().collect()

    def _deliver(self, result: WorkerResult) -> None:
        took_s = time.perf_counter() - self._began_s
        self._due_s.append(self._clock() + (took_s if self._latency_s is None else self._latency_s))
        super()._deliver(result)
