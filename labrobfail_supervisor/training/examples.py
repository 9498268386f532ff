"""Pictures of simulated runs, labelled by the simulator, for training `reflex`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.core.protocol import Protocol, Step
from labrobfail_supervisor.core.shapes import GRASP_BELOW_RIM_M
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.reflex.model import POINTS, SKILLS, shrink
from labrobfail_supervisor.execution import grasps, moves
from labrobfail_supervisor.execution.kinematics import Array
from labrobfail_supervisor.loop.episode import Episode
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.scene import CAMERAS

VESSEL_DIAMETER_M = (0.038, 0.05)
RECEIVER_DIAMETER_M = (0.064, 0.082)
LAYOUT_PLAY_M = 0.055
LEAST_SPACING_M = 0.115
PROBES = 10
MEAN_GAP_S = 0.6
_FAULTS = [NO_FAULT] * 4 + [FailureType.OBJECT_SLIPPAGE, FailureType.GRASP_TARGET_MISALIGNMENT]


def varied(protocol: Protocol, rng: np.random.Generator) -> Protocol:
    """The same steps with other sizes, places, amounts and colours."""
    data = protocol.model_dump(exclude_unset=True)
    handled = protocol.steps[0].object
    for reagent in data["reagents"].values():
        reagent["colour"] = (
            rng.uniform(0, 1, 3).tolist() if rng.random() < 0.7 else reagent["colour"]
        )
    nominal_m = np.array([item.position_m for item in protocol.labware.values()])
    layouts_m = nominal_m + rng.uniform(-1, 1, (100, *nominal_m.shape)) * LAYOUT_PLAY_M
    layout_m = next(layout for layout in layouts_m if pdist(layout).min() > LEAST_SPACING_M)
    for (name, item), position_m in zip(data["labware"].items(), layout_m, strict=True):
        item["position_m"] = position_m.tolist()
        if item.get("kind") == "pad":
            item["diameter_m"] = rng.uniform(0.07, 0.1)
            continue
        item["diameter_m"] = rng.uniform(
            *VESSEL_DIAMETER_M if name == handled else RECEIVER_DIAMETER_M
        )
        item["height_m"] *= rng.uniform(0.9, 1.1)
        full_ml = np.pi * item["diameter_m"] ** 2 / 4 * item["height_m"] * 1e6
        share = rng.uniform(0.2, 0.65) if name == handled else rng.uniform(0.1, 0.35)
        item["contents_ml"] = dict.fromkeys(item["contents_ml"], share * full_ml)
    return Protocol.model_validate(data)


def make_examples(seed: int) -> dict[str, Any]:
    """Run one episode unsupervised. A label that does not apply to a picture is NaN."""
    rng = np.random.default_rng([seed, 1])
    protocol = varied(load_scenario("pour" if rng.random() < 0.65 else "pick_place"), rng)
    episode = Episode(Bench(protocol, seed, _FAULTS[rng.integers(len(_FAULTS))]))
    with closing(Cameras(episode.bench)) as cameras:
        studio = _Studio(episode, cameras, rng)
        probed, next_s = "", rng.uniform(0, MEAN_GAP_S)
        for now in episode.ticks():
            run, stillness = episode.executor.run, episode.executor.driver.stillness
            looking = (
                run and isinstance(run.move, moves.Look) and stillness.at_rest(now.monotonic_s)
            )
            if run and looking and probed != run.step.id:
                probed = run.step.id
                studio.probe(run.step)
            elif now.monotonic_s >= next_s:
                next_s += rng.uniform(0, 2 * MEAN_GAP_S)
                studio.shoot_or_drop()
    return {key: np.array(values) for key, values in studio.columns.items()}


class _Studio:
    """Takes each picture in a new light, and rearranges the bench for the length of a picture."""

    def __init__(self, episode: Episode, cameras: Cameras, rng: np.random.Generator) -> None:
        self.columns: defaultdict[str, list[Any]] = defaultdict(list)
        self._episode, self._bench, self._cameras, self._rng = episode, episode.bench, cameras, rng
        steps = self._bench.protocol.steps
        self._handled = steps[0].object
        self._targets = {step.skill: step.target or step.object for step in steps}

    def probe(self, step: Step) -> None:
        """In a step's final pose, picture its target at many offsets."""
        vessel = self._bench.vessels[self._handled]
        if vessel.tilt_rad > 0.2 or (step.skill != "pick" and self._slip_m() > 0.012):
            return
        for _ in range(PROBES):
            reach_m = self._rng.choice([0.015, 0.035, 0.075], p=[0.35, 0.25, 0.4])
            turn = self._rng.uniform(0, 2 * np.pi)
            offset_m = self._rng.uniform(0, reach_m) * np.array([np.cos(turn), np.sin(turn), 0])
            name = self._targets[step.skill]
            with self._moved(name, self._bench.position_m(name) + offset_m):
                self._shoot(step.skill)

    def shoot_or_drop(self) -> None:
        rng, luck = self._rng, self._rng.random()
        if luck > 0.25:
            self._shoot()
            return
        name = self._targets["pour"] if luck < 0.05 and "pour" in self._targets else self._handled
        place_m = self._bench.position_m(name) * [1, 1, 0] + [*rng.normal(0, 0.03, 2), 0]
        lying = name != self._handled or rng.random() < 0.6
        turn = Rotation.from_euler("xz", [np.pi / 2 * lying, rng.uniform(0, 2 * np.pi)])
        place_m[2] = self._bench.vessels[name].shape.diameter_m / 2 * lying
        with self._moved(name, place_m, turn):
            self._shoot()

    @contextmanager
    def _moved(self, name: str, place_m: Array, turn: Rotation | None = None) -> Iterator[None]:
        model, data = self._bench.model, self._bench.data
        qpos, mocap = data.qpos.copy(), data.mocap_pos.copy()
        body = model.body(f"labware/{name}")
        if body.mocapid[0] >= 0:
            data.mocap_pos[body.mocapid[0]] = place_m
        else:
            start = model.jnt_qposadr[body.jntadr[0]]
            data.qpos[start : start + 3] = place_m
            if turn is not None:
                data.qpos[start + 3 : start + 7] = np.roll(turn.as_quat(), 1)
        self._bench.refresh()
        yield
        data.qpos[:], data.mocap_pos[:] = qpos, mocap
        self._bench.refresh()

    def _shoot(self, skill: str = "") -> None:
        self._bench.looks.draw(self._rng)
        self._cameras.capture()
        pictures = {
            name: Decoder().compressed(encode_jpeg(pixels))
            for name, pixels in self._cameras.render().items()
        }
        shifts_m = np.full((len(SKILLS), 2), np.nan)
        if skill:
            shifts_m[SKILLS.index(skill)] = self._shift_m(skill)[:2]
        run, slip_m = self._episode.executor.run, self._slip_m()
        clear_cut = run and run.belief.holding and not 0.012 < slip_m < 0.035
        fallen_rad = max(
            vessel.tilt_rad if name != self._handled or slip_m > 0.035 else 0.0
            for name, vessel in self._bench.vessels.items()
        )
        self.columns["views"].append(shrink(pictures, CAMERAS))
        self.columns["shifts_m"].append(shifts_m)
        self.columns["held"].append(float(slip_m <= 0.012) if clear_cut else np.nan)
        self.columns["toppled"].append(
            np.nan if 0.2 < fallen_rad < 1.0 else float(fallen_rad >= 1.0)
        )
        self.columns["points"].append([self._project(view) for view in CAMERAS])

    def _slip_m(self) -> float:
        vessel = self._bench.vessels[self._handled]
        grasp_m = vessel.mouth_m - GRASP_BELOW_RIM_M * vessel.axis
        return float(np.linalg.norm(grasp_m - self._bench.data.site("tip").xpos))

    def _shift_m(self, skill: str) -> Array:
        vessel, tip = self._bench.vessels[self._handled], self._bench.data.site("tip")
        axes = tip.xmat.reshape(3, 3)
        going_to_m = {
            "pick": tip.xpos + grasps.STANDOFF_M * axes[:, 2],
            "place": vessel.base_m,
            "pour": vessel.mouth_m + axes[:, 1] * vessel.shape.diameter_m / 2,
        }
        return np.asarray(self._bench.position_m(self._targets[skill]) - going_to_m[skill])

    def _project(self, view: str) -> Array:
        bench, nowhere = self._bench, np.full(3, np.nan)
        receiver = bench.vessels.get(self._targets.get("pour", ""))
        places_m = {
            "vessel_base": bench.vessels[self._handled].base_m,
            "vessel_rim": bench.vessels[self._handled].mouth_m,
            "tip": bench.data.site("tip").xpos,
            "pad": bench.position_m(self._targets["place"]),
            "receiver_rim": receiver.mouth_m if receiver else nowhere,
        }
        camera = self._cameras.data.camera(view)
        seen = (np.array([places_m[n] for n in POINTS]) - camera.xpos) @ camera.xmat.reshape(3, 3)
        half_view = np.tan(np.radians(bench.model.camera(view).fovy[0]) / 2)
        points = seen[:, :2] * [1, -1] / (-seen[:, 2:] * half_view)
        points[(seen[:, 2] > -0.01) | (np.abs(points).max(axis=1) > 0.98)] = np.nan
        return np.asarray(points)
