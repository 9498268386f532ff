"""The journal's settings. `config/journal.yaml` explains each."""

import os
import re
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.files import read_document, resolve_paths


class ClipConfig(Section):
    before_s: float = Field(default=5.0, ge=0, le=60)
    after_s: float = Field(default=5.0, ge=0, le=60)
    rate_hz: float = Field(default=10.0, ge=1, le=60)
    memory_s: float = Field(default=600.0, ge=0, le=86_400)
    memory_megabytes: float = Field(default=128.0, gt=0)


class RecordingConfig(Section):
    disk_megabytes: float = Field(default=10_000.0, gt=0)
    longest_s: float = Field(default=3600.0, gt=0)


class Contact(Section):
    url: str = Field(min_length=1)
    severity: Severity = Severity.CRITICAL
    second: bool = False


class NotifyConfig(Section):
    contacts: dict[str, Contact] = Field(default={}, max_length=20)
    remind_after_s: float = Field(default=300.0, gt=0)
    digest_h: float = Field(default=24.0, gt=0)
    console_url: str = ""
    heartbeat_url: str = ""
    heartbeat_s: float = Field(default=60.0, gt=0)

    @model_validator(mode="after")
    def _somebody_is_first(self) -> Self:
        if self.contacts and all(contact.second for contact in self.contacts.values()):
            raise ValueError("every contact is a second one, so nobody would be told first")
        return self


class JournalConfig(Document):
    folder: Path | None = None
    disk_megabytes: float = Field(default=2000.0, gt=0)
    hold_after_s: float = Field(default=3.0, gt=0)
    long_hold_s: float = Field(default=60.0, gt=0)
    lost_after_s: float = Field(default=3.0, ge=1)
    clips: ClipConfig = ClipConfig()
    recordings: RecordingConfig = RecordingConfig()
    notify: NotifyConfig = NotifyConfig()

    @field_validator("folder", mode="before")
    @classmethod
    def _empty_means_unset(cls, value: object) -> object:
        return value or None


def read_journal_config(path: Path | None) -> JournalConfig:
    return resolve_paths(read_document(JournalConfig, path), path) if path else JournalConfig()


def with_secrets(url: str, key: str) -> str:
    """Fill in each `${NAME}` from the environment. `key` names the URL in errors."""

    def look_up(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1])):
            raise InputError(f"{key}: the environment variable {found[1]} is not set")
        return value

    return re.sub(r"\$\{(\w+)\}", look_up, url)
