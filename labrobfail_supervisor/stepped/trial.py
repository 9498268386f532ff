"""An episode that no supervisor watches, labelled; or the same one with its label's correction."""

from collections.abc import Callable

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    InspectionAnswer,
    InspectionRequest,
    Permit,
)
from labrobfail_supervisor.core.verdict import Remedy, State
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras
from labrobfail_supervisor.sim.deviations import DeviationMonitor
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.harms import HarmLog
from labrobfail_supervisor.sim.labels import Label, label
from labrobfail_supervisor.stepped.episode import Episode

LOOK_S = 0.3
"""How long an inspection takes, as it does with a fast detector."""
REACTION_S = 0.2
"""From a failure's onset to the hold for its correction."""


class _PermitAll:
    """Stands in for the supervisor and judges nothing: all may move, and every look passes."""

    def __init__(
        self,
        bench: Bench,
        overhear: Callable[[object], None] = lambda message: None,
        cameras: Cameras | None = None,
        rate_hz: float = RATE_HZ,
    ) -> None:
        config = ExecutorConfig(mode="enforce")
        self.episode = Episode(bench, None, cameras, self._wire, config, rate_hz)
        self._overhear = overhear
        self._asked: tuple[str, float] | None = None
        self._correction_id = ""

    def tend(self, now: Now) -> None:
        executor = self.episode.executor
        permit = Permit(now.stamp_ns, not self._correction_id, correction_id=self._correction_id)
        executor.receive(permit, now)
        if self._asked and now.monotonic_s - self._asked[1] >= LOOK_S:
            executor.receive(InspectionAnswer(self._asked[0], State.OK), now)
            self._asked = None

    def correct(self, remedy: Remedy, now: Now) -> None:
        if run := self.episode.executor.run:
            self._correction_id = "ground-truth"
            names = (self._correction_id, run.run_id, run.step.id)
            self.episode.send(Correction(now.stamp_ns, *names, remedy, now.stamp_ns + 10**10))

    def _wire(self, message: object) -> object:
        if isinstance(message, InspectionRequest):
            self._asked = (message.request_id, self.episode.now.monotonic_s)
        elif isinstance(message, CorrectionResult):
            self._correction_id = ""
        self._overhear(message)
        return message


def run_labelled(
    bench: Bench,
    cameras: Cameras | None = None,
    rate_hz: float = RATE_HZ,
    overhear: Callable[[object], None] = lambda message: None,
) -> Label:
    """Raises InputError if the episode cannot be given a label that is sure to be right."""
    doorman, referee = _PermitAll(bench, overhear, cameras, rate_hz), DeviationMonitor(bench)
    executor = doorman.episode.executor
    for now in doorman.episode.ticks(rehearse=False):
        referee.watch(executor.run)
        doorman.tend(now)
    stop = executor.gate.stop
    if isinstance(executor.refusal, UnreachableError):
        raise executor.refusal
    doorman.episode.note_collision()
    return label(bench, referee, stop.reason if stop else "")


def is_rescued(bench: Bench, remedy: Remedy, onset_s: float) -> bool:
    """Whether the run meets its goal, unharmed, when it gets that one correction and no other."""
    doorman, harm_log, due = _PermitAll(bench), HarmLog(bench), True
    for tick, now in enumerate(doorman.episode.ticks(rehearse=False)):
        if tick % 5 == 0 and harm_log.look():
            return False
        if due and now.monotonic_s >= onset_s + REACTION_S:
            doorman.correct(remedy, now)
            due = False
        doorman.tend(now)
    return not (doorman.episode.executor.gate.stop or assess(bench).problems)
