"""Defines what takes an exam: a served model, or a baseline that replies as a model would."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.metrics import guess
from labrobfail_supervisor.exam.question import Question, digest
from labrobfail_supervisor.exam.server import ServedModel, StoredReply


@dataclass(frozen=True)
class Examinee:
    """What takes an exam. `reply` is thread-safe, and also says if the reply was stored."""

    name: str
    reply: Callable[[Question, Conditions], tuple[StoredReply, bool]]
    url: str = ""
    can_answer: Callable[[Question], bool] = lambda question: True
    alive: Callable[[], bool] = lambda: True


def served(server: ServedModel) -> Examinee:
    def reply(question: Question, conditions: Conditions) -> tuple[StoredReply, bool]:
        cache_key = conditions.cache_key(question)
        return server.ask(cache_key, lambda: conditions.parts(question), conditions.max_tokens)

    return Examinee(server.model, reply, server.url, alive=server.is_alive)


def answering(name: str, answer: Callable[[Question], Any]) -> Examinee:
    """Make an examinee of `answer`, which gives an answer in the question's form, or None."""

    def reply(question: Question, conditions: Conditions) -> tuple[StoredReply, bool]:
        conditions.cache_key(question)
        given = answer(question)
        if question.pointing and given is not None:
            given = np.multiply(given, conditions.extent(question)).round(9).tolist()
        text = "" if given is None else json.dumps({"answer": given}, ensure_ascii=False)
        return StoredReply(key="", text=text), False

    return Examinee(name, reply)


def truthful() -> Examinee:
    return answering("truth", lambda question: question.truth)


def guessing(seed: int) -> Examinee:
    def answer(question: Question) -> Any:
        own = int(digest([question.task, question.id, question.text]), 16)
        return guess(question, np.random.default_rng([seed, own]))

    return answering("random", answer)
