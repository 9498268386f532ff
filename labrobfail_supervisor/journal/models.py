"""The models that were taught from the console. Each has a row, and a folder in the journal's."""

from enum import StrEnum
from pathlib import Path

from labrobfail_supervisor.journal.incident import JournalModel
from labrobfail_supervisor.journal.store import MODELS, Journal


class ModelState(StrEnum):
    TEACHING = "teaching"
    TRYING = "trying"
    READY = "ready"
    FAILED = "failed"


class Trial(JournalModel):
    """What a model says of the recording of a `run`.

    `expected` is `ok` or `failure` if a person has said which, and `taught_on` is true if the model
    has seen it, or a clip of it.
    """

    run: int = 0
    state: str = ""
    reason: str = ""
    expected: str = ""
    taught_on: bool = False


class TaughtModel(JournalModel):
    """What a model was taught from, and what came of it.

    Attributes:
        cameras: The topic that each has in a recording.
        runs: The numbers of the good runs.
        false_alarms, failures: The numbers of the labelled incidents.
        ignored: The boxes that it leaves out, by camera.
        summary: What it has learnt and how far it can be trusted, in sentences.
        catches, misses: What it does with each kind of failure in its own test.
        error: Why teaching or the last trial failed.
    """

    id: int = 0
    state: ModelState = ModelState.TEACHING
    by: str = ""
    at: float = 0.0
    protocol: str = ""
    cameras: dict[str, str] = {}
    runs: tuple[int, ...] = ()
    false_alarms: tuple[int, ...] = ()
    failures: tuple[int, ...] = ()
    ignored: dict[str, list[tuple[float, ...]]] = {}
    summary: tuple[str, ...] = ()
    catches: tuple[str, ...] = ()
    misses: tuple[str, ...] = ()
    blind: bool = False
    trials: tuple[Trial, ...] = ()
    error: str = ""


def folder_of(journal_folder: Path, number: int) -> Path:
    return journal_folder / MODELS / str(number)


def add(journal: Journal, model: TaughtModel) -> TaughtModel:
    [[number]] = journal.db.execute("INSERT INTO models VALUES (NULL, '') RETURNING id").fetchall()
    return save(journal, model, id=number)


def save(journal: Journal, model: TaughtModel, **changes: object) -> TaughtModel:
    model = model.model_copy(update=changes)
    body = model.model_dump_json(exclude_defaults=True)
    journal.db.execute("UPDATE models SET json = ? WHERE id = ?", (body, model.id))
    return model


def newest_first(journal: Journal) -> list[TaughtModel]:
    rows = journal.db.execute("SELECT json FROM models ORDER BY id DESC").fetchall()
    return [TaughtModel.model_validate_json(row[0]) for row in rows]
