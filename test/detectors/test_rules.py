import pytest
from builders import frame_set

from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.rules import RulesConfig
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.protocol.steps import Protocol

PROTOCOL = parse(
    Protocol,
    """
    name: test
    reagents: {acid: {hazards: [corrosive]}, bleach: {incompatible_with: [acid]}, water: {}}
    labware:
      acid: {contents_ml: {acid: 10}, diameter_m: 0.04}
      water: {contents_ml: {water: 10}}
      bleach: {contents_ml: {bleach: 10}}
    steps:
      - {id: take, skill: pick, object: acid}
      - {id: dilute, skill: pour, object: acid, target: water}
      - {id: rest, skill: wait}
      - {id: discard, skill: pour, object: water, target: bleach}
    """,
    "test",
)


def judge(
    *steps, holding="", fingers_m=(0.02,), first_sequence=1, stopped=False, protocol=PROTOCOL
):
    """Each step is `id` or `id:phase`."""
    events = []
    for sequence, text in enumerate(steps, first_sequence):
        step_id, _, phase = text.partition(":")
        events.append(StepEvent(0, "run", step_id, Phase(phase or "approach"), holding, sequence))
    rules = RulesConfig().build()
    for finger_m in fingers_m:
        joints = None if finger_m is None else Joints(0, {"panda_finger_joint1": finger_m})
        seen = Observation(
            frame_set(0, 0), (), (), protocol, tuple(events), joints, stopped=stopped
        )
        verdict = rules.judge(seen)
    return verdict


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        (["take", "dilute", "rest"], {}, "ok"),
        (["take", "rest"], {}, "step_omission recoverable go_to_step"),
        (["dilute", "dilute:correct"], {}, "step_omission recoverable go_to_step"),
        (["dilute:act", "dilute:correct"], {}, "step_omission critical"),
        (["dilute:act"], {}, "step_omission critical"),
        (["rest"], {"first_sequence": 9}, "ok"),
        (["take", "dilute", "take"], {}, "sequence_reversal critical"),
        (["take", "dilute:correct", "take"], {}, "ok"),
        (["take", "juggle"], {}, "protocol_violation critical"),
        (["take", "dilute"], {"holding": "bleach"}, "protocol_violation recoverable put_back"),
        (["take", "dilute", "rest", "discard"], {}, "protocol_violation critical"),
        (["take", "dilute", "rest", "discard:act"], {}, "protocol_violation catastrophic"),
    ],
)
def test_order_and_mixtures(steps, options, expected):
    assert words(judge(*steps, **options)) == expected


@pytest.mark.parametrize(
    ("holding", "fingers_m", "expected"),
    [
        ("acid", [0.02], "ok"),
        ("", [0.0], "ok"),
        ("acid", [0.0], "grasp_target_misalignment recoverable regrasp"),
        ("acid", [0.04], "gripper_control_failure recoverable close_gripper"),
        ("acid", [0.04, 0.04], "gripper_control_failure recoverable close_gripper"),
        ("acid", [0.02, 0.04, 0.04], "gripper_control_failure catastrophic"),
        ("acid", [0.02, 0.0], "object_slippage catastrophic"),
        ("water", [0.02, 0.0], "object_slippage critical"),
        ("acid", [None], "unknown"),
    ],
)
def test_the_gripper(holding, fingers_m, expected):
    assert words(judge("take", holding=holding, fingers_m=fingers_m)) == expected


def test_a_person_who_opens_the_gripper_of_a_stopped_arm_causes_no_new_stop():
    verdict = judge("take", holding="acid", fingers_m=[0.02, 0.04], stopped=True)
    assert verdict.severity == "recoverable"


def test_fingers_that_open_as_a_vessel_is_set_down_are_no_emergency():
    steps = [{"id": "take", "skill": "pick", "object": "acid"}]
    steps.append({"id": "put", "skill": "place", "object": "acid"})
    protocol = Protocol.model_validate(PROTOCOL.model_dump(exclude_unset=True) | {"steps": steps})
    carried, set_down = (
        judge("take", f"put:{phase}", holding="acid", fingers_m=[0.02, 0.04], protocol=protocol)
        for phase in ("approach", "act")
    )
    assert (carried.severity, set_down.severity) == ("catastrophic", "critical")


def words(verdict):
    parts = verdict.failure_type, verdict.severity, verdict.remedy and verdict.remedy.action
    return " ".join(filter(None, parts)) or verdict.state


@pytest.mark.parametrize(("finger_m", "state"), [(0.0145, "ok"), (0.035, "failure")])
def test_fingers_on_the_cone_of_a_short_flask_have_closed(finger_m, state):
    flask = {"kind": "flask", "diameter_m": 0.04, "height_m": 0.06}
    protocol = Protocol(name="p", labware={"flask": flask}, steps=[{"id": "carry"}])
    joints = Joints(0, {"panda_finger_joint1": finger_m})
    events = (StepEvent(0, "r", "carry", holding="flask"),)
    seen = Observation(frame_set(0, 0), protocol=protocol, events=events, joints=joints)
    assert RulesConfig().build().judge(seen).state == state
