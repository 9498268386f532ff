"""Runs a whole episode on the stepped clock, scores it, and optionally records it."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import InspectionRequest
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.recordings.bag import BagWriter
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.stepped.filming import Film
from labrobfail_supervisor.stepped.report import Report
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline


def simulate(
    bench: Bench,
    config: SupervisorConfig | None,
    bag: Path | None = None,
    print_line: Callable[[str], None] = lambda line: None,
    policy: Policy | None = None,
    video: Path | None = None,
) -> dict[str, Any]:
    """Run an episode, supervised if there is a `config`. The bag holds no ground truth."""
    for name in config.cameras if config else ():
        if name not in CAMERAS:
            raise InputError(f"the config's cameras: {not_one_of('camera', name, CAMERAS)}")
    film = Film(report := Report())
    with ExitStack() as stack:
        pipeline = Pipeline("supervisor", config, protocol=bench.protocol) if config else None
        cameras = stack.enter_context(closing(Cameras(bench))) if config or bag or video else None
        writer = stack.enter_context(BagWriter(bag)) if bag else None

        def on_message(message: object) -> object:
            if writer and isinstance(message, InspectionRequest):
                writer.add_request(message, episode.now.stamp_ns)
            elif writer:
                writer.add(message, episode.now.stamp_ns)
            if line := report.add(message):
                print_line(line)
            if video:
                film.add(message, line)
            return message

        episode = Episode(bench, pipeline, cameras, on_message)
        with episode.driven_by(policy):
            for _ in episode.ticks(rehearse=policy is None):
                pass
    truth = assess(bench)
    print_line(report.conclusion(truth))
    if video:
        film.write(video, bench.protocol.name, report.conclusion(truth), episode.rate_hz)
    return report.summary(truth) | {"duration_s": round(bench.time_s, 2)}
