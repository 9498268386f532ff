"""Asks an examinee a whole question set, several questions at a time."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import Examinee
from labrobfail_supervisor.exam.question import QuestionSet
from labrobfail_supervisor.exam.scoring import (
    ScoredAnswer,
    ask_and_score,
    execute_answer,
    scored_answer,
)
from labrobfail_supervisor.exam.server import ServedModel

ERRORS_IN_A_ROW = 8
"""After so many, a server that cannot answer the simplest request is asked no more."""


def run_exam(
    question_set: QuestionSet,
    examinee: Examinee,
    conditions: Conditions,
    judge: ServedModel | None = None,
    concurrency: int = 4,
    show: Callable[[int, int], None] = lambda done, total: None,
) -> list[ScoredAnswer]:
    """Return the scored answers in order. They are executed here while others are awaited."""
    questions = [question for question in question_set.questions if examinee.can_answer(question)]
    waiting, lock, given_up = iter(enumerate(questions)), threading.Lock(), threading.Event()
    finished = SimpleQueue[tuple[int, ScoredAnswer] | Exception]()
    errors = 0

    def take() -> int | None:
        nonlocal errors
        with lock:
            if errors >= ERRORS_IN_A_ROW and not given_up.is_set():
                errors = 0
                if not examinee.alive():
                    given_up.set()
            return next(waiting, (None,))[0]

    def work() -> None:
        nonlocal errors
        try:
            while (index := take()) is not None:
                if given_up.is_set():
                    problem = "not asked, as the server had stopped answering"
                    result = scored_answer(questions[index], "error", problem=problem)
                else:
                    result = ask_and_score(questions[index], examinee, conditions, judge)
                if result.status != "skipped" and not result.reused:
                    errors = errors + 1 if result.status == "error" else 0
                finished.put((index, result))
        except Exception as error:
            finished.put(error)

    # Daemons, so that Ctrl-C does not wait for a slow reply.
    for _ in range(min(concurrency, len(questions))):
        threading.Thread(target=work, daemon=True).start()
    answers: dict[int, ScoredAnswer] = {}
    try:
        while len(answers) < len(questions):
            show(len(answers), len(questions))
            if isinstance(outcome := finished.get(), Exception):
                raise outcome
            answers[outcome[0]] = execute_answer(questions[outcome[0]], outcome[1])
    finally:
        given_up.set()
    show(len(answers), len(questions))
    return [answers[index] for index in range(len(questions))]
