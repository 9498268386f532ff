from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import at, bench_photo, save

from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.taught.model import save_model
from labrobfail_supervisor.detectors.taught.regions import parse_regions
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.teaching.teach import teach

LEFT, RIGHT = (100, 180), (400, 180)


def stills(folder, pictures):
    return [open_run(save(folder / f"{n}.png", pixels)) for n, pixels in enumerate(pictures)]


def taught(folder, runs, **options):
    save_model(folder, *teach(runs, 0.05, **options))
    return TaughtConfig(model=folder).build()


def judge(detector, step="", **views):
    frames = FrameSet(0, {name: Frame(pixels, 0, 0.0) for name, pixels in views.items()})
    return detector.judge(Observation(frames, events=(StepEvent(0, "r", step),) if step else ()))


def spilt(pixels, centre):
    return cv2.circle(pixels.copy(), centre, 25, (200, 60, 20), -1)


def test_the_conformal_bound_keeps_its_rate():
    scores = np.random.default_rng(0).exponential(size=(4000, 40))
    alarms = [row[0] > conformal.bound(list(row[1:]), 0.05) for row in scores]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.01)


def test_each_step_and_view_has_its_own_good_pictures(tmp_path):
    for run in range(3):
        with BagWriter(tmp_path / f"bag{run}") as bag:
            for number, (step, rack) in enumerate((("load", LEFT), ("unload", RIGHT))):
                stamp_ns = at(number).stamp_ns
                bag.add(StepEvent(stamp_ns, "r", step), stamp_ns)
                for view, place in (("front", rack), ("side", LEFT)):
                    jpeg = encode_jpeg(bench_photo(10 * run + number, place), 95)
                    bag.add(Picture(view, stamp_ns, jpeg), stamp_ns + 1)
    detector = taught(tmp_path / "model", [open_run(tmp_path / f"bag{run}") for run in range(3)])
    left, right = bench_photo(50, LEFT), bench_photo(51, RIGHT)
    states = [
        judge(detector, step, front=right, side=left).state for step in ("unload", "load", "")
    ]
    assert states == ["ok", "failure", "ok"]
    assert judge(detector, "unload", front=right, side=right).view == "side"
    assert judge(detector, "load", front=left).state == "unknown"
    with pytest.raises(InputError, match="taught on front, side, but the cameras are a, b"):
        detector.look_through({"a": "a/image", "b": "b/image"})


def test_stations_regions_and_a_moved_camera(tmp_path):
    good = [bench_photo(seed, place) for seed, place in enumerate([LEFT, RIGHT] * 2)]
    regions = parse_regions([], ["0,0.75,1,1"])
    detector = taught(tmp_path / "model", stills(tmp_path, good), regions=regions)
    for place in (LEFT, RIGHT):
        assert judge(detector, camera=spilt(bench_photo(9, place), (320, 420))).state == "ok"
    left, top, right, bottom = judge(detector, camera=spilt(bench_photo(9, LEFT), (320, 96))).region
    assert (0.4 < left < 0.5 < right < 0.6, 0.1 < top < 0.2 < bottom < 0.3) == (True, True)
    moved = judge(detector, camera=bench_photo(9, LEFT, nudge_px=(70, 30)))
    assert (moved.state, "teach again" in moved.reason) == ("unknown", True)


def test_runs_that_are_too_alike_or_odd_do_not_calibrate(tmp_path):
    varied = [bench_photo(n, light=light) for n, light in enumerate([0.7, 1.1, 0.8, 1.2, 0.9])]
    plain, _ = teach(stills(tmp_path, varied), 0.2)
    with_odd, _ = teach(stills(tmp_path, [*varied, bench_photo(20, (60, 40))]), 0.2)
    alike, _ = teach(stills(tmp_path, map(bench_photo, range(5))), 0.2)
    assert (plain.calibrated, with_odd.calibrated, with_odd.lone_runs) == (True, False, 1)
    assert with_odd.threshold < 2 * plain.threshold
    assert (alike.calibrated, alike.distinct_runs, alike.runs_needed) == (False, 1, 4)


def test_a_model_of_format_1_still_judges():
    detector = TaughtConfig(model=Path(__file__).parents[1] / "detectors/taught_format1").build()
    seen = [bench_photo(5), bench_photo(6, (290, 200))]
    assert [judge(detector, camera=pixels).state for pixels in seen] == ["ok", "failure"]
