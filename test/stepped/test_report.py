"""What an episode's report tells people."""

import pytest

from labrobfail_supervisor.core.signals import GateState, Mode, Motion
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.stepped.report import Report

HAND = Verdict(
    State.FAILURE,
    severity=Severity.CRITICAL,
    reason="a hand",
    detector="taught",
    response=Response.HOLD,
)


def test_a_finding_with_no_type_is_called_an_anomaly():
    assert Report().add(HAND) == "taught: critical anomaly: a hand"


@pytest.mark.parametrize(
    ("verdict", "motion", "held"),
    [
        (HAND, Motion.HOLDING, True),
        (HAND, Motion.RUNNING, False),
        (Verdict(State.UNKNOWN, response=Response.HOLD), Motion.HOLDING, False),
    ],
)
def test_a_hold_counts_if_the_gate_shut_for_a_finding(verdict, motion, held):
    report = Report()
    for message in (verdict, GateState(0, motion, Mode.ENFORCE)):
        report.add(message)
    assert report.held is held
