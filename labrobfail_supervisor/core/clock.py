"""A node's two clocks, and working out a frame's age from a camera's own clock."""

import math
from collections import deque
from dataclasses import dataclass

DRIVER_LAG_S = 1.25
"""usb_cam 0.8.1 stamps its frames up to 1 s behind, by a constant that it draws at each start."""
RESTART_S, STEADY_S = 1.0, 0.1
AHEAD_LIMIT_S = 0.05
JUMP_BACK_S, FOLLOWS_WITHIN_S = 0.25, 3.0
DRIFT_ALLOWANCE = 1e-3
START_NS = 10**9
"""A clock that is stepped starts at 1 s, because a stamp of zero means that there is none."""


@dataclass(frozen=True)
class Now:
    """One moment on both clocks.

    Ages and deadlines use `monotonic_s`. Messages carry `stamp_ns`, ROS time, which can jump.
    """

    monotonic_s: float
    stamp_ns: int


class JumpDetector:
    """Notices ROS time going back, leaping ahead of the monotonic clock, or standing still."""

    LEAP_S, STANDING_S = 1.0, 0.15

    def __init__(self) -> None:
        self._last: Now | None = None
        self._changed_s = math.inf

    @property
    def standing(self) -> bool:
        """Whether time that once ran had stopped, when `jumped` was last asked."""
        return self._last is not None and self._last.monotonic_s - self._changed_s > self.STANDING_S

    def jumped(self, now: Now) -> bool:
        last, self._last = self._last, now
        if last is None:
            return False
        if now.stamp_ns != last.stamp_ns:
            self._changed_s = now.monotonic_s
        elapsed_s = (now.stamp_ns - last.stamp_ns) * 1e-9
        return elapsed_s < 0 or elapsed_s > now.monotonic_s - last.monotonic_s + self.LEAP_S


@dataclass(frozen=True)
class _Reading:
    """`offset_s` is the stamp less the time of arrival. `early` puts the stamp in the future."""

    stamp_ns: int
    offset_s: float
    early: bool = False
    after_outage: bool = False


class CameraClock:
    """Tells a frame's age from its stamp, on whichever clock the camera keeps.

    That is settled only at a start, a restart or a jump, and the last two are believed only once a
    second frame bears them out. So neither falling behind nor one wild stamp gets a camera excused
    as skewed.

    Attributes:
        lag_s: By how much its stamps are taken to lag the node's clock. It may be a real delay.
    """

    REMEMBERED = 3

    def __init__(self, max_age_s: float) -> None:
        self.note = ""
        self.jumps = 0
        self.lag_s = 0.0
        self._max_age_s = max_age_s
        self._readings: deque[_Reading] = deque(maxlen=self.REMEMBERED)
        self._offset_s: float | None = None
        self._advances = self._stamped = False
        self._age_s, self._received_s = 0.0, -math.inf
        self._node_offset_s, self._lag_before_s, self._may_follow_until_s = 0.0, 0.0, -math.inf
        self._highest_node_offset_s = -math.inf

    def note_node_jump(self) -> None:
        """A camera that kept the node's time is read by the old time, until it has jumped too.

        Settling it anew would take a delay that began just then for the lag of its clock.
        """
        self._highest_node_offset_s = -math.inf
        if self._readings and self._offset_s is None:
            self._offset_s = self._node_offset_s - self.lag_s
            self._lag_before_s, self.lag_s = self.lag_s, 0.0
            self._may_follow_until_s = self._received_s + FOLLOWS_WITHIN_S
        else:
            self._readings.clear()

    def age_s(self, stamp_ns: int, now: Now) -> float:
        last = self._readings[-1] if self._readings else None
        self._advances |= last is not None and stamp_ns != 0 and stamp_ns > last.stamp_ns
        stamped, self._stamped = self._stamped, stamp_ns != 0
        if stamp_ns == 0 or (last and stamp_ns == last.stamp_ns and not self._advances):
            self.note = "its stamps are zero or stand still, so arrival times are used"
            return self._last_frames_age_s(now) if stamped and stamp_ns == 0 else 0.0
        self._age_s, self._received_s = self._read(stamp_ns, now), now.monotonic_s
        self.note = ""
        if self._offset_s is not None or self.lag_s:
            skew_s = (stamp_ns - now.stamp_ns) * 1e-9
            self.note = f"its clock is {skew_s:+.1f} s off this node's, which is allowed for"
        return self._age_s

    def _read(self, stamp_ns: int, now: Now) -> float:
        offset_s = stamp_ns * 1e-9 - now.monotonic_s
        by_node_s = (now.stamp_ns - stamp_ns) * 1e-9
        agrees = -AHEAD_LIMIT_S <= by_node_s <= self._max_age_s / 2
        near = -AHEAD_LIMIT_S <= by_node_s <= DRIVER_LAG_S
        self._node_offset_s = now.stamp_ns * 1e-9 - now.monotonic_s
        self._follow_node(_Reading(stamp_ns, offset_s), by_node_s, now)
        highest_s = -math.inf if self._offset_s is None else self._highest_node_offset_s
        self._highest_node_offset_s = max(highest_s, self._node_offset_s)
        if agrees and self._node_has_paused():
            self._offset_s, self.lag_s = None, 0.0
        outage, jumped = near and self._ends_outage(stamp_ns, now), self._went_back(offset_s)
        self.jumps += jumped
        if jumped:
            self._readings.clear()
        if not self._readings or self._restarted(offset_s, now):
            self._offset_s = None if near else offset_s
            self.lag_s = by_node_s if near and not agrees else 0.0
        elif agrees and len(self._readings) < self.REMEMBERED:
            # The first frames after a jump of the node's clock may have been stamped before it.
            self._offset_s, self.lag_s = None, 0.0
        elif self._age_s <= self._max_age_s:
            # Not while it is late, or a steady delay would in the end pass for drift.
            drift_s = DRIFT_ALLOWANCE * min(now.monotonic_s - self._received_s, 1.0)
            if self._offset_s is not None:
                self._offset_s -= drift_s
            elif self.lag_s:
                self.lag_s += drift_s
        age_s = by_node_s - self.lag_s if self._offset_s is None else self._offset_s - offset_s
        early, last = age_s < -AHEAD_LIMIT_S, self._readings[-1] if self._readings else None
        self._readings.append(_Reading(stamp_ns, offset_s, early, outage))
        if not early:
            # The frame that came quickest shows the offset, or the lag, best.
            if self._offset_s is not None:
                self._offset_s = max(self._offset_s, offset_s)
            self.lag_s = min(self.lag_s, by_node_s) if by_node_s > AHEAD_LIMIT_S else 0.0
            return max(age_s, 0.0)
        if not (last and last.early):
            return self._last_frames_age_s(now)
        if agrees:
            self._offset_s, self.lag_s = None, 0.0
            return max(by_node_s, 0.0)
        if near and self.lag_s:
            self.lag_s = by_node_s
        else:
            self._offset_s, self.lag_s = min(offset_s, last.offset_s), 0.0
        return 0.0

    def _follow_node(self, reading: _Reading, by_node_s: float, now: Now) -> None:
        """Go back to the node's clock if, soon after its jump, the stamps jump with it."""
        if self._offset_s is None or now.monotonic_s > self._may_follow_until_s:
            return
        new_s, old_s = by_node_s - self._lag_before_s, self._offset_s - reading.offset_s
        went_back = any(reading.stamp_ns < old.stamp_ns for old in self._readings)
        jumped = went_back or old_s < -AHEAD_LIMIT_S or new_s < min(old_s, self._max_age_s / 2)
        if now.monotonic_s - self._received_s > RESTART_S:
            self._readings.clear()
        elif jumped and -AHEAD_LIMIT_S <= new_s <= DRIVER_LAG_S:
            self._offset_s, self.lag_s = None, self._lag_before_s
            self._readings.extend([reading] * self.REMEMBERED)
        else:
            return
        self._may_follow_until_s = -math.inf

    def _node_has_paused(self) -> bool:
        """Whether the node's clock has lost time since the camera was given an offset.

        An offset is from the monotonic clock, so it is void once a simulator has stood still. A
        simulated camera gets one when `/clock` is read late, and its stamps seem to be ahead.
        """
        return self._highest_node_offset_s - self._node_offset_s > self._max_age_s / 2

    def _last_frames_age_s(self, now: Now) -> float:
        """All that is known of a frame with a wild stamp is that it is no older than the last."""
        return self._age_s + now.monotonic_s - self._received_s

    def _ends_outage(self, stamp_ns: int, now: Now) -> bool:
        """Whether the camera itself was off for a while. Behind a stalled link, stamps carry on."""
        silent = now.monotonic_s - self._received_s > max(RESTART_S, self._max_age_s)
        return silent and all(
            (stamp_ns - old.stamp_ns) * 1e-9 > RESTART_S / 2 for old in self._readings
        )

    def _restarted(self, offset_s: float, now: Now) -> bool:
        """The last frame ended an outage, and this one follows it promptly with the same lag."""
        last = self._readings[-1]
        prompt = now.monotonic_s - self._received_s <= self._max_age_s
        return last.after_outage and prompt and abs(offset_s - last.offset_s) < STEADY_S

    def _went_back(self, offset_s: float) -> bool:
        """The last stamp fell behind those before it, and this one carries on from there."""
        if len(self._readings) < 2:
            return False
        *before, last = self._readings
        return all(
            last.stamp_ns < old.stamp_ns
            and (back_s := old.offset_s - last.offset_s) > JUMP_BACK_S
            and abs(offset_s - last.offset_s) < back_s / 4
            for old in before
        )
