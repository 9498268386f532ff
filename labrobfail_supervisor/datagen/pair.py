"""Records one good episode and its perturbed twin. This is a worker's task."""

from dataclasses import dataclass, field

import cv2

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.plan import Job
from labrobfail_supervisor.datagen.recording import RecordedEpisode, Row
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.execution.policy.interface import PolicyError, load_policy
from labrobfail_supervisor.sim.bench import OverfullError, UnstableError
from labrobfail_supervisor.sim.cameras import RendererError
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.labels import UnexplainedError


class TwinFailedError(UnexplainedError):
    """The run that had no fault was not a success."""


_DROPS = {
    UnreachableError: "impossible_pose",
    OverfullError: "overfull",
    UnstableError: "unstable",
    UnexplainedError: "unexplained",
    TwinFailedError: "twin_failed",
}


@dataclass
class Pair:
    """Two episodes' rows and files, so that a worker on another machine needs no shared disk."""

    number: int
    wanted: int
    rows: list[Row] = field(default_factory=list)
    dropped: list[Row] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)


def make_pair(job: Job) -> Pair:
    cv2.setNumThreads(0)
    pair = Pair(job.pair, 2 if job.perturbed_id else 1)
    for seed, fault in job.draws:
        try:
            episodes = _record_both(job, seed, fault)
        except (RendererError, PolicyError):
            raise
        except InputError as error:
            where = {"pair": job.pair, "scenario": job.protocol.name, "seed": seed, "fault": fault}
            pair.dropped.append(
                {**where, "why": _DROPS.get(type(error), "cannot_execute"), "detail": str(error)}
            )
            continue
        sides = ((NO_FAULT, job.perturbed_id or None), (fault, job.good_id))
        for episode, (asked, twin_id) in zip(episodes, sides, strict=False):
            drawn = {"twin": twin_id, "split": job.recipe.split, "seed": seed, "fault": asked}
            pair.rows.append(episode.row() | drawn)
            pair.files |= episode.files()
        pair.rows.sort(key=lambda row: row["id"])
        break
    return pair


def _record_both(job: Job, seed: int, fault: str) -> list[RecordedEpisode]:
    def record(episode_id: str, name: str) -> RecordedEpisode:
        bench = job.recipe.bench(job.protocol, seed, name)
        return RecordedEpisode(bench, episode_id, job.recipe.fps, job.recipe.size_px, policy)

    policy = load_policy(job.recipe.policy) if job.recipe.policy else None
    if policy and not job.recipe.good_only:
        return [record(job.good_id, NO_FAULT)]
    try:
        good = record(job.good_id, NO_FAULT)
    except UnexplainedError as error:
        raise TwinFailedError(str(error)) from error
    if good.label.failure_type:
        raise TwinFailedError(good.label.reason)
    return [good, record(job.perturbed_id, fault)] if job.perturbed_id else [good]
