"""One of the doctor's findings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
    values: Mapping[str, object] = field(default_factory=dict)
