"""A run in a chemist's words."""

from labrobfail_supervisor.core.rounding import counted
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.journal import descriptions
from labrobfail_supervisor.journal.incident import Incident, Record
from labrobfail_supervisor.journal.run import Outcome, Run, RunRecord, RunSource

_OUTCOMES = {
    None: "Under way",
    Outcome.FINISHED: "Finished",
    Outcome.ABORTED: "Aborted",
    Outcome.INTERRUPTED: "Broke off",
    Outcome.UNKNOWN: "Its end was not seen",
}


def ending(run: Run) -> str:
    if run.source is RunSource.OPERATOR and run.outcome is Outcome.FINISHED:
        return "Recorded"
    early = run.outcome in (Outcome.ABORTED, Outcome.INTERRUPTED) and run.step_id
    return _OUTCOMES[run.outcome] + (f" in step {run.step_id}" if early else "")


def summary(record: RunRecord) -> str:
    """Say how it ended, and the worst that happened in it."""
    words, worst = ending(record.run), _worst(record)
    if record.corrections:
        words += f", with {counted(len(record.corrections), 'correction')}"
    if worst is None:
        return f"{words}."
    unchecked = worst.mode is Mode.SHADOW and worst.acted and not worst.stage
    return f"{words}. {descriptions.headline(worst)}{' (in shadow mode)' * unchecked}."


def went_well(record: RunRecord) -> bool:
    """Return whether it finished, with nothing that needed a person."""
    worst = _worst(record)
    grave = worst is not None and worst.severity.rank >= Severity.CRITICAL.rank
    return record.run.outcome is Outcome.FINISHED and not grave and record.good is not False


def _worst(record: RunRecord) -> Incident | None:
    """Return the gravest incident that nobody has called false. Of equals it is the last."""
    real = [each.incident for each in record.incidents if _stands(each)]
    return max(reversed(real), key=lambda each: each.severity.rank, default=None)


def _stands(record: Record) -> bool:
    return record.label is None or record.label.is_failure
