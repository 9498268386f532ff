"""The response table as the responder carries it out.

The oracle is "Responses" and "After a stop" in docs/safety.md, and rules 3, 8 and 10.
"""

from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from itertools import count

import pytest
from builders import at
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    GateState,
    Joints,
    Mode,
    Motion,
    Resumption,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.supervision.arm_monitor import StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.decision import Role, decide
from labrobfail_supervisor.supervision.detector_runner import DetectorReport
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.responder import Responder

VALID_S, DEADLINE_S = 3.0, 2.0
STEPS = {"carry": Step(id="carry"), "pour": Step(id="pour", skill="pour")}
KINDS = st.sampled_from([FailureType.OBJECT_SLIPPAGE] * 3 + [FailureType.POSE_CONTROL_ERROR])
ENDS = st.sampled_from(["stop", "wait", *CorrectionOutcome, None])
RARELY = st.sampled_from([False] * 5 + [True])


def refused_if(condition):
    return pytest.raises(RefusedError) if condition else nullcontext()


class ResponseMachine(RuleBasedStateMachine):
    """`stage`, `flying` and `waiting` are what the rules ask for; `told` is what was published."""

    @initialize(
        attempts=st.sampled_from([1, 2, 0]),
        approval=st.booleans(),
        shadow=RARELY,
        step=st.sampled_from([*STEPS]),
    )
    def start(self, attempts, approval, shadow, step):
        limits = {"attempts": attempts, "approval": approval, "deadline_s": DEADLINE_S}
        cameras, detectors = {"front": {"topic": "front"}}, {"rules": {}}
        config = SupervisorConfig(cameras=cameras, detectors=detectors, corrections=limits)
        self.progress = Progress(Protocol(name="p", steps=[*STEPS.values()]))
        self.responder, self.runs, self.time_s = Responder("s", config, self.progress), count(), 0.0
        self.attempts, self.approval, self.shadow = attempts, approval, shadow
        self.stage = self.told = self.flying = self.waiting = self.last_failure = None
        self.maintenance = self.frozen = self.aborted = self.catastrophic = self.calls_due = False
        self.tried, self.overrides, self.sent, self.due = Counter(), {}, [], []
        self.causes, self.cleared, self.reported = set(), set(), set()
        self.settled_s = self.reset_s = -1.0
        self.where = ("", "")
        self.run_goes_on("new run")
        self.run_goes_on(step)

    @property
    def now(self):
        return at(self.time_s)

    def latch(self, freeze=False, catastrophic=False):
        self.stage, self.flying, self.waiting = "latched", None, None
        self.frozen |= freeze
        self.catastrophic |= catastrophic
        self.calls_due |= freeze or catastrophic

    def send_correction(self, expected):
        self.due.append(expected)
        self.flying = self.time_s

    def tick(self, seconds=1 / 16):
        responder, self.time_s = self.responder, self.time_s + seconds
        mode = Mode.SHADOW if self.shadow else Mode.ENFORCE
        motion = Motion.STOPPED if self.stage else Motion.RUNNING
        responder.on_gate_state(GateState(0, motion, mode, at_rest=True), self.now)
        responder.arm.standstill.add(Joints(0, {"joint": 0.0}), self.time_s)
        out = responder.tick(self.now)
        if self.flying is not None and self.time_s - self.flying > DEADLINE_S:
            self.latch()
        if self.waiting and self.waiting[0] != self.where[0]:
            self.waiting = None
        assert not any(isinstance(message, Stop) for message in out[1:])
        self.told = out[0] if out and isinstance(out[0], Stop) else self.told
        corrections = [message for message in out if isinstance(message, Correction)]
        assert [(c.run_id, c.step_id, c.attempt) for c in corrections] == self.due
        assert all(0 < c.expires_ns - c.stamp_ns <= VALID_S * 1e9 for c in corrections)
        called = any(isinstance(message, StopCalls) for message in out)
        # They wait for a safe stop, which is over once the arm is seen at rest.
        may_call = self.frozen or (self.catastrophic and self.told.confirmed)
        assert may_call if called else not (may_call and self.calls_due)
        self.calls_due &= bool(self.stage) and not called
        self.sent, self.due = self.sent + corrections, []
        self.check_what_was_published()

    def check_what_was_published(self):
        told, responder = self.told, self.responder
        assert (told.stage if told else "released") == (self.stage or "released")
        if self.stage:
            assert told.freeze == self.frozen
            assert told.severity == ("catastrophic" if self.catastrophic else "critical")
            assert (told.resumption == "abort") == self.aborted
        assert bool(responder.stops.acting) == bool(self.stage)
        assert responder.corrections.running == (None if self.flying is None else self.sent[-1])
        assert bool(responder.corrections.proposal) == bool(self.waiting)
        assert len({correction.correction_id for correction in self.sent}) == len(self.sent)

    def response_to(self, verdict, evidence_s, advisory):
        key, where = (verdict.failure_type, verdict.severity), (verdict.run_id, verdict.step_id)
        old_news = evidence_s < self.reset_s and key in self.cleared
        if advisory or old_news or self.time_s < self.overrides.get(key, 0):
            return "alert"
        if verdict.severity == "recoverable":
            busy = self.stage or self.waiting or self.flying is not None
            if busy or where != self.where or evidence_s <= self.settled_s:
                return "alert"
            can = verdict.remedy and where[0] and self.tried[where] < self.attempts
            return "correct" if can else "stop"
        return {"minor": "alert", "catastrophic": "emergency_stop"}.get(verdict.severity, "stop")

    @rule(
        severity=st.sampled_from([*Severity, Severity.CRITICAL, None]),
        kind=KINDS,
        age_s=st.sampled_from([0, 0, 1]),
        advisory=RARELY,
        remedy=st.booleans(),
        past_step=RARELY,
    )
    def failure(self, severity, kind, age_s=0, advisory=False, remedy=True, past_step=False):
        where = (self.where[0], "earlier") if past_step else self.where
        fields = {"remedy": Remedy(Action.SHIFT) if remedy else None, "detector": "eye"}
        fields |= {"run_id": where[0], "step_id": where[1]}
        verdict = Verdict(State.FAILURE, 1.0, kind, severity, **fields)
        wanted = self.response_to(verdict, self.time_s - age_s, advisory)
        finding = DetectorReport(verdict, self.time_s - age_s, True, "")
        role = Role.ADVISORY if advisory else Role.REQUIRED
        fired = decide(verdict, replace(self.responder.situation(finding, self.now), role=role))
        assert self.responder.carry_out(finding, fired, self.now).response == wanted
        if wanted == "correct" and not self.shadow:
            self.tried[where] += 1
            if self.approval:
                self.waiting = (*where, self.tried[where])
            else:
                self.send_correction((*where, self.tried[where]))
        elif wanted != "alert" and not self.shadow:
            self.causes.add((kind, severity))
            self.last_failure, grave = verdict, wanted == "emergency_stop"
            # The same alarm in the next frame is no new cause, or nobody could acknowledge it.
            if wanted not in self.reported:
                self.latch(freeze=grave and self.where[1] == "carry", catastrophic=grave)
            self.reported.add(wanted)
        self.tick()

    @precondition(lambda self: not self.stage)
    @rule(times=st.integers(0, 2), end=ENDS)
    def the_step_misses(self, times, end):
        for ending in [CorrectionOutcome.APPLIED] * times + [end]:
            self.failure(Severity.RECOVERABLE, FailureType.POSE_CONTROL_ERROR)
            for wrong_id in (True, False) if ending and self.waiting else ():
                self.operator_decides(True, wrong_id)
            for stale in (True, False) if ending in list(CorrectionOutcome) and self.sent else ():
                self.result_arrives(ending, stale)
            self.failure(Severity.RECOVERABLE, FailureType.POSE_CONTROL_ERROR, age_s=1 / 8)
        if end == "wait":
            self.run_goes_on(end)
        elif end == "stop":
            self.operator_steps_in(end)
            self.failure(Severity.CATASTROPHIC, FailureType.OBJECT_SLIPPAGE)

    @precondition(lambda self: self.last_failure)
    @rule(age_s=st.sampled_from([0, 1]), graver=RARELY)
    def the_failure_is_seen_again(self, age_s, graver):
        last = self.last_failure
        self.failure(Severity.CATASTROPHIC if graver else last.severity, last.failure_type, age_s)

    @precondition(lambda self: self.sent)
    @rule(outcome=st.sampled_from(CorrectionOutcome), stale=st.booleans())
    def result_arrives(self, outcome, stale):
        name = "another" if stale else self.sent[-1].correction_id
        self.responder.on_result(CorrectionResult(0, name, *self.where, outcome), self.now)
        if self.flying is not None and not stale:
            self.flying, self.settled_s = None, self.time_s
            if outcome is not CorrectionOutcome.APPLIED:
                self.latch()
        self.tick()

    @precondition(lambda self: self.waiting or self.sent)
    @rule(approved=st.booleans(), wrong_id=st.booleans())
    def operator_decides(self, approved, wrong_id):
        proposal = self.responder.corrections.proposal
        name = proposal.correction_id if proposal and not wrong_id else "another"
        with refused_if(wrong_id or not self.waiting):
            self.responder.decide_proposal("me", name, approved, "", self.now)
            waiting, self.waiting = self.waiting, None
            self.send_correction(waiting) if approved else self.latch()
        self.tick()

    @rule(change=st.sampled_from(["carry", "pour", "new run", "end", "wait", "wait"]))
    def run_goes_on(self, change):
        if change in STEPS and self.where[0]:
            self.where = self.where[0], change
        elif change in ("new run", "end"):
            self.where = ("", "") if change == "end" else (f"run{next(self.runs)}", "carry")
        self.progress.events.clear()
        if self.where[0]:
            self.progress.on_event(StepEvent(0, *self.where))
        for _ in range(9 if change == "wait" else 1):
            self.tick(0.25)

    @rule(act=st.sampled_from(["e-stop", "stop", "abort", "maintenance", "enforce", "enforce"]))
    def operator_steps_in(self, act):
        if act == "abort":
            self.resume(Resumption.ABORT)
        elif act in ("e-stop", "stop"):
            self.responder.stops.request("me", "", act == "stop", self.now)
            self.latch(freeze=act == "e-stop")
        else:
            self.responder.set_maintenance("me", act == "maintenance", self.now)
            if not self.maintenance:
                self.latch() if act == "maintenance" else self.overrides.clear()
            self.maintenance = act == "maintenance"
        self.tick()

    @precondition(lambda self: self.stage)
    @rule(
        acts=st.sampled_from(
            ["ack reset resume"] * 3 + ["ack reset", "ack resume", "reset resume"]
        ),
        persists=st.sampled_from(["", "", "failure", "failure", "blind"]),
        override=st.sampled_from([(0, "")] * 3 + [(2, "why")] * 3 + [(2, ""), (9 * 3600, "why")]),
        resumption=st.sampled_from(Resumption),
    )
    def operator_clears(self, acts, persists, override, resumption):
        if "ack" in acts:
            self.responder.stops.latch.acknowledge("me")
            self.stage = "reset" if self.stage == "reset" else "acknowledged"
        if "reset" in acts:
            self.reset(persists, *override)
        if "resume" in acts:
            self.resume(resumption)
        self.tick()

    @precondition(lambda self: self.stage)
    @rule(override=st.booleans())
    def operator_gets_going(self, override):
        if self.maintenance:
            self.operator_clears("ack reset resume", "", (0, ""), Resumption.CONTINUE)
            self.operator_steps_in("enforce")
        persists, terms = ("failure", (2, "why")) if override else ("", (0, ""))
        self.operator_clears("ack reset resume", persists, terms, Resumption.CONTINUE)

    @precondition(lambda self: not self.shadow)
    @rule(
        severity=st.sampled_from([Severity.CRITICAL, Severity.CATASTROPHIC]),
        then=st.sampled_from(["lasts", "worsens", "expires", "is ended"]),
    )
    def a_failure_is_overridden(self, severity, then):
        self.failure(severity, FailureType.OBJECT_SLIPPAGE)
        if self.stage:
            self.operator_gets_going(override=True)
        if then == "expires":
            self.run_goes_on("wait")
        elif then == "is ended":
            self.operator_steps_in("enforce")
        self.the_failure_is_seen_again(0, graver=then == "worsens")

    def reset(self, persists, override_s, reason):
        seen = [self.last_failure] if persists == "failure" and self.last_failure else []
        keys = [(verdict.failure_type, verdict.severity) for verdict in seen]
        keys = [key for key in keys if self.time_s >= self.overrides.get(key, 0)]
        blind = ["no camera"] * (persists == "blind")
        unfit = not reason or override_s > 8 * 3600 if override_s else keys or blind
        with refused_if(self.stage == "latched" or unfit):
            self.responder.reset("me", reason, override_s, seen, blind, self.now)
            self.stage, self.reset_s, self.reported = "reset", self.time_s, set()
            self.cleared, self.causes = self.causes, set()
            self.overrides |= dict.fromkeys(keys, self.time_s + override_s)

    def resume(self, resumption):
        may, abort = self.stage == "reset" and not self.maintenance, resumption == "abort"
        with refused_if(not (may or abort)):
            self.responder.resume("me", resumption, self.now)
        self.aborted |= abort
        if may:
            assert (self.responder.stops.latch.latest.resumption == "abort") == self.aborted
            self.stage, self.settled_s = None, self.time_s
            self.frozen = self.aborted = self.catastrophic = False
        elif abort and not self.stage:
            self.latch()


TestResponses = ResponseMachine.TestCase
TestResponses.settings = settings(stateful_step_count=20)
