"""A lab's own list of its recordings, and of what went wrong in each."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from labrobfail_supervisor.core.correction_text import CALL_A_PERSON, LONGEST_SENTENCE
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.recordings.lerobot.metadata import split_episodes

LABELS = "labels.yaml"


class Failure(Section):
    """What went wrong in a recording.

    Times count from the recording's start. `harm_s` is when it was too late to correct.
    """

    type: FailureType
    severity: Severity
    onset_s: float = Field(default=0.0, ge=0)
    harm_s: float | None = Field(default=None, ge=0)
    correction: str = Field(default=CALL_A_PERSON, max_length=LONGEST_SENTENCE)


class Recording(Section):
    """One labelled recording.

    `failure` must be given even for a good run, so that none is taken for good by mistake.
    """

    run: Path | None = None
    views: dict[str, Path] = Field(default={}, max_length=6)
    protocol: Path | None = None
    failure: Failure | None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.run) == bool(self.views):
            raise ValueError("give either 'run' or 'views'")
        return self


class Labels(Document):
    recordings: tuple[Recording, ...] = Field(min_length=1)


def read_labels(path: Path) -> list[Recording]:
    """Read a labels file, or a folder's. Its paths count from that folder, and must exist."""
    path = path / LABELS if path.is_dir() else path

    def beside(other: Path | None) -> Path | None:
        return other and existing(path.parent / other.expanduser(), path)

    return [
        recording.model_copy(
            update={
                "run": beside(recording.run),
                "views": {view: beside(file) for view, file in recording.views.items()},
                "protocol": beside(recording.protocol),
            }
        )
        for recording in read_document(Labels, path).recordings
    ]


def existing(path: Path, named_by: Path) -> Path:
    if not path.exists() and not split_episodes(path):
        raise InputError(f"{path} does not exist, but {named_by} names it")
    return path
