import dataclasses

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Float64, String

from labrobfail_supervisor import msg
from labrobfail_supervisor.core import signals, taxonomy, verdict
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.gating.calls import Call
from labrobfail_supervisor.recordings.fields import TOPICS, from_message, to_fields
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.messages import fill

SLIP, GRAVE = taxonomy.FailureType.OBJECT_SLIPPAGE, taxonomy.Severity.CATASTROPHIC
STAMP = 1_700_000_000_123_456_789
REMEDY = verdict.Remedy(verdict.Action.SHIFT, (1, 0, -0.5), (0, 0.25, 0), "tool", "mat", "Go")
STOP = signals.Stop(
    STAMP, "s", signals.Source.GATE, "rule", "why", GRAVE, SLIP, True, covers=("a", "s")
)
VALUES = [
    verdict.Verdict(verdict.State.OK),
    verdict.Verdict(
        verdict.State.FAILURE,
        1,
        SLIP,
        GRAVE,
        3,
        STAMP,
        "why",
        REMEDY,
        "v",
        (0, 0, 1, 1),
        {"k": "v"},
    ),
    signals.StepEvent(STAMP, "run", "step", signals.Phase.LEAVE, "beaker", 4, "name: x"),
    signals.Permit(STAMP, False, "why", "c", "me", signals.Mode.SHADOW, "run", "step"),
    signals.Correction(STAMP, "c", "run", "step", REMEDY, STAMP + 5, 2, SLIP, "reflex"),
    signals.CorrectionResult(STAMP, "c", "run", "step", signals.CorrectionOutcome.REJECTED, "why"),
    signals.GateState(STAMP, signals.Motion.RUNNING, signals.Mode.ENFORCE),
    signals.GateState(STAMP, signals.Motion.STOPPED, signals.Mode.ENFORCE, "why", True, STOP),
    dataclasses.replace(STOP, stage=signals.StopStage.RELEASED, resumption=signals.Resumption.REDO),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_survives_the_wire(value):
    kind = getattr(msg, TOPICS[type(value)][1])
    received = deserialize_message(serialize_message(fill(kind(), to_fields(value))), kind)
    assert from_message(type(value), received) == value


def test_any_text_can_be_sent():
    sent = serialize_message(fill(msg.Remedy(), {"text": "5 \u00b5l\0 \ud800"}))
    assert deserialize_message(sent, msg.Remedy).text == "5 \u00b5l ?"


def test_any_number_goes_out_as_a_float():
    sent = serialize_message(fill(Vector3(), {"x": 1, "y": np.float32(1.5)}))
    assert deserialize_message(sent, Vector3) == Vector3(x=1.0, y=1.5)


@pytest.mark.parametrize(
    ("message", "enums"),
    [
        (msg.Taxonomy, [taxonomy.FailureType, taxonomy.Category, taxonomy.Severity]),
        (msg.Remedy, [verdict.Action]),
        (msg.Verdict, [verdict.State, verdict.Response]),
        (msg.Step, [signals.Phase]),
        (msg.Stop, [signals.Source, signals.StopStage, signals.Resumption]),
        (msg.Permit, [signals.Mode]),
        (msg.GateState, [signals.Motion]),
        (msg.CorrectionResult, [signals.CorrectionOutcome]),
    ],
)
def test_the_constants_are_the_cores_values(message, enums):
    constants = {v for name, v in vars(message).items() if name.isupper() and isinstance(v, str)}
    assert constants == {member.value for enum in enums for member in enum}


@pytest.mark.parametrize("typed", ["1.10", "007", "+5", "1e3"])
def test_a_payload_is_sent_as_it_was_typed(typed):
    call = parse(Call, f"{{topic: t, type: any, payload: {{data: {typed}}}}}", "the test")
    assert messages.fill(String(), call.payload).data == typed
    assert messages.fill(Float64(), call.payload).data == float(typed)
