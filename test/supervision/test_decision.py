from dataclasses import replace

import pytest
from builders import failure

from labrobfail_supervisor.core.verdict import Action, Rule, State, Verdict, unknown
from labrobfail_supervisor.supervision.decision import (
    RESPONSES,
    Diagnosis,
    Role,
    Situation,
    decide,
)

FIXABLE = failure("recoverable", Action.SHIFT)
CRITICAL, CATASTROPHIC = failure("critical"), failure("catastrophic")
UNNAMED = replace(CRITICAL, failure_type=None)
OF_TASK = {"about_the_task": True, "lasted": False}
CASES = [
    (Verdict(State.OK), {}, "no_failure", "none"),
    (unknown("dark"), {}, "cannot_tell", "hold"),
    (unknown("dark"), {"role": Role.OPTIONAL}, "optional_cannot_tell", "alert"),
    (CATASTROPHIC, {"confirmed": False}, "unconfirmed", "none"),
    (CRITICAL, {"set_aside": True}, "set_aside", "alert"),
    (CATASTROPHIC, {"role": Role.ADVISORY}, "advisory_detector", "alert"),
    (failure("minor"), {}, "minor_failure", "alert"),
    (FIXABLE, {}, "recoverable_failure", "correct"),
    (FIXABLE, {"attempts_left": 0}, "attempts_exhausted", "stop"),
    (FIXABLE, {"in_run": False}, "no_correction_available", "stop"),
    (failure("recoverable"), {}, "no_correction_available", "stop"),
    (FIXABLE, {"current": False}, "evidence_outdated", "alert"),
    (CRITICAL, {"current": False, "lasted": False}, "critical_failure", "stop"),
    (replace(FIXABLE, severity=None), {}, "critical_failure", "stop"),
    (CATASTROPHIC, {"role": Role.OPTIONAL}, "catastrophic_failure", "emergency_stop"),
    (UNNAMED, {"lasted": False, "will_be_measured": True}, "unnamed_anomaly", "hold"),
    (UNNAMED, {**OF_TASK, "will_be_measured": True}, "awaiting_measurement", "none"),
    (UNNAMED, {**OF_TASK, "will_be_measured": True, "lasted": True}, "critical_failure", "stop"),
    (CRITICAL, {**OF_TASK, "being_corrected": True}, "explained", "none"),
    (CATASTROPHIC, {**OF_TASK, "being_corrected": True}, "catastrophic_failure", "emergency_stop"),
    (FIXABLE, {"diagnosis": Diagnosis.AVAILABLE}, "awaiting_diagnosis", "hold"),
    (CRITICAL, {"diagnosis": Diagnosis.AVAILABLE}, "critical_failure", "stop"),
    (FIXABLE, {"diagnosis": Diagnosis.PENDING}, "alarm_takes_precedence", "alert"),
    (FIXABLE, {"diagnosis": Diagnosis.GIVEN}, "alarm_takes_precedence", "alert"),
    (CRITICAL, {"diagnosis": Diagnosis.GIVEN}, "critical_failure", "stop"),
]


@pytest.mark.parametrize(("verdict", "situation", "rule", "response"), CASES)
def test_the_decision(verdict, situation, rule, response):
    fired = decide(verdict, Situation(**situation))
    assert (fired, RESPONSES[fired]) == (rule, response)


def test_every_rule_has_a_response_and_a_case():
    assert set(RESPONSES) == set(Rule) == {rule for _, _, rule, _ in CASES}
