"""Real node processes, watched and driven from the test's own node."""

import itertools
import json
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import rclpy
from builders import labrobfail, picture
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger

from labrobfail_supervisor import srv
from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import GateState, Permit, StepEvent, Stop
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.recordings.fields import time_ns
from labrobfail_supervisor.ros import dds, messages
from labrobfail_supervisor.ros.bringup import Process, auxiliary_processes, sim_processes
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.ros.messages import SENSOR_QOS, fill
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

DEADLINE_S = 60


class Cell:
    def __init__(self, folder):
        self.folder = folder
        self.node = rclpy.create_node("test")
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.children, self.processes = {}, {}
        self.heard = defaultdict(list)
        self.health = {}
        self.joints = []
        for kind in (GateState, Permit, StepEvent, Stop, Verdict):
            messages.subscribe(self.node, kind, self.heard[kind].append, print)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.node.create_subscription(
            JointState, "joint_states", self.joints.append, QoSProfile(depth=200)
        )

    def start(self, *processes):
        for process in processes:
            self.processes[process.name] = process
            self.children[process.name] = Child(process, self.folder)

    def start_sim(self, **arguments):
        self.start(*sim_processes(arguments, self.folder))

    def start_auxiliaries(self, **arguments):
        self.start(*auxiliary_processes({"console_port": "0", **arguments}, self.folder))

    def console_url(self):
        """Of the latest start."""

        def announced():
            lines = self.children["console"].log.read_text().splitlines()
            return lines and ANNOUNCEMENT in lines[-1] and lines[-1].split(ANNOUNCEMENT)[1]

        return self.wait(announced)

    def send(self, name, number):
        """Gives the moment, in ROS time."""
        self.children[name].popen.send_signal(number)
        return time.time_ns()

    def restart(self, name, number=signal.SIGTERM):
        self.send(name, number)
        self.children[name].popen.wait(DEADLINE_S)
        self.spin(0.3)
        self.forget()
        self.start(self.processes[name])

    def forget(self):
        for heard in self.heard.values():
            heard.clear()

    def last(self, kind):
        return self.heard[kind][-1] if self.heard[kind] else None

    def wait(self, condition, timeout_s=DEADLINE_S):
        give_up_s = time.monotonic() + timeout_s
        while not (result := condition()):
            if time.monotonic() > give_up_s:
                logs = "\n".join(child.log.read_text()[-2000:] for child in self.children.values())
                raise AssertionError(f"it never happened\n{self.last(Permit)}\n{logs}")
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def wait_for(self, kind, timeout_s=DEADLINE_S, **fields):
        def found():
            last = self.last(kind)
            return last and all(getattr(last, key) == fields[key] for key in fields) and last

        return self.wait(found, timeout_s)

    def spin(self, seconds):
        until_s = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > until_s)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        futures, again_s = [], 0.0

        # DDS drops a request from a client that the server has not discovered yet.
        def answer():
            nonlocal again_s
            if time.monotonic() > again_s:
                futures.append(client.call_async(messages.fill(kind.Request(), fields)))
                again_s = time.monotonic() + 5
            return next((future.result() for future in futures if future.done()), None)

        result = self.wait(answer)
        self.node.destroy_client(client)
        return result

    def command(self, *arguments):
        """Run `labrobfail`, while this node goes on spinning."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(labrobfail, *arguments, cwd=self.folder)
            self.wait(running.done)
        return running.result()

    def release(self, action="continue"):
        assert self.call(srv.Acknowledge, "supervisor/acknowledge").accepted
        self.wait(lambda: self.call(srv.Reset, "supervisor/reset").accepted)
        assert self.call(srv.Resume, "supervisor/resume", action=action).accepted

    def truth(self):
        return json.loads(self.call(Trigger, "bench/truth").message)

    def speed_rad_s(self, ago=0):
        if len(self.joints) < 5 + ago:
            return 0.0
        before, after = self.joints[-5 - ago], self.joints[-1 - ago]
        elapsed_s = (time_ns(after.header.stamp) - time_ns(before.header.stamp)) * 1e-9
        return np.abs(np.subtract(after.position, before.position)[:7]).max() / elapsed_s

    def strike_in_motion(self, name, number, speed_rad_s=0.15):
        """Signal a process once the arm is that fast, and give the time until it was at rest."""

        # Not while it is coming to rest anyway, nor by joint states that waited in the queue.
        def gathering_speed():
            rising = self.speed_rad_s() > max(speed_rad_s, 1.05 * self.speed_rad_s(ago=1))
            return rising and time.time_ns() - time_ns(self.joints[-1].header.stamp) < 6e7

        self.wait(gathering_speed)
        sent_ns = self.send(name, number)
        # By the bench's stamps, as after a stall of this process its last joint state is old.
        self.wait(lambda: time_ns(self.joints[-1].header.stamp) > sent_ns + 1.6e9)
        return self.time_to_rest_s(sent_ns)

    def time_to_rest_s(self, since_ns):
        """Until every joint was within 2 mrad of where it is now, by the bench's own stamps."""
        final = np.array(self.joints[-1].position[:7])
        away = [m for m in self.joints if np.abs(m.position[:7] - final).max() > 0.002]
        return (time_ns(away[-1].header.stamp) - since_ns) * 1e-9 + 0.02

    def _on_diagnostics(self, message):
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            self.health[status.name.split(": ")[1]] = values | {"message": status.message}


def supervisor(cell, config="", **parameters):
    if config:
        (cell.folder / "cell.yaml").write_text(config)
        parameters["config"] = str(cell.folder / "cell.yaml")
    return Process("supervisor", {"state_dir": str(cell.folder), **parameters})


def camera(cell, topic, kind=Image):
    """A best-effort driver with zero stamps. Changing the result changes what it sends."""
    publisher, numbers, changes = (
        cell.node.create_publisher(kind, topic, SENSOR_QOS),
        itertools.count(),
        {},
    )

    def send():
        pixels = picture(next(numbers))
        raw = {"width": 32, "height": 32, "step": 96, "encoding": "bgr8", "data": pixels.tobytes()}
        fields = raw if kind is Image else {"data": encode_jpeg(pixels)}
        publisher.publish(fill(kind(), fields | changes))

    cell.node.create_timer(0.1, send)
    return changes


@contextmanager
def running_cell(folder):
    with ExitStack() as stack:
        stack.enter_context(private_domain())
        dds.use_profile()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        cell = Cell(folder)
        stack.callback(cell.node.destroy_node)
        stack.callback(lambda: end_all(list(cell.children.values())))
        yield cell
