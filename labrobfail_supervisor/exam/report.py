"""Summarises and stores an exam's result, and renders the page that compares results."""

import fcntl
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Document, validate
from labrobfail_supervisor.evaluation import statistics
from labrobfail_supervisor.evaluation.pages import render
from labrobfail_supervisor.evaluation.statistics import Figure, share
from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import Examinee
from labrobfail_supervisor.exam.metrics import chance
from labrobfail_supervisor.exam.question import Form, QuestionSet
from labrobfail_supervisor.exam.scoring import ScoredAnswer
from labrobfail_supervisor.exam.server import ServedModel, file_name
from labrobfail_supervisor.files import read_text, write_atomically

BY_MATCH = "normalised match"
_LISTED = 200


def summarise(question_set: QuestionSet, answers: Sequence[ScoredAnswer]) -> dict[str, Any]:
    """Compute an exam's figures. Only a question that was answered counts towards a score."""
    answered = [answer for answer in answers if answer.score is not None]
    by_task = {
        task: [answer for answer in answered if answer.task == task]
        for task in question_set.groups
        if any(answer.task == task for answer in answers)
    }
    figures = {task: _score(own) for task, own in by_task.items()}
    tasks = {task: f["value"] for task, f in figures.items() if f["value"] is not None}
    groups: dict[str, list[float]] = {}
    for task, value in tasks.items():
        groups.setdefault(question_set.groups[task], []).append(value)
    named = {
        status: [f"{m.task} {m.id}: {m.problem}" for m in answers if m.status == status]
        for status in ("skipped", "error")
    }
    pointed = [answer for answer in answered if answer.distance is not None]
    return {
        "questions": len(answers),
        "answered": len(answered),
        "unparsed": sum(answer.status == "unparsed" for answer in answers),
        "errors": len(named["error"]),
        "skipped": len(named["skipped"]),
        "bad_rows": len(question_set.left_out),
        "reused": sum(answer.reused for answer in answers),
        "cut_off": sum(answer.cut_off for answer in answers),
        "off_picture": sum(np.abs(np.subtract(m.answer, 0.5)).max().item() > 0.5 for m in pointed),
        "tasks": tasks,
        "figures": figures,
        "chance": {task: _chance(question_set, task) for task in by_task},
        "groups": {group: round(float(np.mean(values)), 4) for group, values in groups.items()},
        "distances": {
            task: statistics.median([m.distance or 0.0 for m in pointed if m.task == task])
            for task in dict.fromkeys(answer.task for answer in pointed)
        },
        "execution": {
            task: execution(own)
            for task, own in by_task.items()
            if any(answer.executed is not None for answer in own)
        },
        "problems": [*question_set.left_out, *named["skipped"], *named["error"]],
        "absent_tasks": list(question_set.absent_tasks),
    }


def execution(answers: Sequence[ScoredAnswer]) -> dict[str, Any]:
    """Summarise executed answers. An unparsed one fails, and is left out of the AUROC."""
    won, lost = (
        [
            answer.score or 0.0
            for answer in answers
            if answer.status == "read" and answer.executed is outcome
        ]
        for outcome in (True, False)
    )
    return {
        "success": share(answer.executed for answer in answers),
        "auroc": auroc(won, lost),
        "succeeded": len(won),
        "failed": len(lost),
    }


def auroc(won: ArrayLike, lost: ArrayLike) -> Figure:
    """Return the chance that a success scores higher than a failure, with ties as halves.

    The interval is Newcombe's, which does not shrink to nothing when a few cases part cleanly.
    """
    wins, losses = np.asarray(won, np.float64), np.sort(np.asarray(lost, np.float64))
    count = len(wins) + len(losses)
    if not (len(wins) and len(losses)):
        return Figure(value=None, low=None, high=None, count=count)
    below = np.searchsorted(losses, wins, "left") + np.searchsorted(losses, wins, "right")
    value, areas = below.mean() / 2 / len(losses), np.linspace(0, 1, 10_001)
    spread = 1 + (count / 2 - 1) * ((1 - areas) / (2 - areas) + areas / (1 + areas))
    variances = areas * (1 - areas) * spread / (len(wins) * len(losses))
    likely = areas[np.abs(areas - value) <= 1.96 * np.sqrt(variances)]
    value, low, high = (round(float(each), 4) for each in (value, likely.min(), likely.max()))
    return Figure(value=value, low=low, high=high, count=count)


def _score(answers: Sequence[ScoredAnswer]) -> Figure:
    """Each blank counts once. The count is of questions."""
    scores = np.array([answer.score for answer in answers], np.float64)
    weights = np.array(
        [len(answer.truth) if answer.form is Form.BLANKS else 1 for answer in answers]
    )
    if np.isin(scores, (0, 1)).all() and (weights == 1).all():
        return share(scores)
    alike = round(scores[0].item(), 4)
    figure = Figure(value=alike, low=alike, high=alike, count=len(answers))
    if np.ptp(scores):
        figure = statistics.ratio(scores * weights, weights)
    # A bootstrap knows nothing of scores that a small sample lacks; Wilson's bound allows for them.
    value, sure = figure["value"] or 0.0, share([True] * len(answers))["low"] or 0.0
    figure["low"] = min(figure["low"] or 0.0, round(value * sure, 4))
    figure["high"] = max(figure["high"] or 0.0, round(1 - (1 - value) * sure, 4))
    return figure


def _chance(question_set: QuestionSet, task: str) -> float | None:
    levels = [chance(question) for question in question_set.questions if question.task == task]
    known = [level for level in levels if level is not None]
    return round(float(np.mean(known)), 4) if len(known) == len(levels) else None


class ExamResult(Document):
    """One stored result. Results with the same `paper` digest are of the same questions."""

    exam: str
    source: str
    paper: str
    model: str
    url: str = ""
    conditions: Conditions = Conditions()
    blanks_scored_by: str = BY_MATCH
    group_of: dict[str, str]
    summary: dict[str, Any]
    marks: list[ScoredAnswer]

    @property
    def variant(self) -> str:
        """How its conditions differ from the usual ones."""
        changed = self.conditions.model_dump(exclude_defaults=True)
        words = [key if value is True else f"{key} {value}" for key, value in changed.items()]
        judged = [] if self.blanks_scored_by == BY_MATCH else [self.blanks_scored_by]
        return ", ".join(words + judged)


def read_result(path: Path) -> ExamResult:
    try:
        data = dict(json.loads(read_text(path)))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not an exam's result: {error}") from None
    try:
        return ExamResult.model_validate(data)
    except ValueError:
        return validate(ExamResult, data, str(path))


def publish(
    out: Path,
    question_set: QuestionSet,
    examinee: Examinee,
    conditions: Conditions,
    judge: ServedModel | None,
    answers: Sequence[ScoredAnswer],
) -> dict[str, Any]:
    """Store the result, write the page anew, and give what `--json` prints."""
    result = ExamResult(
        exam=question_set.name,
        source=question_set.source,
        paper=question_set.fingerprint,
        model=examinee.name,
        url=examinee.url,
        conditions=conditions,
        blanks_scored_by=f"the judge {judge.model}" if judge else BY_MATCH,
        group_of=dict(question_set.groups),
        summary=summarise(question_set, answers),
        marks=list(answers),
    )
    heading = result.model_dump(mode="json", exclude={"group_of", "summary", "marks"})
    path = out / f"{question_set.name}-{file_name(examinee.name, heading | {'source': ''})}.json"
    page = out / f"{question_set.name}.html"
    out.mkdir(parents=True, exist_ok=True)
    with (out / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_atomically(path, json.dumps(result.model_dump(mode="json")).encode())
        write_atomically(page, comparison(out, question_set.name))
    return heading | result.summary | {"json": str(path), "html": str(page)}


def comparison(out: Path, exam: str) -> bytes:
    """Render a table for each question set, the latest first, with a column for each result."""
    by_digest: dict[str, list[ExamResult]] = {}
    unread = []
    for path in sorted(out.glob(f"{exam}-*.json"), key=lambda path: -path.stat().st_mtime_ns):
        try:
            result = read_result(path)
        except InputError as error:
            unread.append(str(error))
        else:
            by_digest.setdefault(result.paper, []).append(result)
    tables = [
        sorted(results, key=lambda each: (not each.url, each.model, each.variant))
        for results in by_digest.values()
    ]
    return render("exam.html", exam=exam, papers=tables, unread=unread, listed=_LISTED)
