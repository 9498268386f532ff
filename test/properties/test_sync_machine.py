"""The synchroniser, fed by cameras whose true capture times only the oracle knows.

The oracle is rules 1 and 7 of docs/safety.md, and "Trouble" and "Time" in docs/cameras.md.
"""

import math
import weakref
from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np
from builders import EPOCH_NS, picture
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from labrobfail_supervisor.cameras.health import CameraConfig, Trouble
from labrobfail_supervisor.cameras.sync import SyncConfig, Synchroniser
from labrobfail_supervisor.core.clock import JumpDetector, Now

TICK_S, PATIENCE_S, LAG_S = 0.05, 0.2, 3.0
SLACK_S = 0.101
"""A stamp may be this much too flattering unnoticed: a link's least delay, and a little skew."""
SCENE, BLACK = picture(0, 16, 16), np.zeros((16, 16, 3), np.uint8)
ABSURD_NS = [0, 1, -(2**31) * 10**9, (2**31 - 1) * 10**9]
TROUBLES = {
    "dead": Trouble.DEAD,
    "frozen": Trouble.FROZEN,
    "black": Trouble.COVERED,
    "late": Trouble.LATE,
    "garbled": Trouble.UNREADABLE,
}
WHICH = st.integers(0, 2)
JUMPS = st.sampled_from([5, 0.7, 1e6])
TICKS = st.sampled_from([30, 30, 12, 1])


@dataclass
class Source:
    """`skew_s` is against the true time. None means that it shares the node's clock."""

    every: int
    max_age_s: float
    required: bool
    delay_s: float
    skew_s: float | None
    stamped: bool
    state: str = "well"
    since_s: float = 0.0
    sent: int = 0
    clock_since: int = 0
    excused: bool = False
    ambiguous: bool = False
    glitch: object = None
    shown: object = None
    news_s: float = -math.inf
    in_set_s: float = 0.0
    taken_s: float = -math.inf

    @property
    def period_s(self):
        return self.every * TICK_S

    def disturb(self, now_s):
        """A late camera whose clock starts or jumps cannot be told from a skewed one."""
        self.since_s, self.clock_since = now_s, self.sent
        self.excused |= self.state == "late"


SOURCES = st.builds(
    lambda pace, *rest: Source(*pace, *rest),
    st.sampled_from([(2, 0.5), (1, 0.5), (10, 1.25)]),
    st.booleans(),
    st.sampled_from([0.0, 0.05]),
    st.sampled_from([None, None, 0.0, 0.3, 3600.0, -7.0]),
    st.sampled_from([True] * 5 + [False]),
)


class SyncMachine(RuleBasedStateMachine):
    @initialize(sources=st.sampled_from([2, 3, 1]).flatmap(lambda n: st.tuples(*[SOURCES] * n)))
    def start(self, sources):
        self.sources = {f"camera{number}": source for number, source in enumerate(sources)}
        configs = {
            name: CameraConfig(topic=name, required=source.required, max_age_s=source.max_age_s)
            for name, source in self.sources.items()
        }
        self.sync, self.jumps = (
            Synchroniser(configs, SyncConfig(patience_s=PATIENCE_S)),
            JumpDetector(),
        )
        self.ticks, self.node_skew_s, self.numbers, self.indices = 0, 0.0, count(1), count()
        self.truth, self.used, self.alive = {}, set(), weakref.WeakValueDictionary()
        self.set_s, self.node_skews = 0.0, [(-math.inf, 0.0)]
        self.play(12)

    @property
    def time_s(self):
        return self.ticks * TICK_S

    def source(self, which):
        return [*self.sources.values()][which % len(self.sources)]

    def play(self, ticks):
        for _ in range(ticks):
            self.ticks += 1
            now = Now(self.time_s, EPOCH_NS + round((self.time_s + self.node_skew_s) * 1e9))
            if self.jumps.jumped(now):
                self.sync.restart()
            for phase, (name, source) in enumerate(self.sources.items()):
                due = (self.ticks + phase) % source.every == 0
                if due and source.state == "garbled":
                    self.sync.cameras[name].reject("garbled", now)
                elif due and source.state != "dead":
                    self.shoot(name, source, now)
            self.check_health()
            kept = Counter(self.truth[number][0] for number in self.alive)
            assert max(kept.values(), default=0) <= 6, "pictures pile up"

    def shoot(self, name, source, now):
        late, glitch, source.glitch = source.state == "late", source.glitch, None
        taken_s = self.time_s - source.delay_s - LAG_S * late
        if taken_s <= source.taken_s:
            # A link keeps its order, so a delay that grows is a gap.
            source.glitch, source.since_s = glitch, self.time_s
            return
        source.taken_s, source.sent = taken_s, source.sent + 1
        source.excused &= late or source.sent < source.clock_since + 4
        taken_s -= LAG_S * (glitch == "old")
        node_skew_s = next(skew_s for at_s, skew_s in self.node_skews if at_s < source.taken_s)
        skew_s = node_skew_s if source.skew_s is None else source.skew_s
        stamp_ns = EPOCH_NS + round((taken_s + skew_s + 0.7 * (glitch == "ahead")) * 1e9)
        stamp_ns = (glitch if isinstance(glitch, int) else stamp_ns) * source.stamped
        if source.state == "black":
            pixels = BLACK
        elif source.state == "frozen" and source.shown is not None:
            pixels = source.shown.copy()
        else:
            pixels, number = SCENE.copy(), next(self.numbers)
            pixels[1, 1] = [*number.to_bytes(3)]
            told = source.stamped and not source.excused
            self.truth[number] = name, taken_s if told else self.time_s
            source.news_s = max(source.news_s, self.truth[number][1])
            source.shown = self.alive[number] = pixels
        if frames := self.sync.add(name, pixels, stamp_ns, now):
            self.check_set(frames)

    def check_set(self, frames):
        assert frames.index == next(self.indices)
        self.set_s = self.time_s
        for name, frame in frames.frames.items():
            number, source = int.from_bytes(frame.pixels[1, 1].tobytes()), self.sources[name]
            assert number in self.truth, "a black frame"
            assert number not in self.used, "a picture is used twice"
            assert self.truth[number][0] == name
            self.used.add(number)
            assert frame.captured_s <= self.time_s, "from the future"
            assert self.time_s - frame.captured_s <= source.max_age_s, "stale by its own date"
            assert frame.captured_s <= self.truth[number][1] + SLACK_S, (
                "older than it is said to be"
            )
            assert frame.captured_s >= source.in_set_s - 1e-6 or not source.in_set_s, "out of order"
            source.in_set_s = frame.captured_s
        for name, source in self.sources.items():
            if source.required and name not in frames.frames:
                assert self.sync.cameras[name].trouble(self.time_s), "left out, and not reported"

    def check_health(self):
        longest_s = max(source.max_age_s for source in self.sources.values())
        for name, source in self.sources.items():
            trouble = self.sync.cameras[name].trouble(self.time_s)
            if self.time_s - source.news_s > source.max_age_s + SLACK_S:
                assert trouble, "blind, and not reported"
            steady_s = self.time_s - source.since_s - 2 * source.period_s - SLACK_S
            if source.state == "well" and steady_s > 0.25 and not source.ambiguous:
                assert trouble is None, "it does not recover"
                silent_s = min(self.time_s - self.set_s, steady_s - 0.25)
                assert silent_s <= longest_s + PATIENCE_S + source.period_s, "silent"
            elif source.state != "well" and steady_s > source.max_age_s:
                hidden = source.state == "late" and (source.excused or not source.stamped)
                assert hidden or trouble is TROUBLES[source.state]

    def note_ambiguity(self, source):
        """A clock that is a little behind the node's cannot be told from a slow link."""
        behind_s = 0 if source.skew_s is None else self.node_skew_s - source.skew_s
        source.ambiguous |= 0 < behind_s <= source.max_age_s / 2

    @rule(which=WHICH, troubles=st.permutations([*TROUBLES]), ticks=TICKS, recovers=st.booleans())
    def camera_fails(self, which, troubles, ticks, recovers):
        for state in [*troubles[:2], *["well"] * recovers]:
            self.camera_changes(which, state, ticks)

    def camera_changes(self, which, state, ticks):
        source = self.source(which)
        source.excused |= state == "late" and source.sent < source.clock_since + 3
        source.state, source.since_s = state, self.time_s
        self.play(ticks + round(LAG_S / TICK_S) * (state == "late"))

    @rule(which=WHICH, glitch=st.sampled_from(["old", *ABSURD_NS]), late=st.booleans())
    def one_stamp_is_wrong(self, which, glitch, late):
        source = self.source(which)
        if late and source.state != "late":
            self.camera_changes(which, "late", 1)
        for wrong in (glitch, "ahead") if source.sent >= source.clock_since + 3 else ():
            source.glitch, source.since_s = wrong, self.time_s
            self.play(source.every * 4 + 8)
            source.glitch = None

    @rule(which=WHICH, ahead_s=JUMPS, back_s=JUMPS, order=st.sampled_from([1, -1]))
    def camera_clock_jumps_both_ways(self, which, ahead_s, back_s, order):
        for by_s in (-back_s, ahead_s)[::order]:
            self.camera_clock_jumps(which, by_s, 14)

    def camera_clock_jumps(self, which, by_s, ticks):
        source = self.source(which)
        # Back by no more than the gap between two frames, a jump cannot be told from a delay.
        gap_s = self.time_s - source.delay_s - source.taken_s + source.period_s
        if by_s < 0 and (source.state in ("dead", "garbled", "late") or -by_s < gap_s + 0.1):
            return
        if source.sent >= source.clock_since + 3:
            source.skew_s = by_s + (self.node_skew_s if source.skew_s is None else source.skew_s)
            source.disturb(self.time_s)
            self.note_ambiguity(source)
            self.play(source.every * 3 + ticks)

    @rule(by_s=st.sampled_from([2, 1e6, -0.2, -2, -1e6]), ticks=TICKS)
    def node_clock_jumps(self, by_s, ticks):
        self.node_skew_s += by_s
        self.node_skews.insert(0, (self.time_s + TICK_S / 2, self.node_skew_s))
        for source in self.sources.values():
            source.disturb(self.time_s)
            self.note_ambiguity(source)
        self.play(ticks)


TestSynchroniser = SyncMachine.TestCase
TestSynchroniser.settings = settings(stateful_step_count=5)
