"""The bench, with cameras, joints and a clock that misbehave on order, and a true record."""

import json
import os
import time
from contextlib import closing

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from campaign.orders import ORDERS, TRUE_JOINTS, USUAL, FaultyCameras
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.fields import joint_fields, time_fields
from labrobfail_supervisor.ros.bench_node import BenchNode, main
from labrobfail_supervisor.ros.messages import LATCHED_QOS, fill
from labrobfail_supervisor.sim.bench import WET_FRICTION, Bench
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras


class FaultyBench(BenchNode):
    """`TRUE_JOINTS` has, as `effort`: the physics' time, the held vessel's tilt, and 1 once that
    slips. Its `frame_id` changes when the bench is set up anew, which puts the arm back too.
    """

    def __init__(self):
        self._orders, self._lost_s = USUAL, 0.0
        self._caught_up_s = time.monotonic()
        super().__init__()
        self._appearance_seed = self.get_parameter("seed").value
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._true_joints = self.create_publisher(JointState, TRUE_JOINTS, 500)
        self.create_subscription(String, ORDERS, self._on_orders, LATCHED_QOS)

    def _on_orders(self, message):
        orders, bench = json.loads(message.data), self._bench
        if renewed := orders["episode"] != self._orders["episode"]:
            bench = Bench(
                bench.protocol, orders["episode"], orders["fault"], look=int(self._appearance_seed)
            )
        with self._lock:
            self._orders, self._bench = orders, bench
            self._began_s = time.monotonic() if renewed else self._began_s

    def _catch_up(self):
        now_s, before_s = time.monotonic(), self._caught_up_s
        self._caught_up_s = now_s
        if self._orders["paused"]:
            self._began_s += now_s - before_s
            self._lost_s += now_s - before_s
        else:
            self._stamp_ns = time.time_ns() + round((self._orders["clock_s"] - self._lost_s) * 1e9)
            self._bench.run_until(now_s - self._began_s)
        return self._stamp_ns

    def _publish_joints(self):
        with self._lock:
            stamp_ns, bench, trouble = self._catch_up(), self._bench, self._orders["joints"]
            positions, held = bench.joint_positions, bench.vessels.get(bench.gripped)
            slips = bench.model.geom("left_pad").friction[0] == WET_FRICTION
            truth = joint_fields(Joints(time.time_ns(), positions))
            truth["header"]["frame_id"] = f"{os.getpid()}/{self._orders['episode']}"
            truth["effort"] = [bench.time_s, held.tilt_rad if held else 0.0, float(slips)]
        self._true_joints.publish(fill(JointState(), truth))
        self._clock_publisher.publish(fill(Clock(), {"clock": time_fields(stamp_ns)}))
        message = fill(JointState(), joint_fields(Joints(stamp_ns, positions)))
        if trouble:
            # Past the setter, which the tests have refuse such numbers.
            np.frombuffer(message.position)[1::2] = float(trouble)
        self._joints.publish(message)

    def _publish_frames(self):
        faulty = FaultyCameras(self, self._cameras)
        while not self._finished.is_set():
            with closing(Cameras(bench := self._bench)) as cameras:
                while bench is self._bench and not self._finished.wait(_until_next_frame_s()):
                    with self._lock:
                        stamp_ns = self._catch_up()
                        cameras.capture()
                        faulty.note_capture(stamp_ns)
                    faulty.publish(cameras.render(), stamp_ns, self._orders["cameras"])


def _until_next_frame_s():
    return -time.monotonic() % (1 / RATE_HZ)


if __name__ == "__main__":
    main(FaultyBench)
