"""Builds the observations that detectors judge, for the live node, `review` and `bench` alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.geometry import Lens, Placement
from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import GateKind, GateState, Joints, Motion, Phase, StepEvent
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.escalation import as_note
from labrobfail_supervisor.supervision.progress import Progress


class Observer:
    """Keeps the recent frames, the run's progress, the joints and the gate's state.

    `joints` is None for a recording without joint states, and its observations then have none.
    """

    def __init__(
        self,
        progress: Progress,
        buffer: BufferConfig,
        joints: Standstill | None,
        runners: Sequence[DetectorRunner] = (),
        timed: bool = True,
        cameras: Mapping[str, CameraConfig] | None = None,
    ) -> None:
        self.progress, self.buffer = progress, FrameBuffer(buffer)
        self._joints, self._runners, self._timed = joints, runners, timed
        self._gate: GateState | None = None
        self._hold_unseen_by: set[DetectorRunner] = set()
        self._cameras = {name: Placement(each.pose) for name, each in (cameras or {}).items()}

    @property
    def frames(self) -> FrameSet:
        """The newest frame set, or an empty one."""
        return self.buffer.recent[-1] if self.buffer.recent else FrameSet(-1)

    def add(self, message: FrameSet | Joints | StepEvent | GateState | Lens, now_s: float) -> None:
        """Take in a message. A new run forgets the frames from before it."""
        match message:
            case FrameSet():
                self.buffer.add(message, self.progress.step_id)
            case Joints() if self._joints:
                self._joints.add(message, now_s)
            case StepEvent():
                if self.progress.on_event(message):
                    self.buffer.clear()
            case GateState():
                if self._gate and self._gate.motion is Motion.RUNNING is not message.motion:
                    self.note_hold()
                self._gate = message
                self.progress.on_gate_state(message)
            case Lens() if (known := self._cameras[message.camera]).lens != message:
                self._cameras = self._cameras | {message.camera: replace(known, lens=message)}

    def is_due(self, runner: DetectorRunner, urgent: bool, now: Now) -> bool:
        """Return whether the detector is free and has something new to judge."""
        keyframe_index = self.buffer.keyframes[-1].frames.index if self.buffer.keyframes else -1
        return runner.is_due(self.frames.index, keyframe_index, urgent, now)

    def note_hold(self) -> None:
        """Remember that the arm was kept from going on, though no frame may show that."""
        self._hold_unseen_by = set(self._runners)

    def take_unseen_hold(self, runner: DetectorRunner) -> bool:
        """Return whether a hold has begun since this was last asked for the detector."""
        unseen = runner in self._hold_unseen_by
        self._hold_unseen_by.discard(runner)
        return unseen

    def observation(self, now_s: float) -> Observation:
        """Return what is known now, apart from what the detectors have said."""
        gate, arm = self._gate, self._joints
        return Observation(
            self.frames,
            tuple(self.buffer.keyframes),
            tuple(self.buffer.recent),
            self.progress.protocol,
            tuple(self.progress.events),
            arm.joints(now_s) if arm else None,
            paused=gate is not None and gate.motion is not Motion.RUNNING,
            stopped=gate is not None and gate.motion is Motion.STOPPED,
            timed=self._timed,
            own_program=gate is not None and gate.kind is not GateKind.EXECUTOR,
            cameras=self._cameras,
            moved_s=arm.moved_s if arm and arm.fresh(now_s) else math.inf,
        )

    def observation_for(
        self,
        reader: DetectorRunner,
        now_s: float,
        overridden: Callable[[Verdict, float], bool] = lambda verdict, now_s: False,
    ) -> Observation:
        """Return the observation for one detector, with the others' verdicts as notes.

        A failure that is not to be acted on is left out, or the reader might act on it.
        """
        notes = tuple(
            as_note(verdict)
            for runner in self._runners
            if runner is not reader and runner.latest and (verdict := runner.fresh_verdict(now_s))
            if verdict.state is not State.FAILURE
            or (runner.latest.confirmed and not runner.advisory)
            if not overridden(verdict, now_s)
        )
        measured = self.will_be_measured(reader)
        return replace(self.observation(now_s), notes=notes, will_be_measured=measured)

    def will_be_measured(self, runner: DetectorRunner) -> bool:
        """Return whether the arm is heading for an inspection that can measure a miss."""
        event = self.progress.event
        if not (event and event.phase in (Phase.APPROACH, Phase.INSPECT) and runner.required):
            return False
        return any(
            other.required and other.sighted and other.on_duty(event.step_id)
            for other in self._runners
            if not other.anomalies
        )
