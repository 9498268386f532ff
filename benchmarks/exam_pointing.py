"""Whether the offline pointing scores predict execution, on answers that are off by graded noise.

.venv/bin/python benchmarks/exam_pointing.py SEED [ROUNDS]
"""

import sys
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from tables import count, interval, table

from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import answering, guessing, truthful
from labrobfail_supervisor.exam.question import Question, QuestionSet, digest
from labrobfail_supervisor.exam.report import summarise
from labrobfail_supervisor.exam.runner import run_exam
from labrobfail_supervisor.exam.scoring import ScoredAnswer
from labrobfail_supervisor.exam.sim import pointing
from labrobfail_supervisor.exam.sim.question_set import GROUPS, MAKERS, Order, make
from labrobfail_supervisor.exam.sim.reflex import reflex

NOISES = (0.02, 0.04, 0.08)
"""Standard deviations of each coordinate, as shares of the picture."""


def noisy(spread: float, question: Question) -> Any:
    rng = np.random.default_rng(int(digest([spread, question.task, question.id]), 16))
    return rng.normal(question.truth, spread).tolist()


def rows(name: str, paper: QuestionSet, marks: list[ScoredAnswer]) -> list[list[str]]:
    summary = summarise(paper, marks)
    return [
        [
            name,
            f"`{task}`",
            interval(summary["figures"][task]),
            count(run["success"]),
            interval(run["auroc"]),
        ]
        for task, run in summary["execution"].items()
    ]


def main(seed: int, rounds: int = 40) -> None:
    makers = [n for n, (maker, _) in enumerate(MAKERS) if maker.__module__ == pointing.__name__]
    questions = [make(Order(seed, *each))[1][0] for each in product(range(rounds), makers)]
    paper, pooled = QuestionSet("sim", "", GROUPS, questions), []
    lines = []
    others = {"truth": truthful(), "reflex": reflex(), "reflex, blind": reflex(sighted=False)}
    for name, candidate in (others | {"random": guessing(seed)}).items():
        lines += rows(name, paper, run_exam(paper, candidate, Conditions(), concurrency=1))
    for spread in NOISES:
        marks = run_exam(paper, answering("", partial(noisy, spread)), Conditions(), concurrency=1)
        lines += rows(f"noise {spread:.0%}", paper, marks)
        pooled += marks
    header = ["Answerer", "Task", "Offline score", "Executed with success", "AUROC"]
    table(header, [*lines, *rows("all noise", paper, pooled)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
