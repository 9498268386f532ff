"""A recording as a detector would have seen it live."""

from collections.abc import Iterator

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.cameras.health import Trouble
from labrobfail_supervisor.core.signals import GateState, Joints, Motion, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.dark_frames import without_lapses
from labrobfail_supervisor.supervision.progress import Progress


def observations(
    run: Run, protocol: Protocol | None = None, period_s: float = 0.0
) -> Iterator[Observation]:
    """Yield one for each frame set, or for those that are `period_s` apart.

    A covered camera is left out, as it is live. If all are, the note says so.
    """
    buffer, progress = FrameBuffer(BufferConfig()), Progress(protocol)
    # The first frames come before the first step, which is what brings the protocol.
    progress.learn_protocol("" if protocol else run.protocol_yaml())
    positions, joints, motion = dict[str, float](), None, Motion.RUNNING
    for message in without_lapses(run, period_s):
        if isinstance(message, StepEvent):
            progress.on_event(message)
        elif isinstance(message, Joints):
            joints = Joints(message.stamp_ns, positions := {**positions, **message.positions})
        elif isinstance(message, GateState):
            motion = message.motion
        elif message.frames:
            buffer.add(message, progress.step_id)
            yield Observation(
                message,
                tuple(buffer.keyframes),
                tuple(buffer.recent),
                progress.protocol,
                tuple(progress.events),
                joints,
                paused=motion is not Motion.RUNNING,
                stopped=motion is Motion.STOPPED,
                timed=run.timed,
            )
        else:
            yield Observation(message, notes=(f"the camera {Trouble.COVERED}",))
