"""Putting a whole paper to a candidate, several questions at a time."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import Examinee
from labrobfail_supervisor.exam.question import QuestionSet
from labrobfail_supervisor.exam.scoring import ScoredAnswer, mark, marked, tried_out
from labrobfail_supervisor.exam.server import ServedModel

ERRORS_IN_A_ROW = 8
"""After so many, a server that cannot answer the simplest request is asked no more."""


def sit(
    paper: QuestionSet,
    candidate: Examinee,
    conditions: Conditions,
    judge: ServedModel | None = None,
    concurrency: int = 4,
    show: Callable[[int, int], None] = lambda done, total: None,
) -> list[ScoredAnswer]:
    """In the paper's order. Answers are executed on this thread while others are awaited."""
    questions = [question for question in paper.questions if candidate.sits(question)]
    waiting, lock, given_up = iter(enumerate(questions)), threading.Lock(), threading.Event()
    finished = SimpleQueue[tuple[int, ScoredAnswer] | Exception]()
    errors = 0

    def take() -> int | None:
        nonlocal errors
        with lock:
            if errors >= ERRORS_IN_A_ROW and not given_up.is_set():
                errors = 0
                if not candidate.alive():
                    given_up.set()
            return next(waiting, (None,))[0]

    def work() -> None:
        nonlocal errors
        try:
            while (index := take()) is not None:
                if given_up.is_set():
                    problem = "not asked, as the server had stopped answering"
                    result = marked(questions[index], "error", problem=problem)
                else:
                    result = mark(questions[index], candidate, conditions, judge)
                if result.status != "skipped" and not result.reused:
                    errors = errors + 1 if result.status == "error" else 0
                finished.put((index, result))
        except Exception as error:
            finished.put(error)

    # Daemons, so that Ctrl-C does not wait for a slow reply.
    for _ in range(min(concurrency, len(questions))):
        threading.Thread(target=work, daemon=True).start()
    marks: dict[int, ScoredAnswer] = {}
    try:
        while len(marks) < len(questions):
            show(len(marks), len(questions))
            if isinstance(outcome := finished.get(), Exception):
                raise outcome
            marks[outcome[0]] = tried_out(questions[outcome[0]], outcome[1])
    finally:
        given_up.set()
    show(len(marks), len(questions))
    return [marks[index] for index in range(len(questions))]
