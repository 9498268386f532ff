"""Rearranges the copy of the bench that pictures are made of, and gives its true landmarks."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.detectors.reflex import landmarks
from labrobfail_supervisor.detectors.reflex.landmarks import Array, Landmark, LandmarkKind
from labrobfail_supervisor.execution.panda import FINGER
from labrobfail_supervisor.execution.pose import UP, Pose
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.harms import TOPPLED_RAD
from labrobfail_supervisor.sim.scene import TABLE_MATERIALS

SHOWN_PUDDLE_ML = 0.4
NEWTON_STEPS = 4


def roughen_tables(model: Any, rng: np.random.Generator) -> None:
    """Give each table a pattern of smoothed noise, or the network finds labware in any grain."""
    for texture in map(model.texture, TABLE_MATERIALS):
        size = texture.width[0], texture.height[0]
        noise = cv2.resize(rng.random(rng.integers(3, 40, 2)), size, interpolation=cv2.INTER_CUBIC)
        waves = np.sin(noise * np.exp(rng.uniform(1, 3)) + rng.uniform(0, 7))
        shades = 1 - rng.uniform(0.1, 0.5) * ((1 + waves) / 2) ** np.exp(rng.uniform(-1, 2))
        levels = np.repeat((255 * shades).astype(np.uint8), texture.nchannel[0])
        model.tex_data[texture.adr[0] :][: len(levels)] = levels


class Staging:
    """Works on `data`, the cameras' copy of the bench's state. The run itself is not touched."""

    def __init__(self, bench: Bench, data: Any) -> None:
        self._bench, self._model, self._data = bench, bench.model, data

    @property
    def carried(self) -> list[str]:
        bench, seats = self._bench, self._bench.mechanisms.seats
        return [n for n in bench.pieces if bench.gripped in (n, seats.get(n, (None,))[0])]

    @property
    def standing(self) -> list[str]:
        carried = self.carried
        return [name for name in self._bench.pieces if name not in carried]

    def hand(self) -> Pose:
        mujoco.mj_kinematics(self._model, self._data)
        tip = self._data.site("tip")
        return Pose(tip.xpos.copy(), Rotation.from_matrix(tip.xmat.reshape(3, 3)))

    def turn_joints(self, turns_rad: Array) -> None:
        """Turn the arm's joints. What the hand carries goes with it."""
        before = self.hand()
        self._data.qpos[:FINGER] += turns_rad
        after = self.hand()
        turn = after.rotation * before.rotation.inv()
        for place in map(self._place, self.carried):
            place[:3] = after.position_m + turn.apply(place[:3] - before.position_m)
            place[3:] = np.roll((turn * Rotation.from_quat(np.roll(place[3:], -1))).as_quat(), 1)

    def move_hand(self, goal: Pose) -> None:
        """Put the hand in a pose near to its own."""
        jacobian, began_rad = np.zeros((6, self._model.nv)), self._data.qpos[:FINGER].copy()
        for _ in range(NEWTON_STEPS):
            hand = self.hand()
            mujoco.mj_comPos(self._model, self._data)
            site = self._model.site("tip").id
            mujoco.mj_jacSite(self._model, self._data, jacobian[:3], jacobian[3:], site)
            turn_rad = (goal.rotation * hand.rotation.inv()).as_rotvec()
            error = np.append(goal.position_m - hand.position_m, turn_rad)
            self._data.qpos[:FINGER] += np.linalg.lstsq(jacobian[:, :FINGER], error, 1e-2)[0]
        turns_rad = self._data.qpos[:FINGER] - began_rad
        self._data.qpos[:FINGER] = began_rad
        self.turn_joints(turns_rad)

    def topple(self, name: str, rng: np.random.Generator) -> None:
        place = self._place(name)
        turn = Rotation.from_euler("xz", [np.pi / 2, rng.uniform(0, 2 * np.pi)])
        place[:2] += rng.normal(0, 0.04, 2)
        place[2] = self._bench.pieces[name].shape.diameter_m / 2
        place[3:] = np.roll(turn.as_quat(), 1)

    def landmarks(self) -> list[Landmark]:
        """Return the landmarks in the base frame, as the last picture showed them."""
        return [*landmarks.PLINTH, *self._labware(), *self._hand(), *self._signs()]

    def project(self, seen: list[Landmark], view: str) -> Array:
        """Return a row of mark, x and y, from 0 to 1, for each landmark within the view."""
        camera = self._data.camera(view)
        points_m = np.array([point_m for _, point_m in seen])
        own_m = (points_m - camera.xpos) @ camera.xmat.reshape(3, 3)
        half_view = np.tan(np.radians(self._model.camera(view).fovy[0]) / 2)
        places = own_m[:, :2] * [1, -1] / (-own_m[:, 2:] * half_view) / 2 + 0.5
        inside = (own_m[:, 2] < -0.01) & (np.abs(places - 0.5).max(axis=1) < 0.5)
        return np.asarray(np.column_stack([[mark for mark, _ in seen], places])[inside])

    def _place(self, name: str) -> Array:
        """The position and quaternion of loose labware, to be written to."""
        start = self._model.jnt_qposadr[self._model.body(f"labware/{name}").jntadr[0]]
        return np.asarray(self._data.qpos[start : start + 7])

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

    def _signs(self) -> Iterator[Landmark]:
        for name in self.standing:
            body = self._data.body(f"labware/{name}")
            if body.xmat[8] < math.cos(TOPPLED_RAD):
                half_m = self._bench.pieces[name].shape.height_m / 2
                yield LandmarkKind.FALLEN, body.xpos + half_m * body.xmat[2::3]
        for piece in self._bench.pieces.values():
            if piece.puddle.volume_ml > SHOWN_PUDDLE_ML:
                yield LandmarkKind.PUDDLE, piece.puddle_m
        for name in self._bench.mechanisms.switched_on:
            yield LandmarkKind.LIT_LAMP, self._data.geom(f"{name}/lamp").xpos + 0.012 * UP
