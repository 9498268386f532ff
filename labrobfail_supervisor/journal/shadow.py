"""How often shadow mode would have interfered, and how often people say that it was right."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from labrobfail_supervisor.core.rounding import counted, duration, roughly
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.journal.incident import IncidentKind, Judgement
from labrobfail_supervisor.journal.open_incident import STOPPING
from labrobfail_supervisor.journal.store import Journal


@dataclass(frozen=True)
class ShadowSummary:
    """Counts what shadow mode would have done. `hours` leave out idle time.

    `confirmed`, `false_alarms` and `unlabelled` divide the stops, corrections and holds.
    """

    hours: float
    runs: int
    runs_disturbed: int
    stops: int
    corrections: int
    holds: int
    alerts: int
    confirmed: int
    false_alarms: int
    unlabelled: int
    missed: int
    stops_per_hour: float | None
    false_alarms_per_hour: float | None
    text: str = ""

    def in_words(self) -> str:
        if not (self.hours or self.stops or self.holds):
            return "No run has been watched in shadow mode in that time."
        runs = f" It would have disturbed {self.runs_disturbed} of {counted(self.runs, 'run')}."
        return (
            f"In {duration(self.hours * 3600)} of watching in shadow mode it would have made "
            f"{counted(self.stops, 'stop')}{_rate(self.stops_per_hour)}, "
            f"{counted(self.corrections, 'correction')} and {counted(self.holds, 'hold')}. "
            f"Confirmed: {self.confirmed}. False alarms: {self.false_alarms}"
            f"{_rate(self.false_alarms_per_hour)}. Not labelled: {self.unlabelled}. "
            f"Reported as missed: {self.missed}.{runs if self.runs else ''}"
        )


def _rate(per_hour: float | None) -> str:
    return f" ({roughly(per_hour)} an hour)" if per_hour else ""


def summarise(journal: Journal, since: float = 0.0) -> ShadowSummary:
    """Count from `since`, moved back to the start of the ten minutes in which time is kept."""
    since, one = since // 600 * 600, journal.one
    responses, judgements, disturbed = Counter[str](), Counter[str | None](), set[int | None]()
    for run, response, judgement in _own_alarms(journal, since):
        responses[response] += 1
        if response != Response.ALERT:
            judgements[judgement] += 1
            disturbed.add(run)
    disturbed.discard(None)
    hours = one("SELECT sum(seconds) FROM watching WHERE mode = 'shadow' AND at >= ?", since) / 3600
    runs = one("SELECT count(*) FROM runs WHERE mode = 'shadow' AND started_at >= ?", since)
    missed = one(
        """SELECT count(*) FROM incidents INDEXED BY shadowed
           WHERE mode = 'shadow' AND onset_at >= ? AND judgement = 'missed'""",
        since,
    )
    stops, wrong = sum(responses[each] for each in STOPPING), judgements[Judgement.FALSE_ALARM]
    summary = ShadowSummary(
        round(hours, 5),
        max(int(runs), len(disturbed)),
        len(disturbed),
        stops,
        responses[Response.CORRECT],
        responses[Response.HOLD],
        responses[Response.ALERT],
        judgements[Judgement.CONFIRMED],
        wrong,
        judgements[None],
        int(missed),
        round(stops / hours, 3) if hours else None,
        round(wrong / hours, 3) if hours else None,
    )
    return replace(summary, text=summary.in_words())


def _own_alarms(journal: Journal, since: float) -> Iterator[tuple[int | None, str, str | None]]:
    """Yield the run, the response and the judgement of each.

    The first true stop would have ended its run, so what follows in that run does not count.
    """
    stopped: set[int | None] = set()
    for run, response, judgement in journal.db.execute(
        """SELECT run, response, judgement FROM incidents INDEXED BY shadowed
           WHERE mode = 'shadow' AND onset_at >= ? AND kind IN (?, ?) ORDER BY onset_at""",
        (since, IncidentKind.FAILURE, IncidentKind.HOLD),
    ).fetchall():
        if run not in stopped:
            yield run, response, judgement
        if run and response in STOPPING and judgement != Judgement.FALSE_ALARM:
            stopped.add(run)
