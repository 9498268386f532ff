"""The cameras and joints of a latency trial."""

import array
import time
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from pydantic import Json
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.recordings.fields import joint_fields
from labrobfail_supervisor.ros import dds, runtime
from labrobfail_supervisor.ros.messages import PERMIT_QOS, SENSOR_QOS, Publishers, fill
from labrobfail_supervisor.tools.latency.footage import Footage
from labrobfail_supervisor.tools.latency.load import FAILED, TRUTH_TOPIC, CameraLoad, Scene
from labrobfail_supervisor.tools.latency.recorded_footage import RecordedFootage

JOINT_PERIOD_S = 0.02
NOISE_LEVELS = 4


class Parameters(Section):
    load: Json[CameraLoad]
    scene: Json[Scene]


def _footage(load: CameraLoad, scene: Scene) -> Footage:
    if run := scene.open():
        return RecordedFootage(run, load, scene.onset_s)
    # It needs MuJoCo.
    from labrobfail_supervisor.tools.latency.simulated_footage import SimulatedSlip

    return SimulatedSlip(load, scene.seed)


class CamerasNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("cameras", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, Parameters)
        self._load = load = given.load
        self._footage, self._allowed = _footage(load, given.scene), False
        self._rng = np.random.default_rng(given.scene.seed)
        size = 3 * load.width_px * load.height_px
        self._noise = self._rng.integers(NOISE_LEVELS, size=2 * size, dtype=np.uint8)

        shape = {"width": load.width_px, "height": load.height_px, "step": 3 * load.width_px}
        self._images = [
            fill(Image(), {**shape, "encoding": "rgb8", "data": bytes(size)}) for _ in load.topics
        ]
        kind = CompressedImage if load.compressed else Image
        self._cameras = [self.create_publisher(kind, t, SENSOR_QOS) for t in load.topics]
        self._joints = self.create_publisher(JointState, "joint_states", SENSOR_QOS)
        self._steps = Publishers(self, StepEvent)
        self._truth = self.create_publisher(Header, TRUTH_TOPIC, 1000)
        self.create_subscription(Bool, "supervisor/motion_allowed", self._on_permit, PERMIT_QOS)
        runtime.steady_timer(self, JOINT_PERIOD_S, self._move)
        runtime.steady_timer(self, 1 / load.fps, self._publish)

    def finish(self) -> None:
        """It leaves nothing behind."""

    def _on_permit(self, permit: Any) -> None:
        self._allowed = permit.data

    def _move(self) -> None:
        for event in self._footage.advance(time.monotonic(), self._allowed):
            self._steps.publish(replace(event, stamp_ns=time.time_ns()))
        if joints := self._footage.frame.joints:
            self._joints.publish(fill(JointState(), joint_fields(Joints(time.time_ns(), joints))))

    def _publish(self) -> None:
        shown = self._footage.frame
        frames = list(map(self._with_noise, cycle(shown.views), self._images))
        truth = FAILED * shown.shows_failure
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=truth)
        for publisher, frame in zip(self._cameras, frames, strict=True):
            frame.header.stamp = header.stamp
            publisher.publish(frame)
        self._truth.publish(header)

    def _with_noise(self, view: Pixels, image: Any) -> Any:
        """With new noise, so that no two frames are alike."""
        pixels = np.frombuffer(image.data, np.uint8)
        noise = self._noise[self._rng.integers(pixels.size) :][: pixels.size]
        np.bitwise_xor(view.ravel(), noise, out=pixels)
        if not self._load.compressed:
            return image
        return CompressedImage(data=array.array("B", encode_jpeg(pixels.reshape(view.shape))))


if __name__ == "__main__":
    dds.use_profile(dds.LARGE_IMAGES)
    runtime.run_node(CamerasNode)
