"""How often shadow mode would have interfered, and how often people say that it was right."""

from collections import Counter
from dataclasses import dataclass

from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.journal.incident import IncidentKind, Judgement
from labrobfail_supervisor.journal.open_incident import STOPPING
from labrobfail_supervisor.journal.store import Journal

_ITS_OWN = "mode = 'shadow' AND kind IN ('failure', 'hold') AND opened_at >= ?"


@dataclass(frozen=True)
class ShadowSummary:
    """Counts what shadow mode would have done.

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

    @property
    def text(self) -> str:
        if not self.hours:
            return "Nothing has been watched in shadow mode in that time."
        runs = f" It would have disturbed {self.runs_disturbed} of {self.runs} runs."
        return (
            f"In {self.hours:.1f} hours of shadow mode it would have made "
            f"{_counted(self.stops, 'stop')} ({self.stops_per_hour:g} an hour), "
            f"{_counted(self.corrections, 'correction')} and {_counted(self.holds, 'hold')}. "
            f"Confirmed: {self.confirmed}. False alarms: {self.false_alarms} "
            f"({self.false_alarms_per_hour:g} an hour). Not labelled: {self.unlabelled}. "
            f"Reported as missed: {self.missed}.{runs if self.runs else ''}"
        )


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def summarise(journal: Journal, since: float = 0.0) -> ShadowSummary:
    """Count from `since`, moved back to the start of the ten minutes in which time is kept."""
    since, one = since // 600 * 600, journal.one
    responses, judgements, missed = Counter[str](), Counter[str | None](), 0
    for response, judgement, kind, count in journal.db.execute(
        """SELECT response, judgement, kind, count(*) FROM incidents INDEXED BY shadowed
           WHERE mode = 'shadow' AND opened_at >= ? GROUP BY 1, 2, 3""",
        (since,),
    ).fetchall():
        missed += count * (kind == IncidentKind.MISSED and judgement == Judgement.MISSED)
        if kind in (IncidentKind.FAILURE, IncidentKind.HOLD):
            responses[response] += count
            judgements[judgement] += count * (response != Response.ALERT)
    hours = one("SELECT sum(seconds) FROM watching WHERE mode = 'shadow' AND at >= ?", since) / 3600
    disturbed = one(
        f"""SELECT count(DISTINCT run_id) FROM incidents INDEXED BY shadowed
            WHERE {_ITS_OWN} AND response != 'alert' AND run_id != ''""",
        since,
    )
    runs = one("SELECT count(*) FROM runs WHERE mode = 'shadow' AND at >= ?", since)
    stops, wrong = sum(responses[each] for each in STOPPING), judgements[Judgement.FALSE_ALARM]
    return ShadowSummary(
        round(hours, 5),
        int(max(runs, disturbed)),
        int(disturbed),
        stops,
        responses[Response.CORRECT],
        responses[Response.HOLD],
        responses[Response.ALERT],
        judgements[Judgement.CONFIRMED],
        wrong,
        judgements[None],
        missed,
        round(stops / hours, 3) if hours else None,
        round(wrong / hours, 3) if hours else None,
    )
