import numpy as np
import pytest

from labrobfail_supervisor.evaluation.statistics import balanced, median, paired_gain, ratio, share


def ends(figure):
    return figure["value"], figure["low"], figure["high"]


def test_a_share_has_wilsons_interval():
    assert ends(share([True] * 81 + [False] * 182)) == pytest.approx(
        (0.308, 0.2553, 0.3662), abs=1e-4
    )
    assert ends(share([])) == (None, None, None)


def test_balanced_accuracy_weighs_the_two_sides_alike():
    assert balanced([True] * 9 + [False], [True] * 45 + [False] * 45)["value"] == 0.7


def test_a_paired_interval_is_narrow_where_the_conditions_agree_and_covers_the_true_gain():
    half = [True, False] * 200
    assert ends(paired_gain(half, half)) == pytest.approx((0, -0.007, 0.007), abs=1e-3)
    draws = np.random.default_rng(0).random((400, 100))
    figures = [paired_gain(row < 0.7, (row > 0.1) & (row < 0.6) | (row > 0.95)) for row in draws]
    assert 0.92 < np.mean([f["low"] <= 0.15 <= f["high"] for f in figures]) < 0.99


def test_a_median_ignores_an_outlier():
    assert median([1, 2, 3, 4, 1000])["value"] == 3


def test_a_single_case_has_an_interval_of_no_width():
    assert ends(median([3])) == ends(ratio([6], [2])) == (3, 3, 3)


def test_a_ratio_resamples_its_cases_in_pairs():
    in_step = ratio([1, 0] * 20, [2, 0] * 20)
    assert (in_step["low"], in_step["value"], in_step["high"]) == (0.5, 0.5, 0.5)
    loose = ratio([1] * 70 + [0] * 30, [1] * 100)
    assert (loose["low"], loose["high"]) == pytest.approx((0.61, 0.79), abs=0.011)
    assert ratio([0, 0], [0, 0])["value"] is None
    assert ratio([1, 0], [1, 0])["low"] is None
