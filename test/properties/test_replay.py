"""A recorded run, fed to a fresh supervisor, gives the decisions that its bag holds."""

import json
from contextlib import closing
from itertools import groupby

import pytest

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.clock import START_NS, Now
from labrobfail_supervisor.core.signals import Correction, InspectionRequest, Permit, Stop
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.execution.executor import TICK_S
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import REQUEST_TOPIC, BagWriter, typestore
from labrobfail_supervisor.recordings.bag_run import BagRun
from labrobfail_supervisor.recordings.fields import (
    TOPICS,
    from_message,
    read_joints,
    read_picture,
    time_ns,
)
from labrobfail_supervisor.recordings.storage.reader import BagReader
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.simulate import simulate
from labrobfail_supervisor.supervision.config import CorrectionConfig, read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline

KINDS = {topic: kind for kind, (topic, _) in TOPICS.items()}
DECISIONS = {TOPICS[kind][0] for kind in (Verdict, Correction, Stop, Permit)}


def read(path, wanted):
    bag = BagReader(path, pytest.fail)
    for entry in bag.entries([name for name in bag.topics if wanted(name[1:])]):
        message = typestore().deserialize_cdr(entry.data, bag.topics[entry.topic].type)
        yield entry.time_ns, entry.topic[1:], message


def decisions(path):
    heard = read(path, lambda topic: topic in DECISIONS)
    return [(at_ns, from_message(KINDS[topic], message)) for at_ns, topic, message in heard]


def replay(recorded, config, out, until_ns=None):
    """In each tick the sensors speak first, then the supervisor, and then the executor."""
    protocol = parse(Protocol, BagRun(recorded, {}).protocol_yaml(), "the bag's protocol")
    cameras = {camera.topic: name for name, camera in config.cameras.items()}
    inputs = read(recorded, lambda topic: topic not in DECISIONS)
    with (
        closing(Pipeline("supervisor", config, protocol=protocol)) as pipeline,
        BagWriter(out) as bag,
    ):
        for at_ns, heard in groupby(inputs, key=lambda entry: entry[0]):
            now, later = Now(round((at_ns - START_NS) / 1e9 / TICK_S) * TICK_S, at_ns), []
            for _, topic, message in heard:
                if topic in cameras:
                    pixels = read_picture(message, Decoder())
                    pipeline.on_picture(cameras[topic], pixels, time_ns(message.header.stamp), now)
                elif topic == "joint_states":
                    pipeline.receive(read_joints(message), now)
                else:
                    later.append((topic, message))
            for output in pipeline.tick(now):
                bag.add(output, at_ns)
            for topic, message in later:
                if topic == REQUEST_TOPIC:
                    pipeline.inspect(InspectionRequest(**json.loads(message.data)), now)
                else:
                    pipeline.receive(from_message(KINDS[topic], message), now)
            if at_ns == until_ns:
                break
    return decisions(out)


def configured(**corrections):
    update = {"corrections": CorrectionConfig(**corrections)}
    return read_config(sim_config_path()).model_copy(update=update)


def of_kind(kind, decided):
    return [(at_ns, decision) for at_ns, decision in decided if isinstance(decision, kind)]


@pytest.mark.parametrize(
    ("scenario", "fault", "limits", "corrections", "rule"),
    [
        ("pick_tube", "pose_control_error", {"deadline_s": 0.2}, 1, "correction_timeout"),
        pytest.param("pour", "operation_position_error", {}, 1, None, marks=pytest.mark.long),
        pytest.param(
            "pick_place", "object_slippage", {}, 0, "catastrophic_failure", marks=pytest.mark.long
        ),
    ],
)
def test_a_recorded_run_replays_to_the_same_decisions_only_with_the_same_config(
    tmp_path, scenario, fault, limits, corrections, rule
):
    bag, config = tmp_path / "recorded", configured(**limits)
    simulate(Bench(load_scenario(scenario), 0, fault), config, bag)
    recorded = decisions(bag)
    stops, corrected = of_kind(Stop, recorded), of_kind(Correction, recorded)
    assert (len(corrected), stops[-1][1].rule if stops else None) == (corrections, rule)
    assert replay(bag, config, tmp_path / "same") == recorded

    if corrected:
        other = replay(bag, configured(attempts=0), tmp_path / "other", until_ns=corrected[0][0])
        assert not of_kind(Correction, other)
        assert [stop.rule for _, stop in of_kind(Stop, other)] == ["attempts_exhausted"]
