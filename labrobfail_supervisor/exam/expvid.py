"""Reads ExpVid from its published layout, but never `asr_caption`, which gives answers away."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.exam.question import Footage, Form, Question, QuestionSet, draw_questions
from labrobfail_supervisor.exam.rows import (
    Row,
    choice_of,
    items_of,
    phrases_of,
    read_rows,
)

TASKS = {
    "materials": (1, Form.CHOICE),
    "tools": (1, Form.CHOICE),
    "quantity": (1, Form.CHOICE),
    "operation": (1, Form.CHOICE),
    "sequence_ordering": (2, Form.CHOICE),
    "video_verification": (2, Form.CHOICE),
    "step_prediction": (2, Form.NUMBER),
    "sequence_generation": (2, Form.STEPS),
    "experimental_conclusion": (3, Form.BLANKS),
    "scientific_discovery": (3, Form.BLANKS),
}
_SAMPLING = {1: (8, False), 2: (32, False), 3: (128, True)}


def read_expvid(folder: Path, count: int | None = None, seed: int = 0) -> QuestionSet:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the one that holds ExpVid's annotations/")
    questions, problems, absent = [], [], []
    for task, (level, _) in TASKS.items():
        if not (path := folder / f"annotations/level{level}/{task}.jsonl").exists():
            absent.append(task)
            continue
        try:
            good, bad = read_rows(path, partial(_question, folder, task))
        except (InputError, OSError) as error:
            good, bad = [], [str(error)]
        questions += good
        problems += bad
    if not questions:
        why = problems[0] if problems else "it needs annotations/level1/tools.jsonl or the like"
        raise InputError(f"{folder} has no ExpVid question: {why}")
    groups = {task: f"level{level}" for task, (level, _) in TASKS.items()}
    return QuestionSet(
        "expvid", str(folder), groups, draw_questions(questions, count, seed), problems, absent
    )


def _question(folder: Path, task: str, row: Row, line: int) -> Question:
    level, form = TASKS[task]
    name = str(row.get("id", f"line {line}"))
    try:
        for key in ("video_path", "question"):
            if not (isinstance(row.get(key), str) and row[key].strip()):
                raise InputError(f"it has no '{key}'")
        if row.get("answer") is None:
            raise InputError("it has no 'answer'")
        footage = Footage(_within(folder, row["video_path"]), *_SAMPLING[level])
        options, truth = _answer(form, row)
    except InputError as error:
        raise InputError(f"{name:.80}: {error}") from None
    return Question(name, task, form, row["question"].strip(), truth, footage, options)


def _within(folder: Path, video_path: str) -> Path:
    """A downloaded row must not send other files to a server. Links are how hubs store theirs."""
    path = Path(os.path.normpath(folder.absolute() / video_path))
    if not path.is_relative_to(os.path.normpath(folder.absolute())):
        raise InputError(f"the video {video_path:.200} is outside {folder}")
    return path


def _answer(form: Form, row: Row) -> tuple[dict[str, str], Any]:
    answer = row["answer"]
    if form is Form.CHOICE:
        return choice_of(row.get("options"), answer)
    if form is Form.BLANKS:
        return {}, phrases_of(answer, row["question"])
    given = [part for each in items_of(answer) for part in re.split(r"[\s,;]+", str(each).strip())]
    one = form is Form.NUMBER
    if not given or (one and given[1:]) or not all(re.fullmatch("[0-9]{1,6}", n) for n in given):
        wanted = "a step number" if one else "a list of step numbers"
        raise InputError(f"the answer {answer!r:.40} is not {wanted}")
    return {}, int(given[0]) if one else list(dict.fromkeys(map(int, given)))
