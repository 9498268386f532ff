"""Figures with their counts and 95% intervals."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

RESAMPLES = 4000


class Figure(TypedDict):
    """`value` and the interval are None where there is nothing to count."""

    value: float | None
    low: float | None
    high: float | None
    count: int


def _figure(count: int, *numbers: float) -> Figure:
    value, low, high = (round(float(number), 4) for number in numbers) if count else (None,) * 3
    return Figure(value=value, low=low, high=high, count=count)


def share(outcomes: Iterable[object]) -> Figure:
    """With Wilson's interval."""
    hits = [bool(outcome) for outcome in outcomes]
    if not hits:
        return _figure(0)
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return _figure(len(hits), sum(hits) / len(hits), *interval)


def balanced(caught: Sequence[bool], passed: Sequence[bool]) -> Figure:
    """The mean of two shares, with Newcombe's way of joining their intervals."""
    if not (caught and passed):
        return _figure(0)
    ends = np.array([[f["value"], f["low"], f["high"]] for f in (share(caught), share(passed))])
    below, above = np.hypot.reduce(ends[:, 1:] - ends[:, :1]) / 2
    value = ends[:, 0].mean()
    return _figure(len(caught) + len(passed), value, value - below, value + above)


def paired_gain(outcomes: Sequence[bool], baseline: Sequence[bool]) -> Figure:
    """The difference of two shares of the same cases, with Bonett and Price's interval."""
    count, changes = len(outcomes), np.subtract(outcomes, baseline, dtype=int)
    won, lost = ((np.sum(changes == sign) + 1) / (count + 2) for sign in (1, -1))
    reach = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
    ends = np.clip([won - lost - reach, won - lost + reach], -1, 1)
    return _figure(count, changes.sum() / max(count, 1), *ends)


def ratio(parts: ArrayLike, wholes: ArrayLike) -> Figure:
    """Of two sums over the same cases, which are resampled together. None unless the whole is
    over zero, and without an interval if it often would not be."""
    cases = np.column_stack([parts, wholes]).astype(np.float64)
    if cases[:, 1].sum() <= 0:
        return _figure(0)
    rng = np.random.default_rng(0)
    sums = np.array([rng.choice(cases, len(cases)).sum(axis=0) for _ in range(RESAMPLES)])
    sums = sums[sums[:, 1] > 0]
    ends = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    figure = _figure(len(cases), np.divide(*cases.sum(axis=0)), *ends)
    if len(sums) < 0.975 * RESAMPLES:
        figure["low"] = figure["high"] = None
    return figure


def mean(values: ArrayLike) -> Figure:
    return _bootstrap(values, median=False)


def median(values: ArrayLike) -> Figure:
    return _bootstrap(values, median=True)


def _bootstrap(values: ArrayLike, median: bool) -> Figure:
    sample, middle = np.asarray(values, np.float64), np.median if median else np.mean
    if not len(sample):
        return _figure(0)
    rng = np.random.default_rng(0)
    middles = [middle(rng.choice(sample, len(sample))) for _ in range(RESAMPLES)]
    return _figure(len(sample), float(middle(sample)), *np.quantile(middles, [0.025, 0.975]))
