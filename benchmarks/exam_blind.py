"""An answerer that sees no pictures, and has studied other papers with their answers.

.venv/bin/python benchmarks/exam_blind.py [ROUNDS TO STUDY] [ROUNDS TO SIT]
"""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tables import interval, table

from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import answering, guessing
from labrobfail_supervisor.exam.metrics import score
from labrobfail_supervisor.exam.question import Footage, Form, Question, QuestionSet
from labrobfail_supervisor.exam.report import summarise
from labrobfail_supervisor.exam.runner import run_exam
from labrobfail_supervisor.exam.sim import clips, pointing, question_set, stills
from labrobfail_supervisor.exam.sim.scene_builder import VESSELS

STUDY_SEED, EXAM_SEED = 900_001, 900_002
MOST_TRIED = 60


def unfilmed(rounds: int, seed: int, with_pointing: bool = True) -> list[Question]:
    """By the real makers. Words and answers are drawn before any picture is, so none is made."""
    replaced = {
        clips: ("filmed", "still", "still_bench"),
        stills: ("still", "still_bench"),
    }
    bench = MagicMock()
    bench.vessels["glass"].base_m = np.zeros(3)
    bench.vessels["glass"].shape.height_m = bench.vessels["glass"].shape.diameter_m = 0.1
    with ExitStack() as stack:
        for module, names in replaced.items():
            for name in names:
                stack.enter_context(patch.object(module, name, lambda *_: bench))
        stack.enter_context(patch.object(pointing, "_seen", lambda *_: {"footage": None}))
        makers = [
            number
            for number, (maker, _) in enumerate(question_set.MAKERS)
            if with_pointing or maker.__module__ != pointing.__name__
        ]
        orders = (question_set.Order(seed, *each) for each in product(range(rounds), makers))
        return [question for order in orders for question in question_set.make(order)[1]]


def offered(question: Question) -> dict[Any, str]:
    steps = re.findall(r"^Step (\d+): (.*)", question.text, re.M)
    return dict(question.options) or {int(n): text for n, text in steps if int(n) in question.pool}


def clues(question: Question) -> list[dict[str, float]]:
    """For each option: its place, length and words, and how it stands to the others."""
    texts = list(offered(question).values())
    words = [re.findall(r"\w+", text) for text in texts]
    found = []
    for place, text in enumerate(texts):
        others = words[:place] + words[place + 1 :]
        alike = sum(a == b for other in others for a, b in zip(words[place], other, strict=False))
        named = [
            f"place {place}",
            f"length rank {sorted(map(len, texts)).index(len(text))}",
            f"sorted rank {sorted(texts).index(text)}",
            f"{text} at {place}",
            f"{text} when asked {question.text[-40:]}",
            *(f"{text} after {other}" for other in texts[:place]),
            *(f"{text} before {other}" for other in texts[place + 1 :]),
            *(f"word {index} {word}" for index, word in enumerate(words[place])),
        ]
        found.append(dict.fromkeys(named, 1.0) | {"length": len(text) / 50, "alike": alike / 20})
    return found


def studied(questions: Sequence[Question]) -> Callable[[Question], Any]:
    """It ranks options by a regression, and points where that would have scored best."""
    rankers, aims = {}, {}
    for task in {question.task for question in questions}:
        own = [question for question in questions if question.task == task]
        if own[0].pointing:
            for kind in VESSELS:
                like = [question for question in own if kind in question.text] or own
                tried = [question.truth for question in like[:MOST_TRIED]]
                aims[task, kind] = tried[np.argmax([sum(score(q, t) for q in like) for t in tried])]
            continue
        right = [key in np.atleast_1d(q.truth) for q in own for key in offered(q)]
        ranker = make_pipeline(DictVectorizer(), LogisticRegression(max_iter=500))
        rankers[task] = ranker.fit([row for q in own for row in clues(q)], right)

    def answer(question: Question) -> Any:
        if question.pointing:
            return aims[question.task, next(kind for kind in VESSELS if kind in question.text)]
        merits, keys = rankers[question.task].decision_function(clues(question)), offered(question)
        ranked = [list(keys)[index] for index in np.argsort(-merits)]
        return ranked[: clips.SHOWN] if question.form is Form.STEPS else ranked[0]

    return answer


def main(study_rounds: int = 300, exam_rounds: int = 300) -> None:
    learnt = answering("text only", studied(unfilmed(study_rounds, STUDY_SEED)))
    made = unfilmed(exam_rounds, EXAM_SEED)
    questions = [replace(each, attempt=None, footage=Footage(())) for each in made]
    exam, blind = QuestionSet("sim", "", question_set.GROUPS, questions), Conditions(blind=True)
    guessed, read = (
        summarise(exam, run_exam(exam, who, blind, None, 1)) for who in (guessing(0), learnt)
    )
    rows = (
        [
            f"`{task}`",
            f"{100 * level:.1f}",
            *(interval(e["figures"][task]) for e in (guessed, read)),
        ]
        for task, level in read["chance"].items()
    )
    table(["Task", "Chance", "Random", "Text only"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
