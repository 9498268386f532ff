"""The processes of a cell while `labrobfail run` keeps them."""

import shutil
import signal
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.ros.bringup import Process, own_flags
from labrobfail_supervisor.tools.service.plan import CellPlan, Choices
from labrobfail_supervisor.tools.service.restarting import Restarting, end_together

NO_LOG_FILES = "--disable-external-lib-logs"
"""ROS would otherwise add a file to ~/.ros/log at every start."""


class RunningCell:
    """Starts, changes and ends the processes. `log` is given a process's name and a line.

    `core` are the supervisor, the gate and any bench, and `others` all the rest.
    """

    def __init__(self, plan: CellPlan, choices: Choices, log: Callable[[str, str], None]) -> None:
        self.plan, self.choices, self._log = plan, choices, log
        self.core: dict[str, Restarting] = {}
        self.others: dict[str, Restarting] = {}
        self.episode: Mapping[str, str] = {}
        self._bench_folder: Path | None = None

    @property
    def processes(self) -> list[Restarting]:
        return [*self.core.values(), *self.others.values()]

    def ended_since(self, name: str, since_s: float) -> bool:
        process = self.core.get(name)
        return bool(process and (process.popen.poll() is not None or process.started_s > since_s))

    def start(self) -> None:
        """Start them all, having first found any mistake that can be found without them."""
        core, others = self._planned(), self.plan.auxiliaries()
        self.others = {each.name: self._start(each) for each in others}
        if self.plan.server:
            self.others["vlm"] = Restarting("vlm", self.plan.server, partial(self._log, "vlm"))
        self.core = {each.name: self._start(each) for each in core}

    def end(self) -> None:
        """End the journal last, so that it hears how the run ended."""
        for group in (self.core, self.others):
            end_together(group.values())
            group.clear()
        self._forget_bench()

    def new_bench(self, episode: Mapping[str, str]) -> None:
        """Replace a simulated cell by a new one, with new latches."""
        end_together(self.core.values())
        self.episode = episode
        self.core = {each.name: self._start(each) for each in self._planned()}

    def switch(self, choices: Choices) -> None:
        """Restart as little as the new choices need."""
        plan, before, self.choices = self.plan, self.choices, choices
        if plan.scenario:
            self.new_bench({**self.episode, "fault": "none", "autostart": "false"})
            return
        was, mode = plan.mode(before), plan.mode(choices)
        planned = {each.name: each for each in self._planned()}
        names = {"supervisor"} if plan.model(before) != plan.model(choices) else set()
        if mode is Mode.ENFORCE and was is Mode.SHADOW:
            names = set(planned)
        elif mode is not was:
            # An enforcing gate that ends leaves the arm held, and one in shadow mode frees nothing.
            self.core[plan.gate].command = self._command(planned[plan.gate])
            self.core[plan.gate].popen.send_signal(signal.SIGUSR1)
        end_together(self.core[name] for name in names)
        self.core |= {name: self._start(planned[name]) for name in names}

    def _planned(self) -> list[Process]:
        folder = self.plan.state_dir
        if self.plan.scenario:
            self._forget_bench()
            folder = self._bench_folder = Path(mkdtemp(prefix="labrobfail-bench-"))
        return self.plan.cell(self.choices, folder, self.episode)

    def _forget_bench(self) -> None:
        if self._bench_folder:
            shutil.rmtree(self._bench_folder, ignore_errors=True)

    def _start(self, process: Process) -> Restarting:
        started = Restarting(process.name, self._command(process), partial(self._log, process.name))
        if process.name == "executor":
            # After a restart, only a person starts a run.
            waiting = {**process.parameters, "autostart": "false"}
            started.command = self._command(replace(process, parameters=waiting))
        return started

    def _command(self, process: Process) -> list[str]:
        shared = ["--ros-args", NO_LOG_FILES, "-r", f"__ns:=/{self.plan.namespace}"]
        return [*process.command, *shared, *own_flags(process)]
