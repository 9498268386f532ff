"""Renders pictures of simulated runs with their true landmarks, and stores them."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.landmarks import Array
from labrobfail_supervisor.execution.panda import FINGER
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras, RendererError
from labrobfail_supervisor.sim.cell import Cell, CellLight, moved_mounts
from labrobfail_supervisor.sim.faults import NO_FAULT, disturbances_of, faults_of
from labrobfail_supervisor.sim.liquid import Liquid
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.training.staging import Staging, roughen_tables
from labrobfail_supervisor.workers import in_processes

MEAN_GAP_S = 0.45
MOVED_SHARE = 0.65
"""Of the pictures, so many are from cameras that stand as a novel cell's may."""
IN_VIEW = ("hand", "foreign_object", "puddle", "toppled", "shadow", "empty_source")
NUDGE_RAD = 0.03
NUDGE_BY_JOINT = (1, 0.6, 1, 0.6, 4, 3, 4)
FIRST_SEED = {"train": 1_000_000, "validation": 2_000_000}


@dataclass
class Examples:
    """For each picture, its JPEG and rows of mark, x and y, which run from 0 to 1."""

    jpegs: list[bytes] = field(default_factory=list)
    marks: list[Array] = field(default_factory=list)


def make_examples(seed: int) -> Examples:
    """Render one unsupervised episode in a room of the `seen` split. Scenarios take turns."""
    rng, examples = np.random.default_rng([seed, 1]), Examples()
    protocol = load_scenario(list(BUILT_IN)[seed % len(BUILT_IN)])
    fault = str(rng.choice(faults_of(protocol))) if rng.random() < 0.4 else NO_FAULT
    if rng.random() < 0.25:
        fault = str(rng.choice([name for name in disturbances_of(protocol) if name in IN_VIEW]))
    light = CellLight(shadows=rng.random() < 0.6, auto_exposure=rng.random() < 0.5)
    try:
        episode = Episode(
            Bench(protocol, seed, fault, Split.SEEN, cell=Cell(seed=seed, light=light))
        )
        if rng.random() < 0.6:
            roughen_tables(episode.bench.model, rng)
        with closing(Cameras(episode.bench, int(rng.choice([224, 256])))) as cameras:
            renderer, next_s = _Renderer(episode.bench, cameras, rng, examples), 0.0
            for now in episode.ticks(rehearse=False):
                if now.monotonic_s >= next_s:
                    next_s = now.monotonic_s + rng.uniform(0, 2 * MEAN_GAP_S)
                    renderer.shoot()
    except RendererError:
        raise
    except InputError:
        pass  # The pictures up to an impossible pose are as good as any.
    return examples


class _Renderer:
    """Takes each picture in a new light, and disturbs the copy of the bench that it is made of."""

    def __init__(
        self, bench: Bench, cameras: Cameras, rng: np.random.Generator, examples: Examples
    ) -> None:
        self._bench, self._cameras, self._rng, self._examples = bench, cameras, rng, examples
        self._model, self._staging = bench.model, Staging(bench, cameras.data)
        self._views_deg = bench.model.cam_fovy.copy()

    def shoot(self) -> None:
        bench, rng = self._bench, self._rng
        bench.appearance.draw(rng)
        self._model.cam_fovy[:] = self._views_deg
        if rng.random() < 0.4:
            self._model.mat_rgba[self._model.geom("table").matid, :3] = rng.uniform(0.1, 0.9, 3)
        if rng.random() < MOVED_SHARE:
            self._move_cameras()
        staging, standing = self._staging, self._staging.standing
        with self._spilt() if rng.random() < 0.1 else nullcontext():
            self._cameras.capture()
            if rng.random() < 0.5:
                # Or the network would learn that labware is always just where the hand expects it.
                staging.turn_joints(rng.normal(0, NUDGE_RAD, FINGER) * NUDGE_BY_JOINT)
            if standing and rng.random() < 0.15:
                staging.topple(str(rng.choice(standing)), rng)
            pictures = self._cameras.render()
            seen = staging.landmarks()
        for view in CAMERAS:
            self._examples.jpegs.append(encode_jpeg(pictures[view]))
            self._examples.marks.append(staging.project(seen, view))

    def _move_cameras(self) -> None:
        for name, mount in moved_mounts(self._bench.protocol, self._rng).items():
            camera, turn = self._model.camera(name), Rotation.from_matrix(mount.axes * [1, -1, -1])
            camera.pos[:], camera.fovy[:] = mount.position_m, mount.view_deg
            camera.quat[:] = np.roll(turn.as_quat(), 1)

    @contextmanager
    def _spilt(self) -> Iterator[None]:
        bench, rng = self._bench, self._rng
        if not (bench.vessels and bench.protocol.reagents):
            yield
            return
        vessel = bench.vessels[str(rng.choice(list(bench.vessels)))]
        kept, vessel.puddle = (vessel.puddle, vessel.puddle_m), Liquid()
        reagent = str(rng.choice(list(bench.protocol.reagents)))
        vessel.puddle.by_reagent_ml[reagent] = round(math.exp(rng.uniform(0, 4.5)))
        vessel.puddle_m = np.append(vessel.base_m[:2] + rng.normal(0, 0.05, 2), 0.0)
        yield
        vessel.puddle, vessel.puddle_m = kept


def _store(path: Path) -> None:
    examples, packed = make_examples(int(path.stem)), io.BytesIO()
    np.savez(
        packed,
        jpegs=np.frombuffer(b"".join(examples.jpegs), np.uint8),
        jpeg_ends=np.cumsum([len(jpeg) for jpeg in examples.jpegs], dtype=int),
        marks=np.concatenate([np.empty((0, 3)), *examples.marks]),
        mark_ends=np.cumsum([len(marks) for marks in examples.marks], dtype=int),
    )
    write_atomically(path, packed.getvalue())


def load_split(
    folder: Path, split: str, episodes: int, workers: int, report: Callable[[str], None]
) -> Examples:
    """Load a split's examples, making those that are missing. Each episode has its own file."""
    paths = [folder / f"{FIRST_SEED[split] + number}.npz" for number in range(episodes)]
    if missing := [path for path in paths if not zipfile.is_zipfile(path)]:
        with closing(in_processes(_store, missing, min(workers, len(missing)))) as stored:
            for count, _ in enumerate(stored, episodes - len(missing) + 1):
                if count % 50 == 0 or count == episodes:
                    report(f"simulated {count} of {episodes} {split} episodes")
    examples = Examples()
    for file in map(np.load, paths):
        examples.jpegs += [
            jpeg.tobytes() for jpeg in np.split(file["jpegs"], file["jpeg_ends"])[:-1]
        ]
        examples.marks += np.split(file["marks"], file["mark_ends"])[:-1]
    return examples
