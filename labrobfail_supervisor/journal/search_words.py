"""The words by which a record can be found, which are those that the page shows of it."""

import re
from collections.abc import Iterable

from labrobfail_supervisor.journal import descriptions, run_descriptions
from labrobfail_supervisor.journal.incident import Incident
from labrobfail_supervisor.journal.run import Run


def folded(text: str) -> str:
    return text.casefold().replace("_", " ")


def words_sought(text: str) -> list[str]:
    """Split a search. Quotes and punctuation round a word are not part of it."""
    return [word.strip(".,;:!?\"'()\u201c\u201d\u2018\u2019") for word in folded(text).split()]


def number_sought(what: str, text: str) -> int | None:
    """Return the number in a search such as `Run 3`."""
    found = re.fullmatch(rf"{what} #?([0-9]{{1,15}})", " ".join(words_sought(text)))
    return int(found[1]) if found else None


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
    return _distinct(what, detail, by, "with corrections" if what == "correcting" else "")


def run_words(run: Run) -> str:
    return _distinct(run.run_id, run.protocol, run.outcome, run_descriptions.ending(run))


def _distinct(*texts: str | None) -> str:
    words: Iterable[str] = folded(" ".join(filter(None, texts))).split()
    return " ".join(dict.fromkeys(words))
