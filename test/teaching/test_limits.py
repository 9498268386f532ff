import pytest
from builders import benchmark

from labrobfail_supervisor.detectors.taught.card import SelfTestResult
from labrobfail_supervisor.teaching import limits
from labrobfail_supervisor.teaching.synthetic_failures import WORDS, is_blind


@pytest.mark.parametrize(("count", "highest"), [(20, 0.1), (100, 0.06)])
def test_further_good_runs_seldom_exceed_the_limits(count, highest):
    assert 0.02 < benchmark("taught_limits")["false_alarm_rate"](count) < highest


def test_one_odd_run_widens_only_its_own_channel_and_is_named():
    usual = [{"novelty:a": 0.2 + n / 1000, "stall": 1.0} for n in range(19)]
    plain = limits.limits([*usual, usual[0]], 0.05)
    with_odd = [*usual, {**usual[0], "stall": 9.0}]
    found = limits.limits(with_odd, 0.05)
    assert (found["novelty:a"], found["stall"] > 9) == (plain["novelty:a"], True)
    assert limits.lone_runs(with_odd, 0.05) == [19]


@pytest.mark.parametrize(
    ("caught", "blind"),
    [
        ((0, 2, 8, 8, 8, 8, 4, 8), False),
        ((0, 0, 0, 3, 8, 8, 8, 8), True),
        ((0, 0, 4, 8, 0, 0, 0, 8), True),
    ],
)
def test_a_model_that_misses_large_objects_or_most_failures_is_blind(caught, blind):
    trials = [
        SelfTestResult(kind=k, words="", caught=n, tried=8)
        for k, n in zip(WORDS, caught, strict=True)
    ]
    assert is_blind(trials) is blind
