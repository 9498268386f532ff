"""The health of one part of a cell, as it is published in the diagnostics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Health:
    name: str
    level: Level
    message: str
    values: Mapping[str, object] = field(default_factory=dict)
