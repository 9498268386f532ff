"""The executor runs a protocol, one move at a time, as far as its gate allows."""

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    CorrectionOutcome,
    GateKind,
    Joints,
    Mode,
    Motion,
    Phase,
    Resumption,
    Source,
)
from labrobfail_supervisor.execution.arm_commander import ArmCommander, Command
from labrobfail_supervisor.execution.config import FINGER, ExecutorConfig
from labrobfail_supervisor.execution.corrections import (
    Corrector,
    Hand,
    require_safe_to_open,
    restart,
)
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.execution.moves import Dwell, Grip, Inspect, Move, Reach, Tilt
from labrobfail_supervisor.execution.planner import Planner
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.stream import HORIZON_S, Stream
from labrobfail_supervisor.gating.client import GateClient, Output
from labrobfail_supervisor.gating.gate import Clearance
from labrobfail_supervisor.gating.interlock import Demand
from labrobfail_supervisor.protocol.steps import Protocol

TICK_S = 0.02


def is_stale(decided: Now, now_s: float) -> bool:
    return now_s - decided.monotonic_s > HORIZON_S


def _must_wait(safe_stop: Stream, clearance: Clearance) -> bool:
    unpermitted = clearance.motion in (Motion.HOLDING, Motion.STOPPED)
    return clearance.freeze or (safe_stop.needs_permit and unpermitted)


class Executor:
    """Runs protocols. Pass it messages with `receive`, and call `tick` every `TICK_S`.

    `name` must differ between starts. `refusal` is why it last found that it could not go on.
    """

    def __init__(self, name: str, config: ExecutorConfig, hooks: FaultHooks | None = None) -> None:
        self._hooks = hooks
        self.client = GateClient(
            name, GateKind.EXECUTOR, Mode(config.mode), config.permit_timeout_s
        )
        self.gate = self.client.gate
        self.planner = Planner(config)
        self.commander = ArmCommander(config, self.planner.kinematics.joint_names)
        self.corrector = Corrector(config, self.client)
        self.run: ProtocolRun | None = None
        self.refusal: InputError | None = None
        self._out: list[Command | Output] = []
        self._playing: Move | None = None
        self._safe_stop: Stream | None = None

    @property
    def moving(self) -> bool:
        """A motion is being played, or a safe stop is still to be made."""
        return self.commander.stream is not None or self._safe_stop is not None

    def start(self, protocol: Protocol, now: Now) -> str:
        """Begin a run and give its id. Raises InputError, with the reason, if it cannot."""
        self.require_ready(now)
        self.planner.rehearse(protocol, self.commander.measured.copy())
        return self.start_rehearsed(protocol, now)

    def require_ready(self, now: Now) -> None:
        if self.run or self.moving:
            raise InputError("a run is under way; abort it first")
        if self.gate.stop:
            raise InputError(f"the gate is latched: {self.gate.stop.reason}")
        self.commander.require_at_rest(now.monotonic_s)
        if self.commander.partly_closed:
            raise InputError("the gripper holds something; clear it in maintenance mode")

    def start_rehearsed(self, protocol: Protocol, now: Now) -> str:
        """Begin a run that was rehearsed elsewhere, so that the caller could go on ticking."""
        self.require_ready(now)
        self.commander.adopt_measured()
        self.commander.commanded[FINGER] = self.commander.measured[FINGER].clip(
            0.0, self.commander.open_m
        )
        self.run = self._new_run(self.client.begin_run(protocol), protocol)
        self.client.under_way = self.run.run_id, self.run.step.id
        return self.run.run_id

    def _new_run(self, run_id: str, protocol: Protocol) -> ProtocolRun:
        return ProtocolRun(run_id, protocol, self._hooks)

    def abort(self, now: Now) -> None:
        """End the run. The arm brakes, and a vessel being poured turns upright unless frozen."""
        self.client.end_correction(CorrectionOutcome.INTERRUPTED, "the run was aborted", now)
        self._end_run(Phase.ABORTED, now)

    def receive(self, message: object, now: Now) -> None:
        """Take any message on the wire; those that are not for the executor are ignored."""
        order = self.client.receive(message, now)
        if isinstance(message, Joints):
            self.commander.on_joints(message, now.monotonic_s)
        elif self.run and order is Resumption.ABORT:
            self.abort(now)
        elif (run := self.run) and order is Resumption.REDO:
            try:
                if restart(run, self._hand(run), run.step_index).detour:
                    raise InputError("the hand is inside a cabinet")
                run.go_to(run.step_index)
            except InputError as error:
                self.client.refuse_redo(str(error), now)

    def may_still_send(self, decided: Now, now_s: float) -> bool:
        """Return whether a trajectory is still fresh. Ask just before it is sent.

        A process that was frozen in between would send an arm that has long been at rest back
        along its path, perhaps after a stop.
        """
        if not is_stale(decided, now_s):
            return True
        if self.commander.stream:
            self.commander.stream.retract()
        return False

    def note_sent(self, decided: Now, now_s: float) -> list[Command]:
        """Return what to send at once if this process froze while it was sending."""
        return self.commander.override_late_piece(now_s) if is_stale(decided, now_s) else []

    def tick(self, now: Now) -> list[Command | Output]:
        fresh = self.commander.standstill.fresh(now.monotonic_s)
        in_charge = self.commander.stream or (self.run and not self.gate.stop)
        if fresh and in_charge and self.commander.blocked:
            self._yield_to_obstacle(now)
        elif not fresh and self._tilted:
            # Were this only a hold, the vessel would turn upright whenever the joints came back.
            reason = "joint states went stale in mid-pour"
            self.gate.trip(Source.ARM, "stale_joints", reason, now, freeze=True)
        clearance = self.client.update(now, fresh, self.run.step.max_hold_s if self.run else None)
        try:
            if self.commander.stream is None:
                self._choose(clearance, now)
            if self.commander.stream is not None:
                self._play(self.commander.stream, clearance, now)
        except InputError as error:
            self.refusal = error
            self.client.end_correction(CorrectionOutcome.REJECTED, str(error), now)
            self.gate.trip(Source.ARM, "cannot_execute", str(error), now)
        self._publish_state(clearance, now)
        out, self._out = [*self._out, *self.client.take_results()], []
        return out

    @property
    def _tilted(self) -> bool:
        stream = self.commander.stream or self._safe_stop
        pouring = self._playing is None or isinstance(self._playing, Tilt)
        return pouring and stream is not None and not stream.needs_permit

    def _yield_to_obstacle(self, now: Now) -> None:
        self.commander.stream = self._playing = None
        if self.commander.has_jumped(now.monotonic_s):
            # Were the reading wrong, resting where it says would make the arm leap there.
            reason = "joint states put the arm somewhere other than where it was sent"
            self.gate.trip(Source.ARM, "arm_displaced", reason, now, freeze=True)
            return
        reason = "the arm does not follow its trajectory: it may have hit something"
        self.gate.trip(Source.ARM, "collision", reason, now, freeze=True)
        self.commander.adopt_measured()
        self._out += self.commander.rest()

    @property
    def _may_move(self) -> bool:
        return self.run is not None and self.client.cleared and not self.client.withheld

    def _choose(self, clearance: Clearance, now: Now) -> None:
        """With the arm told to rest, decide what it does next."""
        run, at_rest = self.run, self.commander.standstill.at_rest(now.monotonic_s)
        if clearance.motion is Motion.STOPPED:
            self.client.inspection.end()
            if at_rest and self.commander.displaced:
                # Someone has moved the arm by hand, so the planned way back no longer starts here.
                self.commander.adopt_measured()
                self._safe_stop = None
        if clearance.freeze and run is None:
            self._safe_stop = None
        if self._safe_stop and not (_must_wait(self._safe_stop, clearance) or self.client.withheld):
            self.commander.stream, self._safe_stop, self._playing = self._safe_stop, None, None
            return
        if run is None:
            return
        if clearance.motion is not Motion.RUNNING:
            run.rewind()
        offered, named = self.client.correction, self.client.correction_permitted
        if offered and named and at_rest and not self.client.correcting:
            self.corrector.begin(offered, run, self._hand(run), now)
            return
        if not self._may_move:
            return
        if self.corrector.detour:
            self._begin(self.corrector.detour[0], run, aimed=False)
        elif self.client.correcting:
            self.corrector.complete(run, now)
        elif isinstance(run.move, Inspect):
            self._inspect(run, at_rest, now)
        elif not isinstance(run.move, Dwell):
            self._begin(run.move, run, aimed=True)
        elif run.has_dwelt(run.move.duration_s, now.monotonic_s):
            self._advance(run, now)

    def _begin(self, move: Move, run: ProtocolRun, aimed: bool) -> None:
        if isinstance(move, Tilt):
            run.note_tilt()
        elif aimed and isinstance(move, Reach):
            run.note_reach(self.commander.loaded)
        # A vessel stops counting as held before the fingers open, and starts once they have closed.
        if isinstance(move, Grip) and not move.labware:
            hand = self._hand(run)
            require_safe_to_open(hand)
            run.note_grip(move, hand.pose, hand.loaded and bool(run.world.holding))
        self.commander.stream = self.planner.plan(
            move, self.commander.commanded, run if aimed else None
        )
        self._playing = move

    def _inspect(self, run: ProtocolRun, at_rest: bool, now: Now) -> None:
        run.check_hand()
        self._out += self.client.inspection.poll(run.inspection, at_rest, now)
        if self.client.inspection.passed:
            self._advance(run, now)

    def _play(self, stream: Stream, clearance: Clearance, now: Now) -> None:
        move, run = self._playing, self.run
        is_safe_stop = move is None
        stream.braking |= _must_wait(stream, clearance) if is_safe_stop else not self._may_move
        self._out += self.commander.advance(stream, now)
        if stream.finished:
            if run and isinstance(move, Grip) and move.labware:
                run.note_grip(move, self._hand(run).pose, loaded=True)
            if self.corrector.detour and move is self.corrector.detour[0]:
                self.corrector.detour.popleft()
            elif run and move is run.move:
                self._advance(run, now)
        elif stream.halted and (is_safe_stop or isinstance(move, Tilt)):
            self._safe_stop = self.planner.safe_stop(stream)
            self._safe_stop.needs_permit = self.planner.is_slight(stream)
            if run:
                run.rewind()

    def _advance(self, run: ProtocolRun, now: Now) -> None:
        run.advance()
        if run.finished:
            self._end_run(Phase.FINISHED, now)

    def _end_run(self, phase: Phase, now: Now) -> None:
        if self.run:
            self._emit_event(self.run, phase, now)
        self.run = None
        self.client.inspection.end()

    def _hand(self, run: ProtocolRun) -> Hand:
        pose = self.planner.kinematics.pose(self.commander.commanded)
        finger_m, supported = (
            self.commander.measured[FINGER],
            run.world.is_supported(pose, run.step),
        )
        return Hand(pose, float(finger_m), self.commander.loaded, supported)

    def _emit_event(self, run: ProtocolRun, phase: Phase, now: Now) -> None:
        # Ahead of a request made in this tick, which is about this event.
        self._out[:0] = self.client.due_events(
            run.step.id, phase, run.world.holding, run.extra, now
        )

    def _publish_state(self, clearance: Clearance, now: Now) -> None:
        if run := self.run:
            self._emit_event(run, run.move.phase, now)
        to_turn = self._safe_stop and not _must_wait(self._safe_stop, clearance)
        told_to_rest = self.commander.stream is None and not to_turn
        at_rest = told_to_rest and self.commander.standstill.at_rest(now.monotonic_s)
        self._out += self.client.due_states(at_rest, now)
        # A device's calls may take the arm's controller away, so they wait for the safe stop.
        if self.gate.stop and (told_to_rest or clearance.freeze):
            self.client.demand = Demand.STOPPED
        elif clearance.motion is Motion.RUNNING or self.client.correction_permitted:
            self.client.demand = Demand.FREE
        elif told_to_rest:
            self.client.demand = Demand.FREE if self.gate.mode is Mode.SHADOW else Demand.HELD
