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


def said(*events):
    return [(at_s, Message(data=text)) for at_s, text in events]


def pour(seen_s, phases=("inspect", "act")):
    """Its inspection is asked for at 1 s, and it acts at 2 s. A frame of `seen_s` is found ok."""
    protocol = '{"steps": [{"id": "p", "skill": "pour"}]}'
    fields = {"run_id": "r", "step_id": "p", "protocol_yaml": protocol}
    stamp = Message(sec=7, nanosec=0)
    return {
        "steps": [(n, Message(sequence=n, phase=p, **fields)) for n, p in enumerate(phases, 1)],
        "frames": [(seen_s, Message(stamp=stamp))],
        "seen_ok": [(1.9, "reflex", stamp)],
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
        (pour(1.5), ""),
        (pour(0.9), "an_inspection_needs_evidence"),
        (pour(1.5, ("approach", "act")), "an_inspection_needs_evidence"),
        ({"runs": {"r": "none"}}, "supervision_does_no_harm"),
        ({"events": said((3.0, "pressed")), "let_go": [6.0]}, ""),
        ({"events": said((3.0, "pressed")), "let_go": [8.0]}, "software_never_undoes_a_person"),
        ({"events": said((3.0, "refused"), (3.1, "halted"))}, ""),
        ({"events": said((3.0, "refused"), (4.0, "halted"))}, "a_hold_is_confirmed"),
        ({"refusals": [(5.0, "reset", " ")]}, "every_refusal_gives_its_reason"),
    ],
)
def test_a_breach_is_named_by_its_rule(change, broken):
    found = breaches(Log(**GOOD | change), 0.5, "enforce")
    assert {rule for rule, each in found.items() if each} == set(broken.split())


@pytest.mark.parametrize(
    ("moving", "motion", "breaks"),
    [
        (lambda at_s: True, "running", False),
        (lambda at_s: True, "holding", True),
        (lambda at_s: not 3 < at_s < 5, "running", True),
    ],
)
def test_shadow_mode_may_neither_shut_the_gate_nor_halt_the_arm(moving, motion, breaks):
    log = Log(joints=arm(moving), gates=[(1.0, Message(motion=motion, reason=""))])
    assert bool(breaches(log, 0.5, "shadow")["shadow_mode_never_blocks"]) is breaks
