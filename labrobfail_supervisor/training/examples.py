"""Renders pictures of simulated runs with their true landmarks, and stores them."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex import landmarks
from labrobfail_supervisor.detectors.reflex.landmarks import Array, Landmark, LandmarkKind
from labrobfail_supervisor.execution.panda import FINGER
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras, RendererError
from labrobfail_supervisor.sim.cell import Cell, CellLight, moved_mounts
from labrobfail_supervisor.sim.faults import NO_FAULT, disturbances_of, faults_of
from labrobfail_supervisor.sim.harms import TOPPLED_RAD
from labrobfail_supervisor.sim.liquid import Liquid
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.scene import TABLE_MATERIALS
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.workers import in_processes

MEAN_GAP_S = 0.45
MOVED_SHARE = 0.65
"""Of the pictures, so many are from cameras that stand as a novel cell's may."""
IN_VIEW = ("hand", "foreign_object", "puddle", "toppled", "shadow", "empty_source")
NUDGE_RAD = 0.03
NUDGE_BY_JOINT = (1, 0.6, 1, 0.6, 4, 3, 4)
SHOWN_PUDDLE_ML = 0.4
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
            _roughen_tables(episode.bench.model, rng)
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


def _roughen_tables(model: Any, rng: np.random.Generator) -> None:
    """Give each table a pattern of smoothed noise, or the network finds labware in any grain."""
    for texture in map(model.texture, TABLE_MATERIALS):
        size = texture.width[0], texture.height[0]
        noise = cv2.resize(rng.random(rng.integers(3, 40, 2)), size, interpolation=cv2.INTER_CUBIC)
        waves = np.sin(noise * np.exp(rng.uniform(1, 3)) + rng.uniform(0, 7))
        shades = 1 - rng.uniform(0.1, 0.5) * ((1 + waves) / 2) ** np.exp(rng.uniform(-1, 2))
        levels = np.repeat((255 * shades).astype(np.uint8), texture.nchannel[0])
        model.tex_data[texture.adr[0] :][: len(levels)] = levels


class _Renderer:
    """Takes each picture in a new light, and disturbs the copy of the bench that it is made of."""

    def __init__(
        self, bench: Bench, cameras: Cameras, rng: np.random.Generator, examples: Examples
    ) -> None:
        self._bench, self._cameras, self._rng, self._examples = bench, cameras, rng, examples
        self._model, self._data = bench.model, cameras.data
        self._views_deg = bench.model.cam_fovy.copy()

    def shoot(self) -> None:
        bench, rng = self._bench, self._rng
        bench.appearance.draw(rng)
        self._model.cam_fovy[:] = self._views_deg
        if rng.random() < 0.4:
            self._model.mat_rgba[self._model.geom("table").matid, :3] = rng.uniform(0.1, 0.9, 3)
        if rng.random() < MOVED_SHARE:
            self._move_cameras()
        seats = bench.mechanisms.seats
        carried = [n for n in bench.pieces if bench.gripped in (n, seats.get(n, (None,))[0])]
        standing = [name for name in bench.pieces if name not in carried]
        with self._spilt() if rng.random() < 0.1 else nullcontext():
            self._cameras.capture()
            if rng.random() < 0.5:
                # Or the network would learn that labware is always just where the hand expects it.
                self._nudge_arm(carried)
            if standing and rng.random() < 0.15:
                self._topple(str(rng.choice(standing)))
            pictures = self._cameras.render()
            seen = [*landmarks.PLINTH, *self._labware(), *self._hand(), *self._signs(standing)]
        for view in CAMERAS:
            self._examples.jpegs.append(encode_jpeg(pictures[view]))
            self._examples.marks.append(self._project(seen, view))

    def _move_cameras(self) -> None:
        for name, mount in moved_mounts(self._bench.protocol, self._rng).items():
            camera, turn = self._model.camera(name), Rotation.from_matrix(mount.axes * [1, -1, -1])
            camera.pos[:], camera.fovy[:] = mount.position_m, mount.view_deg
            camera.quat[:] = np.roll(turn.as_quat(), 1)

    def _place(self, name: str) -> Array:
        """The position and quaternion of loose labware, to be written to."""
        start = self._model.jnt_qposadr[self._model.body(f"labware/{name}").jntadr[0]]
        return np.asarray(self._data.qpos[start : start + 7])

    def _tip(self) -> tuple[Array, Rotation]:
        mujoco.mj_kinematics(self._model, self._data)
        tip = self._data.site("tip")
        return tip.xpos.copy(), Rotation.from_matrix(tip.xmat.reshape(3, 3))

    def _nudge_arm(self, carried: list[str]) -> None:
        before_m, before = self._tip()
        self._data.qpos[:FINGER] += self._rng.normal(0, NUDGE_RAD, FINGER) * NUDGE_BY_JOINT
        after_m, after = self._tip()
        turn = after * before.inv()
        for place in map(self._place, carried):
            place[:3] = after_m + turn.apply(place[:3] - before_m)
            place[3:] = np.roll((turn * Rotation.from_quat(np.roll(place[3:], -1))).as_quat(), 1)

    def _topple(self, name: str) -> None:
        place, rng = self._place(name), self._rng
        turn = Rotation.from_euler("xz", [np.pi / 2, rng.uniform(0, 2 * np.pi)])
        place[:2] += rng.normal(0, 0.04, 2)
        place[2] = self._bench.pieces[name].shape.diameter_m / 2
        place[3:] = np.roll(turn.as_quat(), 1)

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

    def _labware(self) -> Iterator[Landmark]:
        items, mechanisms = self._bench.protocol.labware, self._bench.mechanisms
        for name, item in items.items():
            holder = mechanisms.seats.get(name, ("",))[0]
            if (
                holder
                and items[holder].kind is LabwareKind.DRAWER
                and mechanisms.openness(holder) < 0.6
            ):
                continue
            body = self._data.body(f"labware/{name}")
            openness = mechanisms.openness(name) if item.kind in FURNITURE else 0
            for mark, own_m in landmarks.of_labware(item, openness):
                yield mark, body.xpos + body.xmat.reshape(3, 3) @ own_m

    def _hand(self) -> Iterator[Landmark]:
        tip = self._data.site("tip")
        for mark, own_m in landmarks.of_hand(self._data.qpos[FINGER]):
            yield mark, tip.xpos + tip.xmat.reshape(3, 3) @ own_m
        if self._bench.gripped:
            yield LandmarkKind.GRIP, tip.xpos

    def _signs(self, standing: list[str]) -> Iterator[Landmark]:
        for name in standing:
            body = self._data.body(f"labware/{name}")
            if body.xmat[8] < math.cos(TOPPLED_RAD):
                half_m = self._bench.pieces[name].shape.height_m / 2
                yield LandmarkKind.FALLEN, body.xpos + half_m * body.xmat[2::3]
        for piece in self._bench.pieces.values():
            if piece.puddle.volume_ml > SHOWN_PUDDLE_ML:
                yield LandmarkKind.PUDDLE, piece.puddle_m
        for name in self._bench.mechanisms.switched_on:
            yield LandmarkKind.LIT_LAMP, self._data.geom(f"{name}/lamp").xpos + 0.012 * UP

    def _project(self, seen: list[Landmark], view: str) -> Array:
        camera = self._data.camera(view)
        points_m = np.array([point_m for _, point_m in seen])
        own_m = (points_m - camera.xpos) @ camera.xmat.reshape(3, 3)
        half_view = np.tan(np.radians(self._model.camera(view).fovy[0]) / 2)
        places = own_m[:, :2] * [1, -1] / (-own_m[:, 2:] * half_view) / 2 + 0.5
        inside = (own_m[:, 2] < -0.01) & (np.abs(places - 0.5).max(axis=1) < 0.5)
        return np.asarray(np.column_stack([[mark for mark, _ in seen], places])[inside])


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
