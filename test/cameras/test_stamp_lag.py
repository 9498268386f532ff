"""Webcams whose stamps lag as usb_cam 0.8.1's do: by a constant of 0 to 1 s, new at each start."""

import numpy as np
import pytest
from builders import at, picture

from labrobfail_supervisor.cameras.health import CameraConfig, Trouble
from labrobfail_supervisor.cameras.sync import SyncConfig, Synchroniser
from labrobfail_supervisor.core.clock import Now

LAGS_S = np.linspace(0, 0.999, 50)
PICTURES = [picture(0), picture(1)]


def cell(*names):
    return Synchroniser({name: CameraConfig(topic=name) for name in names}, SyncConfig())


def stream(sync, start_s, fps=30, delay_s=0.0, frozen=False, **lags_s):
    """Two seconds. Gives each set with the time of its taking, and the troubles of the second."""
    rng, sets, troubles = np.random.default_rng(0), [], set()
    for number in range(2 * fps):
        taken_s = start_s + number / fps
        now = at(taken_s + delay_s + 0.03 + rng.uniform(0, 0.02))
        if number >= fps:
            troubles |= {camera.trouble(now.monotonic_s) for camera in sync.cameras.values()}
        for name, lag_s in lags_s.items():
            pixels = PICTURES[0 if frozen else number % 2]
            frames = sync.add(name, pixels, at(taken_s - lag_s).stamp_ns, now)
            sets += [(frames, taken_s)] if frames else []
    return sets, troubles


@pytest.mark.parametrize("fps", [5, 30])
def test_every_start_gives_frames_without_a_break(fps):
    for lag_s in LAGS_S:
        sets, troubles = stream(cell("a"), 0, fps, a=lag_s)
        assert (len(sets) >= 1.7 * fps, troubles) == (True, {None}), lag_s


def test_two_webcams_with_different_lags_give_whole_sets():
    for first_s, second_s in np.random.default_rng(1).uniform(0, 1, (50, 2)):
        sets, troubles = stream(cell("a", "b"), 0, a=first_s, b=second_s)
        assert troubles == {None}
        assert sum(len(frames.frames) == 2 for frames, _ in sets) >= 8


def test_a_driver_may_restart_under_a_running_supervisor():
    sync = cell("a")
    for start, lag_s in enumerate(np.random.default_rng(2).permutation(LAGS_S)):
        sets, troubles = stream(sync, 4 * start, a=lag_s)
        assert (len(sets) >= 50, troubles) == (True, {None}), lag_s


@pytest.mark.parametrize(
    ("change", "trouble"),
    [
        ({"start_s": 2, "delay_s": 0.6}, Trouble.LATE),
        ({"start_s": 2, "delay_s": 1.1}, Trouble.LATE),
        ({"start_s": 5, "delay_s": 1.5}, Trouble.LATE),
        ({"start_s": 2, "frozen": True}, Trouble.FROZEN),
    ],
    ids=["falls behind", "stalls", "comes back late", "freezes"],
)
def test_a_lag_hides_no_trouble(change, trouble):
    for lag_s in LAGS_S[::5]:
        stream(sync := cell("a"), 0, a=lag_s)
        sets, troubles = stream(sync, **change, a=lag_s)
        assert (len(sets) <= 1, troubles) == (True, {trouble}), lag_s


def test_a_lag_holds_on_a_simulated_clock_that_runs_slow():
    camera = cell("a").cameras["a"]
    for number in range(100):
        now = Now(number / 5, at(number / 10).stamp_ns)
        assert camera.admit(PICTURES[number % 2], at(number / 10 - 0.7).stamp_ns, now)


def test_a_backlog_at_the_start_is_not_kept_as_a_lag():
    camera = cell("a").cameras["a"]
    for number in range(30):
        camera.admit(PICTURES[number % 2], at(number / 30).stamp_ns, at(max(number / 30, 0.6)))
    assert (camera.clock_note, camera.trouble(1.0)) == ("", None)


def test_a_real_delay_that_passes_for_a_lag_is_noted_and_dates_no_frame_too_late():
    sets, _ = stream(sync := cell("a"), 0, delay_s=0.8, a=0)
    assert sets
    assert all(frames.earliest_s <= taken_s + 1e-4 for frames, taken_s in sets)
    assert "-0.8 s" in sync.cameras["a"].clock_note
