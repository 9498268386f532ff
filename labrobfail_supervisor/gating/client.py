"""The client through which every kind of gate exchanges messages with the supervisor."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from labrobfail_supervisor.core.clock import JumpDetector, Now
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    GateKind,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Mode,
    Motion,
    Permit,
    Phase,
    Resumption,
    Source,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.gating.gate import Clearance, MotionGate
from labrobfail_supervisor.gating.interlock import Demand
from labrobfail_supervisor.protocol.steps import Protocol

# Each change is sent at once, and then again this often for a supervisor that has restarted.
GATE_STATE_PERIOD_S, STEP_PERIOD_S = 0.1, 0.5
RETRY_S = 0.2
SHADOW_INSPECTION_S = 1.0

Output = StepEvent | GateState | CorrectionResult | InspectionRequest


class GateClient:
    """Feeds a gate from the supervisor's messages, and makes the messages that go back.

    Its owner calls `receive` with each message and `update` in each tick. It sets `correcting` when
    it begins `correction`, and `demand` to the state that the devices are to be in. `withheld` is
    set until their calls have freed them. `under_way` are the ids of the run and its step, if any.
    `name` must differ between starts, as it is part of the ids of runs, stops and requests.
    """

    def __init__(self, name: str, kind: GateKind, mode: Mode, permit_timeout_s: float) -> None:
        self.gate = MotionGate(name, mode, permit_timeout_s)
        self.inspection = InspectionClient(name, self.gate)
        self.clearance = Clearance(Motion.HOLDING, "the gate is starting")
        self.demand, self.withheld = Demand.FREE, False
        self.event, self.under_way = StepEvent(0, "", ""), ("", "")
        self.correction: Correction | None = None
        self.correcting = False
        self._extra = {} if kind is GateKind.EXECUTOR else {"gate": kind.value}
        self._run_ids = (f"{name}-run-{number}" for number in count(1))
        self._jumps = JumpDetector()
        self._seen: deque[str] = deque(maxlen=1024)
        self._results: list[CorrectionResult] = []
        self._state: GateState | None = None
        self._event_sent_s = self._state_sent_s = 0.0
        self._was_frozen = False

    @property
    def correction_permitted(self) -> bool:
        """Whether the permit names `correction`."""
        offered = self.correction
        return offered is not None and offered.correction_id == self.clearance.correction_id

    @property
    def cleared(self) -> bool:
        """Whether the last `update` allowed the correction that has begun, or else the run."""
        running = self.clearance.motion is Motion.RUNNING
        return self.correction_permitted if self.correcting else running

    def receive(self, message: object, now: Now) -> Resumption | None:
        """Take any message. Return an operator's order to abort the run or to redo its step."""
        match message:
            case Permit():
                self.gate.on_permit(message, now)
            case Correction() if message.correction_id not in self._seen:
                self._on_correction(message, now)
            case InspectionAnswer():
                self.inspection.on_answer(message, now.monotonic_s)
            case Stop(resumption=order):
                released, self._was_frozen = self.gate.on_stop(message), message.freeze
                aborts_run = order is Resumption.ABORT and message.run_id == self.under_way[0]
                if aborts_run or (released and order is not Resumption.CONTINUE):
                    return order
        return None

    def refuse_redo(self, reason: str, now: Now) -> None:
        """Latch again, because the redo that `receive` has just returned cannot be done."""
        self.gate.trip(Source.ARM, "redo_refused", f"cannot redo: {reason}", now, self._was_frozen)

    def update(self, now: Now, joints_fresh: bool, max_hold_s: float | None) -> Clearance:
        """Ask the gate, and drop any inspection or correction that no longer counts."""
        before, self.clearance = self.clearance, self.gate.update(now, joints_fresh, max_hold_s)
        motion = self.clearance.motion
        if motion is Motion.RUNNING and before.motion is not Motion.RUNNING:
            # The permit may be a new supervisor's, which must know what the hand holds.
            self._event_sent_s = -math.inf
        if self._jumps.jumped(now) or motion is not Motion.RUNNING:
            self.inspection.invalidate()
        if (waiting := self.correction) and not self.correcting:
            if not self.under_way[0] or (waiting.run_id, waiting.step_id) != self.under_way:
                reason = "it names a run or step that is not under way"
                self.end_correction(CorrectionOutcome.REJECTED, reason, now)
            elif now.stamp_ns > waiting.expires_ns:
                self.end_correction(CorrectionOutcome.REJECTED, "it has expired", now)
        if motion is Motion.STOPPED:
            self.end_correction(CorrectionOutcome.INTERRUPTED, "a stop is latched", now)
        elif motion is Motion.RUNNING and self.correcting:
            reason = "the supervisor withdrew a correction that was half done"
            self.gate.trip(Source.GATE, "correction_withdrawn", reason, now)
        return self.clearance

    def begin_run(self, protocol: Protocol | None) -> str:
        """Start the step events of a new run, and return its id."""
        protocol_yaml = protocol.model_dump_json(exclude_unset=True) if protocol else ""
        self.event = StepEvent(0, next(self._run_ids), "", protocol_yaml=protocol_yaml)
        return self.event.run_id

    def due_events(
        self, step_id: str, phase: Phase, holding: str, extra: Mapping[str, str], now: Now
    ) -> list[StepEvent]:
        """Return the step event, if it has changed or is due again. `event` is the latest."""
        phase = Phase.CORRECT if self.correcting else phase
        event = replace(self.event, step_id=step_id, phase=phase, holding=holding, extra=extra)
        self.under_way = ("", "") if event.ends_run else (event.run_id, step_id)
        if event != self.event:
            self.event = replace(event, stamp_ns=now.stamp_ns, sequence=event.sequence + 1)
        elif now.monotonic_s - self._event_sent_s < STEP_PERIOD_S:
            return []
        self._event_sent_s = now.monotonic_s
        return [self.event]

    def due_states(self, at_rest: bool, now: Now, safe_stop: bool = False) -> list[GateState]:
        """Return the gate's state, if it has changed or is due again."""
        stop, mode, where = self.gate.stop, self.gate.mode, self.under_way
        shown = Clearance(Motion.STOPPED, stop.reason) if stop else self.clearance
        left_s = self.gate.stops_in_s if shown.motion is Motion.HOLDING else None
        extra = self._extra | ({} if left_s is None else {"stops_in_s": str(int(left_s))})
        extra |= {"safe_stop": "upright"} if safe_stop else {}
        state = GateState(0, shown.motion, mode, shown.reason, at_rest, stop, *where, extra)
        if state == self._state and now.monotonic_s - self._state_sent_s < GATE_STATE_PERIOD_S:
            return []
        self._state, self._state_sent_s = state, now.monotonic_s
        return [replace(state, stamp_ns=now.stamp_ns)]

    def end_correction(self, outcome: CorrectionOutcome, reason: str, now: Now) -> None:
        """Report what came of the correction, if there is one."""
        if self.correction is not None:
            self._report(self.correction, outcome, reason, now)
        if self.correcting:
            # The step is inspected anew, and the wait for an approval is not held against that.
            self.inspection.end()
        self.correction, self.correcting = None, False

    def take_results(self) -> list[CorrectionResult]:
        results, self._results = self._results, []
        return results

    def _on_correction(self, correction: Correction, now: Now) -> None:
        self._seen.append(correction.correction_id)
        if self.correcting:
            self._report(
                correction, CorrectionOutcome.REJECTED, "another correction is running", now
            )
        else:
            self.end_correction(CorrectionOutcome.REJECTED, "a newer correction came", now)
            self.correction = correction

    def _report(
        self, correction: Correction, outcome: CorrectionOutcome, reason: str, now: Now
    ) -> None:
        names = (correction.correction_id, correction.run_id, correction.step_id)
        extra = {"action": str(correction.remedy.action), "text": correction.remedy.wording}
        self._results.append(CorrectionResult(now.stamp_ns, *names, outcome, reason, extra))


class InspectionClient:
    """Asks the supervisor for an inspection. Only the answer to the one open request counts."""

    def __init__(self, name: str, gate: MotionGate) -> None:
        self._gate = gate
        self._ids = (f"{name}-look-{number}" for number in count(1))
        self._open_id: str | None = None
        self._answer: InspectionAnswer | None = None
        self.end()

    def invalidate(self) -> None:
        """Forget the open request and its answer, so that the inspection is asked for again."""
        self._open_id, self._answer, self.passed = None, None, False

    def end(self) -> None:
        """End the inspection, and its timeout with it."""
        self.invalidate()
        self._arrived_s, self._ask_after_s = math.inf, -math.inf
        self._last_reason = "no answer came"

    def poll(self, wanted: InspectionRequest, at_rest: bool, now: Now) -> list[InspectionRequest]:
        """Set `passed`. Until it is true, return a new request whenever one is due."""
        self._arrived_s = min(self._arrived_s, now.monotonic_s)
        waited_s, self.passed = now.monotonic_s - self._arrived_s, False
        shadow = self._gate.mode is Mode.SHADOW and waited_s > SHADOW_INSPECTION_S
        if shadow or (self._answer and self._answer.state is State.OK):
            self.end()
            self.passed = True
        elif waited_s > wanted.timeout_s:
            reason = f"step '{wanted.step_id}' did not pass inspection: {self._last_reason}"
            self._gate.trip(Source.GATE, "inspection_timeout", reason, now)
        elif at_rest and self._open_id is None and now.monotonic_s >= self._ask_after_s:
            self._open_id, self._answer = next(self._ids), None
            return [replace(wanted, request_id=self._open_id)]
        return []

    def on_answer(self, answer: InspectionAnswer, now_s: float) -> None:
        if answer.request_id == self._open_id:
            self._answer, self._last_reason = answer, answer.reason
            self._open_id, self._ask_after_s = None, now_s + RETRY_S
