"""Labels an episode, from its first deviation and from how the bench was left."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.execution.config import CorrectionLimits
from labrobfail_supervisor.protocol.findings import with_hindsight
from labrobfail_supervisor.protocol.steps import Step
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.deviations import DeviationMonitor
from labrobfail_supervisor.sim.ground_truth import shortfalls


class UnexplainedError(InputError):
    """The run went wrong in a way that none of the types describes."""


@dataclass(frozen=True)
class Label:
    """An episode's ground truth. A minor failure meets its goal. Times are the simulator's.

    `correction` is for the moment of onset. Where harm followed, it would have come before it.
    `advice` is its sentence, or what to say where there is no correction.
    """

    steps_begun: tuple[Step, ...]
    goal_met: bool
    failure_type: FailureType | None = None
    severity: Severity | None = None
    step_id: str = ""
    onset_s: float | None = None
    harm_s: float | None = None
    reason: str = ""
    correction: Remedy | None = None
    advice: str = ""
    harms: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def label(bench: Bench, monitor: DeviationMonitor, stop_reason: str = "") -> Label:
    """Label an episode, or raise rather than guess. `stop_reason` is why the executor gave up."""
    monitor.check_harms()
    harms, deviation = monitor.harms, monitor.deviation
    stopped = [f"the executor stopped: {stop_reason}"] if stop_reason else []
    problems = [harm.description for harm in harms] + stopped + shortfalls(bench)
    if deviation is None and not problems:
        return Label(tuple(monitor.steps_begun), goal_met=True)
    if deviation is None or (
        monitor.harm_s is not None and monitor.harm_s < deviation.onset_s - 0.5
    ):
        raise UnexplainedError(f"nothing was out of tolerance before this: {problems[0]}")
    finding = with_hindsight(
        deviation.finding, bench.protocol, [step.id for step in monitor.steps_begun]
    )
    remedy = finding.remedy if finding.remedy and _within_limits(finding.remedy) else None
    if harms:
        severity = max((harm.severity for harm in harms), key=lambda severity: severity.rank)
    elif problems:
        severity = Severity.RECOVERABLE if remedy else Severity.CRITICAL
    else:
        severity = Severity.MINOR
    return Label(
        tuple(monitor.steps_begun),
        goal_met=not problems,
        failure_type=finding.failure_type,
        severity=severity,
        step_id=deviation.step_id,
        onset_s=min(deviation.onset_s, monitor.harm_s or np.inf),
        harm_s=monitor.harm_s,
        reason=finding.reason,
        correction=remedy,
        advice=remedy.text if remedy else finding.advice,
        harms=tuple(dict.fromkeys(harm.kind for harm in harms)),
        problems=tuple(problems),
    )


def _within_limits(remedy: Remedy) -> bool:
    limits = CorrectionLimits()
    near = np.linalg.norm(remedy.translation_m) <= limits.distance_m
    return bool(near and np.linalg.norm(remedy.rotation_rad) <= limits.angle_rad)
