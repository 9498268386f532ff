"""Where a detector does its work: on a thread of its own, or at once."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread

from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.interface import Detector, InlineDetector, Observation, ask


@dataclass(frozen=True)
class WorkerResult:
    """A verdict and its observation. An `early` one has only the severity so far."""

    observation: Observation
    verdict: Verdict
    early: bool = False


class Worker:
    """Runs a detector on the caller's thread, one observation at a time, so nothing queues."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.busy = False
        self._done: SimpleQueue[WorkerResult] = SimpleQueue()

    def submit(self, observation: Observation) -> None:
        self.busy = True
        self._work(observation)

    def collect(self) -> WorkerResult | None:
        if self._done.empty():
            return None
        result = self._done.get()
        self.busy = result.early
        return result

    def close(self) -> None:
        """Nothing runs between calls."""

    def _work(self, observation: Observation) -> None:
        def warn(verdict: Verdict) -> None:
            self._deliver(WorkerResult(observation, verdict, early=True))

        self._deliver(WorkerResult(observation, ask(self.detector, observation, warn)))

    def _deliver(self, result: WorkerResult) -> None:
        self._done.put(result)


def live_worker(detector: Detector, wake: Callable[[], None]) -> Worker:
    """Return a worker for the live node: one with a thread, unless the detector is quick.

    Handing a frame to a thread and back costs a third as much as `reflex` takes to judge it.
    """
    if not isinstance(detector, InlineDetector):
        return ThreadWorker(detector, wake)
    detector.prefer_low_latency()
    return Worker(detector)


class ThreadWorker(Worker):
    """Runs a detector on a thread of its own, which calls `wake` when a verdict is ready."""

    def __init__(self, detector: Detector, wake: Callable[[], None]) -> None:
        super().__init__(detector)
        self._wake = wake
        self._closed = False
        self._jobs: SimpleQueue[Observation | None] = SimpleQueue()
        # A daemon, so that a hung detector cannot keep the process from ending.
        self._thread = Thread(target=self._serve, daemon=True, name=type(detector).__name__)
        self._thread.start()

    def submit(self, observation: Observation) -> None:
        self.busy = True
        self._jobs.put(observation)

    def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        self._thread.join(timeout=0.5)

    def _serve(self) -> None:
        while (observation := self._jobs.get()) is not None:
            self._work(observation)

    def _deliver(self, result: WorkerResult) -> None:
        super()._deliver(result)
        if not self._closed:
            self._wake()
