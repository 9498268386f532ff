"""What lasts for a whole demo: its ROS domain, its journal and its console."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import rclpy
from rclpy.signals import SignalHandlerOptions

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.bringup import bystander_processes, sim_processes
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

START_WITHIN_S = 60.0


class DemoEnvironment:
    """`arguments` are those of sim.launch.py."""

    def __init__(self, folder: Path, arguments: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.auxiliaries: list[Child] = []
        self.cell: list[Child] = []
        self._folder = folder

    def start_cell(self, changes: Mapping[str, str]) -> None:
        """A new bench, with new latches, in place of the one before."""
        self.end_cell()
        folder = Path(mkdtemp(dir=self._folder))
        for process in sim_processes({**self.arguments, **changes}, folder):
            self.cell.append(Child(process, folder))

    def end_cell(self) -> None:
        end_all(self.cell)
        self.cell.clear()

    def console_url(self) -> str:
        """Waits for it. Empty if there is no console."""
        give_up_s = time.monotonic() + START_WITHIN_S
        for console in (child for child in self.auxiliaries if child.name == "console"):
            while not (found := re.search(rf"{ANNOUNCEMENT}(\S+)\n", console.log.read_text())):
                console.check()
                if time.monotonic() > give_up_s:
                    raise InputError(f"the console did not start within {START_WITHIN_S:g} s")
                time.sleep(0.05)
            return found[1]
        return ""


@contextmanager
def open_environment(
    arguments: Mapping[str, str], domain_id: int | None
) -> Iterator[DemoEnvironment]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="labrobfail-")))
        stack.enter_context(private_domain(domain_id))
        environment = DemoEnvironment(folder, arguments)
        stack.callback(lambda: end_all([*environment.cell, *environment.auxiliaries]))
        for process in bystander_processes(arguments, folder):
            environment.auxiliaries.append(Child(process, folder))
        dds.use_profile()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        yield environment
