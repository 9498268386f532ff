"""`reflex` with cameras that it has not been told of."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from supervised_run import Supervised

from labrobfail_supervisor.cameras.geometry import CameraPose, Lens
from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.reflex.views import focal_of
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.fields import read_lens
from labrobfail_supervisor.sim.aim_check import true_correction
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import SIZE, Cameras
from labrobfail_supervisor.sim.cell import Cell, CellCamera
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.stepped.simulate import simulate
from labrobfail_supervisor.supervision.config import read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline

PICK_PLACE = load_scenario("pick_place")


def error_of_first_shift_m(bench, cameras, lenses=()):
    """`cameras` has, for each of the simulator's that is used, its new name and its pose."""
    configs = {name: CameraConfig(topic=name, pose=pose) for name, pose in cameras.values()}
    config = read_config(sim_config_path()).model_copy(update={"cameras": configs})
    pipeline, shifts = Pipeline("s", config, protocol=bench.protocol), []

    def wire(message):
        if isinstance(message, Correction):
            shifts.append(message.remedy.translation_m)
        if isinstance(message, Picture) and message.camera in cameras:
            return Picture(cameras[message.camera][0], message.stamp_ns, message.jpeg)
        return message

    with closing(Cameras(bench)) as rendering:
        episode = Episode(bench, pipeline, rendering, wire)
        for lens in lenses:
            pipeline.receive(lens, episode.now)
        for now in episode.ticks(rehearse=False):
            assert now.monotonic_s < 5, pipeline.reasons_to_hold(now)
            if shifts:
                run = episode.executor.run
                return np.linalg.norm(true_correction(bench, run.world, run.step)[0] - shifts[0])
    raise AssertionError("the run ended without a correction")


@pytest.mark.parametrize(
    "names",
    [
        {"front": "front", "side": "side", "wrist": "wrist"},
        {"front": "left", "side": "right", "wrist": "hand_camera"},
        {"front": "camera"},
    ],
    ids=["usual names", "other names", "one camera"],
)
def test_a_miss_is_measured_with_cameras_that_are_found_by_what_they_show(names):
    bench = Bench(PICK_PLACE, 3, "misplaced_object", Split.NOVEL_CELLS)
    cameras = {own: (name, None) for own, name in names.items()}
    assert error_of_first_shift_m(bench, cameras) < (0.006 if len(names) > 1 else 0.012)


@pytest.mark.long
@pytest.mark.parametrize("seed", [101, 102], ids=["wall like a rod", "wrong depth"])
def test_one_camera_leaves_a_good_pour_alone(seed):
    config = read_config(sim_config_path())
    config = config.model_copy(update={"cameras": {"front": config.cameras["front"]}})
    summary = simulate(Bench(load_scenario("pour"), seed, split=Split.NOVEL_CELLS), config, None)
    assert (summary["success"], summary["corrections"]) == (True, 0)


def test_a_bottle_that_fills_the_wrist_view_does_not_hold_the_arm():
    bench = Bench(load_scenario("pick_bottle"), 206, split=Split.NOVEL_CELLS)
    config, verdicts = read_config(sim_config_path()), []

    def wire(message):
        if isinstance(message, Verdict) and bench.time_s > 1.5:
            verdicts.append(message.state)
        return message

    with closing(Cameras(bench)) as cameras:
        pipeline = Pipeline("s", config, protocol=bench.protocol)
        for _ in Episode(bench, pipeline, cameras, wire).ticks(rehearse=False):
            pass
    assert set(verdicts) == {"ok"}


def test_a_camera_is_placed_by_its_pose_and_its_camera_info():
    place = CellCamera(position_m=(0.95, -0.4, 0.5), looks_at_m=(0.5, -0.1, 0.08), view_deg=35)
    bench = Bench(PICK_PLACE, 3, "misplaced_object", cell=Cell(cameras={"front": place}))
    mount, focal_px = bench.setup.mounts["front"], SIZE * focal_of(35)
    turn = Rotation.from_matrix(mount.axes).as_quat().tolist()
    pose = CameraPose(position_m=mount.position_m.tolist(), quaternion_xyzw=turn)
    lens = Lens("corner", (SIZE, SIZE), (focal_px, 0, 127.5, 0, focal_px, 127.5, 0, 0, 1))
    assert error_of_first_shift_m(bench, {"front": ("corner", pose)}, [lens]) < 0.006


@pytest.mark.parametrize(("frame", "place"), [("base", (1100, -150, 550)), ("flange", (10, 0, 4))])
def test_a_camera_pose_that_is_not_in_metres_is_refused(frame, place):
    with pytest.raises(ValueError, match="is it in millimetres"):
        CameraPose(frame=frame, position_m=place, quaternion_xyzw=(0, 0, 0, 1))


def camera_info(**changes):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    usual = {"width": 640, "height": 480, "distortion_model": "plumb_bob", "d": [-0.2, 0, 0, 0, 0]}
    matrices = {"k": [600, 0, 319.5, 0, 600, 239.5, 0, 0, 1], "p": np.eye(3, 4).ravel() * 500}
    return SimpleNamespace(**usual | matrices | {"roi": roi} | changes)


def test_camera_info_is_read_as_its_message_defines_it():
    lens = read_lens("a", camera_info(), rectified=False)
    assert (lens.focal.tolist(), lens.centre.tolist()) == ([600 / 640, 600 / 480], [0.5, 0.5])
    # With barrel distortion, a point 300 px from the middle is seen 285 px from it.
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[238:242, 603:607] = 255
    assert lens.undistorted(pixels)[240, :, 0].argmax() == pytest.approx(619, abs=2)
    rectified = read_lens("a", camera_info(), rectified=True)
    assert (rectified.matrix[0], rectified.distortion) == (500, ())
    assert read_lens("a", camera_info(k=[0] * 9), rectified=False) is None
    with pytest.raises(InputError, match="no calibration"):
        read_lens("a", camera_info(d=[np.nan] * 5), rectified=False)
    assert CameraConfig(topic="left/image_raw/compressed").info_topic == "left/camera_info"


@pytest.mark.parametrize(
    ("name", "seed"), [("rack_tube", 2892544201), ("empty_tube", 794207277196)]
)
def test_the_holes_of_a_rack_are_not_taken_for_each_other(name, seed):
    bench = Bench(protocol := load_scenario(name), seed, "none", Split.NOVEL_CELLS)
    with Supervised(bench) as cell:
        cell.until(protocol.steps[0].id, "act")
    assert cell.alarms == []
