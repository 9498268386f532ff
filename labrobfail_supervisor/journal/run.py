"""One run of a task, from its start to its end."""

from dataclasses import dataclass
from enum import StrEnum

from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.journal.incident import JournalModel, Record


class RunSource(StrEnum):
    """Who said that it began: the cell's program, the `taught` detector, or a person."""

    ANNOUNCED = "announced"
    RECOGNISED = "recognised"
    OPERATOR = "operator"


class Outcome(StrEnum):
    """`INTERRUPTED` broke off without a word. `UNKNOWN` ended while no journal was listening."""

    FINISHED = "finished"
    ABORTED = "aborted"
    INTERRUPTED = "interrupted"
    UNKNOWN = "unknown"


class Run(JournalModel):
    """What the journal stores of a run. Times are Unix seconds.

    Attributes:
        step_id: The last step that it reached.
        views: For each camera to teach on, the name that it has in a recording.
    """

    key: str = ""
    run_id: str = ""
    source: RunSource = RunSource.ANNOUNCED
    protocol: str = ""
    mode: Mode = Mode.ENFORCE
    started_at: float = 0.0
    ended_at: float | None = None
    outcome: Outcome | None = None
    step_id: str = ""
    views: dict[str, str] = {}


@dataclass(frozen=True)
class RunRecord:
    """A run as the journal has it.

    Attributes:
        corrections: When each was sent, and its words.
        good: What a person says of it, if anything.
        recording: The name of its recording's folder, or nothing.
        no_recording: Why a recording that was wanted is not there.
    """

    id: int
    run: Run
    incidents: tuple[Record, ...] = ()
    corrections: tuple[tuple[float, str], ...] = ()
    good: bool | None = None
    marked_by: str = ""
    note: str = ""
    recording: str = ""
    no_recording: str = ""
