"""The shortest cases of faults that the state machines found, and of what is too long for them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from builders import at, picture

from labrobfail_supervisor.cameras.health import (
    Camera,
    CameraConfig,
    Trouble,
    is_covered,
    is_repeat,
)
from labrobfail_supervisor.cameras.sync import SyncConfig, Synchroniser
from labrobfail_supervisor.core.signals import Mode, Resumption, Source, Stop, StopStage
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import Latch
from labrobfail_supervisor.gating.stops import MOST_COVERED

HOUR_S = 3600.0


def stop(*covers):
    return Stop(0, covers[0], Source.OPERATOR, "rule", f"why {covers[0]}", covers=covers)


def release(*covers):
    return replace(stop(*covers), stage=StopStage.RELEASED)


def test_a_catastrophe_after_an_operators_stop_is_catastrophic():
    latch = Latch()
    latch.trip(stop("s1"))
    latch.trip(replace(stop("s2"), source=Source.SUPERVISOR, severity=Severity.CATASTROPHIC))
    assert (latch.stop.stop_id, latch.stop.severity) == ("s1", Severity.CATASTROPHIC)


def test_the_release_of_one_stop_does_not_lift_another_behind_it():
    gate = MotionGate("gate", Mode.SHADOW, 0.25)
    assert not any(map(gate.on_stop, [stop("a1"), stop("b1"), release("a1")]))
    assert gate.stop.reason == "why b1"
    assert gate.on_stop(release("b1"))


def test_a_new_stop_acts_although_it_is_shown_under_a_released_id():
    gate = MotionGate("gate", Mode.SHADOW, 0.25)
    for message in (release("s1"), stop("s1", "s2")):
        gate.on_stop(message)
    assert gate.stop.stop_id == "s2"


@pytest.mark.parametrize("heard_every", [1, 7, 99])
def test_one_release_ends_more_stops_than_a_message_names(heard_every):
    gate, latch = MotionGate("gate", Mode.ENFORCE, 0.25), Latch()
    for number in range(3 * MOST_COVERED):
        latch.trip(stop(f"s{number}"))
        if number % heard_every == 0:
            gate.on_stop(latch.latest)
    latch.acknowledge("me")
    gate.on_stop(latch.latest)
    latch.trip(gate.stop)
    latch.reset("me", [])
    latch.release("me", Resumption.CONTINUE)
    assert gate.on_stop(latch.latest)


def passed(camera, frames):
    """`frames` are pairs of arrival and stamp, in seconds."""
    return [
        bool(camera.admit(picture(number % 2), at(stamp_s).stamp_ns, at(now_s)))
        for number, (now_s, stamp_s) in enumerate(frames)
    ]


@pytest.mark.parametrize("wild_s", [-1.7e9, -HOUR_S, HOUR_S], ids=["zero", "past", "future"])
def test_one_wild_stamp_does_not_excuse_a_late_camera(wild_s):
    frames = [(0, 0), (3, 1), (3.1, 1.1), (3.2, wild_s), (3.3, 1.3), (3.4, 1.4), (3.5, 1.5)]
    assert passed(Camera(CameraConfig(topic="a")), frames) == [True] + [False] * 6
    assert passed(Camera(CameraConfig(topic="a")), [frames[0], frames[3]]) == [True, False]


def test_an_old_frame_as_a_camera_falls_behind_is_no_jump():
    frames = [(0, 0), (0.1, 0.1), (3.2, -2), (3.3, 0.3), (3.4, 0.4)]
    assert passed(Camera(CameraConfig(topic="a")), frames) == [True] * 2 + [False] * 3


@pytest.mark.parametrize("jump_s", [-HOUR_S, -2, -0.3, 2, HOUR_S])
@pytest.mark.parametrize("jumps_too", [True, False])
@pytest.mark.parametrize("lag_s", [0, 0.4])
@pytest.mark.parametrize("delay_s", [0, 0.8])
def test_a_jump_of_the_nodes_clock_excuses_no_delay_and_blinds_no_camera(
    jump_s, jumps_too, lag_s, delay_s
):
    """The clock jumps at 2 s, and the frames from just before that on are delayed."""
    camera, jumped, admitted = Camera(CameraConfig(topic="a")), False, []
    for number in range(100):
        taken_s = number / 20
        now_s = taken_s + delay_s * (taken_s > 1.92)
        if now_s >= 2 and not jumped:
            jumped = True
            camera.note_clock_jump()
        stamp_s = taken_s - lag_s + jump_s * (jumps_too and taken_s >= 2)
        now = replace(at(now_s), stamp_ns=at(now_s + jump_s * jumped).stamp_ns)
        admitted.append(bool(camera.admit(picture(number % 2), at(stamp_s).stamp_ns, now)))
    assert set(admitted[45:]) == {not delay_s}


@pytest.mark.parametrize("pauses", [range(20, 37), range(20, 60, 4)], ids=["one", "many short"])
@pytest.mark.parametrize("delay_s", [0, 0.8])
def test_a_pause_of_the_simulator_excuses_no_delay_and_blinds_no_camera(pauses, delay_s):
    """Before it, `/clock` is read late for a moment, so that the stamps seem to be ahead."""
    camera, sim_s, admitted = Camera(CameraConfig(topic="a")), 0.0, []
    for number in range(100):
        sim_s += 0.1 * (number not in pauses)
        late_s = delay_s * (number >= 19)
        node_s = sim_s + late_s - 0.12 * (8 <= number < 11)
        now = replace(at(number / 10 + late_s), stamp_ns=at(node_s).stamp_ns)
        admitted.append(bool(camera.admit(picture(number % 2), at(sim_s).stamp_ns, now)))
    assert set(admitted[65:]) == {not delay_s}


def test_a_steady_delay_never_passes_for_drift():
    frames = [(0, HOUR_S), *((now_s, HOUR_S + now_s - 0.8) for now_s in range(1, 600))]
    assert sum(passed(Camera(CameraConfig(topic="a")), frames)) == 1


def test_a_clock_that_drifts_is_followed():
    frames = [(now_s, HOUR_S + now_s * (1 - 5e-4)) for now_s in range(1200)]
    assert all(passed(Camera(CameraConfig(topic="a")), frames))


def test_the_warning_ends_when_a_cameras_clock_is_put_right():
    camera = Camera(CameraConfig(topic="a"))
    assert all(passed(camera, [(n / 10, n / 10 - HOUR_S * (n < 5)) for n in range(8)]))
    assert not camera.clock_note


def test_black_frames_in_between_do_not_hide_a_frozen_picture():
    camera = Camera(CameraConfig(topic="a"))
    for number in range(11):
        now = at(number / 10)
        camera.admit(picture(0) * np.uint8(number % 2 == 0), now.stamp_ns, now)
    assert camera.trouble(1.0) is Trouble.FROZEN


def test_a_frame_that_grew_stale_in_the_queue_is_not_used():
    cameras = {"quick": CameraConfig(topic="q"), "slow": CameraConfig(topic="s", max_age_s=2.0)}
    sync = Synchroniser(cameras, SyncConfig())
    arrivals = [("slow", 0, 0), ("quick", 0.3, 0.3), ("quick", 1.0, 1.0), ("slow", 1.1, 0.3)]
    for number, (name, now_s, taken_s) in enumerate(arrivals):
        frames = sync.add(name, picture(number), at(taken_s).stamp_ns, at(now_s))
    assert frames.frames["quick"].captured_s == 1.0


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (301, 173), (9, 7)])
def test_the_quick_looks_at_a_picture_agree_with_the_whole(size):
    stride, answers = max(1, min(size) // 128), []
    for level in range(0, 40, 3):
        pixels = np.zeros((size[1], size[0], 3), np.uint8)
        pixels[: size[1] // 2, : size[0] // 16 + 1] = level
        cells = cv2.resize(pixels[::stride, ::stride], (16, 16), interpolation=cv2.INTER_AREA)
        answers.append(is_covered(pixels))
        assert answers[-1] == (cells.reshape(-1, 3).std(axis=0).max() < 3)
    assert {*answers} == {True, False}
    other = pixels.copy()
    assert is_repeat(pixels, other)
    other[3, 3, 1] += 1
    assert not is_repeat(pixels, other)
