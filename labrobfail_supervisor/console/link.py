"""What the console needs of the wire."""

from collections.abc import Mapping
from typing import Any, Protocol

from labrobfail_supervisor.core.signals import StepEvent

Fields = Mapping[str, Any]


class Link(Protocol):
    async def call(self, service: str, fields: Fields, timeout_s: float) -> Fields | None:
        """The answer of one of the cell's services, or None if there is none in time."""

    def stop_the_gate(self, operator: str, reason: str, gentle: bool) -> None:
        """Without the supervisor."""

    def announce(self, event: StepEvent) -> None:
        """And repeat it, for a supervisor that restarts, until its run ends."""
