"""A task taught from drawn videos, in review."""

import json
from dataclasses import replace

import numpy as np
import pytest
from builders import json_lines, labrobfail
from drawn_task import (
    HALF,
    RATE_HZ,
    SHARES,
    film,
    played,
    scene,
    shares_of,
    spill,
    with_person,
)

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.detector import Taught, TaughtConfig
from labrobfail_supervisor.detectors.taught.model import load_model, save_model
from labrobfail_supervisor.detectors.taught.monitor import Assessment
from labrobfail_supervisor.detectors.taught.readings import Reading
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.protocol.steps import Step
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.review.replay import NamedDetector, review
from labrobfail_supervisor.teaching.failure_exemplars import FailedRun, add_failure_exemplars
from labrobfail_supervisor.teaching.teach import teach

pytestmark = pytest.mark.usefixtures("remembered_features")


@pytest.fixture(scope="module")
def judge(model):
    config = TaughtConfig(model=model)
    return NamedDetector("taught", config, config.build())


def test_teach_reports_what_it_has_learnt_and_what_it_catches(model):
    card = json.loads((model / "model.json").read_text())
    assert (card["ordered"], card["blind"], card["calibrated"]) == (True, False, False)
    assert card["joints"] == ["gripper", "lift", "slide"]
    caught = {trial["kind"]: trial["caught"] for trial in card["self_test"]}
    assert min(caught[kind] for kind in ("object_30", "stall", "reversal", "cut")) >= 7
    page = (model / "report.html").read_text()
    assert ("It catches a run that turns back" in page, page.count("data:image")) == (True, 64)


@pytest.mark.parametrize(
    ("pictures", "cue", "kind"),
    [
        (
            lambda: played(SHARES[:HALF] + SHARES[HALF:][:1] * 30),
            "progress",
            "incomplete_trajectory",
        ),
        (lambda: played(SHARES[:HALF] + SHARES[HALF:5:-1]), "order", "sequence_reversal"),
        (lambda: played(SHARES[:20] + SHARES[38:]), "order", "step_omission"),
        (lambda: played(SHARES[:HALF]), "progress", "incomplete_trajectory"),
        (lambda: played(SHARES[::-1]), None, None),
        (lambda: played(SHARES, carries=False), None, None),
        (lambda: [with_person(each) for each in played(SHARES)], "appearance", None),
        (lambda: played(SHARES[:20]) + list(map(spill, played(SHARES[20:]))), "fine_change", None),
    ],
    ids=["stall", "reversal", "skip", "cut", "backwards", "empty hand", "object", "spill"],
)
def test_each_kind_of_failure_is_caught(judge, tmp_path, pictures, cue, kind):
    verdict = review(open_run(film(tmp_path / "run.mp4", pictures())), [judge]).verdict
    assert (verdict.state, verdict.severity) == ("failure", "critical")
    if cue:
        assert (verdict.extra["cue"], verdict.failure_type) == (cue, kind)


def test_a_clip_is_judged_from_its_first_frame_and_its_end_is_no_failure(judge, tmp_path):
    def state(pictures):
        clip = open_run(film(tmp_path / "clip.mp4", pictures))
        clip.complete = False
        return review(clip, [judge]).verdict.state

    middle = played(SHARES[25:40])
    assert (state(middle), state(map(with_person, middle))) == ("ok", "failure")


@pytest.mark.long
def test_a_pause_that_was_a_false_alarm_passes_there_and_only_for_so_long(tmp_path):
    def paused(name, at, seconds, part=slice(None)):
        pictures = played(SHARES[:at] + SHARES[at:][:1] * (seconds * RATE_HZ) + SHARES[at:])
        return open_run(film(tmp_path / f"{name}.mp4", pictures[part]))

    good = [film(tmp_path / f"{n}.mp4", (scene(s, n) for s in shares_of(n))) for n in range(3)]
    clip = paused("clip", HALF, 5, slice(10, 70))
    clip.complete = False
    save_model(tmp_path / "model", teach([*map(open_run, good), clip], 0.05)[0])
    config = TaughtConfig(model=tmp_path / "model")
    detector = NamedDetector("taught", config, config.build())
    runs = paused("same", HALF, 5), paused("longer", HALF, 12), paused("elsewhere", 15, 5)
    assert [review(run, [detector]).verdict.state for run in runs] == ["ok", "failure", "failure"]


def test_an_alarm_gives_the_reading_that_a_label_can_allow(judge, tmp_path):
    run = open_run(film(tmp_path / "run.mp4", played(SHARES[:HALF] + SHARES[HALF:5:-1])))
    verdict = review(run, [judge]).verdict
    assert float(verdict.extra["reading"]) > judge.detector.card.limits[verdict.extra["channel"]]
    with BagWriter(tmp_path / "clip") as bag:
        bag.add(Picture("front", 1, encode_jpeg(scene(0, 0))), 1)
        bag.add(verdict, 1)
    assert [each.extra for each in open_run(tmp_path / "clip").verdicts()] == [verdict.extra]


@pytest.mark.long
def test_review_shows_progress_and_the_good_runs_picture(model, tmp_path):
    film(tmp_path / "runs/run_1.mp4", played([0.0] * 20 + SHARES + [1.0] * 40))
    film(
        tmp_path / "runs/run_2.mp4",
        played(SHARES[:HALF]) + list(map(with_person, played(SHARES[HALF:]))),
    )
    good, failed = json_lines(
        labrobfail("review", "runs", "--model", model, "--json", cwd=tmp_path)
    )
    assert (good["state"], failed["state"], failed["cue"]) == ("ok", "failure", "appearance")
    assert (failed["onset_frame"], failed["progress"]) == (HALF, pytest.approx(0.5, abs=0.2))
    left, _, right, _ = failed["region"]
    assert 0.2 < left < 0.52 < right < 0.8
    page = (tmp_path / "out/review.html").read_text()
    assert "A good run at the same moment" in page
    assert page.count("progress through the task") == 2


@pytest.mark.long
def test_a_named_failure_gives_its_correction_to_its_like(judge, model, tmp_path):
    def stalled(name, share):
        shares = [each for each in SHARES if each < share]
        return open_run(film(tmp_path / name, played(shares + shares[-1:] * 30)))

    failure = Failure(
        type="pose_control_error", severity="recoverable", correction="Redo the step."
    )
    named = add_failure_exemplars(load_model(model), [FailedRun(stalled("a.mp4", 0.4), failure)])
    judge = replace(judge, detector=Taught(judge.config, named))
    alike, other = (review(stalled("b.mp4", at), [judge]).verdict for at in (0.41, 0.68))
    assert (alike.failure_type, alike.remedy.action) == ("pose_control_error", "redo_step")
    assert (other.failure_type, other.remedy) == ("incomplete_trajectory", None)


@pytest.mark.long
def test_long_rests_around_the_good_runs_change_nothing(tmp_path):
    def resting(seed):
        shares = [0.0] * 200 + shares_of(seed)[::2] + [1.0] * 200
        pictures = {share: scene(share, seed) for share in set(shares)}
        return open_run(film(tmp_path / f"{seed}.mp4", map(pictures.get, shares)))

    taught, _ = teach([resting(seed) for seed in range(3)], 0.05)
    assert (taught.card.blind, taught.task.period_s) == (False, pytest.approx(1 / RATE_HZ))
    config = TaughtConfig(model=tmp_path)
    never = open_run(film(tmp_path / "never.mp4", played([0.0] * 15)))
    verdict = review(never, [NamedDetector("taught", config, Taught(config, taught))]).verdict
    assert (verdict.state, verdict.extra["measure"]) == ("failure", "no_run")


@pytest.mark.parametrize(("skill", "action"), [("pick", "regrasp"), ("place", None)])
def test_a_new_grasp_is_asked_for_only_in_a_step_that_takes_something(judge, skill, action):
    early = FailureType.GRASP_TARGET_MISALIGNMENT
    onset = Signals.of(Observation(FrameSet(0)))
    gone = Reading(cues.DROP, np.ones((1, 1), np.float32), onset, failure_type=early)
    found, step = Assessment("running", 0.3, gone, 2.0), Step(id="s", skill=skill, object="flask")
    verdict = judge.detector._judge._to_verdict(found, {}, step.id, step)
    assert (verdict.remedy and verdict.remedy.action) == action
    assert verdict.failure_type == (early if action else "object_slippage")
