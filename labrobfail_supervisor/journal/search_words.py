"""The words by which a record can be found, which are those that the page shows of it."""

from collections.abc import Iterable

from labrobfail_supervisor.journal import descriptions
from labrobfail_supervisor.journal.incident import Incident
from labrobfail_supervisor.journal.run import Run


def folded(text: str) -> str:
    return text.casefold().replace("_", " ")


def incident_words(incident: Incident) -> str:
    stakes = incident.stakes
    return _distinct(
        *(descriptions.headline(incident), descriptions.present_headline(incident)),
        *(descriptions.what_was_done(incident), descriptions.SEVERITIES[incident.severity]),
        *descriptions.why(incident),
        *descriptions.to_do(incident),
        *descriptions.running(incident),
        *map(descriptions.affected, stakes.affected),
        *(incident.reason, incident.stop_reason, incident.correction, incident.type),
        *(incident.severity, incident.kind, incident.mode, incident.run_id, incident.step_id),
        *(stakes.protocol, stakes.step_description),
    )


def note_words(what: str, detail: str, by: str | None) -> str:
    return _distinct(what, detail, by)


def run_words(run: Run) -> str:
    return _distinct(run.run_id, run.protocol)


def _distinct(*texts: str | None) -> str:
    words: Iterable[str] = folded(" ".join(filter(None, texts))).split()
    return " ".join(dict.fromkeys(words))
