"""The gate and two supervisors' latches, over a wire that loses, repeats, delays and reorders.

The oracle is rules 1, 3 and 10 of docs/safety.md, and the meaning of `covers` in Stop.msg.
"""

from dataclasses import dataclass, field, replace
from itertools import count

import pytest
from builders import at
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from labrobfail_supervisor.core.signals import (
    Mode,
    Motion,
    Permit,
    Resumption,
    Source,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import Latch, RefusedError

# Times are in 64ths of a second, which floats hold exactly.
TIMEOUT, STALL, MAX_HOLD = 16, 32, 64
ACTS = ("acknowledge", "reset", "release")
GAPS = st.sampled_from([TIMEOUT, 1, STALL + 1, MAX_HOLD])
WHO = st.sampled_from("aab")
FATES = st.sampled_from(["prompt", "prompt", "late", "twice", "lost"])


@dataclass
class Supervisor:
    """Its latch, and what the rules say that it holds. `done` counts the acts since a cause."""

    latch: Latch = field(default_factory=Latch)
    causes: set = field(default_factory=set)
    ended: set = field(default_factory=set)
    done: int = 0
    freeze: bool = False
    rank: int = 0

    def copy(self):
        latch = Latch(self.latch.latest, self.latch.released)
        return replace(self, latch=latch, causes={*self.causes}, ended={*self.ended})

    def trip(self, stop):
        self.latch.trip(stop)
        if stop.stop_id not in self.causes | self.ended:
            self.causes |= {stop.stop_id, *stop.covers} - self.ended
            self.done, self.freeze = 0, self.freeze or stop.freeze
            self.rank = max(self.rank, stop.severity.rank)
        self.check()

    def act(self, act, persists=False):
        do = {
            "acknowledge": lambda: self.latch.acknowledge("me"),
            "reset": lambda: self.latch.reset("me", ["smoke"] * persists),
            "release": lambda: self.latch.release("me", Resumption.CONTINUE),
        }[act]
        if not self.causes or self.done < ACTS.index(act) or (act == "reset" and persists):
            with pytest.raises(RefusedError):
                do()
            return
        do()
        self.done = max(self.done, ACTS.index(act) + 1)
        if act == "release":
            self.ended |= self.causes
            self.causes, self.done, self.freeze, self.rank = set(), 0, False, 0
        self.check()

    def check(self):
        stop, latest = self.latch.stop, self.latch.latest
        assert bool(stop) == bool(self.causes)
        assert not latest or set(latest.covers) - self.ended == self.causes
        if stop:
            assert (
                stop.stage
                is [StopStage.LATCHED, StopStage.ACKNOWLEDGED, StopStage.RESET][self.done]
            )
            assert (stop.freeze, stop.severity.rank) == (self.freeze, self.rank)


class GateMachine(RuleBasedStateMachine):
    @initialize(mode=st.sampled_from([Mode.ENFORCE] * 3 + [Mode.SHADOW]))
    def start(self, mode):
        self.shadow, self.ids, self.time = mode is Mode.SHADOW, count(), 0
        self.supervisors = {"a": Supervisor(), "b": Supervisor()}
        self.stored = {"a": Supervisor(), "b": Supervisor()}
        self.wire, self.standing, self.frozen = [], set(), False
        self.start_gate(mode)

    def start_gate(self, mode):
        self.gate = MotionGate(f"gate{next(self.ids)}", mode, TIMEOUT / 64)
        self.permits, self.lifted = {}, set()
        self.held_since = self.ticked = None

    def send(self, to, message, fate):
        if message and fate in ("late", "twice"):
            self.wire.append((to, message))
        if message and fate in ("prompt", "twice"):
            self.deliver(to, message)

    def deliver(self, to, message):
        if to != "gate":
            self.supervisors[to].trip(message)
        elif isinstance(message, Permit):
            self.gate.on_permit(message, at(self.time / 64))
            self.permits[message.sender] = message, self.time
        else:
            was_stopped, released = bool(self.standing), self.gate.on_stop(message)
            names = {message.stop_id or self.gate.stop.stop_id, *message.covers} - self.lifted
            if message.stage is StopStage.RELEASED:
                self.lifted |= names
                self.standing -= names
                self.frozen &= bool(self.standing)
            elif names and (not self.shadow or message.source in (Source.OPERATOR, Source.ARM)):
                self.standing |= names
                self.frozen |= message.freeze
            assert released == (was_stopped and not self.standing)
            assert bool(self.gate.stop) == bool(self.standing)

    def note_own_stop(self, freeze):
        assert self.gate.stop
        self.standing.add(self.gate.stop.stop_id)
        self.frozen |= freeze

    def tick(self, joints=True, in_run=True):
        clearance = self.gate.update(at(self.time / 64), joints, MAX_HOLD / 64 if in_run else None)
        if self.ticked is not None and self.time - self.ticked > STALL:
            self.permits = {}
        self.ticked = self.time
        fresh = [permit for permit, time in self.permits.values() if self.time - time <= TIMEOUT]
        permit = fresh[0] if len(fresh) == 1 and joints and not self.shadow else Permit(0, False)
        free = permit.allowed or (self.shadow and joints)
        if free or self.standing or not in_run:
            self.held_since = None
        elif self.held_since is None:
            self.held_since = self.time
        elif self.time - self.held_since > MAX_HOLD and not self.shadow:
            self.note_own_stop(freeze=not joints)
            assert self.gate.stop.rule == "hold_timeout"
        if self.standing:
            wanted = Motion.STOPPED, ""
        elif permit.correction_id:
            wanted = Motion.CORRECTING, permit.correction_id
        else:
            wanted = Motion.RUNNING if free else Motion.HOLDING, ""
        assert (clearance.motion, clearance.correction_id) == wanted
        assert clearance.freeze == (self.frozen or not joints)
        return clearance.motion

    @rule(
        unlatched=st.booleans(),
        gaps=st.lists(GAPS, min_size=2, max_size=4),
        senders=st.sampled_from(["a", "a", "b", "ab", ""]),
        says=st.sampled_from([(True, ""), (True, ""), (False, ""), (False, "c1")]),
        fate=FATES,
        joints=st.sampled_from([True, True, True, False]),
        in_run=st.sampled_from([True, True, False]),
    )
    def time_passes(self, unlatched, gaps, senders, says, fate, joints, in_run):
        """Permits come at first, and again as the gate wakes from a stall."""
        if unlatched:
            self.a_person_can_always_get_going_again()
        for gap in [0, *gaps]:
            self.time += gap
            for sender in senders if gap == 0 or gap > STALL else ():
                self.send("gate", Permit(0, says[0], "", says[1], sender, Mode.SHADOW), fate)
            self.tick(joints, in_run)

    @rule(
        who=WHO,
        source=st.sampled_from([Source.OPERATOR, Source.SUPERVISOR]),
        severity=st.sampled_from([Severity.CRITICAL, Severity.CATASTROPHIC]),
        freeze=st.booleans(),
        fate=FATES,
    )
    def supervisor_stops(self, who, source, severity, freeze, fate):
        stop = Stop(0, f"{who}{next(self.ids)}", source, "rule", "why", severity, freeze=freeze)
        self.supervisors[who].trip(stop)
        self.announce(who, fate)

    @rule(freeze=st.booleans(), by_hand=st.booleans())
    def gate_stops(self, freeze, by_hand):
        if by_hand:
            self.deliver("gate", Stop(0, "", Source.OPERATOR, "rule", "why", freeze=freeze))
        else:
            self.gate.trip(Source.ARM, "collision", "why", at(self.time / 64), freeze)
            self.note_own_stop(freeze)
        self.tick()

    @rule(who=WHO, fate=FATES)
    def announce(self, who, fate):
        self.send("gate", self.supervisors[who].latch.latest, fate)
        self.tick()

    @rule(who=WHO, fate=FATES)
    def gate_reports(self, who, fate):
        self.send(who, self.gate.stop, fate)

    @rule(
        who=WHO,
        acts=st.sampled_from([ACTS, ACTS, ACTS[:2], ACTS[::2], ACTS[1:], ACTS[2:]]),
        persists=st.sampled_from([False, False, False, True]),
        fates=st.tuples(FATES, FATES, FATES),
        then=st.sampled_from(["supervisor crashes", "gate restarts", "wire drains", ""]),
    )
    def operator_acts(self, who, acts, persists, fates, then):
        if then and not self.supervisors[who].causes:
            self.supervisor_stops(who, Source.OPERATOR, Severity.CRITICAL, False, "twice")
        self.stored[who] = self.supervisors[who].copy()
        for too_early in ACTS[self.supervisors[who].done + 1 :]:
            self.supervisors[who].act(too_early)
        for act, fate in zip(acts, fates, strict=False):
            self.supervisors[who].act(act, persists)
            self.announce(who, fate)
        if then == "supervisor crashes":
            self.supervisor_crashes(who, "behind", "prompt")
        elif then == "gate restarts":
            self.gate_comes_back(crashed=False)
        while then and self.wire:
            self.late_message_arrives(-1)

    @precondition(lambda self: self.wire)
    @rule(which=st.integers(0, 7))
    def late_message_arrives(self, which):
        self.deliver(*self.wire.pop(which % len(self.wire)))
        self.tick()

    @rule(who=WHO, store=st.sampled_from(["behind", "whole", "lost"]), fate=FATES)
    def supervisor_crashes(self, who, store, fate):
        """A stop is published first and stored afterwards, so the store may be behind."""
        left = {"behind": self.stored[who], "whole": self.supervisors[who], "lost": Supervisor()}
        self.supervisors[who] = left[store].copy()
        self.supervisor_stops(who, Source.SUPERVISOR, Severity.CRITICAL, False, fate)

    @rule(crashed=st.booleans())
    def gate_comes_back(self, crashed):
        stored = self.gate.stop
        self.start_gate(self.gate.mode)
        self.gate.restore(stored, "it crashed" * crashed, at(self.time / 64))
        if crashed and (stored or not self.shadow):
            assert self.gate.stop.stop_id not in self.standing
            self.note_own_stop(freeze=False)
        assert not stored or self.gate.stop.severity.rank >= stored.severity.rank
        self.tick()

    @rule(freeze=st.booleans())
    def gate_is_down_for_a_release(self, freeze):
        """It comes back with its old stop, and hears only of the next one."""
        self.supervisor_stops("a", Source.OPERATOR, Severity.CRITICAL, freeze, "prompt")
        self.operator_acts("a", ACTS, False, ["lost"] * 3, "")
        self.supervisor_stops("a", Source.OPERATOR, Severity.CRITICAL, False, "prompt")
        self.gate_comes_back(crashed=False)

    @rule(who=WHO)
    def supervisor_dies_before_it_stores_a_release(self, who):
        self.operator_acts(who, ACTS, False, ["prompt"] * 3, "supervisor crashes")

    @rule()
    def a_person_can_always_get_going_again(self):
        """A second round is for stops that the gate could show only once the first was lifted."""
        supervisor = self.supervisors["a"]
        for _ in range(2):
            self.gate_reports("a", "prompt")
            for act in ACTS:
                supervisor.act(act)
            for _ in range(len(self.standing) + 1):
                self.send("gate", supervisor.latch.latest, "prompt")
                self.gate_reports("a", "prompt")
        self.time += TIMEOUT + 1
        self.tick(in_run=False)
        self.deliver("gate", Permit(0, True, sender="a"))
        assert self.tick() is Motion.RUNNING


TestGate = GateMachine.TestCase
TestGate.settings = settings(stateful_step_count=15)
