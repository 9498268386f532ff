"""The oracle is the experiment's ceiling: a detector that reads the simulator."""

from labrobfail_supervisor.core.signals import Motion
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Cadence, Observation
from labrobfail_supervisor.execution.executor import Executor
from labrobfail_supervisor.execution.moves import Trace
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.bench_check import WAIT_FOR_PERSON, check_bench
from labrobfail_supervisor.sim.deviations import DeviationMonitor

_OF_HANDLING = (FailureType.IMPROPER_HANDLING, FailureType.PROTOCOL_VIOLATION)


class Oracle:
    """A detector that reads the simulator, as no real one may. Call `update` every tick."""

    cadence: Cadence = "frames"

    def __init__(self, bench: Bench) -> None:
        self._bench, self._monitor = bench, DeviationMonitor(bench)
        self._verdict = Verdict(State.OK)

    def update(self, executor: Executor, motion: Motion) -> None:
        run, monitor = executor.run, self._monitor
        if run is None:
            return
        if executor.client.correcting or motion is not Motion.RUNNING:
            monitor.reset(run, executor.client.correcting)
            self._verdict = Verdict(State.OK) if executor.client.correcting else self._verdict
            return
        # An inspection is asked for as soon as the arm is at rest, and must not pass unjudged.
        monitor.update(run, executor.commander.standstill.at_rest(self._bench.time_s))
        if monitor.deviation and monitor.deviation.finding.advice == WAIT_FOR_PERSON:
            monitor.deviation = None
        if monitor.deviation and self._verdict.state is State.OK:
            finding = monitor.deviation.finding
            remedy = finding.remedy or _breaking_off(finding, isinstance(run.move, Trace))
            # With no correction to give, only a loss is worth a stop.
            lost = finding.failure_type is FailureType.OBJECT_SLIPPAGE
            severity = (
                Severity.RECOVERABLE if remedy else Severity.CRITICAL if lost else Severity.MINOR
            )
            self._verdict = Verdict(
                State.FAILURE,
                1.0,
                finding.failure_type,
                severity,
                reason=finding.reason,
                remedy=remedy,
            )

    def judge(self, observation: Observation) -> Verdict:
        if not (wrong := check_bench(self._bench)):
            return self._verdict
        if wrong.advice == WAIT_FOR_PERSON:
            return unknown(wrong.reason)
        return Verdict(
            State.FAILURE, 1.0, wrong.failure_type, Severity.CRITICAL, reason=wrong.reason
        )


def _breaking_off(finding: Finding, mixing: bool) -> Remedy | None:
    """A label has no correction for rough handling, but making the motion again ends it."""
    if finding.failure_type not in _OF_HANDLING:
        return None
    return Remedy(Action.REDO_STEP if mixing else Action.FINISH_MOTION, text=finding.advice)
