"""An executor that takes its motion from a policy, with the usual gate and corrections."""

import numpy as np

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Motion, Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.moves import Follow, Inspect, Move
from labrobfail_supervisor.execution.panda import FINGER, OPEN_M, tip_pose
from labrobfail_supervisor.execution.policy.chunk import Chunk
from labrobfail_supervisor.execution.policy.halts import Halt, PolicyFailure
from labrobfail_supervisor.execution.policy.inference import Inference, Question
from labrobfail_supervisor.execution.policy.offset import Offset
from labrobfail_supervisor.execution.policy.progress import UPRIGHT_RAD
from labrobfail_supervisor.execution.policy.run import PolicyRun, Posture
from labrobfail_supervisor.execution.policy.step_tracker import GraspDetector, StepTracker
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.stream import JointPath, Stream
from labrobfail_supervisor.gating.gate import Clearance
from labrobfail_supervisor.protocol.steps import Protocol

LOOK_AHEAD_S = 3.0
WAY_BACK_RAD = 0.05
TILTED_WAIT_S = 1.0
_CHUNK = Follow(Phase.ACT)


class PolicyExecutor(Executor):
    """Takes its motion from `inference`. If that takes time, the arm rests between chunks."""

    run: PolicyRun | None

    def __init__(self, name: str, config: ExecutorConfig, inference: Inference) -> None:
        if config.arm.model:
            raise InputError("a policy can drive only the Panda, so leave out arm.model")
        super().__init__(name, config)
        self._inference, self._timeout_s, self._now_s = inference, config.policy.timeout_s, 0.0

    def _new_run(self, run_id: str, protocol: Protocol) -> ProtocolRun:
        self._inference.begin(protocol)
        run = PolicyRun(run_id, protocol)
        self._tracker, self._moves = StepTracker(run), run.moves
        self._grasp, self._offset = GraspDetector(), Offset(self.planner.kinematics)
        self._chunk: Chunk | None = None
        self._halt: Halt | None = None
        self._places = np.zeros(1)
        self._way_back: list[tuple[float, Array]] = []
        self._covered = self._covers = 0
        self._interrupted = self._asking = False
        self._rested, self._played_s = True, 0.0
        return run

    @property
    def _tilted(self) -> bool:
        return bool(self.run and self._way_back[1:]) or super()._tilted

    def _choose(self, clearance: Clearance, now: Now) -> None:
        has_run, self._now_s = bool(self.client.event.run_id), now.monotonic_s
        if has_run and (not self._may_move or self.client.correcting):
            waits = self.run and isinstance(self.run.move, Inspect) and not self._way_back[1:]
            if not waits or self.client.correcting or clearance.motion is Motion.STOPPED:
                self._interrupt()
        super()._choose(clearance, now)

    def _interrupt(self) -> None:
        """The arm has braked, or been moved, so the chunk no longer fits."""
        self._interrupted |= self._chunk is not None or self._asking or self.client.correcting
        self._drop_chunk()
        self._inference.discard()
        self._rested = True
        if self.run and (isinstance(self.run.move, Inspect) or self.client.correcting):
            self._tracker.inspected = False
            self.run.enter(Phase.APPROACH)
        if self._way_back[1:]:
            rows = [*(joints for _, joints in self._way_back), self.commander.commanded]
            self._safe_stop = self.planner.safe_stop(Stream(JointPath(np.array(rows)), [], 1.0))
            self._way_back = []

    def _drop_chunk(self) -> None:
        self._played_s += self._chunk.at * self._chunk.period_s if self._chunk else 0.0
        self._chunk, self._covered = None, 0

    def _begin(self, move: Move, run: ProtocolRun, aimed: bool) -> None:
        if aimed and self.run:
            self._play_chunk(self.run)
        else:
            super()._begin(move, run, aimed)

    def _play_chunk(self, run: PolicyRun) -> None:
        """Play the policy's actions from where the arm is, up to the next inspection."""
        if run.moves is not self._moves:
            self._tracker, self._moves, self._covered = StepTracker(run), run.moves, 0
        self._offset.begin_step(run.adjustment, self.commander.commanded)
        self._tracker.require_progress()
        if self._chunk is None or not self._chunk.ahead:
            self._query_policy()
        if self._chunk is None:
            self.commander.stream = None
            return
        chunk, here = self._chunk, self.commander.commanded
        actions, passed = chunk.rows[chunk.ahead], chunk.ahead.start - 1
        way = [self._posture(), *map(Posture, self._offset.poses(actions), actions[:, FINGER])]
        covered, horizon = max(self._covered - passed, 0), round(LOOK_AHEAD_S / chunk.period_s)
        self._halt = halt = self._tracker.next_halt(way, covered, horizon)
        self._covers, self._playing = passed + halt.covers if halt else 0, _CHUNK
        if halt and not halt.actions:
            self._places, rows, period_s = np.full(2, chunk.at), np.array([here, here]), TICK_S
        else:
            end = passed + halt.actions if halt else chunk.last
            to_rest = halt is not None or self._inference.takes_time
            self._places, period_s = chunk.samples(end, self._rested, to_rest)
            rows = np.vstack([here, self._offset.added_to(chunk.rows_at(self._places[1:]))])
        self.commander.stream, self._rested = self.planner.plan_rows(rows, period_s), False

    def _query_policy(self) -> None:
        self._drop_chunk()
        joints = self._offset.taken_from(self.commander.measured)
        # A vessel that waits tilted goes on pouring.
        timeout_s = min(self._timeout_s, TILTED_WAIT_S) if self._way_back[1:] else self._timeout_s
        question = Question(joints, self._played_s, self._interrupted)
        actions = self._inference.poll(question, self._now_s, timeout_s)
        self._asking = actions is None
        if actions is None:
            self._rested = True
            return
        policy, kinematics = self._inference.policy, self.planner.kinematics
        start = self._offset.taken_from(self.commander.commanded)
        rows = kinematics.within_limits(policy.actions.joints(start, actions, kinematics), OPEN_M)
        self._chunk, self._interrupted = Chunk(start, rows, 1 / policy.rate_hz), False

    def _advance(self, run: ProtocolRun, now: Now) -> None:
        if isinstance(run.move, Inspect) and isinstance(run.moves[-1], Follow) and self._halt:
            self._tracker.pass_inspection(self._halt)
            self._covered = self._covers
        else:
            super()._advance(run, now)

    def _play(self, stream: Stream, clearance: Clearance, now: Now) -> None:
        super()._play(stream, clearance, now)
        run, chunk = self.run, self._chunk
        if self._playing is not _CHUNK or run is None or chunk is None:
            return
        shares = np.linspace(0, 1, len(self._places))
        chunk.at = float(np.interp(stream.progress, shares, self._places))
        self._offset.note_played(chunk.rows[int(chunk.at)])
        hand, load = self._posture(), run.load
        self._grasp.update(hand.pose, hand.finger_m, self.commander.measured[FINGER])
        self._note_way_back(run, hand)
        if over := self._tracker.is_over(hand, self._grasp, TICK_S) and not stream.braking:
            run.move_index, self._way_back = len(run.moves) - 1, []
            super()._advance(run, now)
        if stream.halted:
            self._interrupt()
        elif self.run is None or stream.braking:
            return
        elif over or run.load is not load:
            self._play_chunk(run)  # What the coming actions mean has changed.
        elif stream.finished and self._halt:
            self._wait(run, self._halt)

    def _wait(self, run: PolicyRun, halt: Halt) -> None:
        if halt.refusal:
            raise PolicyFailure(FailureType.IMPROPER_HANDLING, f"the policy would {halt.refusal}")
        run.aim, self._rested = halt.aim, True
        run.enter(Phase.INSPECT)

    def _posture(self) -> Posture:
        return Posture(tip_pose(self.commander.commanded), float(self.commander.commanded[FINGER]))

    def _note_way_back(self, run: PolicyRun, hand: Posture) -> None:
        """The way by which a vessel that is being poured has tilted."""
        if run.step.safe_stop != "upright" or not run.load:
            return
        tilt_rad, joints = run.load.tilt_rad(hand.pose), self.commander.commanded
        if tilt_rad <= UPRIGHT_RAD or not self._way_back:
            self._way_back = [(tilt_rad, joints)]
            return
        first, *others = self._way_back
        self._way_back = [first, *(each for each in others if each[0] <= tilt_rad)]
        if tilt_rad > self._way_back[-1][0] + WAY_BACK_RAD:
            self._way_back.append((tilt_rad, joints))
