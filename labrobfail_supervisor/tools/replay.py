"""Publishing recordings as if cameras saw them, and an arm gave its joint states."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from sensor_msgs.msg import CompressedImage, Image, JointState

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, Joints, Motion
from labrobfail_supervisor.recordings.fields import Fields, joint_fields, time_fields
from labrobfail_supervisor.recordings.pacing import Still, paced, stills
from labrobfail_supervisor.recordings.run import Run, UnreadableRun
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.messages import fill, subscribe
from labrobfail_supervisor.tools.cli_node import DISCOVERY_S, CliNode, open_cli_node

USUAL_TOPIC = "camera/image_raw"
JOINT_TOPIC = "joint_states"
ARM_DISCOVERY_S, GATE_SILENCE_S, LISTEN_PERIOD_S = 1.0, 1.0, 0.05


def replay(
    runs: Sequence[Run],
    topic: str,
    rate_hz: float,
    hold_s: float,
    loop: bool,
    tell: Callable[[str], None],
) -> dict[str, int]:
    """Publish the runs' cameras and joint states, and give the frames sent on each topic.

    Videos and bags play at their own speed, with frames repeated to keep up `rate_hz`. Each
    picture, and the end of each other run, is shown for `hold_s`. A run that cannot be read does
    not keep the others from playing; InputError is raised after them.
    """
    routes = {run: _routes(run, topic) for run in runs if not isinstance(run, UnreadableRun)}
    sent = Counter({name: 0 for each in routes.values() for name in each.values()})
    dds.use_profile(dds.LARGE_IMAGES)
    with open_cli_node("replay") as cli:
        compressed = {name for run in routes for name in run.compressed}
        compressed |= {name for name in sent if name.endswith("/compressed")}
        kinds = {name: CompressedImage if name in compressed else Image for name in sent}
        publishers = {name: cli.node.create_publisher(kinds[name], name, 2) for name in sent}
        arm = _JointPublisher(cli, tell) if any(run.has_joints for run in runs) else None
        cli.wait(lambda: all(p.get_subscription_count() for p in publishers.values()), DISCOVERY_S)
        for still in paced(_playlist(runs, max(hold_s, 1 / rate_hz), loop, tell), rate_hz):
            stamp_ns = cli.node.get_clock().now().nanoseconds
            if arm and still.positions:
                arm.publish(stamp_ns, still.positions)
            header = {"stamp": time_fields(stamp_ns)}
            for view, frame in still.frames.frames.items():
                name = routes[still.run][view]
                fields = _fields(_dithered(frame.pixels, sent[name]), kinds[name] is not Image)
                publishers[name].publish(fill(kinds[name](), {"header": header, **fields}))
                sent[name] += 1
    return dict(sent)


class _JointPublisher:
    """Stands in for the arm, and so stands still while a gate holds or stops it.

    It keeps quiet beside a real arm, whose gate would take recorded positions for the arm's own.
    """

    def __init__(self, cli: CliNode, tell: Callable[[str], None]) -> None:
        self._cli, self._node, self._tell, self._told = cli, cli.node, tell, False
        self._publisher = cli.node.create_publisher(JointState, JOINT_TOPIC, 10)
        self._positions: Mapping[str, float] = {}
        self._halted_s = self._listened_s = -math.inf
        subscribe(cli.node, GateState, self._on_gate_state, lambda error: None)
        cli.wait(self._beside_another, ARM_DISCOVERY_S)

    def publish(self, stamp_ns: int, positions: Mapping[str, float]) -> None:
        if time.monotonic() - self._listened_s > LISTEN_PERIOD_S:
            self._cli.wait(lambda: False, 0.002)
            self._listened_s = time.monotonic()
        if not self._positions or time.monotonic() - self._halted_s > GATE_SILENCE_S:
            self._positions = positions
        if not self._beside_another():
            joints = Joints(stamp_ns, self._positions)
            self._publisher.publish(fill(JointState(), joint_fields(joints)))
        elif not self._told:
            self._told = True
            self._tell(
                f"warning: another node publishes {JOINT_TOPIC}, so the recorded ones are left out"
            )

    def _on_gate_state(self, state: GateState) -> None:
        halted = state.motion in (Motion.HOLDING, Motion.STOPPED)
        self._halted_s = time.monotonic() if halted else -math.inf

    def _beside_another(self) -> bool:
        return bool(self._node.count_publishers(JOINT_TOPIC) > 1)


def _routes(run: Run, topic: str) -> dict[str, str]:
    if topic and len(run.cameras) > 1:
        views = ", ".join(run.cameras)
        raise InputError(f"{run.name} has the views {views}; choose one for --topic with --camera")
    return {view: topic or own or USUAL_TOPIC for view, own in run.cameras.items()}


def _playlist(
    runs: Sequence[Run], hold_s: float, loop: bool, tell: Callable[[str], None]
) -> Iterator[Still]:
    failed: set[Run] = set()
    for _ in count() if loop else range(1):
        for number, run in enumerate(runs, 1):
            if run in failed:
                continue
            try:
                for index, still in enumerate(stills(run, hold_s)):
                    yield still
                    # What follows a yield runs while that still is shown.
                    if index == 0:
                        tell(f"Playing {run.name}{_place(run, number, len(runs))}")
            except InputError as error:
                if len(runs) == 1:
                    raise
                failed.add(run)
                tell(f"error: {error}")
            for warning in run.warnings:
                tell(f"warning: {run.name}: {warning}")
        if len(failed) == len(runs):
            break
    if failed:
        names = ", ".join(run.name for run in runs if run in failed)
        raise InputError(f"{len(failed)} of {len(runs)} runs could not be played: {names}")


def _place(run: Run, number: int, total: int) -> str:
    parts = [f"{number} of {total}"] if total > 1 else []
    if run.timed and run.duration_s:
        parts.append(f"{run.duration_s:.0f} s")
    return f" ({', '.join(parts)})" if parts else ""


def _dithered(pixels: Pixels, number: int) -> Pixels:
    """A live sensor never gives one picture twice, and a supervisor takes that for a hung driver.

    One corner flickers by a few grey levels, which is the least that survives JPEG.
    """
    copy = pixels.copy()
    corner = copy[:8, :8]
    corner[:] = corner.clip(4, 251) - 4 + 8 * (number % 2)
    return copy


def _fields(pixels: Pixels, compressed: bool) -> Fields:
    if compressed:
        return {"format": "rgb8; jpeg compressed bgr8", "data": encode_jpeg(pixels, 95)}
    height, width = pixels.shape[:2]
    size = {"height": height, "width": width, "step": 3 * width}
    return {**size, "encoding": "rgb8", "data": pixels.tobytes()}
