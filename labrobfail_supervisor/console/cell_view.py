"""One cell as the console knows it."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

from labrobfail_supervisor.console.config import CellConfig
from labrobfail_supervisor.console.replies import IncidentReply, RunReply, incident_reply, run_reply
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.journal import history, run_history
from labrobfail_supervisor.journal.cell_state import CellState, cell_name
from labrobfail_supervisor.journal.run_recordings import WANTED
from labrobfail_supervisor.journal.store import TITLE, Journal
from labrobfail_supervisor.protocol.service_state import ServiceState

Fields = Mapping[str, Any]


class CellConnection(Protocol):
    async def call(self, service: str, fields: Fields, timeout_s: float) -> Fields | None:
        """Call one of the cell's services. Return None if there is no answer in time."""

    def stop_the_gate(self, operator: str, reason: str, gentle: bool) -> None:
        """Send a stop straight to the gate, without the supervisor."""

    def announce(self, event: StepEvent) -> None:
        """Publish a step, and repeat it until its run ends, for a supervisor that restarts."""


MOST_ALERTS = 10
HEALTH_LASTS_S = 4.0
SERVICE_LASTS_S = 15.0
SHOWN_PERIOD_S = 0.25
NO_JOURNAL = "nothing is being recorded, and nobody will be notified"


@dataclass
class CameraPicture:
    """A camera's newest frame. `make` encodes it, only on request and once for all viewers."""

    make: Callable[[], bytes] | None = None
    came_s: float = -math.inf
    _made: tuple[bytes, float] = (b"", -math.inf)
    _lock: Lock = field(default_factory=Lock)

    def ready(self) -> tuple[bytes, float] | None:
        """Return the JPEG and when its frame came, if that needs no encoding."""
        recent = time.monotonic() - self._made[1] < SHOWN_PERIOD_S
        return self._made if recent or self._made[1] == self.came_s else None

    def jpeg(self) -> tuple[bytes, float]:
        with self._lock:
            came_s, make = self.came_s, self.make
            if make and not self.ready():
                self._made = (make(), came_s)
            return self._made


class CellView:
    """Holds a cell's state, pictures, health and alerts for the routes.

    `usual_journal` is tried if neither the config nor a running journal names a folder.
    Its `alerts` are read from the journal and from nowhere else, so none is shown that is not kept.
    The title goes into the journal, so that notifications and other consoles use the same. Only the
    cell's `own` console removes it again.
    """

    def __init__(
        self, config: CellConfig, link: CellConnection, usual_journal: Path, own: bool = False
    ) -> None:
        self._own = own
        self.name = cell_name(config.namespace)
        self.title = config.title or self.name
        self.link, self.cell = link, CellState()
        self.views: dict[str, CameraPicture] = {}
        self.journal: Journal | None = None
        self.journal_error = "no journal is connected"
        self.alerts: list[IncidentReply] = []
        self.run: RunReply | None = None
        self.recording = False
        self.simulator: dict[str, Any] | None = None
        self._service: tuple[ServiceState | None, float] = None, -math.inf
        self._config, self._usual_journal = config, usual_journal
        self._health: dict[str, tuple[Health, float]] = {}
        self._began_s, self._tried_s, self._version = time.monotonic(), -math.inf, -1.0

    def on_frame(self, camera: str, make: Callable[[], bytes]) -> None:
        view = self.views.setdefault(camera, CameraPicture())
        view.make, view.came_s = make, time.monotonic()

    def on_health(self, parts: Iterable[Health]) -> None:
        now_s = time.monotonic()
        known = self._recent_health()
        fresh = {part.name: (part, now_s) for part in parts}
        if "state" in fresh:
            known.pop("override", None)
        self._health = known | fresh

    def on_service(self, state: ServiceState) -> None:
        self._service = state, time.monotonic()

    @property
    def service(self) -> ServiceState | None:
        """What `labrobfail run` has lately said, if that runs the cell."""
        state, came_s = self._service
        return state if time.monotonic() - came_s < SERVICE_LASTS_S else None

    @property
    def journal_runs(self) -> bool:
        return "journal" in self._recent_health()

    def health(self) -> dict[str, Health]:
        """Return the health of each part that has reported lately."""
        parts = {name: part for name, (part, _) in self._recent_health().items()}
        parts.pop("state", None)
        parts.pop("console", None)
        if "journal" not in parts:
            parts["journal"] = Health("journal", Level.ERROR, NO_JOURNAL)
        elif self.journal is None:
            parts["history"] = Health("history", Level.WARN, self.journal_error)
        return parts

    def follow_journal(self) -> None:
        """Read new alerts. Call it from one thread, which is not one that answers requests."""
        if time.monotonic() - self._tried_s > 0.5:
            self._tried_s = time.monotonic()
            self._find_journal()
        if journal := self.journal:
            try:
                if (version := journal.one("PRAGMA data_version")) != self._version:
                    records = history.alerts(journal, MOST_ALERTS, time.time())
                    self.alerts = list(map(incident_reply, records))
                    latest = run_history.latest(journal)
                    self.run = run_reply(latest) if latest else None
                    self.recording = bool(journal.fact(WANTED))
                    self.title = journal.fact(TITLE) or self._config.title or self.name
                    self._version = version
            except (sqlite3.Error, ValueError) as error:
                logging.getLogger(__name__).warning("cannot read the journal: %s", error)
                self.journal, self.journal_error = None, f"cannot read the journal: {error}"

    def _recent_health(self) -> dict[str, tuple[Health, float]]:
        now_s = time.monotonic()
        return {n: each for n, each in self._health.items() if now_s - each[1] < HEALTH_LASTS_S}

    def _find_journal(self) -> None:
        reported = self._health.get("journal")
        values = reported[0].values if reported else {}
        if self.journal and values.get("id") in (None, self.journal.id):
            return
        announced = Path(str(values["folder"])) if "folder" in values else None
        waited = time.monotonic() - self._began_s > HEALTH_LASTS_S
        if not (folder := self._config.journal or announced or (waited and self._usual_journal)):
            return
        try:
            journal = Journal(folder)
            if values.get("id") not in (None, journal.id):
                raise InputError(f"{folder} is not the journal that this cell writes")
            if self._config.title or self._own:
                with suppress(sqlite3.Error):
                    journal.set_fact(TITLE, self._config.title)
            self.journal, self._version = journal, -1
        except InputError as error:
            self.journal, self.alerts, self.run = None, [], None
            self.journal_error = f"{error}; for a cell on another machine, set remote_cells"
