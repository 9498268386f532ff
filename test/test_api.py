"""The Python API."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builders import failure, picture

from labrobfail_supervisor.api import Action, InputError, State, Supervisor, Verdict, read_episodes
from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.supervision.config import sim_config_path

OK = Verdict(State.OK)


class Saying:
    def __init__(self):
        self.verdict, self.seen = OK, []

    def judge(self, observation):
        self.seen.append(observation)
        return self.verdict


@pytest.fixture
def watched():
    supervisor, times_s = Supervisor(detector := Saying()), iter(np.arange(100, 200, 0.1))

    def respond(verdict):
        detector.verdict = verdict
        return supervisor.observe(picture(0), next(times_s))

    return supervisor, respond


def test_it_needs_neither_ros_nor_our_simulator():
    code = (
        "import sys, labrobfail_supervisor.api, labrobfail_supervisor.envs;"
        "assert not sys.modules.keys() & {'rclpy', 'mujoco', 'mink', 'torch'}"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_stop_is_latched_until_a_reset(watched):
    supervisor, respond = watched
    verdicts = OK, failure("minor"), Verdict(State.UNKNOWN), OK, failure("catastrophic"), OK
    assert [respond(each).response for each in verdicts] == (
        ["none", "alert", "hold", "none", "emergency_stop", "emergency_stop"]
    )
    supervisor.reset()
    assert respond(OK).may_move


def test_a_step_gets_two_corrections_and_then_a_stop(watched):
    supervisor, respond = watched
    supervisor.announce("pick")
    miss = failure("recoverable", Action.SHIFT, translation_m=(0.01, 0, 0))
    for attempt in (1, 2):
        correction = respond(miss).correction
        assert (correction.attempt, correction.remedy.translation_m) == (attempt, (0.01, 0, 0))
        assert respond(OK).response == "correct"
        supervisor.corrected()
        assert respond(OK).may_move
    assert respond(miss).stop.rule == "attempts_exhausted"
    with pytest.raises(InputError, match="no correction is under way"):
        supervisor.corrected()


def test_an_inspection_passes_only_on_a_later_picture(watched):
    supervisor, respond = watched
    supervisor.announce("pour", "inspect")
    verdicts = OK, Verdict(State.UNKNOWN), OK, OK, OK
    assert [respond(each).may_move for each in verdicts] == [False, False, False, True, True]


def test_the_first_observation_has_every_camera_and_a_copy_of_its_pixels():
    supervisor, buffer = Supervisor(detector := Saying()), picture(1)
    supervisor.observe({"top": buffer, "wrist": buffer[::-1]}, 5.0, {"elbow": np.float32(1)})
    buffer[:] = 0
    [seen] = detector.seen
    assert (list(seen.frames.frames), seen.joints.positions) == (["top", "wrist"], {"elbow": 1})
    assert (seen.frames.frames["top"].pixels == picture(1)).all()


@pytest.mark.parametrize(
    ("images", "time_s", "message"),
    [
        (picture(0) / 255, 1, "not 32 x 32 x 3 of float64"),
        (picture(0).transpose(2, 0, 1), 1, "not 3 x 32 x 32 of uint8"),
        (None, 1, "must be height x width x 3"),
        ({"other": picture(0)}, 1, "unknown camera 'other'"),
        (picture(0), 0, "call reset"),
    ],
)
def test_a_bad_observation_is_named(images, time_s, message):
    supervisor = Supervisor(Saying())
    supervisor.observe(picture(0), 0)
    with pytest.raises(InputError, match=message):
        supervisor.observe(images, time_s)


def test_the_cells_config_stops_a_dropped_beaker_and_nothing_before_it():
    bench = Bench(load_scenario("pick_place"), 0, "object_slippage")
    supervisor, images, joints, decisions = (
        Supervisor(sim_config_path(), bench.protocol),
        {},
        {},
        [],
    )

    def wire(message):
        if isinstance(message, StepEvent):
            supervisor.announce(message.step_id, message.phase, message.holding, message.extra)
        elif isinstance(message, Joints):
            joints.update(message.positions)
        elif isinstance(message, Picture):
            images[message.camera] = Decoder().compressed(message.jpeg)
            if message.camera == "wrist":
                decisions.append(supervisor.observe(images, bench.time_s, joints))
        return message

    cameras = Cameras(bench)
    for _ in Episode(bench, None, cameras, wire).ticks(rehearse=False):
        if decisions and decisions[-1].stop:
            break
    cameras.close()
    assert decisions[-1].stop.failure_type == "object_slippage"
    assert bench.time_s > 4 and sum(each.may_move for each in decisions) > 30


def test_a_stored_data_set_is_read_with_its_labels():
    failed, good = read_episodes(Path(__file__).with_name("interface") / "samples/data_set")
    assert (failed.label.type, good.label.failure) == ("pose_control_error", False)
    [sample] = good
    assert {view: pixels.shape for view, pixels in sample.images.items()} == dict.fromkeys(
        ("front", "side", "wrist"), (64, 64, 3)
    )
    assert sample.commands.keys() == sample.joints.keys() and len(sample.joints) == 8
