"""From a sitting's marks to its figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.evaluation import statistics
from labrobfail_supervisor.evaluation.statistics import Figure, share
from labrobfail_supervisor.exam.metrics import chance
from labrobfail_supervisor.exam.question import Form, QuestionSet
from labrobfail_supervisor.exam.scoring import ScoredAnswer


def summarise(paper: QuestionSet, marks: Sequence[ScoredAnswer]) -> dict[str, Any]:
    """Only a question that was answered counts towards a score."""
    answered = [mark for mark in marks if mark.score is not None]
    by_task = {
        task: [mark for mark in answered if mark.task == task]
        for task in paper.groups
        if any(mark.task == task for mark in marks)
    }
    figures = {task: _score(own) for task, own in by_task.items()}
    tasks = {task: f["value"] for task, f in figures.items() if f["value"] is not None}
    groups: dict[str, list[float]] = {}
    for task, value in tasks.items():
        groups.setdefault(paper.groups[task], []).append(value)
    named = {
        status: [f"{m.task} {m.id}: {m.problem}" for m in marks if m.status == status]
        for status in ("skipped", "error")
    }
    pointed = [mark for mark in answered if mark.distance is not None]
    return {
        "questions": len(marks),
        "answered": len(answered),
        "unparsed": sum(mark.status == "unparsed" for mark in marks),
        "errors": len(named["error"]),
        "skipped": len(named["skipped"]),
        "bad_rows": len(paper.left_out),
        "reused": sum(mark.reused for mark in marks),
        "cut_off": sum(mark.cut_off for mark in marks),
        "off_picture": sum(np.abs(np.subtract(m.answer, 0.5)).max().item() > 0.5 for m in pointed),
        "tasks": tasks,
        "figures": figures,
        "chance": {task: _chance(paper, task) for task in by_task},
        "groups": {group: round(float(np.mean(values)), 4) for group, values in groups.items()},
        "distances": {
            task: statistics.median([m.distance or 0.0 for m in pointed if m.task == task])
            for task in dict.fromkeys(mark.task for mark in pointed)
        },
        "execution": {
            task: execution(own)
            for task, own in by_task.items()
            if any(mark.executed is not None for mark in own)
        },
        "problems": [*paper.left_out, *named["skipped"], *named["error"]],
        "absent_tasks": list(paper.absent_tasks),
    }


def execution(marks: Sequence[ScoredAnswer]) -> dict[str, Any]:
    """An unparsed reply is a failure, but is kept out of the AUROC, which it would flatter."""
    won, lost = (
        [mark.score or 0.0 for mark in marks if mark.status == "read" and mark.executed is outcome]
        for outcome in (True, False)
    )
    return {
        "success": share(mark.executed for mark in marks),
        "auroc": auroc(won, lost),
        "succeeded": len(won),
        "failed": len(lost),
    }


def auroc(won: ArrayLike, lost: ArrayLike) -> Figure:
    """The chance that a success has the higher score of it and a failure, with ties as halves.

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


def _score(marks: Sequence[ScoredAnswer]) -> Figure:
    """Each blank counts once. The count is of questions."""
    scores = np.array([mark.score for mark in marks], np.float64)
    weights = np.array([len(mark.truth) if mark.form is Form.BLANKS else 1 for mark in marks])
    if np.isin(scores, (0, 1)).all() and (weights == 1).all():
        return share(scores)
    alike = round(scores[0].item(), 4)
    figure = Figure(value=alike, low=alike, high=alike, count=len(marks))
    if np.ptp(scores):
        figure = statistics.ratio(scores * weights, weights)
    # A bootstrap knows nothing of scores that a small sample lacks; Wilson's bound allows for them.
    value, sure = figure["value"] or 0.0, share([True] * len(marks))["low"] or 0.0
    figure["low"] = min(figure["low"] or 0.0, round(value * sure, 4))
    figure["high"] = max(figure["high"] or 0.0, round(1 - (1 - value) * sure, 4))
    return figure


def _chance(paper: QuestionSet, task: str) -> float | None:
    levels = [chance(question) for question in paper.questions if question.task == task]
    known = [level for level in levels if level is not None]
    return round(float(np.mean(known)), 4) if len(known) == len(levels) else None
