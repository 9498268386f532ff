"""The false alarm rate of `teach`'s limits, on random readings whose tails are heavier than theirs.

python benchmarks/taught_limits.py
"""

import numpy as np
from tables import table
from taught_trials import RATE

from labrobfail_supervisor.teaching import limits

CHANNELS = ("novelty:a", "novelty:b", "arrival:a", "loss:a", "stall", "jump")
MODELS, JUDGED = 60, 50


def runs(rng: np.random.Generator, count: int) -> list[dict[str, float]]:
    """Each reading is far over its channel's floor."""
    readings = 10 * np.exp(rng.standard_t(5, (count, len(CHANNELS))) / 4)
    return [dict(zip(CHANNELS, row, strict=True)) for row in readings]


def false_alarm_rate(taught: int) -> float:
    rng, alarms = np.random.default_rng(0), []
    for _ in range(MODELS):
        found = limits.limits(runs(rng, taught), RATE)
        alarms += [limits.run_score(run, found) > 1 for run in runs(rng, JUDGED)]
    return float(np.mean(alarms))


if __name__ == "__main__":
    rows = ([taught, f"{false_alarm_rate(taught):.1%}"] for taught in (20, 100))
    table(["Runs taught", f"False alarms in {JUDGED} more, over {MODELS} models"], rows)
