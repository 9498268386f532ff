"""The checks on an attempt at a step. Each returns the first failure that it finds, or None."""

from labrobfail_supervisor.detectors.reflex.checks import aim, grip, handling, order, stall
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt

_CHECKS = (
    order.out_of_order,
    aim.off_aim,
    grip.not_taken,
    grip.handle_not_held,
    stall.stalled,
    stall.stalled_above_seat,
    handling.tilted,
    handling.jerked,
    handling.over_heat,
    handling.too_hard,
)


def candidates(attempt: StepAttempt) -> list[Candidate]:
    """Run every check, and return the candidate failures, the earliest first."""
    found = (candidate for check in _CHECKS if (candidate := check(attempt)))
    return sorted(found, key=lambda candidate: candidate.onset.time_s)
