"""Computes figures with their counts and 95% intervals."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest, bootstrap

RESAMPLES = 4000


class Figure(TypedDict):
    """A value with its interval and count. They are None where there is nothing to count."""

    value: float | None
    low: float | None
    high: float | None
    count: int


def _figure(count: int, *numbers: float) -> Figure:
    value, low, high = (round(float(number), 4) for number in numbers) if count else (None,) * 3
    return Figure(value=value, low=low, high=high, count=count)


def share(outcomes: Iterable[object]) -> Figure:
    """Return the share of true outcomes, with Wilson's interval."""
    hits = [bool(outcome) for outcome in outcomes]
    if not hits:
        return _figure(0)
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return _figure(len(hits), sum(hits) / len(hits), *interval)


def balanced(caught: Sequence[bool], passed: Sequence[bool]) -> Figure:
    """Return the mean of two shares, with their intervals joined as Newcombe does."""
    if not (caught and passed):
        return _figure(0)
    ends = np.array([[f["value"], f["low"], f["high"]] for f in (share(caught), share(passed))])
    below, above = np.hypot.reduce(ends[:, 1:] - ends[:, :1]) / 2
    value = ends[:, 0].mean()
    return _figure(len(caught) + len(passed), value, value - below, value + above)


def paired_gain(outcomes: Sequence[bool], baseline: Sequence[bool]) -> Figure:
    """Return the difference of two shares of the same cases, with Bonett and Price's interval."""
    count, changes = len(outcomes), np.subtract(outcomes, baseline, dtype=int)
    won, lost = ((np.sum(changes == sign) + 1) / (count + 2) for sign in (1, -1))
    reach = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
    ends = np.clip([won - lost - reach, won - lost + reach], -1, 1)
    return _figure(count, changes.sum() / max(count, 1), *ends)


def ratio(parts: ArrayLike, wholes: ArrayLike) -> Figure:
    """Return the ratio of two sums over the same cases, which are resampled together.

    It is None unless the whole is over zero, and has no interval if it often would not be.
    """
    cases = np.array([parts, wholes], np.float64)
    if cases[1].sum() <= 0:
        return _figure(0)
    above, below = _resampled(lambda *both, axis: np.sum(both, axis), *cases)
    ends = np.quantile(above[below > 0] / below[below > 0], [0.025, 0.975])
    figure = _figure(cases.shape[1], np.divide(*cases.sum(axis=1)), *ends)
    if np.mean(below > 0) < 0.975:
        figure["low"] = figure["high"] = None
    return figure


def mean(values: ArrayLike) -> Figure:
    return _bootstrapped(np.mean, np.asarray(values, np.float64))


def median(values: ArrayLike) -> Figure:
    return _bootstrapped(np.median, np.asarray(values, np.float64))


def _bootstrapped(statistic: Callable[..., Any], sample: NDArray[Any]) -> Figure:
    if not len(sample):
        return _figure(0)
    ends = np.quantile(_resampled(statistic, sample), [0.025, 0.975])
    return _figure(len(sample), statistic(sample), *ends)


def _resampled(statistic: Callable[..., Any], *samples: NDArray[Any]) -> Any:
    return bootstrap(
        [np.resize(each, max(len(each), 2)) for each in samples],  # SciPy refuses a single case.
        statistic,
        n_resamples=RESAMPLES,
        batch=100,
        paired=len(samples) > 1,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).bootstrap_distribution
