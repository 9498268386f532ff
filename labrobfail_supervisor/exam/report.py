"""Stores an exam's result, and renders the page that compares all those in a folder."""

import fcntl
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Document, validate
from labrobfail_supervisor.evaluation.pages import render
from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.examinees import Examinee
from labrobfail_supervisor.exam.question import QuestionSet
from labrobfail_supervisor.exam.scoring import ScoredAnswer
from labrobfail_supervisor.exam.server import ServedModel, file_name
from labrobfail_supervisor.exam.summary import summarise
from labrobfail_supervisor.files import read_text, write_atomically

BY_MATCH = "normalised match"
_LISTED = 200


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
