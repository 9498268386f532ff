"""Defines a question, and a set of them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

Place = tuple[float, float]
"""Right and down from a picture's top left corner, as shares of its width and height."""


class Form(StrEnum):
    """What an answer is: a letter; a number; a list of numbers; of phrases; a place; of places."""

    CHOICE = "choice"
    NUMBER = "number"
    STEPS = "steps"
    BLANKS = "blanks"
    POINT = "point"
    PATH = "path"


@dataclass(frozen=True)
class Footage:
    """A file or a folder, or JPEGs that are in memory; and how a video of it is sampled."""

    source: Path | tuple[bytes, ...]
    frames: int = 1
    grids: bool = False


@dataclass(frozen=True)
class Question:
    """One question, with its footage and its right answer.

    Attributes:
        truth: The right answer, in its `form`.
        pool: The step numbers that the answer is drawn from, where the question says so. Of a list,
            no more numbers then count than the truth has.
        box: For a point, the width and height of the reference box that is centred on the truth.
        size_px: For a point or a path, the picture's own width and height.
        attempt: Executes an answer, and says what went wrong, or nothing.
        cell: What a detector would have of the scene: the protocol, and each camera's JPEG.
    """

    id: str
    task: str
    form: Form
    text: str
    truth: Any
    footage: Footage
    options: Mapping[str, str] = field(default_factory=dict)
    pool: tuple[int, ...] = ()
    box: tuple[float, float] = (0.0, 0.0)
    size_px: tuple[int, int] = (1, 1)
    caption: str = ""
    attempt: Callable[[Any], str] | None = None
    cell: Any = None

    @property
    def pointing(self) -> bool:
        return self.form in (Form.POINT, Form.PATH)


@dataclass(frozen=True)
class QuestionSet:
    """An exam. `groups` gives each task's level or dimension, and `left_out` the bad rows."""

    name: str
    source: str
    groups: Mapping[str, str]
    questions: Sequence[Question]
    left_out: Sequence[str] = ()
    absent_tasks: Sequence[str] = ()

    @property
    def fingerprint(self) -> str:
        return digest([[q.id, q.task, q.text, dict(q.options), q.truth] for q in self.questions])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def draw_questions(questions: Sequence[Question], count: int | None, seed: int) -> list[Question]:
    """Draw evenly from the tasks. A larger count keeps the questions of a smaller one."""
    if count is None:
        return list(questions)
    by_task: dict[str, list[int]] = {}
    for index, question in enumerate(questions):
        by_task.setdefault(question.task, []).append(index)
    rng = np.random.default_rng(seed)
    rounds = zip_longest(*(rng.permutation(indices).tolist() for indices in by_task.values()))
    chosen = [index for each in rounds for index in each if index is not None][:count]
    return [questions[index] for index in sorted(chosen)]
