"""`labrobfail exam sim`: its truth is true, and nothing but the pictures gives it away."""

from dataclasses import replace

import numpy as np
import pytest
from builders import benchmark, json_lines, labrobfail
from vllm_standin import listing, serve, streamed

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.exam import metrics
from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import guessing, truthful
from labrobfail_supervisor.exam.report import summarise
from labrobfail_supervisor.exam.runner import run_exam
from labrobfail_supervisor.exam.sim.question_set import GROUPS, make_question_set
from labrobfail_supervisor.exam.sim.reflex import reflex

BLIND = benchmark("exam_blind")


@pytest.fixture(scope="module")
def question_set():
    return make_question_set(len(GROUPS), seed=1)


@pytest.fixture(scope="module")
def unexecuted(question_set):
    return replace(
        question_set, questions=[replace(each, attempt=None) for each in question_set.questions]
    )


def of(question_set, task):
    return next(question for question in question_set.questions if question.task == task)


def test_the_truth_scores_100_and_succeeds_when_executed(question_set):
    summary = summarise(
        question_set, run_exam(question_set, truthful(), Conditions(coordinates="pixels"))
    )
    assert summary["tasks"] == dict.fromkeys(GROUPS, 1)
    assert [run["success"]["value"] for run in summary["execution"].values()] == [1, 1]


def test_a_seed_gives_the_same_questions_and_pictures(question_set):
    again = make_question_set(1, seed=1).questions[0]
    assert again == question_set.questions[0]


def test_the_truth_is_where_the_picture_has_it(question_set):
    """The mat has one colour, so its middle can be found without the camera's numbers."""
    question = of(question_set, "trajectory")
    pixels = Decoder().compressed(question.footage.source[0]).astype(int)
    x, y = np.multiply(question.truth[-1], 512).astype(int)
    around = pixels[y - 40 : y + 41, x - 45 : x + 46]
    mat = np.argwhere(np.abs(around - pixels[y, x]).max(axis=2) < 20)
    assert len(mat) > 800
    assert mat.mean(axis=0) == pytest.approx([40, 45], abs=2)


def test_a_wrong_point_or_path_fails_in_the_physics(question_set):
    grasp, carry = of(question_set, "grasp_point"), of(question_set, "trajectory")
    assert grasp.attempt(np.add(grasp.truth, [0, -0.15])) == "the vessel was not lifted"
    assert "reach" in grasp.attempt([40, -3])
    assert "cracked" in carry.attempt(carry.truth[:-1])
    aside = np.add(carry.truth, [[0, 0], [0, 0], [0.07, 0], [0.07, 0]])
    assert carry.attempt(aside) == "the vessel does not stand on the mat"


def test_reflex_points_by_the_pictures(unexecuted):
    seeing, blind = (
        run_exam(unexecuted, reflex(sighted), Conditions()) for sighted in (True, False)
    )
    assert [answer.task for answer in seeing] == ["grasp_point", "trajectory"]
    for found, assumed in zip(seeing, blind, strict=True):
        assert found.distance < min(0.01, assumed.distance / 2)


def excess(answer, questions):
    """By how many standard errors each task's score is over chance, and all together."""
    gains = {}
    for question in questions:
        gain = metrics.score(question, answer(question)) - metrics.chance(question)
        for key in (question.task, "all"):
            gains.setdefault(key, []).append(gain)
    return {key: np.mean(own) * len(own) ** 0.5 / 0.43 for key, own in gains.items()}


def test_without_pictures_a_guess_and_a_learner_of_other_questions_score_near_chance():
    study, exam = (BLIND["unfilmed"](100, seed, with_pointing=False) for seed in (1, 2))
    rng = np.random.default_rng(0)
    for answer in (lambda question: metrics.guess(question, rng), BLIND["studied"](study)):
        found = excess(answer, exam)
        assert len(found) == 13
        assert max(map(abs, found.values())) < 3, found

    def leaky(question):
        return replace(
            question, truth=max(question.options, key=lambda k: len(question.options[k]))
        )

    study, exam = ([leaky(q) for q in each if q.task == "safety"] for each in (study, exam))
    assert excess(BLIND["studied"](study), exam)["all"] > 10


@pytest.mark.long
def test_without_pictures_pointing_scores_next_to_nothing():
    study, exam = ([q for q in BLIND["unfilmed"](80, seed) if q.pointing] for seed in (1, 2))
    learnt = BLIND["studied"](study)
    assert np.mean([metrics.score(question, learnt(question)) for question in exam]) < 0.1


def test_a_random_answerers_words_are_all_read(unexecuted):
    summary = summarise(unexecuted, run_exam(unexecuted, guessing(0), Conditions()))
    assert (summary["answered"], summary["unparsed"]) == (14, 0)
    assert summary["tasks"]["grasp_point"] == summary["tasks"]["trajectory"] == 0


@pytest.mark.long
def test_the_command_needs_only_a_server(tmp_path):
    with serve(streamed("The answer ", "is **B**."), listing("model")) as server:
        line = ("exam", "sim", "--vlm-url", server.url, "--questions", 12, "--json")
        [report], [again] = (json_lines(labrobfail(*line, cwd=tmp_path)) for _ in range(2))
    assert (report["answered"], len(report["tasks"]), report["unparsed"]) == (12, 12, 4)
    assert (again["reused"], len(server.requests)) == (12, 12)
    assert report["execution"]["grasp_point"]["success"]["value"] == 0
    assert report["reflex"]["execution"]["grasp_point"]["success"]["value"] == 1
    assert "reflex" in (tmp_path / report["html"]).read_text()
