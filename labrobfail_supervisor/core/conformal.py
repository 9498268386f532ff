"""Conformal thresholds: what a further good run exceeds at no more than a given rate."""

import math
from collections.abc import Sequence

from labrobfail_supervisor.core.errors import InputError

_ROUNDING = 1e-9


def runs_needed(rate: float) -> int:
    if not 1e-9 <= rate < 1:
        raise InputError(f"the false-alarm rate must lie between 0 and 1, not {rate}")
    return math.ceil(1 / rate - _ROUNDING) - 1


def bound(scores: Sequence[float], rate: float) -> float:
    """Return the threshold from one score for each good run. With too few, it is the highest."""
    rank = math.ceil((len(scores) + 1) * (1 - rate) - _ROUNDING)
    return sorted(scores)[min(rank, len(scores)) - 1] if scores else 0.0
