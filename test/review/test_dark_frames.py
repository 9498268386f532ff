"""What `review` makes of dark and damaged frames."""

from dataclasses import replace

import numpy as np
import pytest
from bag_files import Row, compressed, opaque, write_bag
from builders import failure, picture, save

from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import DetectorConfig
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.review.replay import NamedDetector, review

SCENE = picture(0, 64, 48)
JPEG = compressed(SCENE, "jpeg")["data"].tobytes()
FRAMES = {
    ".": lambda n: compressed(SCENE ^ np.uint8(n % 2)),
    "#": lambda n: compressed(SCENE * 0),
    "-": lambda n: compressed(SCENE // 4),
    "/": lambda n: opaque(JPEG[:-400] + b"\xff\xd9", "jpeg"),
}


class Exacting:
    """It wants the scene in every view, and a run of 2.5 s that skips nothing."""

    cadence = "frames"

    def __init__(self, views):
        self._views, self._last_s, self._skipped = views, 0.0, False

    def judge(self, seen):
        if len(frames := seen.frames.frames.values()) < self._views:
            return unknown("a view is missing")
        self._skipped |= seen.timed and seen.frames.captured_s > self._last_s + 1.2
        self._last_s = seen.frames.captured_s
        if self._skipped:
            return replace(failure("critical"), extra={"cue": "order"})
        alike = all(np.abs(frame.pixels - SCENE.astype(int)).max() < 2 for frame in frames)
        return Verdict(State.OK) if alike else failure("critical")

    def begin_recording(self, complete):
        self._complete = complete

    def end_recording(self):
        return failure("critical") if self._complete and self._last_s < 2.5 else None


def reviewed(path):
    run = open_run(path)
    result = review(run, [NamedDetector("eye", DetectorConfig(), Exacting(len(run.cameras)))])
    return result.verdict.state, bool(result.warnings)


def bag(folder, *cameras):
    rows = [
        Row(f"/eye{view}/image/compressed", FRAMES[sign](n), n / 10, frame_id=str(view))
        for view, signs in enumerate(cameras)
        for n, sign in enumerate(signs.ljust(40, "."))
    ]
    return write_bag(folder / "bag", rows)


@pytest.mark.parametrize("signs", ["####", "##-----", "///", "....##", "....///", "." * 39 + "/"])
@pytest.mark.parametrize("others", [(), ("",)])
def test_a_brief_dropout_leaves_a_good_run_good_and_is_mentioned(signs, others, tmp_path):
    assert reviewed(bag(tmp_path, signs, *others)) == (State.OK, True)


@pytest.mark.parametrize("sign", "#/")
@pytest.mark.parametrize(("good", "bad"), [(0, 30), (10, 15), (10, 30)])
@pytest.mark.parametrize("others", [(), ("",)])
def test_a_long_one_makes_it_unknown_and_no_failure(sign, good, bad, others, tmp_path):
    state, _ = reviewed(bag(tmp_path, "." * good + sign * bad, *others))
    assert state is State.UNKNOWN


def test_only_the_start_may_be_dim(tmp_path):
    assert reviewed(bag(tmp_path, "..----")) == (State.FAILURE, False)


@pytest.mark.parametrize(
    ("dark", "state"), [({0, 1}, "ok"), ({3}, "unknown"), (range(6), "unknown")]
)
def test_pictures_may_be_dark_only_at_the_start(dark, state, tmp_path):
    for number in range(6):
        save(tmp_path / f"{number}.png", SCENE * (number not in dark))
    assert reviewed(tmp_path)[0] == state
