"""The gate: the one place that decides whether the arm may move."""

import math
from dataclasses import dataclass, replace
from itertools import count

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Mode, Motion, Permit, Source, Stop
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.gating.stops import ActiveStops

STALLED_S = 0.5
DRILL_HOLD_S, DRILL_REASON = 2.5, "a hold drill"
LISTENING_S, LISTENING_REASON = 1.0, "it has just started, and listens for stops"
_BEFORE = "; before that, "


@dataclass(frozen=True)
class Clearance:
    """What the gate allows at the moment.

    `freeze` forbids even the step's safe stop. Only `correction_id` may run while correcting.
    """

    motion: Motion
    reason: str = ""
    freeze: bool = False
    correction_id: str = ""


class MotionGate:
    """Decides from permits and stops whether the arm may move.

    `name` must differ between starts: it makes the ids of the gate's own stops unique.
    `stops_in_s` is how long the present hold may still last.
    """

    def __init__(self, name: str, mode: Mode, permit_timeout_s: float) -> None:
        self.mode = mode
        self.stops_in_s: float | None = None
        self._correction_id = ""
        self._ids = (f"{name}-{number}" for number in count(1))
        self._permit_timeout_s = permit_timeout_s
        self._permits: dict[str, tuple[Permit, float]] = {}
        self._stops = ActiveStops()
        self._held_since_s: float | None = None
        self._updated_s = math.inf
        self._drill_until_s = self._listening_until_s = -math.inf

    @property
    def stop(self) -> Stop | None:
        """The one stop that stands for all that are in force."""
        return self._stops.shown

    def restore(self, stored: Stop | None, unclean: str, now: Now) -> None:
        """Take up what the last process left. `unclean` is the reason to latch anew, if any.

        A crash has a stop of its own, because the stored one may have been released since. That
        stop is shown and names the stored one, so a single release lifts both. So it must be as
        grave as the stored one, and act in shadow mode if that does.
        """
        if unclean:
            source, rule, severity = Source.GATE, "unclean_start", Severity.CRITICAL
            if stored:
                unclean += _BEFORE + stored.reason.rpartition(_BEFORE)[2]
                source = Source.ARM if stored.acts_in_shadow else source
                if stored.severity.rank > severity.rank:
                    rule, severity = stored.rule, stored.severity
            self.trip(source, rule, unclean, now, severity=severity)
        if stored:
            self.on_stop(stored)

    def listen_first(self) -> None:
        """Hold for `LISTENING_S` from the next update, as DDS may bring a permit before a stop."""
        self._listening_until_s = math.inf

    def on_permit(self, permit: Permit, now: Now) -> None:
        self._permits[permit.sender] = (permit, now.monotonic_s)

    def drill_hold(self, now: Now) -> None:
        """Hold for a moment because an operator asks, and so in shadow mode too."""
        self._drill_until_s = now.monotonic_s + DRILL_HOLD_S

    def on_stop(self, stop: Stop) -> bool:
        """Latch or release. True if this released the gate, which takes naming all its stops."""
        if not stop.stop_id:
            # Someone else's stop, sent by hand. Without an id no release could ever name it.
            stop = replace(stop, stop_id=next(self._ids))
        if stop.released:
            return self._stops.release(stop.covers)
        if self.mode is not Mode.SHADOW or stop.acts_in_shadow:
            self._stops.add(stop)
        return False

    def trip(
        self,
        source: Source,
        rule: str,
        reason: str,
        now: Now,
        freeze: bool = False,
        severity: Severity = Severity.CRITICAL,
    ) -> None:
        """Latch for a cause found on this side."""
        if self.stop is None or (freeze and not self.stop.freeze):
            stop = Stop(now.stamp_ns, next(self._ids), source, rule, reason, severity)
            self.on_stop(replace(stop, freeze=freeze))

    def update(self, now: Now, joints_fresh: bool, max_hold_s: float | None) -> Clearance:
        """Decide what may move now. `max_hold_s` is the step's, or None outside a run."""
        if now.monotonic_s - self._updated_s > STALLED_S:
            # A permit that was being read when this process froze would seem to be new.
            self._permits.clear()
        self._updated_s = now.monotonic_s
        self._listening_until_s = min(self._listening_until_s, now.monotonic_s + LISTENING_S)
        clearance = self._unlatched(now, joints_fresh)
        if clearance.correction_id not in ("", self._correction_id):
            # Or one that a person approves just in time would be stopped half done.
            self._correction_id, self._held_since_s = clearance.correction_id, None
        self.stops_in_s = None
        if clearance.motion is Motion.RUNNING or max_hold_s is None or self.stop:
            self._held_since_s = None
        elif self._held_since_s is None:
            self._held_since_s, self.stops_in_s = now.monotonic_s, max_hold_s
        elif (held_s := now.monotonic_s - self._held_since_s) > max_hold_s:
            reason = f"held for more than {max_hold_s:g} s: {clearance.reason}"
            self.trip(Source.GATE, "hold_timeout", reason, now, clearance.freeze)
        else:
            self.stops_in_s = max_hold_s - held_s
        if self.stop:
            return Clearance(Motion.STOPPED, self.stop.reason, self.stop.freeze or not joints_fresh)
        return clearance

    def _unlatched(self, now: Now, joints_fresh: bool) -> Clearance:
        self._permits = {
            sender: (permit, received_s)
            for sender, (permit, received_s) in self._permits.items()
            if now.monotonic_s - received_s <= self._permit_timeout_s
        }
        if not joints_fresh:
            return Clearance(Motion.HOLDING, "joint states are stale", freeze=True)
        if now.monotonic_s < self._drill_until_s:
            return Clearance(Motion.HOLDING, DRILL_REASON)
        if self.mode is Mode.SHADOW:
            return Clearance(Motion.RUNNING)
        if not self._permits:
            return Clearance(Motion.HOLDING, "no fresh permit from the supervisor")
        if now.monotonic_s < self._listening_until_s:
            return Clearance(Motion.HOLDING, LISTENING_REASON)
        if len(self._permits) > 1:
            return Clearance(Motion.HOLDING, "more than one supervisor is sending permits")
        ((permit, _),) = self._permits.values()
        if permit.allowed:
            return Clearance(Motion.RUNNING)
        if permit.correction_id:
            return Clearance(Motion.CORRECTING, permit.reason, correction_id=permit.correction_id)
        return Clearance(Motion.HOLDING, permit.reason)
