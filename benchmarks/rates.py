"""Counts as the docs give them."""

from scipy.stats import binomtest


def rate(outcomes: list[bool]) -> str:
    """With a 95% Wilson interval."""
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    digits = int(len(outcomes) > 200)
    return f"{sum(outcomes)}/{len(outcomes)} ({100 * low:.{digits}f} to {100 * high:.{digits}f}%)"
