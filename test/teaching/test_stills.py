import shutil
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from builders import at, bench_photo, save

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught import model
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
    save_model(folder, teach(runs, 0.05, **options)[0])
    return TaughtConfig(model=folder).build()


def card_of(runs):
    return teach(runs, 0.2)[0].card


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
        detector.bind_cameras({"a": "a/image", "b": "b/image"})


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


@pytest.mark.long
def test_runs_that_are_too_alike_or_odd_do_not_calibrate(tmp_path):
    varied = [bench_photo(n, light=light) for n, light in enumerate([0.7, 1.1, 0.8, 1.2, 0.9])]
    plain = card_of(stills(tmp_path, varied))
    with_odd = card_of(stills(tmp_path, [*varied, bench_photo(20, (60, 40))]))
    alike = card_of(stills(tmp_path, map(bench_photo, range(5))))
    assert (plain.calibrated, with_odd.calibrated, with_odd.lone_runs) == (True, False, 1)
    assert with_odd.threshold < 2 * plain.threshold
    assert (alike.calibrated, alike.distinct_runs, alike.runs_needed) == (False, 1, 4)


def test_a_few_odd_photographs_of_a_fixed_camera_do_not_blind_the_model(lira):
    good = sorted((lira / "black_rack_placed/good").iterdir())
    # Without this one, five of the thirteen are unlike the rest.
    del good[2]
    card = teach([open_run(each) for each in good], 0.05)[0].card
    assert (card.lone_runs, card.threshold) == (5, 1.25)


def station(number, seed=0):
    """A scene of its own for each number, in the same style."""
    rng = np.random.default_rng(number)
    image = cv2.resize(rng.uniform(90, 200, (9, 12, 1)), (640, 480))[..., None].repeat(3, axis=2)
    for left, top in rng.integers(0, (560, 420), (30, 2)).tolist():
        cv2.rectangle(
            image, (left, top), (left + 70, top + 45), (int(rng.integers(20, 90)),) * 3, -1
        )
    return (image + np.random.default_rng(seed).normal(0, 2, image.shape)).clip(0, 255).astype("u1")


@pytest.mark.long
def test_a_roaming_camera_is_judged_by_features_and_by_pixels_where_the_scene_repeats(tmp_path):
    detector = taught(tmp_path / "model", stills(tmp_path, map(station, range(8))))
    assert detector.card.views["camera"].roams
    assert judge(detector, camera=station(20)).state == "ok"
    large = judge(detector, camera=cv2.circle(station(20), (320, 240), 90, (200, 60, 20), -1))
    assert (large.state, large.extra["cue"]) == ("failure", "appearance")
    small = judge(detector, camera=spilt(station(3, seed=1), (320, 240)))
    assert (small.state, small.extra["cue"]) == ("failure", "fine_change")


def test_a_station_that_it_was_not_taught_passes_no_inspection(tmp_path):
    good = [station(number, seed) for number in range(3) for seed in range(3)]
    good = [cv2.convertScaleAbs(each, alpha=0.7 + 0.2 * (n % 3)) for n, each in enumerate(good)]
    detector = taught(tmp_path / "model", stills(tmp_path, good))
    frames = FrameSet(0, {"camera": Frame(station(20), 0, 0.0)})
    assert detector.judge(Observation(frames)).state == "ok"
    assert detector.judge(Observation(frames, inspection_id="look-1")).state == "unknown"


def test_teaching_again_leaves_one_whole_model_even_if_it_is_interrupted(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parents[1] / "interface/samples/taught", tmp_path / "m")
    new, _ = teach(stills(tmp_path, [bench_photo(1)]), 0.05)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(model, "write_atomically", Mock(side_effect=KeyboardInterrupt))
        save_model(folder, new)
    assert model.load_model(folder).card.format == 2
    save_model(folder, new)
    assert (model.load_model(folder).card.format, len(list(folder.glob("*.npz")))) == (3, 1)


def test_a_correction_explains_displaced_labware_in_its_step_but_no_spill(tmp_path):
    detector = taught(tmp_path / "model", stills(tmp_path, [bench_photo(n) for n in range(4)]))
    displaced = bench_photo(9, (265, 180))

    def state(pixels, *events):
        frames = FrameSet(0, {"camera": Frame(pixels, 0, 0.0)})
        events = tuple(StepEvent(0, "r", *event) for event in events)
        return detector.judge(Observation(frames, events=events)).state

    corrected = [("load", Phase.INSPECT), ("load", Phase.CORRECT), ("load", Phase.INSPECT)]
    assert detector.is_about_the_task(judge(detector, camera=displaced))
    assert (state(displaced, corrected[0]), state(displaced, *corrected)) == ("failure", "ok")
    assert state(displaced, *corrected, ("unload", Phase.INSPECT)) == "failure"
    assert state(spilt(displaced, (500, 380)), *corrected) == "failure"
