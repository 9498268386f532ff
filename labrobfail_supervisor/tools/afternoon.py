"""The demo of a lab's afternoon: record good runs in a new cell, teach, and then supervise.

It runs the same `record` and `teach` commands that a lab would.
"""

import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.model import CARD
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.recordings.footage import VideoWriter
from labrobfail_supervisor.ros.sim_parameters import SimParameters
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.subprocesses import die_with_parent
from labrobfail_supervisor.supervision.config import read_config, sim_config_path
from labrobfail_supervisor.tools.demo import DemoEnvironment, run_episode

SCENARIO, RECEIVER, GOOD_RUNS, TRIES = "pour", "mixing_beaker", 6, 3
_LABROBFAIL = (sys.executable, "-m", "labrobfail_supervisor")
_FAULTS = {
    "misplaced_object": "the beaker is not where the protocol has it",
    "hand": "somebody reaches in",
    "removed": "somebody takes the receiver away",
}


class Afternoon:
    """Keeps its cell, runs and model in `folder`, and takes up what it finds there."""

    def __init__(
        self, environment: DemoEnvironment, folder: Path, seed: int, tell: Callable[..., None]
    ) -> None:
        self._environment, self._folder, self._tell = environment, folder.resolve(), tell
        write_atomically(cell := self._folder / "cell.yaml", f"seed: {seed}\n".encode())
        self._cell = {"scenario": SCENARIO, "split": Split.NOVEL_CELLS.value, "cell": str(cell)}

    def run(self, video: VideoWriter) -> list[dict[str, Any]]:
        """Return a summary of each supervised episode."""
        model, config = self._folder / "model", self._folder / "supervisor.yaml"
        if not (model / CARD).exists():
            self._teach(self._record(), model)
        settings = read_config(sim_config_path()).model_dump(mode="json", exclude_unset=True)
        settings["detectors"] = {"rules": {}, "taught": {"model": str(model)}}
        write_atomically(config, yaml.safe_dump(settings).encode())
        episodes = []
        for fault, title in _FAULTS.items():
            self._tell(f"Supervised by the taught model: {title}", style="bold")
            seed = self._seed_for(fault)
            changes = {**self._cell, "fault": fault, "seed": str(seed), "config": str(config)}
            summary = run_episode(self._environment, changes, title, video, self._detail)
            episodes.append({"scenario": SCENARIO, "fault": fault, "seed": seed, **summary})
        return episodes

    def _record(self) -> list[Path]:
        bags = [self._folder / "runs" / f"good_{n + 1}" for n in range(GOOD_RUNS)]
        for n, bag in enumerate(bags):
            self._tell(f"Recording good run {n + 1} of {GOOD_RUNS} in a new cell", style="bold")
            seeds = range(TRIES * n, TRIES * (n + 1))
            if not bag.exists() and not any(self._record_if_good(bag, seed) for seed in seeds):
                raise InputError("too few runs go well in this cell; give another --seed")
        return bags

    def _record_if_good(self, bag: Path, seed: int) -> bool:
        shutil.rmtree(unfinished := bag.with_suffix(".part"), ignore_errors=True)
        changes = {**self._cell, "seed": str(seed), "supervisor": "false"}
        recorder = _recording(unfinished)
        if run_episode(self._environment, changes, "", None, self._detail, recorder)["success"]:
            unfinished.rename(bag)
        return bag.exists()

    def _teach(self, bags: list[Path], model: Path) -> None:
        self._tell("Teaching, which takes a few minutes", style="bold")
        done = subprocess.run(
            [*_LABROBFAIL, "teach", *map(str, bags), "--out", str(model)],
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=die_with_parent(signal.SIGKILL),
        )
        if done.returncode:
            raise InputError(f"teach failed: {done.stderr.strip().removeprefix('error: ')}")
        for line in done.stdout.splitlines():
            self._detail(line)

    def _seed_for(self, fault: str) -> int:
        """The first seed, past those of the good runs, whose fault spares all but the receiver."""
        for seed in count(TRIES * GOOD_RUNS):
            drawn = SimParameters.model_validate({**self._cell, "fault": fault, "seed": seed})
            found = drawn.setup().fault
            if found and found.numbers.get("disturbed", RECEIVER) == RECEIVER:
                return seed
        raise AssertionError

    def _detail(self, line: str) -> None:
        self._tell(f"  {line}")


@contextmanager
def _recording(bag: Path) -> Iterator[None]:
    with subprocess.Popen(
        [*_LABROBFAIL, "record", "--out", str(bag)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=die_with_parent(signal.SIGKILL),
    ) as recorder:
        try:
            said = ""
            while recorder.stderr and not said.startswith("Recording"):
                if not (line := recorder.stderr.readline()):
                    raise InputError(f"record failed: {said.strip().removeprefix('error: ')}")
                said = line
            yield
        finally:
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
