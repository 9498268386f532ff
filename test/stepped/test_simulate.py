"""The shipped model in the loop, on rendered pictures."""

from contextlib import closing

import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import Stop
from labrobfail_supervisor.execution.executor import Executor
from labrobfail_supervisor.recordings.fields import from_message
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.stepped.report import Report
from labrobfail_supervisor.stepped.simulate import simulate
from labrobfail_supervisor.supervision.config import CorrectionConfig, read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline


def supervised(scenario, fault, bag=None):
    return simulate(Bench(load_scenario(scenario), 0, fault), read_config(sim_config_path()), bag)


@pytest.mark.long
def test_a_clean_pour_is_left_alone():
    summary = supervised("pour", "none")
    assert (summary["success"], summary["corrections"], summary["verdicts"]) == (True, 0, [])


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        ("pick_place", "target_positioning_deviation"),
        ("pour", "operation_position_error"),
        ("pick_tube", "pose_control_error"),
        ("pick_tube", "protocol_violation"),
        ("open_drawer", "gripper_control_failure"),
    ],
)
def test_a_failure_is_named_and_corrected_before_it_does_harm(scenario, fault):
    summary = supervised(scenario, fault)
    assert (summary["success"], summary["spilled_ml"]) == (True, 0)
    assert [verdict["type"] for verdict in summary["verdicts"]] == [fault]


def test_a_minor_finding_does_not_hide_a_miss_from_the_inspection():
    bench = Bench(load_scenario("pick_place"), 1, "target_positioning_deviation")
    pipeline = Pipeline("s", read_config(sim_config_path()), protocol=bench.protocol)
    report, jerky = Report(), Setup(bench.protocol, 1, "jerky_carry", strength=0.5).hooks()
    with closing(Cameras(bench)) as cameras:
        episode = Episode(bench, pipeline, cameras, lambda m: (report.add(m), m)[1])
        episode.executor = Executor("jerky", episode.executor_config, jerky)
        list(episode.ticks())
    assert [verdict.severity for verdict in report.findings] == ["minor", "recoverable"]
    assert report.summary(assess(bench))["success"]


def test_a_reset_is_not_refused_for_a_miss_that_is_past():
    bench = Bench(load_scenario("pick_flask"), 1, "misplaced_object")
    config = read_config(sim_config_path())
    config = config.model_copy(update={"corrections": CorrectionConfig(attempts=0)})
    pipeline = Pipeline("s", config, protocol=bench.protocol)
    with closing(Cameras(bench)) as cameras:
        episode = Episode(bench, pipeline, cameras)
        *_, now = episode.ticks()
    assert pipeline.responder.stops.latch.stop.rule == "attempts_exhausted"
    pipeline.responder.stops.latch.acknowledge("operator")
    pipeline.reset("operator", "", 0.0, now)
    assert pipeline.responder.stops.latch.stop.stage == "reset"


def test_a_drop_is_e_stopped_and_recorded_the_same_way_each_time(tmp_path):
    summary = supervised("pick_place", "object_slippage", tmp_path / "first")
    assert (summary["stop"]["severity"], summary["stop"]["freeze"]) == ("catastrophic", True)
    assert {verdict["detector"] for verdict in summary["verdicts"]} == {"rules", "reflex"}
    assert supervised("pick_place", "object_slippage") == summary

    with AnyReader([tmp_path / "first"]) as bag:
        last = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    assert Decoder().compressed(last["/camera/wrist/image_raw/compressed"].data).shape == (
        256,
        256,
        3,
    )
    assert from_message(Stop, last["/supervisor/stop"]).confirmed
    assert len(last["/joint_states"].position) == 8
    with next((tmp_path / "first").glob("*.mcap")).open("rb") as file:
        channels = make_reader(file).get_summary().channels.values()
    assert {channel.topic.split("/")[1] for channel in channels} == {
        "camera",
        "joint_states",
        "supervisor",
    }
