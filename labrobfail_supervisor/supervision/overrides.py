"""The failures that a person has overridden or cleared."""

import math
from dataclasses import replace

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.supervision.detector_runner import DetectorReport

LONGEST_OVERRIDE_S = 8 * 3600.0

Key = tuple[str, FailureType | None, Severity | None]


def _key(verdict: Verdict) -> Key:
    """A failure that is graver, of another type or from another detector is another failure."""
    return verdict.detector, verdict.failure_type, verdict.severity


class Overrides:
    def __init__(self) -> None:
        self._in_force: dict[Key, tuple[float, str]] = {}
        self._stopped_for: set[Key] = set()
        self._cleared: set[Key] = set()
        self._reset_s = -math.inf

    def covers(self, verdict: Verdict, now_s: float) -> bool:
        """Return whether the failure is overridden."""
        return now_s < self._in_force.get(_key(verdict), (-math.inf, ""))[0]

    def sets_aside(self, report: DetectorReport, now_s: float) -> bool:
        """Return whether the failure is overridden, or was seen before a reset cleared it."""
        # An early verdict has no type, so it waits for the full one if any type is set aside.
        kinds = list(FailureType) if report.early else [report.verdict.failure_type]
        late = report.evidence_s < self._reset_s
        return any(
            (late and _key(verdict) in self._cleared) or self.covers(verdict, now_s)
            for verdict in (replace(report.verdict, failure_type=kind) for kind in kinds)
        )

    def describe(self, now_s: float) -> list[str]:
        """Return the overrides in force, in words."""
        return [
            f"{words} for {math.ceil((until_s - now_s) / 60)} min more"
            for until_s, words in self._in_force.values()
            if until_s > now_s
        ]

    def note_stop(self, verdict: Verdict) -> None:
        """Remember a failure that the arm was stopped for, which the next reset clears."""
        self._stopped_for.add(_key(verdict))

    def reset(self, operator: str, standing: list[Verdict], for_s: float, now_s: float) -> None:
        """Clear what the arm was stopped for, and override the `standing` failures."""
        for verdict in standing:
            what = f"{verdict.failure_type or 'an anomaly'} from {verdict.detector}"
            self._in_force[_key(verdict)] = now_s + for_s, f"{operator} has overridden {what}"
        self._cleared, self._stopped_for, self._reset_s = self._stopped_for, set(), now_s

    def end_all(self) -> None:
        self._in_force.clear()
