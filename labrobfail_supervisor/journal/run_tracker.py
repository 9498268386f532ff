"""From a cell's messages to runs."""

import math
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Activity, Mode, Phase, Resumption, StepEvent, Stop
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.journal.open_incident import wall_s
from labrobfail_supervisor.journal.run import Outcome, Run, RunSource
from labrobfail_supervisor.journal.run_recordings import RunRecordings

GONE_AFTER_S = {RunSource.ANNOUNCED: 3.0, RunSource.RECOGNISED: 10.0}
"""A supervisor that restarts needs a moment to find the run again, and `taught` a few seconds."""


class RunTracker:
    """Begins and ends runs, and has those recorded that an operator wants.

    `unwritten` has the runs that have changed, by key, and `mistaken` the keys of those that were
    none. `left_open` are from the last process, which was last known to run at `alive_at`.
    """

    def __init__(
        self,
        cell: CellState,
        recordings: RunRecordings,
        left_open: Iterable[Run],
        alive_at: float,
    ) -> None:
        self.unwritten: dict[str, Run] = {}
        self.mistaken: list[str] = []
        self._cell, self._recordings = cell, recordings
        self._run: Run | None = None
        self._ending = self._lost = False
        self._seen_at, self._missing_since_s = alive_at, math.inf
        self._inherited = True
        for self._run in left_open:
            if self._run.source is RunSource.OPERATOR:
                recordings.turn_off()
            if self._run.source is not RunSource.ANNOUNCED:
                self._end(Outcome.UNKNOWN, alive_at)

    @property
    def awaits_its_end(self) -> bool:
        return self._run is not None and self._run.source is RunSource.ANNOUNCED

    def close(self, now: Now) -> None:
        """An announced run stays open, as it may still be under way when the journal is back."""
        if self._run and not self.awaits_its_end:
            if self._run.source is RunSource.OPERATOR:
                self._recordings.turn_off()
            self._recordings.abandon("the journal was ended")
            self._end(Outcome.UNKNOWN, wall_s(now))

    def receive(self, message: object, now: Now) -> None:
        run, at = self._run, wall_s(now)
        if isinstance(message, Stop) and message.resumption is Resumption.ABORT and run:
            # The release of an old stop is also sent to a journal that starts.
            of_this_run = message.run_id == run.run_id and not (
                self._inherited and message.released
            )
            if of_this_run and run.source is not RunSource.OPERATOR:
                self._end(Outcome.ABORTED, at)
        if not isinstance(message, StepEvent):
            return
        same = run is not None and self.awaits_its_end and run.run_id == message.run_id
        if message.ends_run:
            if same:
                self._end(
                    Outcome.FINISHED if message.phase is Phase.FINISHED else Outcome.ABORTED, at
                )
        elif message.run_id not in self._cell.aborted:
            if not same:
                joined_late = message.sequence > 1
                self._begin(RunSource.ANNOUNCED, message.run_id, now, not joined_late)
            self._seen(now, step_id=message.step_id)

    def tick(self, now: Now) -> None:
        cell, run, now_s = self._cell, self._run, now.monotonic_s
        activity = cell.activity(now_s)
        self._recordings.tick(wall_s(now))
        if run and run.source is RunSource.OPERATOR:
            self._seen(now)
            if not self._recordings.wanted:
                self._end(Outcome.FINISHED, wall_s(now))
        elif not cell.announces_runs and cell.setup.cameras and self._recordings.wanted:
            self._begin(RunSource.OPERATOR, "", now, whole=True)
        elif run:
            self._follow(run, activity, now)
        elif not (cell.announces_runs or cell.stop(now_s)) and activity is Activity.RUNNING:
            self._begin(RunSource.RECOGNISED, "", now, whole=False)

    def _follow(self, run: Run, activity: Activity | None, now: Now) -> None:
        """End a run that the cell no longer has. While the cell is silent, nothing is known."""
        cell, now_s = self._cell, now.monotonic_s
        if run.source is RunSource.ANNOUNCED:
            under_way = any(cell.where) and cell.where[0] == run.run_id
        else:
            under_way = activity in (Activity.RUNNING, Activity.ENDING)
            # Nothing tells whether what follows a stop is the rest of this run, or the next.
            if cell.stop(now_s):
                self._end(Outcome.INTERRUPTED, wall_s(now))
                return
            if self._ending and not under_way:
                self._end(Outcome.UNKNOWN if self._lost else Outcome.FINISHED, wall_s(now))
                return
            self._ending, self._lost = activity is Activity.ENDING, self._lost or not under_way
        if not cell.fresh_permit(now_s):
            self._missing_since_s = math.inf
        elif under_way:
            self._seen(now)
        else:
            self._missing_since_s = min(self._missing_since_s, now_s)
            if now_s - self._missing_since_s > GONE_AFTER_S[run.source]:
                self._break_off()

    def _begin(self, source: RunSource, run_id: str, now: Now, whole: bool) -> None:
        self._break_off()
        cameras = self._cell.setup.cameras
        # A model needs all its cameras, so one that may drop out is not taught on.
        needed = [name for name, feed in cameras.items() if feed.required] or cameras
        views = {name: cameras[name].view for name in needed}
        at = wall_s(now)
        self._run = Run(key=uuid4().hex, run_id=run_id, source=source, started_at=at, views=views)
        self.unwritten[self._run.key], self._ending, self._lost = self._run, False, False
        self._seen(now)
        self._recordings.finish()
        if whole and self._recordings.wanted:
            self._recordings.begin(self._run)

    def _seen(self, now: Now, **fields: Any) -> None:
        self._seen_at, self._missing_since_s, self._inherited = wall_s(now), math.inf, False
        cell = self._cell
        if cell.setup.protocol:
            fields["protocol"] = cell.setup.protocol.name
        if cell.mode is not Mode.MAINTENANCE:
            fields["mode"] = cell.mode
        self._change(**fields)

    def _break_off(self) -> None:
        """End a run whose end nobody has told.

        Unless it was announced it was no run: the arm was only jogged, or an operator began to
        record just before the cell announced its first.
        """
        if run := self._run:
            self._recordings.abandon("the run broke off")
            if run.source is not RunSource.ANNOUNCED:
                self.mistaken.append(run.key)
            self._end(Outcome.UNKNOWN if self._inherited else Outcome.INTERRUPTED, self._seen_at)

    def _end(self, outcome: Outcome, at: float) -> None:
        assert self._run is not None
        self._change(outcome=outcome, ended_at=max(at, self._run.started_at))
        self._recordings.end(at, linger=self._run.source is RunSource.ANNOUNCED)
        self._run = None

    def _change(self, **fields: Any) -> None:
        assert self._run is not None
        if any(getattr(self._run, name) != value for name, value in fields.items()):
            self._run = self.unwritten[self._run.key] = self._run.model_copy(update=fields)
