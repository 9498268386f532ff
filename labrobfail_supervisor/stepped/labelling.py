"""Labels an unsupervised episode, and tests whether a correction would have rescued it."""

from collections.abc import Callable

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    InspectionAnswer,
    InspectionRequest,
    Permit,
)
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import Remedy, State
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.execution.policy.halts import PolicyFailure
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras
from labrobfail_supervisor.sim.deviations import DeviationMonitor
from labrobfail_supervisor.sim.ground_truth import assess, shortfalls
from labrobfail_supervisor.sim.harms import HarmLog
from labrobfail_supervisor.sim.labels import Label, label
from labrobfail_supervisor.stepped.episode import Episode

INSPECTION_S = 0.3
"""How long an inspection takes, as it does with a fast detector."""
REACTION_S = 0.2
"""From a failure's onset to the hold for its correction."""


class _PermitAll:
    """Stands in for the supervisor: it permits all motion, and passes every inspection."""

    def __init__(
        self,
        bench: Bench,
        on_message: Callable[[object], None] = lambda message: None,
        cameras: Cameras | None = None,
        rate_hz: float = RATE_HZ,
    ) -> None:
        config = ExecutorConfig(mode="enforce")
        self.episode = Episode(bench, None, cameras, self._wire, config, rate_hz)
        self._on_message = on_message
        self._asked: tuple[str, float] | None = None
        self._correction_id = ""

    def tick(self, now: Now) -> None:
        executor = self.episode.executor
        permit = Permit(now.stamp_ns, not self._correction_id, correction_id=self._correction_id)
        executor.receive(permit, now)
        if self._asked and now.monotonic_s - self._asked[1] >= INSPECTION_S:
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
        self._on_message(message)
        return message


def run_labelled(
    bench: Bench,
    cameras: Cameras | None = None,
    rate_hz: float = RATE_HZ,
    on_message: Callable[[object], None] = lambda message: None,
    on_tick: Callable[[ProtocolRun | None, DeviationMonitor], None] = lambda run, monitor: None,
    policy: Policy | None = None,
) -> Label:
    """Run an episode and label it. Raises InputError if the label would not be sure."""
    stand_in, monitor = _PermitAll(bench, on_message, cameras, rate_hz), DeviationMonitor(bench)
    with stand_in.episode.driven_by(policy):
        executor, stop_s = stand_in.episode.executor, 0.0
        for now in stand_in.episode.ticks(rehearse=False):
            monitor.update(executor.run)
            on_tick(executor.run, monitor)
            stand_in.tick(now)
            stop_s = stop_s if executor.gate.stop else bench.time_s
    stop = executor.gate.stop
    if isinstance(executor.refusal, UnreachableError) and not policy:
        raise executor.refusal
    stand_in.episode.note_collision()
    if policy:
        _blame_the_policy(stand_in.episode, monitor, stop_s)
    return label(bench, monitor, stop.reason if stop else "")


def _blame_the_policy(episode: Episode, monitor: DeviationMonitor, end_s: float) -> None:
    """Give whatever went wrong a type. Dropping such runs would flatter the policy."""
    executor, step_id = episode.executor, monitor.steps_begun[-1].id
    monitor.check_harms()
    if monitor.harms and monitor.harm_s is not None:
        if monitor.deviation and monitor.deviation.onset_s > monitor.harm_s:
            monitor.deviation = None
        harm = Finding(FailureType.IMPROPER_HANDLING, monitor.harms[0].description)
        monitor.note(harm, step_id, monitor.harm_s)
    if isinstance(executor.refusal, PolicyFailure):
        monitor.note(executor.refusal.finding, step_id, end_s)
    elif stop := executor.gate.stop:
        monitor.note(Finding(FailureType.POSE_CONTROL_ERROR, stop.reason), step_id, end_s)
    for shortfall in shortfalls(episode.bench):
        monitor.note(Finding(FailureType.INCOMPLETE_TRAJECTORY, shortfall), step_id, end_s)


def is_rescued(bench: Bench, remedy: Remedy, onset_s: float) -> bool:
    """Return whether the run meets its goal unharmed with that one correction and no other."""
    stand_in, harm_log, due = _PermitAll(bench), HarmLog(bench), True
    for count, now in enumerate(stand_in.episode.ticks(rehearse=False)):
        if count % 5 == 0 and harm_log.update():
            return False
        if due and now.monotonic_s >= onset_s + REACTION_S:
            stand_in.correct(remedy, now)
            due = False
        stand_in.tick(now)
    return not (stand_in.episode.executor.gate.stop or assess(bench).problems)
