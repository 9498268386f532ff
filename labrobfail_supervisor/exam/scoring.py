"""Asks one question, reads the reply, and scores the answer."""

from typing import Any, Literal

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.client import CallError
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.exam import metrics
from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import Examinee
from labrobfail_supervisor.exam.judge import judge_phrases
from labrobfail_supervisor.exam.question import Form, Question
from labrobfail_supervisor.exam.reading.blanks import read_blanks
from labrobfail_supervisor.exam.reading.choices import read_choice
from labrobfail_supervisor.exam.reading.numbers import read_number, read_steps
from labrobfail_supervisor.exam.reading.points import read_path, read_point
from labrobfail_supervisor.exam.server import ServedModel

Status = Literal["read", "unparsed", "error", "skipped"]


class ScoredAnswer(Section):
    """One question's result. An `unparsed` reply scores 0.

    A server's `error`, and a question `skipped` for its footage, have a `problem` and no score.
    `executed` is None where nothing can be executed.
    """

    id: str
    task: str
    form: Form
    status: Status
    question: str = ""
    options: dict[str, str] = {}
    truth: Any = None
    reply: str = ""
    answer: Any = None
    score: float | None = None
    distance: float | None = None
    executed: bool | None = None
    problem: str = ""
    reused: bool = False
    cut_off: bool = False


def scored_answer(question: Question, status: Status, **more: Any) -> ScoredAnswer:
    return ScoredAnswer(
        id=question.id,
        task=question.task,
        form=question.form,
        status=status,
        question=question.text,
        options=dict(question.options),
        truth=question.truth,
        **more,
    )


def read_answer(question: Question, reply: str, conditions: Conditions) -> Any:
    match question.form:
        case Form.CHOICE:
            return read_choice(reply, question.options)
        case Form.NUMBER:
            return read_number(reply)
        case Form.STEPS:
            return read_steps(reply)
        case Form.BLANKS:
            return read_blanks(reply, len(question.truth))
    given = read_point(reply) if question.form is Form.POINT else read_path(reply)
    return given and np.divide(given, conditions.extent(question)).tolist()


def ask_and_score(
    question: Question, examinee: Examinee, conditions: Conditions, judge: ServedModel | None
) -> ScoredAnswer:
    try:
        reply, reused = examinee.reply(question, conditions)
    except InputError as error:
        status: Status = "error" if isinstance(error, CallError) else "skipped"
        return scored_answer(question, status, problem=str(error).encode(errors="replace").decode())
    said = {"reply": reply.text, "reused": reused, "cut_off": reply.cut_off}
    if (answer := read_answer(question, reply.text, conditions)) is None:
        return scored_answer(question, "unparsed", score=0.0, **said)
    score, distance = metrics.score(question, answer), None
    if question.pointing:
        distance = round(metrics.distance(answer, question.truth, question.size_px), 6)
    elif judge and question.form is Form.BLANKS:
        try:
            score = float(np.mean(judge_phrases(judge, question, answer)))
        except CallError as error:
            return scored_answer(question, "error", answer=answer, problem=str(error), **said)
    return scored_answer(
        question, "read", answer=answer, score=round(score, 6), distance=distance, **said
    )


def execute_answer(question: Question, before: ScoredAnswer) -> ScoredAnswer:
    if question.attempt is None or before.score is None:
        return before
    problem = "no answer to execute" if before.answer is None else question.attempt(before.answer)
    return before.model_copy(update={"executed": not problem, "problem": problem})
