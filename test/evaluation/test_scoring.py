"""The benchmark's figures, on cases worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from labrobfail_supervisor.core.correction_text import move_by
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.evaluation.bench import scoring
from labrobfail_supervisor.evaluation.bench.answering import OK, Answer
from labrobfail_supervisor.evaluation.bench.blind import blind_answers
from labrobfail_supervisor.evaluation.bench.scoring import EpisodeResult
from labrobfail_supervisor.sim.scenario import load_scenario

PROTOCOL = load_scenario("pour")
MISS, SHIFT = FailureType.OPERATION_POSITION_ERROR, move_by([0.03, -0.04, 0])
RIGHT = Verdict(State.FAILURE, 1, MISS, Severity.CRITICAL, 9, 6_500_000_000, remedy=SHIFT)


def entry(number, failure, **changes):
    truth = {"type": MISS, "severity": "critical", "onset_s": 5.1, "onset_keyframe": 2, "harm_s": 8}
    truth |= {"correction": SHIFT}
    fields = {"id": str(number), "twin": str(number ^ 1), "scenario": "pour", "bag": "", "grid": ""}
    fields |= {"seed": 0, "fault": "", "frames": 60, "duration_s": 12, "reason": ""}
    return IndexEntry(
        keyframes=[{"time_s": time_s, "step": ""} for time_s in (0, 3, 6, 9)],
        actions=[step.model_dump() for step in PROTOCOL.steps],
        failure=failure,
        goal_met=not failure,
        advice=SHIFT.text * failure,
        protocol=PROTOCOL,
        **fields | (truth if failure else dict.fromkeys(truth)) | changes,
    )


def values(*answered):
    results = [
        EpisodeResult(entry(n, failure), answer) for n, (failure, answer) in enumerate(answered)
    ]
    return {key: figure["value"] for key, figure in scoring.figures(results).items()}


def saying(verdict, **more):
    return Answer(verdict, verdict.state, **more)


@pytest.mark.parametrize(
    ("first", "second", "distance"), [("kitten", "sitting", 3), ("", "ab", 2), ("abc", "ac", 1)]
)
def test_edit_distance(first, second, distance):
    assert scoring.edit_distance(first, second) == scoring.edit_distance(second, first) == distance


def test_the_truth_scores_full_marks():
    found = values(
        (True, saying(RIGHT, steps=PROTOCOL.steps, alarm=RIGHT, alarm_s=5.6)), (False, saying(OK))
    )
    for key in ("q1", "q2", "q2_balanced", "q3", "q4", "q5", "q6_bleu4", "warned_in_time"):
        assert found[key] == 1, key
    assert (found["false_alarm_rate"], found["q6_error_mm"], found["q3_error_s"]) == (0, 0, 0.4)


def test_unknown_is_a_miss_on_a_failure_and_an_alarm_on_a_good_run():
    found = values((True, saying(unknown("?"))), (False, saying(unknown("?"))))
    assert (found["q2_balanced"], found["miss_rate"], found["false_alarm_rate"]) == (0, 1, 1)


def test_a_missed_failure_is_wrong_on_every_later_question():
    found = values((True, saying(OK)))
    assert [found[key] for key in ("q3", "q4", "q5", "q6_bleu4", "warned_in_time")] == [0] * 5
    assert found["q6_error_mm"] == 50


def test_near_answers_get_what_they_earn():
    near = replace(
        RIGHT,
        failure_type=FailureType.GRASP_TARGET_MISALIGNMENT,
        onset_ns=7_200_000_000,
        remedy=move_by([0.033, -0.036, 0]),
    )
    found = values((True, saying(near, steps=PROTOCOL.steps[:2], alarm=near, alarm_s=7.9)))
    assert (found["q5"], found["q5_type"], found["q3"], found["warned_in_time"]) == (1, 0, 0, 0)
    assert (found["q1"], found["q6_error_mm"]) == pytest.approx((2 / 3, 5), abs=1e-3)
    assert 0 < found["q6_bleu4"] < 1


def test_an_alarm_that_is_minor_or_long_before_the_onset_warns_of_nothing():
    minor = saying(RIGHT, alarm=replace(RIGHT, severity=Severity.MINOR), alarm_s=5.6)
    assert (
        values((True, minor), (True, saying(RIGHT, alarm=RIGHT, alarm_s=1)))["warned_in_time"] == 0
    )


def test_an_alarm_after_the_cut_is_still_a_false_alarm():
    found = values((False, Answer(RIGHT, State.OK)))
    assert (found["q2"], found["false_alarm_rate"]) == (1, 1)


def test_the_blind_control_finds_a_leak_of_length_and_cutting_closes_it():
    sides = np.random.default_rng(0).integers(2, size=20)
    failures = [bool(sides[number // 2] == number % 2) for number in range(40)]
    entries = [entry(n, failure, frames=60 + 6 * failure) for n, failure in enumerate(failures)]
    found = scoring.figures(list(map(EpisodeResult, entries, blind_answers(entries))))
    assert (found["q2_balanced_uncut"]["value"], found["q2_balanced"]["value"]) == (1, 0.5)

    orphans = [each.model_copy(update={"twin": None}) for each in entries]
    found = scoring.figures(list(map(EpisodeResult, orphans, blind_answers(orphans))))
    assert found["q2_balanced"]["value"] == 1
