"""The console's settings. `config/console.yaml` explains each."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from labrobfail_supervisor.documents.schema import Document, Namespace, Section, validate
from labrobfail_supervisor.files import read_document, resolve_paths
from labrobfail_supervisor.network import is_loopback

USUAL_PORT = 8642


class CellConfig(Section):
    namespace: Namespace = ""
    title: str = ""
    journal: Path | None = None


class RemoteCellConfig(Section):
    url: str
    cell: str = ""
    token: str = ""
    ca_file: Path | None = None

    @field_validator("url")
    @classmethod
    def _a_consoles_address(cls, url: str) -> str:
        """The page's own address will do, as it is copied from a browser."""
        if not re.fullmatch(r"https?://[^/?@ ]+(/[^? ]*)?", url := url.partition("#")[0]):
            raise ValueError("give the console's address, such as https://hood2.example.org:8642")
        return url


class TeachingConfig(Section):
    false_alarm_rate: float = Field(default=0.05, gt=0, lt=1)
    backbone: Path | None = None
    arm: Path | None = None


class ConsoleConfig(Document):
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    people: Path | None = None
    names: tuple[str, ...] = ()
    certificate: Path | None = None
    key: Path | None = None
    cells: tuple[CellConfig, ...] = ()
    remote_cells: dict[str, RemoteCellConfig] = Field(default={}, max_length=32)
    teaching: TeachingConfig = TeachingConfig()

    @field_validator("remote_cells")
    @classmethod
    def _names_fit_a_url(cls, cells: dict[str, RemoteCellConfig]) -> dict[str, RemoteCellConfig]:
        for name in (name for name in cells if not re.fullmatch(r"\w[\w .-]*", name)):
            raise ValueError(f"'{name}' is no name for a cell; use letters, digits, spaces and ._-")
        return cells

    @field_validator("names")
    @classmethod
    def _bare_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in (name for name in names if "/" in name or ":" in name):
            raise ValueError(f"give '{name}' as a host name alone, such as lab.example.org")
        return tuple(name.lower() for name in names)

    @model_validator(mode="after")
    def _requires_tokens(self) -> Self:
        if self.people is None and (self.names or not is_loopback(self.host)):
            raise ValueError(
                "other machines could reach it, so each person needs a token: make one with "
                "`labrobfail token NAME --people FILE`, and give that file as `people`"
            )
        if self.key and not self.certificate:
            raise ValueError("key is given without its certificate")
        return self


def read_console_config(path: Path | None, **overrides: Any) -> ConsoleConfig:
    """Read the config, and apply the overrides that are not None or empty."""
    given = {key: value for key, value in overrides.items() if value not in (None, "", [])}
    if path is None:
        return validate(ConsoleConfig, given, "the console")
    config = resolve_paths(read_document(ConsoleConfig, path), path)
    data = dict(config) | {"cells": [resolve_paths(cell, path) for cell in config.cells]}
    data["remote_cells"] = {n: resolve_paths(each, path) for n, each in config.remote_cells.items()}
    data["teaching"] = resolve_paths(config.teaching, path)
    return validate(ConsoleConfig, data | given, str(path))
