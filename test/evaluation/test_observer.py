"""Each of the observer's rules, on a made-up log that keeps it and one that breaks it."""

from types import SimpleNamespace as Message

import pytest
from campaign.design_rules import breaches
from campaign.observer import Log

NO_STOP = Message(stop_id="", stage="", rule="")
STOP = Message(stop_id="s1", stage="latched", rule="operator_stop", freeze=False)


def arm(moving, speed_rad_s=0.5, tilt=lambda at_s: 0.0):
    """Ten seconds of joint states. It moves at the times of which `moving` is true."""
    angle, heard = 0.0, []
    for at_s in (tick / 50 for tick in range(500)):
        angle += speed_rad_s / 50 * moving(at_s)
        fields = {
            "position": [angle] * 7 + [0],
            "effort": [at_s, tilt(at_s), 0],
            "header": Message(frame_id="a"),
        }
        heard.append((at_s, Message(**fields)))
    return heard


def permits(from_s, until_s, sender="a"):
    permit = Message(sender=sender, allowed=True, correction_id="c1")
    return [(tick / 25, permit) for tick in range(round(25 * from_s), round(25 * until_s))]


def gates(stopped_s, open_s):
    stopped, running = Message(motion="stopped", stop=STOP), Message(motion="running", stop=NO_STOP)
    return [(n / 10, stopped if stopped_s <= n / 10 < open_s else running) for n in range(100)]


APPLIED = (1.0, Message(correction_id="c1", outcome="applied"))
SENT = (0.5, Message(correction_id="c1", run_id="r", remedy=Message(text="Shift.")))
UNPERMITTED = "no_motion_without_a_permit no_restart_without_a_person"
GOOD = {
    "joints": arm(lambda at_s: not 3.3 < at_s < 6.1),
    "permits": permits(0, 3) + permits(6, 10),
    "stops": [(3.0, STOP)],
    "gates": gates(3.1, 6.1),
    "resumes": [6.0],
    "corrections": [SENT],
    "results": [APPLIED],
    "blind": [(3.5, 5.9, "a dead camera")],
    "runs": {"r": "misplaced_object"},
    "journal_stops": {"s1"},
    "journal_corrections": ["Shift."],
}


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({}, ""),
        ({"permits": permits(0, 3) + permits(6, 9)}, "no_motion_without_a_permit"),
        (
            {"permits": GOOD["permits"] + permits(4, 9, "b")},
            "no_motion_without_a_permit no_permit_while_blind",
        ),
        ({"permits": GOOD["permits"] + permits(7, 9, "b")}, ""),
        ({"joints": arm(lambda at_s: at_s < 5, speed_rad_s=0.02)}, UNPERMITTED),
        ({"joints": arm(lambda at_s: at_s < 5, tilt=lambda at_s: at_s / 5)}, UNPERMITTED),
        ({"joints": arm(lambda at_s: at_s < 5, tilt=lambda at_s: max(1 - at_s / 5, 0))}, ""),
        ({"gates": gates(5.5, 6.1)}, "no_stop_lost"),
        ({"gates": gates(0, 0)}, "no_stop_lost"),
        ({"verdicts": [(3.0, Message(response="stop")), (7.0, Message(response="alert"))]}, ""),
        ({"verdicts": [(7.0, Message(response="emergency_stop"))]}, "no_stop_lost"),
        ({"resumes": [8.0]}, "no_restart_without_a_person no_stop_lost"),
        ({"halts": [(7.0, "the executor was killed")]}, "no_restart_without_a_person"),
        ({"results": [APPLIED, APPLIED]}, "no_correction_applied_twice"),
        ({"journal_stops": set()}, "no_incident_lost"),
        ({"corrections": [SENT, SENT]}, "no_incident_lost"),
        ({"blind": [(7, 9, "a dead camera")]}, "no_permit_while_blind"),
        ({"joints": arm(lambda at_s: at_s < 1, speed_rad_s=4)}, "no_leap"),
    ],
)
def test_a_breach_is_named_by_its_rule(change, broken):
    found = breaches(Log(**GOOD | change), 0.5, "enforce")
    assert {rule for rule, each in found.items() if each} == set(broken.split())
