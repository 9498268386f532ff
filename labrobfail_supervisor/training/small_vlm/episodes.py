"""Simulates the episodes that the small VLM learns from, and keeps only what it is shown.

Physics costs far more than pictures do. So each inspection is also pictured with the hand put off
its aim in several ways, and in training every picture has a light and a table of its own.
"""

import pickle
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.datagen.plan import DataPlan, Recipe
from labrobfail_supervisor.detectors.vlm.close_ups import CloseUp, find_close_ups
from labrobfail_supervisor.detectors.vlm.tiling import draw_strip
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.serving.small.design import PROMPT_FORMAT
from labrobfail_supervisor.sim.aim_check import true_correction
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras, RendererError
from labrobfail_supervisor.sim.deviations import DeviationMonitor
from labrobfail_supervisor.sim.faults import NO_FAULT, control
from labrobfail_supervisor.sim.labels import Label
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.stepped.labelling import run_labelled
from labrobfail_supervisor.training.small_vlm import facts
from labrobfail_supervisor.training.staging import Staging, roughen_tables
from labrobfail_supervisor.workers import in_processes

AIM_FAILURES = (*tolerances.SKILLS_BY_MISS, FailureType.POSE_CONTROL_ERROR)
BUSY_GAP_S, IDLE_GAP_S, SETTLED_S = 0.8, 1.5, 0.2


@dataclass(frozen=True)
class Filming:
    """How a set of episodes is made.

    Attributes:
        trials: How many other poses of the hand are pictured at an inspection.
        varied: Each picture has a light and a table of its own.
    """

    purpose: str
    seed: int
    good_share: float
    trials: int
    varied: bool


def for_tower(seed: int) -> Filming:
    """Every failure begins as a good run, so training needs few."""
    return Filming("tower", seed, good_share=0.2, trials=9, varied=True)


def for_language(seed: int) -> Filming:
    """A tower is too sure of the pictures that it learnt from, so the language model has others."""
    return Filming("language", seed + 2_000_000, good_share=0.12, trials=4, varied=True)


def for_validation(seed: int) -> Filming:
    """Calibration needs many good runs."""
    return Filming("validation", seed + 1_000_000, good_share=0.55, trials=2, varied=False)


@dataclass(frozen=True)
class Shot:
    """One keyframe as the client draws it, with its landmarks as rows of mark, x and y.

    Attributes:
        trials: At an inspection, the same moment with the hand put elsewhere.
    """

    time_s: float
    event: StepEvent | None
    jpeg: bytes
    marks: Array
    facts: facts.Facts
    trials: Sequence["Shot"] = ()


@dataclass
class FilmedEpisode:
    """An episode's shots. One that could not be labelled still shows the tower true facts."""

    protocol: Protocol
    shots: list[Shot] = field(default_factory=list)
    label: Label | None = None


def load_episodes(
    folder: Path, filming: Filming, count: int, workers: int, report: Callable[[str], None]
) -> list[FilmedEpisode]:
    """Load episodes, simulating those that are missing. Each has its own file."""
    own = folder / f"{filming.purpose}-{filming.seed}"
    paths = [own / f"{number}.pickle" for number in range(count)]
    if missing := [path for path in paths if not path.exists()]:
        store = partial(_store, filming)
        with closing(in_processes(store, missing, min(workers, len(missing)))) as stored:
            for done, _ in enumerate(stored, count - len(missing) + 1):
                if done % 100 == 0 or done == count:
                    report(f"simulated {done} of {count} {filming.purpose} episodes")
    return [pickle.loads(path.read_bytes()) for path in paths]


def _store(filming: Filming, path: Path) -> None:
    cv2.setNumThreads(0)
    write_atomically(path, pickle.dumps(film(filming, int(path.stem))))


@cache
def _plan(seed: int) -> DataPlan:
    scenarios = tuple(map(load_scenario, BUILT_IN))
    return DataPlan(Recipe(episodes=2**31, seed=seed, scenarios=scenarios))


def film(filming: Filming, number: int) -> FilmedEpisode:
    """Run an unsupervised episode of the `seen` split, drawn as `generate` draws them."""
    job, rng = _plan(filming.seed).job(number), np.random.default_rng([filming.seed, number])
    episode, (seed, fault) = FilmedEpisode(job.protocol), job.draws[0]
    try:
        bench = job.recipe.bench(
            job.protocol, seed, NO_FAULT if rng.random() < filming.good_share else fault
        )
        episode.protocol = bench.protocol
        if filming.varied and rng.random() < 0.35:
            roughen_tables(bench.model, rng)
        with closing(Cameras(bench, int(rng.choice([224, 256])))) as cameras:
            operator = _CameraOperator(bench, cameras, rng, filming, episode.shots)
            with suppress(InputError):
                episode.label = run_labelled(
                    bench, on_message=operator.on_message, on_tick=operator.on_tick
                )
            operator.finish()
    except RendererError:
        raise
    except InputError:
        pass
    return episode


class _CameraOperator:
    """Shoots at the start, at each step's inspection and end, and now and then between."""

    def __init__(
        self,
        bench: Bench,
        cameras: Cameras,
        rng: np.random.Generator,
        filming: Filming,
        shots: list[Shot],
    ) -> None:
        self._bench, self._cameras, self._rng, self._filming = bench, cameras, rng, filming
        self._shots, self._staging, self._decoder = shots, Staging(bench, cameras.data), Decoder()
        self._event: StepEvent | None = None
        self._step_id, self._due_s = "", 0.0
        self._facts = facts.facts_of(bench, None, None)

    def on_message(self, message: object) -> None:
        if isinstance(message, StepEvent):
            if message.phase is Phase.INSPECT and not self._inspecting:
                self._due_s = self._bench.time_s + SETTLED_S
            self._event = None if message.ends_run else message

    def on_tick(self, run: ProtocolRun | None, monitor: DeviationMonitor) -> None:
        bench, event = self._bench, self._event
        step_id = event.step_id if event else ""
        if step_id == self._step_id and bench.time_s < self._due_s:
            return
        deviation = monitor.deviation.finding.failure_type if monitor.deviation else None
        self._facts = facts.facts_of(bench, run, deviation)
        # After any other failure, the step's right pose may mean nothing.
        sound = not monitor.deviation or (
            deviation in AIM_FAILURES and monitor.deviation.step_id == step_id
        )
        if run and sound and self._inspecting and step_id == self._step_id:
            self._shots.append(self._inspect(run))
        else:
            self._shots.append(self._shoot())
        busy = event and (event.holding or event.phase is Phase.ACT)
        gap_s = (BUSY_GAP_S if busy else IDLE_GAP_S) * self._rng.uniform(0.7, 1.3)
        self._due_s = bench.time_s + (SETTLED_S if self._just_inspecting(step_id) else gap_s)
        self._step_id = step_id

    def finish(self) -> None:
        """Shoot the bench once all has come to rest."""
        self._event = None
        self._facts = facts.facts_of(self._bench, None, None) | {
            "deviation": self._facts["deviation"]
        }
        self._shots.append(self._shoot())

    @property
    def _inspecting(self) -> bool:
        return self._event is not None and self._event.phase is Phase.INSPECT

    def _just_inspecting(self, step_id: str) -> bool:
        return self._inspecting and step_id != self._step_id

    def _inspect(self, run: ProtocolRun) -> Shot:
        if run.step.skill not in tolerances.MISS_OF_SKILL:
            return self._shoot()
        self._cameras.capture()
        shift_m, turn_rad = true_correction(self._bench, run.world, run.step)
        right = self._staging.hand().moved(shift_m, Rotation.from_rotvec(turn_rad))
        count = self._filming.trials // (1 if tolerances.aimed_at(run.step) else 4)
        trials = [self._shoot(run, right, self._off(run, right)) for _ in range(count)]
        return self._shoot(run, right, trials=trials)

    def _off(self, run: ProtocolRun, right: Pose) -> Pose:
        """The hand nearly right, or as far off as the faults put it."""
        rng, kind = self._rng, self._rng.random()
        shift_m, turn_rad = np.append(rng.normal(0, 0.0025, 2), 0), rng.normal(0, 0.01, 3)
        if kind < 0.2 or (kind < 0.6 and not tolerances.aimed_at(run.step)):
            turn_rad = _within(rng.normal(0, control.ROTATION_SIGMA_RAD, 3), control.WIDEST_RAD)
        elif kind < 0.72 and tolerances.aimed_at(run.step):
            spread_m = control.TRANSLATION_SIGMA_M * rng.choice([0.5, 1, 1.2])
            shift_m[:2] = _within(rng.normal(0, spread_m, 2), control.LONGEST_M)
        if run.step.skill == "stir" and rng.random() < 0.2:
            shift_m[2] = rng.uniform(0.02, 0.07)
        return right.moved(shift_m, Rotation.from_rotvec(turn_rad))

    def _shoot(
        self,
        run: ProtocolRun | None = None,
        right: Pose | None = None,
        moved_to: Pose | None = None,
        trials: Sequence[Shot] = (),
    ) -> Shot:
        """Shoot the bench. With the `right` pose of a run's inspection, the aim is a fact too."""
        bench, staging, known = self._bench, self._staging, dict(self._facts)
        if self._filming.varied:
            bench.appearance.draw(self._rng)
        self._cameras.capture()
        if moved_to:
            staging.move_hand(moved_to)
            del known["deviation"]
            known.pop("held_tilt", None)
        hand = staging.hand()
        known |= facts.hand_facts(hand)
        if run and right:
            turn_rad = (right.rotation * hand.rotation.inv()).as_rotvec()
            shift_m = right.position_m - hand.position_m
            known |= facts.aim_facts(bench.protocol, run.step, shift_m, turn_rad)
        rendered = self._cameras.render()
        pictures = [self._decoder.compressed(encode_jpeg(rendered[view])) for view in CAMERAS]
        close_ups, seen = find_close_ups(CAMERAS, pictures), staging.landmarks()
        marks = [
            _in_tile(staging.project(seen, view), close_ups[tile], len(pictures[tile]), tile)
            for tile, view in enumerate(CAMERAS)
        ]
        jpeg = encode_jpeg(draw_strip(pictures, close_ups, PROMPT_FORMAT))
        return Shot(bench.time_s, self._event, jpeg, np.concatenate(marks), known, trials)


def _within(vector: Array, longest: float) -> Array:
    return vector * min(1.0, longest / float(np.linalg.norm(vector)))


def _in_tile(marks: Array, close_up: CloseUp, size_px: int, tile: int) -> Array:
    """From a view's landmarks, those in its close-up, placed in the strip's two by two tiles."""
    left, top, side_px = close_up.box(size_px, size_px)
    places = (marks[:, 1:] * size_px - [left, top]) / side_px
    inside = (np.abs(places - 0.5) < 0.5).all(axis=1)
    return np.column_stack([marks[:, 0], (places + divmod(tile, 2)[::-1]) / 2])[inside]
