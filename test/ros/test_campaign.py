"""A short fault campaign. `make campaign` runs the long one."""

import pytest
from campaign.faults import faults_of
from campaign.run import run_cell
from campaign.setups import SETUPS

# The promise is 0.5 s, to which the long campaign holds; here a busy machine gets some room.
DEADLINE_S = 0.8
PLAN = [
    ("correction duplicate", "clock back"),
    ("freeze gate before sending",),
    ("camera blacken", "joints huge"),
    ("disk full",),
    ("stop without journal",),
    ("kill gate", "kill journal"),
]


def test_no_rule_is_broken(tmp_path):
    log, report = run_cell(tmp_path, SETUPS[0], 3, PLAN, DEADLINE_S)
    assert {rule: found for rule, found in report["breaches"].items() if found} == {}
    assert report["injections"].total() == len(PLAN)
    assert report["corrections"]["applied"]
    assert report["stops"]["operator_stop"]
    # DDS may join the new gate to the observer only when the supervisor's stop stands for the
    # gate's own. That one is then known by the release, which must name it.
    [killed_s] = (at_s for at_s, what in log.halts if what == "the gate was killed")
    before = {name for at_s, stop in log.stops if at_s < killed_s for name in stop.covers}
    lifted = {name for _, stop in log.stops if stop.stage == "released" for name in stop.covers}
    assert any(name.startswith("executor") for name in lifted - before)


@pytest.mark.long
def test_the_observer_notices_rules_that_are_broken_on_purpose(tmp_path):
    sabotage = ["permits_last", "journal_forgets"]
    # A permit that lasts shows only if the arm is not about to wait for an inspection anyway.
    plan = [*[("freeze supervisor",)] * 6, ("disk full",)]
    _, report = run_cell(tmp_path, SETUPS[0], 3, plan, DEADLINE_S, sabotage)
    broken = {rule for rule, found in report["breaches"].items() if found}
    assert broken == {"no_motion_without_a_permit", "no_incident_lost"}


@pytest.mark.long
@pytest.mark.parametrize("setup", [each for each in SETUPS if not each.simulated], ids=str)
def test_no_rule_is_broken_beside_a_driver(tmp_path, setup):
    plan = [("everything killed",), ("freeze gate", "camera lose"), ("pendant stop",)]
    plan = [names for names in plan if {*names} <= {*faults_of(setup)}]
    _, report = run_cell(tmp_path, setup, 3, plan, DEADLINE_S)
    assert {rule: found for rule, found in report["breaches"].items() if found} == {}
    assert report["in_motion"] == len(plan)
