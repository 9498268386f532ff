"""The MuJoCo bench as a ROS node, in real time. It offers what a ros2_control arm offers."""

import json
import time
from contextlib import closing
from dataclasses import asdict
from threading import Event, Lock, Thread
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.recordings.bag import Picture, camera_topic
from labrobfail_supervisor.recordings.fields import joint_fields, time_ns
from labrobfail_supervisor.ros import dds, runtime
from labrobfail_supervisor.ros.messages import fill
from labrobfail_supervisor.ros.sim_parameters import SimParameters
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras
from labrobfail_supervisor.sim.ground_truth import assess

JOINT_PERIOD_S = 0.02


class BenchNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("bench", **runtime.NODE_OPTIONS)
        self._bench = runtime.read_parameters(self, SimParameters).bench()
        self._began_s = time.monotonic()
        self._lock, self._finished = Lock(), Event()
        self._failure: Exception | None = None

        self._joints = self.create_publisher(JointState, "joint_states", 10)
        self._cameras = {
            n: self.create_publisher(CompressedImage, camera_topic(n), 2) for n in CAMERAS
        }
        self.create_subscription(
            JointTrajectory, "arm_controller/joint_trajectory", self._follow, 1
        )
        self.create_service(Trigger, "arm_controller/halt", self._serve_halt)
        self.create_service(Trigger, "bench/truth", self._serve_truth)
        runtime.steady_timer(self, JOINT_PERIOD_S, self._publish_joints)
        # Rendering has its own thread, so that the controller never waits for a picture.
        self._camera_thread = Thread(target=self._publish_frames, daemon=True, name="cameras")
        self._camera_thread.start()

    def finish(self) -> None:
        self._finished.set()
        self._camera_thread.join(timeout=5)

    def _catch_up(self) -> int:
        """Bring the physics up to the wall clock, and give that moment's stamp. Hold the lock."""
        now = runtime.now_of(self)
        self._bench.run_until(now.monotonic_s - self._began_s)
        return now.stamp_ns

    def _publish_joints(self) -> None:
        if self._failure:
            raise self._failure
        with self._lock:
            joints = Joints(self._catch_up(), self._bench.joint_positions)
        self._joints.publish(fill(JointState(), joint_fields(joints)))

    def _follow(self, message: Any) -> None:
        """As joint_trajectory_controller does: from its stamp, and not if it ends in the past."""
        try:
            times_s = np.array([time_ns(point.time_from_start) * 1e-9 for point in message.points])
            positions = np.array([point.positions for point in message.points])
            with self._lock:
                now_ns, stamp_ns = self._catch_up(), time_ns(message.header.stamp)
                if stamp_ns and len(times_s):
                    times_s -= (now_ns - stamp_ns) * 1e-9
                    if times_s[-1] < 0:
                        raise InputError("it ends in the past")
                    times_s, positions = times_s[times_s >= 0], positions[times_s >= 0]
                names = tuple(message.joint_names)
                self._bench.command(Trajectory(times_s, positions, np.zeros_like(positions), names))
        except ValueError as error:
            self.get_logger().warning(f"trajectory rejected: {error}", throttle_duration_sec=5)

    def _serve_halt(self, request: Any, response: Any) -> Any:
        with self._lock:
            self._catch_up()
            self._bench.halt()
        response.success = True
        return response

    def _serve_truth(self, request: Any, response: Any) -> Any:
        with self._lock:
            truth = assess(self._bench)
        response.success, response.message = not truth.problems, json.dumps(asdict(truth))
        return response

    def _publish_frames(self) -> None:
        try:
            with closing(Cameras(self._bench)) as cameras:
                while not self._finished.wait(-time.monotonic() % (1 / RATE_HZ)):
                    with self._lock:
                        stamp_ns = self._catch_up()
                        cameras.capture()
                    for name, pixels in cameras.render().items():
                        picture = Picture(name, stamp_ns, encode_jpeg(pixels))
                        self._cameras[name].publish(fill(CompressedImage(), picture.fields))
        except InputError as error:
            self._failure = error


def main(kind: type[BenchNode] = BenchNode) -> None:
    # Each subscriber that is killed leaves pictures in the publisher's shared memory for good.
    dds.use_profile(dds.LARGE_IMAGES)
    runtime.run_node(kind)


if __name__ == "__main__":
    main()
