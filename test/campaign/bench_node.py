"""The bench, with cameras, joints and a clock that misbehave on order, and a true record."""

import json
import os
import time
from collections import deque
from contextlib import closing

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.fields import joint_fields, time_fields
from labrobfail_supervisor.ros.bench_node import BenchNode, main
from labrobfail_supervisor.ros.messages import LATCHED_QOS, fill
from labrobfail_supervisor.sim.bench import WET_FRICTION, Bench
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras

ORDERS, TRUE_JOINTS = "bench/orders", "bench/true_joints"
USUAL = {"episode": 0, "fault": "none", "cameras": {}, "joints": "", "clock_s": 0, "paused": False}
DELAY_S = 0.8
LAST_STAMP_NS = (2**31 - 1) * 10**9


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
        first, delayed = {}, deque()
        while not self._finished.is_set():
            with closing(Cameras(bench := self._bench)) as cameras:
                while bench is self._bench and not self._finished.wait(_until_next_frame_s()):
                    with self._lock:
                        stamp_ns = self._catch_up()
                        cameras.capture()
                    for name, pixels in cameras.render().items():
                        trouble = self._orders["cameras"].get(name)
                        first[name] = first.get(name, pixels) if trouble else pixels
                        picture = _spoilt(name, stamp_ns, pixels, first[name], trouble)
                        due_s = time.monotonic() + DELAY_S * (trouble == "delay")
                        delayed.extend([(due_s, picture)] * (trouble != "lose"))
                    for entry in [each for each in delayed if each[0] <= time.monotonic()]:
                        delayed.remove(entry)
                        message = fill(CompressedImage(), entry[1].fields)
                        self._cameras[entry[1].camera].publish(message)


def _until_next_frame_s():
    return -time.monotonic() % (1 / RATE_HZ)


def _spoilt(name, stamp_ns, pixels, last_good, trouble):
    shown = {"freeze": last_good, "blacken": pixels // 128}.get(trouble, pixels)
    jpeg = encode_jpeg(shown)
    if trouble == "huge_size":
        size_at = jpeg.index(b"\xff\xc0") + 5
        jpeg = jpeg[:size_at] + (32000).to_bytes(2) * 2 + jpeg[size_at + 4 :]
    return Picture(name, LAST_STAMP_NS if trouble == "huge_stamp" else stamp_ns, jpeg)


if __name__ == "__main__":
    main(FaultyBench)
