"""What the VLM is shown up close."""

import base64
from contextlib import closing

import numpy as np
import pytest
from builders import bench_photo
from vllm_standin import listing, serve, streamed

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.detectors.interface import AlarmPlace, Observation
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.vlm.close_ups import CloseUp, find_close_ups
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.training.staging import Staging


def test_a_fixed_views_close_up_has_the_fingers_and_what_they_are_about_to_take():
    bench, messages = Bench(load_scenario("pick_flask"), 3), []
    for _ in Episode(bench, wire=lambda message: messages.append(message) or message).ticks():
        if any(isinstance(each, StepEvent) and each.phase is Phase.ACT for each in messages):
            break
    with closing(Cameras(bench)) as cameras:
        pictures, staging = cameras.shoot(), Staging(bench, cameras.data)
    *fixed, wrist = find_close_ups(CAMERAS, list(pictures.values()))
    assert wrist == CloseUp()
    for view, close_up in zip(CAMERAS, fixed, strict=False):
        marks = staging.project(staging.landmarks(), view)
        wanted = (LandmarkKind.FINGER_LEFT, LandmarkKind.FINGER_RIGHT, LandmarkKind.BASE)
        left, top, side = close_up.box(256, 256)
        within = 256 * marks[np.isin(marks[:, 0], wanted), 1:] - [left, top]
        assert (side, len(within)) == (123, 3)
        assert ((within > 0) & (within < side)).all()


@pytest.mark.parametrize("shape", [(1, 1), (48, 640), (640, 48)])
def test_a_close_up_at_the_edge_is_a_whole_square(shape):
    cut = CloseUp(1.0, 0.0, 0.5).cut(np.zeros((*shape, 3), np.uint8))
    assert cut.shape[:2] == (max(min(shape) // 2, 1),) * 2


def test_a_diagnosis_is_shown_the_alarms_place_now_and_in_a_good_run():
    now, good = bench_photo(1).copy(), np.full((90, 120, 3), (0, 0, 200), np.uint8)
    now[: len(now) * 2 // 3, : now.shape[1] * 2 // 3] = 200, 0, 0
    place = AlarmPlace("top", (0.1, 0.1, 0.2, 0.2), lambda: good)
    seen = Observation(FrameSet(0, {"top": Frame(now, 1, 0.0)}), alarm="x", alarm_place=place)
    names = listing("m", "labrobfail:strips:64:8:untuned:close_ups=true")
    with serve(streamed('{"failure":false}'), names) as server:
        assert VlmConfig(url=server.url).build().judge(seen).state == "ok"
    strip, alarm = (
        Decoder().compressed(base64.b64decode(part["image_url"]["url"].split(",")[1]))
        for part in server.requests[0][2]["messages"][0]["content"]
        if part["type"] == "image_url"
    )
    assert strip.shape == (128, 64, 3)
    assert alarm[:, :56].mean(axis=(0, 1)) == pytest.approx([200, 0, 0], abs=6)
    assert alarm[:, 72:].mean(axis=(0, 1)) == pytest.approx([0, 0, 200], abs=6)
