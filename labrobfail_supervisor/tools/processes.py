"""Running a cell's processes without ROS 2's launch tools, on this machine alone."""

import contextlib
import os
import random
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.bringup import NODE_ENVIRONMENT, Process, ros_parameters
from labrobfail_supervisor.subprocesses import die_with_parent


@contextlib.contextmanager
def private_domain(domain_id: int | None = None) -> Iterator[int]:
    """Keep this process and its children on loopback, in a ROS domain that no other demo has.

    The user's own domain is avoided: a real arm may be listening there.
    """
    before = dict(os.environ)
    free = [number for number in range(30, 101) if str(number) != before.get("ROS_DOMAIN_ID")]
    with socket.socket(socket.AF_UNIX) as claim:
        for number in random.sample(free, len(free)) if domain_id is None else [domain_id]:
            with contextlib.suppress(OSError):
                claim.bind(f"\0labrobfail-domain-{number}")
                break
        else:
            raise InputError("that ROS domain is in use by another demo")
        for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"):
            os.environ.pop(name, None)
        os.environ.update(ROS_DOMAIN_ID=str(number), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        try:
            yield number
        finally:
            os.environ.clear()
            os.environ.update(before)


class Child:
    """One node's process. It dies with this one, and its output goes to `log`."""

    def __init__(self, process: Process, folder: Path, namespace: str = "") -> None:
        self.name = process.name
        self.log = folder / f"{process.name}.log"
        parameters = folder / f"{process.name}.yaml"
        parameters.write_text(yaml.safe_dump({"/**": {"ros__parameters": ros_parameters(process)}}))
        ros = ["--ros-args", "--params-file", str(parameters), "-r", f"__ns:=/{namespace}"]
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                [*process.command, *ros],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **NODE_ENVIRONMENT, "ROS_LOG_DIR": str(folder)},
                # Ctrl-C then reaches only the parent, which ends the nodes in order. A session of
                # its own would do that too, but Linux compares niceness only within a session.
                process_group=0,
                preexec_fn=die_with_parent(signal.SIGKILL),
            )

    def check(self) -> None:
        if self.popen.poll() is not None:
            last_lines = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            cause = "".join(last_lines).removeprefix("error: ")
            raise InputError(f"the {self.name} ended with status {self.popen.returncode}: {cause}")


def end_all(children: list[Child]) -> None:
    for child in children:
        child.popen.send_signal(signal.SIGCONT)
        child.popen.terminate()
    for child in children:
        try:
            child.popen.wait(timeout=8)
        except subprocess.TimeoutExpired:
            child.popen.kill()
            child.popen.wait()
