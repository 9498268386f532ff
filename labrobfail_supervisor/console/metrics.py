"""Prometheus metrics, read afresh at each scrape."""

import time
from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.dependencies import AllCells
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.journal.cell_state import CellCondition

router = APIRouter()
_GAUGES = {
    "state": ("1 for the cell's state, and 0 for the others.", "state"),
    "mode": ("1 for the cell's mode, and 0 for the others.", "mode"),
    "health": ("0 is ok, 1 a warning and 2 an error.", "part"),
    "picture_age_seconds": ("Since the camera's last frame.", "camera"),
}
_FROM_THE_JOURNAL = {
    "alerts_unacknowledged": (
        GaugeMetricFamily,
        "Incidents that nobody has acknowledged, other than those of shadow mode.",
        "SELECT count(*) FROM incidents WHERE acknowledged_at IS NULL AND mode != 'shadow'",
    ),
    "notifications_waiting": (
        GaugeMetricFamily,
        "Notifications that have not got through yet.",
        "SELECT count(*) FROM outbox WHERE state = 'waiting'",
    ),
    "incidents": (
        CounterMetricFamily,
        "Incidents in the journal.",
        "SELECT count(*) FROM incidents",
    ),
    "stops": (
        CounterMetricFamily,
        "Incidents in which the arm was stopped.",
        "SELECT count(DISTINCT incident) FROM stops",
    ),
    "false_alarms": (
        GaugeMetricFamily,
        "Incidents that are labelled as false alarms.",
        "SELECT count(*) FROM incidents WHERE judgement = 'false_alarm'",
    ),
}


class _Cells(Collector):
    def __init__(self, cell_views: Mapping[str, CellView]) -> None:
        self._cell_views = cell_views

    def collect(self) -> Iterator[Metric]:
        readings = {name: _readings(cell_view) for name, cell_view in self._cell_views.items()}
        for name, (meaning, label) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"labrobfail_{name}", meaning, labels=["cell", label])
            for cell, values in readings.items():
                for key, value in values[name].items():
                    gauge.add_metric([cell, key], value)
            yield gauge
        for name, (kind, meaning, query) in _FROM_THE_JOURNAL.items():
            family = kind(f"labrobfail_{name}", meaning, labels=["cell"])
            for cell, cell_view in self._cell_views.items():
                if journal := cell_view.journal:
                    family.add_metric([cell], journal.one(query))
            yield family


def _readings(cell_view: CellView) -> dict[str, dict[str, float]]:
    cell, now_s = cell_view.cell, time.monotonic()
    condition, views = cell.condition(now_s)[0], dict(cell_view.views)
    return {
        "state": {str(each): each is condition for each in CellCondition},
        "mode": {str(each): each is cell.mode for each in Mode},
        "health": {name: part.level for name, part in cell_view.health().items()},
        "picture_age_seconds": {name: now_s - view.came_s for name, view in views.items()},
    }


@router.get("/metrics")
def metrics(cell_views: AllCells) -> Response:
    registry = CollectorRegistry()
    registry.register(_Cells(cell_views))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
