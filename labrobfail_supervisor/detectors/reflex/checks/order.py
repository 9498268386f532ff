"""Checks for a step that begins before its turn."""

import numpy as np

from labrobfail_supervisor.core.correction_text import go_back_to
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.protocol.findings import Finding

UNDER_WAY_S = 0.35
"""A step starts so gently that the pictures show it only after this long."""


def out_of_order(attempt: StepAttempt) -> Candidate | None:
    if attempt.observed.index <= attempt.due:
        return None
    step, due = attempt.meant.step.id, attempt.observed.world.protocol.steps[attempt.due].id
    finding = Finding(FailureType.STEP_OMISSION, f"{step} began before {due}", go_back_to(due), due)
    onset = np.searchsorted(attempt.times_s, attempt.times_s[0] + UNDER_WAY_S * (not attempt.exact))
    return Candidate(finding, attempt.moments[min(onset, len(attempt.moments) - 1)])
