"""Reads questions of BEAKER's task types, in a file format of our own."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.documents.schema import Document, describe_errors
from labrobfail_supervisor.exam.question import Footage, Form, Question, QuestionSet, draw_questions
from labrobfail_supervisor.exam.rows import Row, choice_of, phrases_of, read_rows
from labrobfail_supervisor.recordings.footage import read_footage

DIMENSIONS = {
    **dict.fromkeys(("affordance_grounding", "trajectory_planning"), "actionability"),
    **dict.fromkeys(
        ("equipment_recognition", "state_recognition", "safety_recognition"), "knowledge"
    ),
    **dict.fromkeys(
        ("apparatus_setup", "operation_reasoning", "step_reasoning"), "experimentation"
    ),
    **dict.fromkeys(("step_order_short", "step_order_mid", "step_order_long"), "reasoning"),
}
_SAMPLING = {"step_order_mid": (32, False), "step_order_long": (128, True)}
_SHORT = (8, False)


class Item(Document):
    """One line. `box_px` is left, top, right and bottom, in the pixels of the picture's file."""

    id: str = Field(min_length=1)
    task: str
    question: str = Field(min_length=1)
    image: str = ""
    video: str = ""
    caption: str = ""
    options: dict[str, str] | None = None
    answer: str | list[str] | None = None
    box_px: tuple[float, float, float, float] | None = None
    path_px: list[tuple[float, float]] | None = None


def read_beaker(path: Path, count: int | None = None, seed: int = 0) -> QuestionSet:
    questions, problems = read_rows(path, partial(_question, path.parent))
    if not questions:
        why = problems[0] if problems else "it is empty"
        raise InputError(f"{path} has no question, as a JSON object on a line of its own: {why}")
    return QuestionSet(
        "beaker", str(path), DIMENSIONS, draw_questions(questions, count, seed), problems
    )


def _question(folder: Path, row: Row, line: int) -> Question:
    try:
        return _from_item(folder, Item.model_validate(row))
    except (InputError, OSError, ValidationError) as error:
        problem = describe_errors(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{row.get('id', 'no id')!s:.80}: {problem}") from None


def _from_item(folder: Path, item: Item) -> Question:
    if item.task not in DIMENSIONS:
        raise InputError(not_one_of("task", item.task, DIMENSIONS))
    if bool(item.image) == bool(item.video):
        raise InputError("give either 'image' or 'video'")
    path = folder / (item.image or item.video)
    footage = Footage(path, *_SAMPLING.get(item.task, _SHORT)) if item.video else Footage(path)
    asked = Question(
        item.id, item.task, Form.CHOICE, item.question, None, footage, caption=item.caption.strip()
    )
    if DIMENSIONS[item.task] == "actionability":
        return replace(asked, **_pointing(item, path))
    if item.answer is None:
        raise InputError("it has no 'answer'")
    if item.options is None:
        return replace(asked, form=Form.BLANKS, truth=phrases_of(item.answer, item.question))
    options, letter = choice_of(item.options, item.answer)
    return replace(asked, options=options, truth=letter)


def _pointing(item: Item, picture: Path) -> dict[str, Any]:
    key = "box_px" if item.task == "affordance_grounding" else "path_px"
    if not (item.image and getattr(item, key)):
        raise InputError(f"{item.task} needs 'image' and '{key}'")
    height, width, _ = next(read_footage(picture)).pixels.shape
    places = np.reshape(getattr(item, key), (-1, 2)) / (width, height)
    if places.min() < 0 or places.max() > 1:
        raise InputError(f"'{key}' is not within the picture's {width} by {height} pixels")
    if key == "path_px":
        if len(places) < 2:
            raise InputError("'path_px' needs two or more points")
        return {"form": Form.PATH, "truth": places.tolist(), "size_px": (width, height)}
    if (box := places[1] - places[0]).min() <= 0:
        raise InputError("'box_px' must be left, top, right and bottom, and not be empty")
    middle = places.mean(axis=0).tolist()
    return {"form": Form.POINT, "truth": middle, "box": tuple(box), "size_px": (width, height)}
