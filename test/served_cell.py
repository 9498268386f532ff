"""`labrobfail run` as a process, and a camera that films the drawn task."""

import itertools
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from queue import Queue
from threading import Event, Thread

import psutil
from builders import LABROBFAIL
from drawn_task import scene, shares_of
from journal_rig import Client, soon
from sensor_msgs.msg import CompressedImage

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.ros.messages import fill

CELL = "api/cells/default"
PUMP = {"hold": [{"topic": "pump/off", "type": "std_msgs/msg/Empty", "optional": True}]}
PUMP["release"] = [{"topic": "pump/on", "type": "std_msgs/msg/Empty", "optional": True}]


def write_cell(folder, mode="shadow", detectors=None, **more):
    """A guard with one device, beside one camera and no joint states."""
    guard = {"mode": mode, "joint_states": "", "devices": {"pump": PUMP}}
    (folder / "guard.yaml").write_text(json.dumps(guard))
    config = {
        "cameras": {"bench": {"topic": "front/image_raw/compressed", "max_age_s": 2}},
        "detectors": detectors or {"taught": {"model": "not_yet", "max_age_s": 3}},
        "gate_config": "guard.yaml",
        "gate_timeout_s": 3,
        **more,
    }
    (folder / "cell.yaml").write_text(json.dumps(config))
    return folder / "cell.yaml"


class Service:
    def __init__(self, popen, log):
        self.popen, self._log = popen, log
        self.url = self.says(ANNOUNCEMENT).split()[0]
        self.client = Client(self.url)

    @property
    def log(self):
        return self._log.read_text()

    def says(self, words, times=1):
        """Wait for the words in the log, and give what follows them."""
        soon(lambda: self.log.count(words) >= times or self.popen.poll() is not None, 90)
        assert self.log.count(words) >= times, self.log
        return self.log.rpartition(words)[2]

    def node(self, name):
        children = psutil.Process(self.popen.pid).children()
        return next(each for each in children if f".{name}_node" in " ".join(each.cmdline()))

    def state(self, **wanted):
        def found():
            time.sleep(0.1)
            with suppress(OSError):
                now = self.client.get(CELL)
                return wanted.items() <= now.items() and now

        return soon(found, 90)


@contextmanager
def served(folder, command=None, **environment):
    """Gives the service, whose state is kept under `folder`."""
    command = command or [*LABROBFAIL, "run", folder / "cell.yaml", "--port=0"]
    env = {**os.environ, "XDG_STATE_HOME": str(folder / "state"), **environment}
    with (
        (log := folder / "run.log").open("w") as file,
        subprocess.Popen(command, stderr=file, env=env, cwd="/") as popen,
    ):
        try:
            yield Service(popen, log)
        finally:
            popen.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                popen.wait(60)
            popen.kill()


@contextmanager
def filming(node, still=None):
    """Gives a function that plays one run. `still` makes pictures in place of the drawn task."""
    publisher = node.create_publisher(CompressedImage, "front/image_raw/compressed", 2)
    ended, frames = Event(), Queue()

    def film():
        resting = (0.0, 0, True)
        for number in itertools.count():
            if ended.wait(0.1):
                return
            if playing := not frames.empty():
                resting = frames.get()
            share, seed, carries = resting
            pixels = still(number) if still else scene(share + number % 7 * 1e-4, seed, carries)
            publisher.publish(fill(CompressedImage(), {"data": encode_jpeg(pixels)}))
            if playing:
                frames.task_done()

    def play(seed, carries=True, shares=None):
        for share in shares or shares_of(seed):
            frames.put((share, seed, carries))
        frames.join()

    (thread := Thread(target=film, daemon=True)).start()
    try:
        yield play
    finally:
        ended.set()
        thread.join()
