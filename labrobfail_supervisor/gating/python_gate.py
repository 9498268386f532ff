"""The logic behind `labrobfail_supervisor.gate`, without ROS or threads."""

import math
from collections import defaultdict
from collections.abc import Collection

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import (
    LONGEST_SAFE_STOP_S,
    CorrectionOutcome,
    GateKind,
    InspectionRequest,
    Phase,
    Resumption,
    Source,
    Stop,
)
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.gating.client import Output
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.correction_budget import Spent, require_within
from labrobfail_supervisor.gating.guard import Guard
from labrobfail_supervisor.gating.interlock import Demand
from labrobfail_supervisor.gating.offset import Offset, combine
from labrobfail_supervisor.protocol.steps import Protocol, Step


class PythonGateCore(Guard):
    """A guard whose executor announces steps, asks for inspections and makes corrections.

    `order` is a redo or an abort that the executor has yet to take. It sets `waiting` while it
    stands by. `actions` are the corrections that it can make. `offset` is their sum in this step.
    It sets `off_target` before it moves the tool for one, because `offset` then no longer says
    where the tool is until that correction has been applied or the step is redone.
    """

    KIND = GateKind.PYTHON

    def __init__(
        self, name: str, config: GuardConfig, protocol: Protocol | None, actions: Collection[str]
    ) -> None:
        super().__init__(name, config)
        self.step: Step | None = None
        self.order: Resumption | None = None
        self.waiting = self.off_target = False
        self.holding, self.offset = "", Offset()
        self._protocol, self._actions = protocol, actions
        self._phase = Phase.ACT
        self._spent = defaultdict[str, Spent](Spent)
        self._started: set[str] = set()
        self._request = InspectionRequest("")
        self._closed_s = math.inf
        self._out: list[Output] = []

    @property
    def may_move(self) -> bool:
        return self._open and not (self.client.withheld or self.order)

    @property
    def inspecting(self) -> bool:
        return self.step is not None and self._phase is Phase.INSPECT

    def begin_step(self, step_id: str, holding: str, now: Now) -> None:
        if not step_id:
            raise InputError("a step needs an id")
        step = self._protocol.step(step_id) if self._protocol else Step(id=step_id)
        if step is None:
            known = [each.id for each in self._protocol.steps] if self._protocol else []
            raise InputError(not_one_of("step", step_id, known))
        if self.step is None:
            self.client.begin_run(self._protocol)
        elif self.step.id != step.id:
            self.offset = Offset()
        self.client.inspection.end()
        self.step, self.holding = step, holding
        self._announce(Phase.APPROACH if step.irreversible else Phase.ACT, now)

    def begin_inspection(self, allow_blind: bool, now: Now) -> None:
        if self.step is None:
            raise InputError("announce a step before asking for an inspection")
        blind = allow_blind and not self.step.irreversible
        timeout_s = self._max_hold_s or 600.0
        self._request = InspectionRequest("", *self.client.under_way, timeout_s, blind)
        self.client.inspection.end()
        self._announce(Phase.INSPECT, now)

    def end_inspection(self) -> bool:
        """Let the step act, and return True, if it has passed with no hold since."""
        if not (self.step and self.client.inspection.passed and self.may_move):
            return False
        self._phase = Phase.ACT
        self.client.inspection.end()
        self._started |= {self.step.id} if self.step.irreversible else set()
        return True

    def end_run(self, phase: Phase, now: Now) -> None:
        self.client.end_correction(CorrectionOutcome.INTERRUPTED, "the run has ended", now)
        self._announce(phase, now)
        self.step, self.offset, self.off_target = None, Offset(), False
        self._spent.clear()
        self._started.clear()

    def begin_correction(self, now: Now) -> Remedy | None:
        """Return the correction to make now, if any. Follow it with `end_correction`."""
        client, offered = self.client, self.client.correction
        ready = client.correction_permitted and self._at_rest(now.monotonic_s)
        if offered is None or client.correcting or not ready:
            return None
        remedy, budget = offered.remedy, self._config.corrections
        spent = self._spent[offered.step_id]
        try:
            if remedy.action not in self._actions:
                raise InputError(f"the executor has no function for '{remedy.action}'")
            require_within(budget, spent, remedy, offered.step_id, self._committed)
        except InputError as error:
            client.end_correction(CorrectionOutcome.REJECTED, str(error), now)
            return None
        spent.attempts += 1
        spent.distance_m += math.hypot(*remedy.translation_m)
        spent.angle_rad += math.hypot(*remedy.rotation_rad)
        client.correcting = True
        return remedy

    def end_correction(self, failure: str, now: Now) -> None:
        if (client := self.client).correcting:
            client.end_correction(
                CorrectionOutcome.REJECTED if failure else CorrectionOutcome.APPLIED, failure, now
            )

    def leave_target(self) -> bool:
        """Note that the tool moves for a correction. It returns True, so as to end a wait."""
        self.off_target = True
        return True

    def apply_tool_correction(self, change: Offset, now: Now) -> None:
        """End the correction with its lasting change, unless a stop has ended it already."""
        correction = self.client.correction
        if not (self.step and correction and self.client.correcting):
            return
        self.offset, self.off_target = combine(self.offset, change), False
        self.end_correction("", now)
        if correction.remedy.action is Action.REGRASP:
            # With `holding` still announced, the supervisor would report the same miss again.
            self.begin_step(self.step.id, "", now)
            self.order = Resumption.REDO

    def tick(self, now: Now) -> list[Output]:
        guarded, inspection = super().tick(now), self.client.inspection
        running = self.may_move and not self.client.correcting
        if not running:
            inspection.invalidate()
        if self.gate.stop or self.order:
            inspection.end()
        elif self.inspecting and running and not inspection.passed:
            self._out += inspection.poll(self._request, self._at_rest(now.monotonic_s), now)
        self._announce(self._phase, now)
        out, self._out = self._out, []
        return [*out, *guarded]

    @property
    def _open(self) -> bool:
        return self.client.cleared and not self.gate.stop

    @property
    def _may_be_tilted(self) -> bool:
        return self.step is not None and self.step.safe_stop == "upright"

    @property
    def _committed(self) -> bool:
        """Whether an irreversible step may have acted: always, except in its first inspection."""
        step = self.step
        if step is None or not step.irreversible:
            return False
        return step.id in self._started or not self.inspecting

    @property
    def _max_hold_s(self) -> float | None:
        if self.step is None or not self._has_run:
            return None
        own = "max_hold_s" in self.step.model_fields_set
        return self.step.max_hold_s if own else self._config.max_hold_s

    def _announce(self, phase: Phase, now: Now) -> None:
        self._phase = phase
        if self.step:
            self._out += self.client.due_events(self.step.id, phase, self.holding, {}, now)

    def _from_supervisor(self, message: object, now: Now) -> None:
        was_stopped = self.gate.stop is not None
        order = self.client.receive(message, now)
        if self.step and order is Resumption.ABORT:
            self.order = order
            self.end_run(Phase.ABORTED, now)
        elif self.step and order is Resumption.REDO and self._committed:
            self.client.refuse_redo(f"that would repeat the irreversible '{self.step.id}'", now)
        elif self.step and order is Resumption.REDO:
            self.order, self.off_target = order, False
        elif self.off_target and isinstance(message, Stop) and was_stopped and not self.gate.stop:
            reason = "cannot continue: a correction may have moved the tool part way; redo or abort"
            self.gate.trip(Source.ARM, "correction_interrupted", reason, now, message.freeze)

    def _demand(self, now_s: float) -> Demand:
        self._closed_s = math.inf if self._open else min(self._closed_s, now_s)
        if self._open or (self.client.demand is Demand.FREE and self._in_safe_stop(now_s)):
            return Demand.FREE
        return Demand.STOPPED if self.gate.stop else Demand.HELD

    def _at_rest(self, now_s: float) -> bool:
        return super()._at_rest(now_s) and not self._in_safe_stop(now_s)

    def _in_safe_stop(self, now_s: float) -> bool:
        """Whether the executor may still be turning a vessel upright, which needs its devices."""
        in_time = 0 <= now_s - self._closed_s < LONGEST_SAFE_STOP_S
        over = self.waiting or self.client.clearance.freeze
        return self._may_be_tilted and in_time and not over
