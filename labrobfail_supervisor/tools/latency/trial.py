"""Starting the processes of a latency trial, and measuring them."""

import gc
import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.tools.cli_node import QUIET_S, CliNode, open_cli_node
from labrobfail_supervisor.tools.latency.figures import relay_figures, supervisor_figures
from labrobfail_supervisor.tools.latency.setup import TrialSetup
from labrobfail_supervisor.tools.latency.slow_vlm import SlowVlm, slow_vlm
from labrobfail_supervisor.tools.latency.timing_gate import TimingGate
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

START_WITHIN_S, LAST_FAILURE_S = 60.0, 60.0
RELAY_SHARE, LAST_ANSWERS_S = 0.15, 0.5


class _Trial:
    def __init__(self, setup: TrialSetup, folder: Path, cli: CliNode) -> None:
        self.children: list[Child] = []
        self.log = TimingGate(cli.node, folder, setup.detector, setup.carry).log
        self._setup, self._folder, self._cli = setup, folder, cli

    def start(self, name: str, parameters: dict[str, str], package: str = "ros") -> Child:
        self.children.append(Child(Process(name, parameters, package=package), self._folder))
        return self.children[-1]

    def wait(self, done: Callable[[], object], what: str) -> None:
        give_up_s = time.monotonic() + START_WITHIN_S
        while not self._cli.wait(done, 0.2):
            self._check()
            if time.monotonic() > give_up_s:
                raise InputError(f"gave up waiting for {what}. {self.log.refusal}")

    def pause(self, seconds: float) -> None:
        self._cli.wait(lambda: False, seconds)
        self._check()

    def relay(self, seconds: float) -> dict[str, Any]:
        """Alone, as the two would slow each other down."""
        self.start("relay", {key: str(value) for key, value in self._setup.load}, "tools.latency")
        self.wait(lambda: self.log.relayed_ns, "the relay's first answer")
        self.pause(LAST_ANSWERS_S)
        from_ns = time.time_ns()
        self.pause(seconds)
        until_ns = time.time_ns()
        self.pause(LAST_ANSWERS_S)
        return relay_figures(self.log, from_ns, until_ns)

    def supervisor(
        self, seconds: float, vlm: SlowVlm, tell: Callable[[str], None]
    ) -> dict[str, Any]:
        config = self._folder / "config.yaml"
        config.write_text(json.dumps(self._setup.config(vlm.url), default=str))
        files = {"config": config, "state_dir": self._folder}
        started_s = time.monotonic()
        child = self.start("supervisor", {key: str(path) for key, path in files.items()})
        self.wait(lambda: self.log.permitted, "the supervisor's first permit")

        process, memories_mb = psutil.Process(child.popen.pid), []
        from_s, from_ns, used_s = time.monotonic(), time.time_ns(), sum(process.cpu_times()[:2])
        while (left_s := from_s + seconds - time.monotonic()) > 0:
            tell(f"Timing the supervisor: {len(self.log.stopped_ns)} stops, {left_s:.0f} s to go")
            self.pause(min(left_s, 0.5))
            memories_mb.append(process.memory_info().rss / 1e6)
        until_s, until_ns = time.monotonic(), time.time_ns()
        used_s = sum(process.cpu_times()[:2]) - used_s
        tell("Waiting for the last failure to end")
        self._cli.wait(lambda: self.log.looked_well_after(until_ns), LAST_FAILURE_S)
        self.pause(LAST_ANSWERS_S)
        return supervisor_figures(self.log, from_ns, until_ns) | {
            "ready_s": round(from_s - started_s, 2),
            "cores": round(used_s / (until_s - from_s), 2),
            "memory_mb": round(max(memories_mb)),
            "memory_halfway_mb": round(max(memories_mb[: len(memories_mb) // 2 + 1])),
            "vlm_in_flight": round(vlm.busy_share(from_s, until_s), 3),
            "overload": self.log.overload,
        }

    def _check(self) -> None:
        for child in self.children:
            child.check()


def run_trial(setup: TrialSetup, seconds: float, tell: Callable[[str], None]) -> dict[str, Any]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="labrobfail-")))
        stack.enter_context(private_domain())
        vlm = stack.enter_context(slow_vlm())
        trial = _Trial(setup, folder, stack.enter_context(open_cli_node("timekeeper")))
        stack.callback(time.sleep, QUIET_S)
        stack.callback(end_all, trial.children)
        gc.freeze()
        tell("Making the pictures")
        shown = {"load": setup.load.model_dump_json(), "scene": setup.scene.model_dump_json()}
        trial.start("cameras", shown, "tools.latency")
        trial.wait(lambda: trial.log.shows_failure, "the cameras")
        figures = trial.supervisor(seconds, vlm, tell)
        end_all([trial.children.pop()])
        tell("Timing the relay")
        figures |= trial.relay(RELAY_SHARE * seconds)
        return figures | {"detector": setup.detector, **setup.load.model_dump()}
