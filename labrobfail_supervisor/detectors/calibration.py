"""A threshold for any detector's score, from `labrobfail calibrate`."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.documents.schema import Document


class Basis(Document):
    """What a false-alarm rate rests on. Runs that are too alike count as one `distinct` run."""

    false_alarm_rate: float
    calibrated: bool
    runs: int
    runs_needed: int
    distinct_runs: int = 0
    in_a_row: bool = False


class Calibration(Basis):
    kind: Literal["calibration"] = "calibration"
    detector: str
    threshold: float = Field(ge=0, lt=1)

    def apply(self, verdict: Verdict) -> Verdict:
        return above(self.threshold, verdict)


def above(threshold: float, verdict: Verdict) -> Verdict:
    """Turn a failure whose score is within the threshold into `ok`. Any other verdict stays."""
    if verdict.state is not State.FAILURE or verdict.score > threshold:
        return verdict
    reason = f"the score is no higher than in good runs: {verdict.reason}"
    return replace(Verdict(State.OK, verdict.score, reason=reason), extra=verdict.extra)
