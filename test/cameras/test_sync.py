import numpy as np
import pytest
from builders import at, picture

from labrobfail_supervisor.cameras.health import CameraConfig, Trouble
from labrobfail_supervisor.cameras.sync import SyncConfig, Synchroniser

PERIOD_S = 1 / 30


def make(*names, **config):
    return Synchroniser({name: CameraConfig(topic=name, **config) for name in names}, SyncConfig())


def play(sync, start_s, seconds, pixels=picture, **stamps):
    """Each keyword is a camera, and maps the time of a frame to its stamp."""
    sets = []
    for number in range(round(seconds / PERIOD_S)):
        time_s = start_s + number * PERIOD_S
        for name, stamp_of in stamps.items():
            frame = pixels(round(time_s / PERIOD_S))
            sets.append(sync.add(name, frame, stamp_of(time_s), at(time_s + 0.005)))
    return [frames for frames in sets if frames]


def honest(time_s):
    return at(time_s).stamp_ns


def same_moment(frames):
    first, *others = frames.frames.values()
    return all(np.array_equal(first.pixels, other.pixels) for other in others)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_every_moment_gives_one_set(count):
    names = [f"camera{number}" for number in range(count)]
    sets = play(make(*names), 0, 1, **dict.fromkeys(names, honest))[-27:]
    assert [len(frames.frames) for frames in sets] == [count] * 27
    assert all(map(same_moment, sets))


def test_a_slower_link_is_matched_by_stamp_and_not_by_arrival():
    sync, sets = make("quick", "slow"), []
    for number in range(2, 40):
        for name, taken in (("quick", number), ("slow", number - 2)):
            now = at(number * PERIOD_S)
            sets.append(sync.add(name, picture(taken), honest(taken * PERIOD_S), now))
    whole = [frames for frames in sets[20:] if frames]
    assert len(whole) > 25
    assert all(len(frames.frames) == 2 for frames in whole)
    assert all(map(same_moment, whole))


def test_a_dead_camera_is_named_and_does_not_silence_the_others():
    sync = make("a", "b")
    play(sync, 0, 1, a=honest, b=honest)
    sets = play(sync, 1, 1, a=honest)
    assert [*sets[-1].frames] == ["a"]
    assert sync.cameras["b"].trouble(2.0) is Trouble.DEAD
    assert len(play(sync, 2, 1, a=honest, b=honest)[-1].frames) == 2


@pytest.mark.parametrize(
    "odd",
    [
        lambda time_s: honest(time_s + 3600),
        lambda time_s: honest(time_s - 7),
        lambda time_s: honest(time_s + 0.3),
        lambda time_s: round(time_s * 1e9) + 1,
        lambda time_s: 0,
        lambda time_s: 42,
    ],
    ids=["ahead", "behind", "just ahead", "from boot", "zero", "constant"],
)
def test_a_camera_with_a_wrong_clock_is_matched_and_noted(odd):
    sync = make("a", "b")
    sets = play(sync, 0, 1, b=odd, a=honest)
    assert len(sets) >= 28
    assert all(len(frames.frames) == 2 for frames in sets[-25:])
    spreads = [np.ptp([f.captured_s for f in frames.frames.values()]) for frames in sets]
    assert max(spreads) <= 0.04
    assert sync.cameras["b"].clock_note
    assert not sync.cameras["a"].clock_note


def test_sets_go_on_when_a_bag_loops():
    sync = make("a", "b")
    looping = lambda time_s: honest(time_s % 1 - 100)  # noqa: E731
    assert len(play(sync, 0, 3, a=looping, b=looping)) >= 85
    assert sync.cameras["a"].counts["time_jumps"] == 2


@pytest.mark.parametrize(
    "late",
    [
        lambda time_s: honest(time_s - 2),
        lambda time_s: honest(round(time_s, 1) - 2),
        lambda time_s: honest(time_s - 2 - 0.05 * (round(time_s / PERIOD_S) % 2)),
    ],
    ids=["steady", "repeated stamps", "out of order"],
)
def test_a_camera_that_falls_behind_is_late_and_not_excused_as_skewed(late):
    sync = make("a")
    play(sync, 0, 1, a=honest)
    assert not play(sync, 4, 1, a=late)
    assert sync.cameras["a"].trouble(5.0) is Trouble.LATE


def test_cameras_out_of_step_still_give_sets_and_say_so():
    sync, sets = make("a", "b", max_age_s=2.0), []
    for number in range(20):
        now = at(number / 2)
        sets.append(sync.add("ab"[number % 2], picture(number), now.stamp_ns, now))
    assert sum(len(frames.frames) == 2 for frames in sets if frames) == sync.loose_sets >= 9


@pytest.mark.parametrize(
    ("pixels", "trouble"),
    [
        (lambda number: picture(0), Trouble.FROZEN),
        (lambda number: np.zeros((48, 64, 3), np.uint8), Trouble.COVERED),
        (lambda n: np.random.default_rng(n).integers(0, 16, (480, 640, 3), "u1"), Trouble.COVERED),
    ],
    ids=["hung driver", "black", "lens cap with noise"],
)
def test_a_picture_that_says_nothing_new_is_not_passed_on(pixels, trouble):
    sync = make("a")
    assert len(play(sync, 0, 1, pixels, a=honest)) <= 1
    assert sync.cameras["a"].trouble(1.0) is trouble


def test_a_noiseless_source_may_be_allowed_to_repeat():
    sync = make("a", allow_repeats=True)
    assert len(play(sync, 0, 1, lambda number: picture(0), a=honest)) == 30
    assert sync.cameras["a"].trouble(1.0) is None
