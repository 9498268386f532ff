"""The cameras and joints of a latency trial.

While it is permitted, the arm carries a beaker a little way and then has lost it. Without a permit
the arm stands, and has the beaker again.
"""

import array
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.fields import joint_fields
from labrobfail_supervisor.ros import dds, runtime
from labrobfail_supervisor.ros.messages import PERMIT_QOS, SENSOR_QOS, fill
from labrobfail_supervisor.tools.latency.footage import POSES, PreparedFrame, render_footage
from labrobfail_supervisor.tools.latency.load import DROPPED, TRUTH_TOPIC, CameraLoad

POSE_S, JOINT_PERIOD_S = 0.04, 0.02
NOISE_LEVELS = 4
OVERLOOKED_S = 2.0


class Parameters(CameraLoad):
    seed: int = 0


class CamerasNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("cameras", **runtime.NODE_OPTIONS)
        self._load = load = runtime.read_parameters(self, Parameters)
        self._footage = render_footage(load, load.seed)
        self._rng = np.random.default_rng(load.seed)
        size = 3 * load.width_px * load.height_px
        self._noise = self._rng.integers(NOISE_LEVELS, size=2 * size, dtype=np.uint8)
        self._at, self._heading, self._allowed = 0, 1, False
        self._moved_s, self._dropped = 0.0, False

        shape = {"width": load.width_px, "height": load.height_px, "step": 3 * load.width_px}
        self._images = [
            fill(Image(), {**shape, "encoding": "rgb8", "data": bytes(size)}) for _ in load.topics
        ]
        kind = CompressedImage if load.compressed else Image
        self._cameras = [self.create_publisher(kind, t, SENSOR_QOS) for t in load.topics.values()]
        self._joints = self.create_publisher(JointState, "joint_states", SENSOR_QOS)
        self._truth = self.create_publisher(Header, TRUTH_TOPIC, 1000)
        self.create_subscription(Bool, "supervisor/motion_allowed", self._on_permit, PERMIT_QOS)
        runtime.steady_timer(self, JOINT_PERIOD_S, self._move)
        runtime.steady_timer(self, 1 / load.fps, self._publish)

    def finish(self) -> None:
        """It leaves nothing behind."""

    @property
    def _still(self) -> PreparedFrame:
        return (self._footage.dropped if self._dropped else self._footage.carrying)[self._at]

    def _on_permit(self, permit: Any) -> None:
        self._allowed = permit.data
        overlooked = time.monotonic() - self._moved_s > OVERLOOKED_S
        if self._dropped and (overlooked or not self._allowed):
            self._dropped, self._heading = False, -self._heading

    def _move(self) -> None:
        due = time.monotonic() - self._moved_s > 0.9 * POSE_S
        if self._allowed and due and not self._dropped:
            self._moved_s = time.monotonic()
            self._dropped = not 0 <= self._at + self._heading < POSES
            self._at += 0 if self._dropped else self._heading
        joints = Joints(time.time_ns(), self._still.joints)
        self._joints.publish(fill(JointState(), joint_fields(joints)))

    def _publish(self) -> None:
        views = self._still.views
        frames = [self._with_noise(views[n % 3], image) for n, image in enumerate(self._images)]
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=DROPPED * self._dropped)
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
