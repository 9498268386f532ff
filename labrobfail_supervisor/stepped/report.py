"""Gathers an episode's outcome from the messages that passed."""

from dataclasses import dataclass, field
from typing import Any

from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    GateState,
    Motion,
    Phase,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.recordings.fields import verdict_json
from labrobfail_supervisor.sim.ground_truth import Truth


@dataclass
class Report:
    """An episode's outcome.

    Attributes:
        held: The arm was held for something that a detector found.
        findings: One verdict for each thing that was found.
    """

    event: StepEvent | None = None
    gate: GateState | None = None
    stop: Stop | None = None
    corrections: list[Correction] = field(default_factory=list)
    applied: int = 0
    held: bool = False
    findings: list[Verdict] = field(default_factory=list)
    latest: dict[str, Verdict] = field(default_factory=dict)
    judged: int = 0

    def add(self, message: object) -> str:
        """Take any message, and return a line for people if it tells something new."""
        match message:
            case StepEvent():
                known, self.event = self.event, message
                if not known or known.step_id != message.step_id:
                    return f"step {message.step_id}"
            case GateState():
                self.gate = message
                self.held |= message.motion is Motion.HOLDING and any(
                    verdict.state is State.FAILURE and verdict.response is Response.HOLD
                    for verdict in self.latest.values()
                )
                return self.add(message.stop) if message.stop and not self.stop else ""
            case Stop():
                known_stop, self.stop = self.stop, message
                if not known_stop or known_stop.stop_id != message.stop_id:
                    return f"{'E-STOP' if message.freeze else 'STOP'}: {message.reason}"
            case Correction():
                self.corrections.append(message)
                return f"correction: {message.remedy.text or message.remedy.action}"
            case CorrectionResult():
                self.applied += message.outcome is CorrectionOutcome.APPLIED
            case Verdict():
                return self._add_verdict(message)
        return ""

    @property
    def finished(self) -> bool:
        return self.event is not None and self.event.phase is Phase.FINISHED

    def conclusion(self, truth: Truth) -> str:
        if self.summary(truth)["success"]:
            otherwise = "after a hold" if self.held else "left alone"
            return f"result: success, {'after correction' if self.applied else otherwise}"
        return f"result: {'stopped' if self.stop else 'FAILED'}; " + "; ".join(truth.problems)

    def summary(self, truth: Truth) -> dict[str, Any]:
        """Return the outcome as JSON. A stop is never a success, whatever it prevented."""
        return {
            "success": self.finished and not self.stop and not truth.problems,
            "stopped": self.stop is not None,
            "corrections": self.applied,
            "held": self.held,
            "verdicts": [verdict_json(verdict) for verdict in self.findings],
            "verdict_count": self.judged,
            "stop": self.stop
            and {key: getattr(self.stop, key) for key in ("rule", "reason", "severity", "freeze")},
            "problems": truth.problems,
            "spilled_ml": truth.spilled_ml,
            "hazardous_spill": truth.hazardous_spill,
        }

    def _add_verdict(self, verdict: Verdict) -> str:
        self.judged += 1
        self.latest[verdict.detector] = verdict
        if verdict.state is not State.FAILURE or verdict.response is Response.NONE:
            return ""
        if any(_key(verdict) == _key(known) for known in self.findings):
            return ""
        self.findings.append(verdict)
        return f"{verdict.detector}: {verdict.severity} {finding_text(verdict)}"


def finding_text(verdict: Verdict) -> str:
    return f"{verdict.failure_type or 'anomaly'}: {verdict.reason}"


def _key(verdict: Verdict) -> tuple[object, ...]:
    return verdict.detector, verdict.step_id, verdict.failure_type
