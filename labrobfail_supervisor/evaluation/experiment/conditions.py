"""Runs one case under each condition, all with the same executor, gate and response table."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, Motion
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict
from labrobfail_supervisor.detectors.interface import Cadence, Detector, Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.rules import RulesConfig
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.evaluation.experiment.cases import Case
from labrobfail_supervisor.evaluation.experiment.oracle import Oracle
from labrobfail_supervisor.evaluation.experiment.reactions import Reactions
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.execution.policy.interface import PolicyError, load_policy
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import UnstableError
from labrobfail_supervisor.sim.cameras import RATE_HZ, Cameras, RendererError
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.harms import HarmLog
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.stepped.filming import Film
from labrobfail_supervisor.stepped.report import Report, finding_text
from labrobfail_supervisor.supervision.config import Detectors, read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.supervision.workers import Worker, WorkerResult

CONDITIONS = ("unsupervised", "rules_only", "blind_retry", "supervised", "oracle")
FILMED, FILM_HZ = ("unsupervised", "supervised"), 5.0
Outcome = dict[str, Any]
_RETRY = Remedy(Action.REDO_STEP, text="Redo the step.")
_FRAME_TICKS = 5
_NOISE = np.random.default_rng(0).integers(256, size=(2, 16, 16, 3), dtype=np.uint8)


class LateWorker(Worker):
    """Delays visual verdicts on the stepped clock by `latency_s`, or with None the real time."""

    def __init__(self, detector: Detector, latency_s: float | None, clock: Callable[[], float]):
        super().__init__(detector)
        self._latency_s = 0.0 if detector.cadence == "clock" else latency_s
        self._clock, self._began_s = clock, 0.0
        self._due_s: deque[float] = deque()

    def submit(self, observation: Observation) -> None:
        self._began_s = time.perf_counter()
        super().submit(observation)

    def collect(self) -> WorkerResult | None:
        if not self._due_s or self._clock() < self._due_s[0] - 1e-9:
            return None
        self._due_s.popleft()
        return super().collect()

    def _deliver(self, result: WorkerResult) -> None:
        took_s = time.perf_counter() - self._began_s
        self._due_s.append(self._clock() + (took_s if self._latency_s is None else self._latency_s))
        super()._deliver(result)


class _AlwaysOk:
    """Passes every inspection, or a condition with no visual detector would never pour."""

    cadence: Cadence = "frames"

    def judge(self, observation: Observation) -> Verdict:
        return Verdict(State.OK)


def run_case(case: Case) -> dict[str, Any]:
    cv2.setNumThreads(0)
    seed, unsupervised = _first_possible(case)
    first, *others = case.settings.latencies_s
    run = partial(run_condition, replace(case, filmed=False), seed)
    supervised = run_condition(case, seed, "supervised", first)
    outcomes = {
        "unsupervised": unsupervised,
        "rules_only": run("rules_only"),
        # Until a correction is given the two are the same run.
        "blind_retry": run("blind_retry", first) if supervised["corrections"] else supervised,
        "supervised": supervised,
        "oracle": run("oracle"),
    }
    return {
        "number": case.number,
        "scenario": case.settings.scenarios[0].name,
        "seed": seed,
        "fault": case.fault,
        "asked": case.asked,
        "videos": {name: video for name in FILMED if (video := outcomes[name].pop("video", None))},
        "arms": outcomes,
        "sweep": [supervised, *(run("supervised", latency_s) for latency_s in others)],
    }


def _first_possible(case: Case) -> tuple[int, Outcome]:
    for seed in case.draws:
        try:
            return seed, run_condition(case, seed, "unsupervised")
        except (RendererError, PolicyError):
            raise
        except InputError as error:
            problem = error
    raise InputError(f"scenario '{case.settings.scenarios[0].name}' cannot be run: {problem}")


def run_condition(case: Case, seed: int, condition: str, latency_s: float | None = 0.0) -> Outcome:
    settings = case.settings
    bench = settings.bench(seed, case.asked)
    oracle, report = Oracle(bench) if condition == "oracle" else None, Report()
    reactions, chosen = Reactions(bench, report), settings.detectors
    if case.model:
        chosen = Detectors(taught=TaughtConfig(model=case.model))
    detectors, stand_ins = _detectors(condition, chosen, oracle, latency_s)
    config = read_config(sim_config_path()).model_copy(update={"detectors": detectors})
    worker = partial(LateWorker, latency_s=latency_s, clock=lambda: bench.time_s)
    pipeline = Pipeline("supervisor", config, worker, stand_ins, bench.protocol)

    film = Film(report)

    def wire(message: object) -> object:
        if condition == "blind_retry" and isinstance(message, Correction):
            message = replace(message, remedy=_RETRY)
        film.add(message, report.add(message))
        if isinstance(message, Correction):
            reactions.note(message, episode.executor)
        return None if stand_ins and isinstance(message, Picture) else message

    with ExitStack() as stack:
        policy = load_policy(settings.policy) if settings.policy else None
        shot = case.filmed or not stand_ins
        cameras = stack.enter_context(closing(Cameras(bench))) if shot else None
        episode = Episode(bench, pipeline, cameras, wire, rate_hz=FILM_HZ if stand_ins else RATE_HZ)
        stack.enter_context(episode.driven_by(policy))
        harm_log, unstable = HarmLog(bench), []
        try:
            for tick, now in enumerate(episode.ticks(rehearse=False)):
                reactions.update(episode.executor)
                if oracle:
                    oracle.update(
                        episode.executor, report.gate.motion if report.gate else Motion.HOLDING
                    )
                if tick % _FRAME_TICKS == 0:
                    harm_log.update()
                    for name in CAMERAS if stand_ins else ():
                        pipeline.on_picture(name, _NOISE[tick % 2], now.stamp_ns, now)
        except UnstableError as error:
            if condition == "unsupervised":
                raise
            unstable = [str(error)]
    refusal = episode.executor.refusal
    if condition == "unsupervised" and not policy and isinstance(refusal, UnreachableError):
        raise refusal
    episode.note_collision()
    harms = harm_log.update()
    problems = list(
        dict.fromkeys([*unstable, *(h.description for h in harms), *assess(bench).problems])
    )
    outcome: Outcome = {
        "success": report.finished and not report.stop and not problems,
        "hazards": sorted({harm.kind for harm in harms}),
        "corrections": len(report.corrections),
        "held_s": round(reactions.held_s, 2),
        "caught": reactions.caught,
        "shift_error_m": reactions.error_m,
        "miss_tolerances": bench.fault and bench.fault.tolerances,
        "stop": report.stop and f"{report.stop.rule}: {report.stop.reason}",
        "findings": list(map(finding_text, report.findings)),
        "problems": problems,
        "duration_s": round(bench.time_s, 2),
    }
    if case.filmed and not outcome["success"]:
        with TemporaryDirectory(prefix="labrobfail-") as folder:
            title, path = f"{bench.protocol.name}, {condition}", Path(folder, "video.mp4")
            film.write(path, title, f"result: FAILED; {'; '.join(problems)}", episode.rate_hz)
            outcome["video"] = path.read_bytes()
    return outcome


def _detectors(
    condition: str, chosen: Detectors, oracle: Oracle | None, latency_s: float | None
) -> tuple[Detectors, dict[str, Detector]]:
    """Stand-ins take the place of `reflex`, and are shown noise instead of the bench."""
    if oracle:
        return Detectors(rules=RulesConfig(), reflex=ReflexConfig(confirmations=1)), {
            "reflex": oracle
        }
    if condition == "unsupervised":
        return Detectors(reflex=ReflexConfig()), {"reflex": _AlwaysOk()}
    if condition == "rules_only" or chosen.rules:
        return Detectors(rules=RulesConfig(), reflex=ReflexConfig()), {"reflex": _AlwaysOk()}
    name, config = next((name, config) for name, config in chosen if config)
    # A lab would allow a slow detector that age, or its arm would never move.
    config = config.model_copy(
        update={"max_age_s": max(config.max_age_s, 2 * (latency_s or 0) + 0.5)}
    )
    return Detectors(rules=RulesConfig()).model_copy(update={name: config}), {}
