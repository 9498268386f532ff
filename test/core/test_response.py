from dataclasses import replace

import pytest
from builders import failure

from labrobfail_supervisor.core.response import RESPONSES, Situation, decide
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action

FIXABLE = failure("recoverable", Action.SHIFT)


def test_every_severity_has_a_row_and_every_type_a_category():
    assert set(RESPONSES) == set(Severity)
    assert (len(FailureType), len({kind.category for kind in FailureType})) == (11, 5)


@pytest.mark.parametrize(
    ("verdict", "situation", "response", "severity"),
    [
        (failure("minor"), Situation(), "alert", "minor"),
        (FIXABLE, Situation(), "correct", "recoverable"),
        (FIXABLE, Situation(attempts_left=0), "stop", "critical"),
        (FIXABLE, Situation(in_run=False), "stop", "critical"),
        (FIXABLE, Situation(current=False), "alert", "recoverable"),
        (failure("recoverable"), Situation(), "stop", "critical"),
        (failure("critical"), Situation(current=False), "stop", "critical"),
        (replace(FIXABLE, severity=None), Situation(), "stop", "critical"),
        (failure("catastrophic"), Situation(), "emergency_stop", "catastrophic"),
        (failure("catastrophic"), Situation(advisory=True), "alert", "catastrophic"),
    ],
)
def test_the_table(verdict, situation, response, severity):
    decision = decide(verdict, situation)
    assert (decision.response, decision.severity) == (response, severity)
