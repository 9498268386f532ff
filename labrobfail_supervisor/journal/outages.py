"""Times when the supervisor is not watching properly. Each is an incident once it has lasted."""

import math
from collections import deque
from collections.abc import Iterable

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.journal.cell_state import (
    BEING_LIFTED,
    SILENT_S,
    CellCondition,
    CellState,
)
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.incident import Incident, IncidentKind, Note
from labrobfail_supervisor.journal.open_incident import (
    LONGEST_REASON,
    QUIET_S,
    OpenIncident,
    new_incident,
    wall_s,
)

START_UP_S = 30.0
EARLIER_HOLDS, REPEATED_WITHIN_S = 2, 60.0
KINDS = (IncidentKind.LOST_CONTACT, IncidentKind.HOLD, IncidentKind.UNSURE)


class Outages:
    """Tracks lost contact, holds and unsure detectors.

    `open` has at most one incident of each kind, so that none hides another or a failure.
    """

    def __init__(
        self,
        config: JournalConfig,
        cell: CellState,
        out: list[Incident | Note],
        unended: Iterable[OpenIncident],
        now: Now,
    ) -> None:
        self.open = {tracked.incident.kind: tracked for tracked in unended}
        self._config, self._cell, self._out = config, cell, out
        self._since_s: dict[IncidentKind, float] = {}
        self._unsure: dict[str, str] = {}
        self._sender = ""
        self._held_for: OpenIncident | None = None
        self._holds_ended_s = deque([-math.inf] * EARLIER_HOLDS, EARLIER_HOLDS)
        self._ran = self._interrupted = False
        self._noted_hold_s = -math.inf
        self._settled_s = self._contact_due_s = now.monotonic_s + START_UP_S

    def on_verdict(self, verdict: Verdict) -> None:
        """Note an optional detector that cannot tell. A required one shows as a hold."""
        self._unsure.pop(verdict.detector, None)
        if verdict.state is State.UNKNOWN and verdict.response is Response.ALERT:
            self._unsure[verdict.detector] = f"{verdict.detector} cannot tell: {verdict.reason}"

    def hand_over(self, kind: IncidentKind) -> OpenIncident:
        """Give the incident to the stop that it led to. This outage then opens no second one."""
        self._contact_due_s = math.inf if kind is IncidentKind.LOST_CONTACT else self._contact_due_s
        return self.open.pop(kind)

    def forget(self) -> None:
        """Restart the timers, because this process was stalled."""
        self._since_s.clear()

    def tick(self, held_for: OpenIncident | None, now: Now) -> None:
        """Open and end incidents. `held_for` is the failure that a hold would be for."""
        cell, now_s = self._cell, now.monotonic_s
        permit = cell.fresh_permit(now_s)
        stopped = cell.stop(now_s) is not None or cell.hold(now_s) == BEING_LIFTED
        watching = permit is not None and not stopped
        if permit and permit.sender != self._sender:
            self._sender, self._settled_s = permit.sender, now_s + START_UP_S
            self._unsure.clear()
            self._holds_ended_s.extend([-math.inf] * EARLIER_HOLDS)
        self._check_contact(now)
        reason = cell.hold(now_s) if watching else ""
        if watching and not reason:
            self._settled_s = -math.inf
        self._count_holds(watching and held_for is None, bool(reason), now_s)
        self._check_hold(reason, held_for, now)
        doubt = "; ".join(self._unsure.values()) if watching and not reason else ""
        if self._lasted_s(IncidentKind.UNSURE, doubt, now) >= self._config.hold_after_s:
            self._track(IncidentKind.UNSURE, doubt, now).escalate(Severity.MINOR, Response.ALERT)
        for kind, tracked in list(self.open.items()):
            if kind is not IncidentKind.LOST_CONTACT and now_s - tracked.seen.monotonic_s > QUIET_S:
                self.open.pop(kind).end(tracked.seen)

    def _check_contact(self, now: Now) -> None:
        cell, now_s = self._cell, now.monotonic_s
        condition, reason = cell.condition(now_s)
        lasted_s = self._lasted_s(
            IncidentKind.LOST_CONTACT, reason * (condition is CellCondition.NO_CONTACT), now
        )
        if cell.setup.leaving and (cell.idle or not cell.where[0]):
            # It was ended on purpose, with no run under way. The next one needs time to start.
            self._contact_due_s = now_s + START_UP_S
        if lasted_s < 0:
            self._contact_due_s = -math.inf
            if tracked := self.open.pop(IncidentKind.LOST_CONTACT, None):
                tracked.note("contact is back", "", now)
                tracked.end(now)
        elif lasted_s + SILENT_S > self._config.lost_after_s and now_s > self._contact_due_s:
            # If a gate falls silent when that matters, the supervisor latches a stop.
            grave = not cell.fresh_permit(now_s)
            tracked = self._track(IncidentKind.LOST_CONTACT, reason, now)
            if grave and not tracked.incident.calls:
                tracked.change(reason=reason)
            tracked.escalate(Severity.CRITICAL if grave else Severity.MINOR, Response.NONE, grave)

    def _count_holds(self, unexplained: bool, held: bool, now_s: float) -> None:
        """Only those that begin and end in motion count. A stop's own edges look like holds too."""
        if unexplained and self._interrupted and not held:
            self._holds_ended_s.append(now_s)
        self._interrupted = unexplained and held and (self._ran or self._interrupted)
        self._ran = unexplained and not held

    def _check_hold(self, reason: str, held_for: OpenIncident | None, now: Now) -> None:
        if held_for is not self._held_for:
            self._held_for = held_for
            self._since_s.pop(IncidentKind.HOLD, None)
        lasted_s, idle = self._lasted_s(IncidentKind.HOLD, reason, now), self._cell.idle
        if not reason or now.monotonic_s < self._settled_s:
            return
        if lasted_s < self._config.hold_after_s:
            repeated = now.monotonic_s - self._holds_ended_s[0] <= REPEATED_WITHIN_S
            # The verdict that explains a hold comes just after it.
            if not (self._interrupted and repeated and lasted_s > 0.05):
                return
            reason = f"short holds keep coming: {reason}"
        tracked = held_for or self._track(IncidentKind.HOLD, reason, now)
        if not held_for and self._noted_hold_s != self._since_s[IncidentKind.HOLD]:
            # A hold that follows soon is the same incident, but may have another cause.
            self._noted_hold_s = self._since_s[IncidentKind.HOLD]
            if reason != tracked.incident.reason:
                tracked.note("held again", f"{reason}; before, {tracked.incident.reason}", now)
                tracked.change(reason=reason[:LONGEST_REASON])
        # With no run there is nothing to save, and a dark lab at night must wake nobody.
        long = lasted_s > self._config.long_hold_s and not idle
        usual = Severity.MINOR if idle else Severity.RECOVERABLE
        tracked.escalate(Severity.CRITICAL if long else usual, Response.HOLD, calls=long)
        tracked.seen = now

    def _lasted_s(self, kind: IncidentKind, reason: str, now: Now) -> float:
        if not reason:
            self._since_s.pop(kind, None)
            return -math.inf
        return now.monotonic_s - self._since_s.setdefault(kind, now.monotonic_s)

    def _track(self, kind: IncidentKind, reason: str, now: Now) -> OpenIncident:
        if kind not in self.open:
            incident = new_incident(kind, reason, self._cell.where, self._cell, wall_s(now))
            onset_at = wall_s(now) - (now.monotonic_s - self._since_s[kind])
            incident = incident.model_copy(update={"onset_at": onset_at})
            self.open[kind] = OpenIncident(incident, self._out, now)
        self.open[kind].seen = now
        return self.open[kind]
