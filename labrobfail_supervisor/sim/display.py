"""Draws what the physics does not hold: liquids, lamps and readings."""

from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.protocol.labware import INSTRUMENTS, LabwareKind
from labrobfail_supervisor.protocol.shapes import SHAFT_M, outline_m
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.fittings import COLD, DISPLAY_BARS
from labrobfail_supervisor.sim.glassware import layers_m
from labrobfail_supervisor.sim.liquid import Liquid, Piece, Vessel
from labrobfail_supervisor.sim.scene import HIDDEN

PUDDLE_DEPTH_M = 0.004
BAR_KG = 0.04
SHOWN_SLOPE = 0.15
_CLEAR = (0.0, 0.0, 0.0, 0.0)
_HOT, _LIT, _DARK = (0.95, 0.25, 0.05, 1), (0.2, 1.0, 0.3, 1), (0.08, 0.14, 0.1, 1)


class Display:
    """Updates the model's visuals, and `data`, the copy that pictures are made from."""

    def __init__(self, bench: Bench, data: Any) -> None:
        self._bench, self._model, self._data = bench, bench.model, data
        self._layers_m = {name: layers_m(vessel.shape) for name, vessel in bench.vessels.items()}

    def update(self) -> None:
        bench = self._bench
        for name, piece in (bench.vessels | bench.tools).items():
            self._fill(name, piece)
            radius_m = np.sqrt(piece.puddle.volume_ml * 1e-6 / (np.pi * PUDDLE_DEPTH_M))
            self._show(f"{name}/puddle", piece.puddle_m, radius_m, 0.0015, piece.puddle)
            top_m, bottom_m = piece.stream_m or (np.array(HIDDEN), HIDDEN[2])
            half_m = (top_m[2] - bottom_m) / 2
            self._show(f"{name}/stream", top_m - [0, 0, half_m], 0.003, half_m, piece.liquid)
        for name, vessel in bench.vessels.items():
            self._wave(name, vessel)
        for name, item in bench.protocol.labware.items():
            if item.kind in INSTRUMENTS:
                self._light(name, item.kind, name in bench.mechanisms.switched_on)

    def _fill(self, name: str, piece: Piece) -> None:
        volume_ml, colour = piece.liquid.volume_ml, self._colour(piece.liquid)
        if isinstance(piece, Vessel):
            edges_m, level_m = self._layers_m[name], piece.inside.level_m(volume_ml)
        elif piece.shape.kind is LabwareKind.PIPETTE:
            share = min(volume_ml / piece.shape.stroke_ml, 1.0)
            edges_m, level_m = np.array([0.015, SHAFT_M]), 0.025 + share * 0.075
        else:
            return
        for index, (low_m, high_m) in enumerate(pairwise(edges_m)):
            layer = self._model.geom(f"{name}/liquid{index}")
            half_m = (min(high_m, level_m) - low_m) / 2
            layer.size[1], layer.pos[2] = max(half_m, 1e-5), low_m + half_m + 0.002
            layer.rgba[:] = colour if half_m > 0 else _CLEAR

    def _wave(self, name: str, vessel: Vessel) -> None:
        """A slanted slab of liquid at the surface, while it sloshes."""
        wave, slope = self._model.geom(f"{name}/wave"), vessel.slope
        wave.rgba[:] = self._colour(vessel.liquid) if abs(slope) > SHOWN_SLOPE else _CLEAR
        if not wave.rgba[3]:
            return
        level_m = vessel.inside.level_m(vessel.liquid.volume_ml)
        radius_m = 0.85 * np.interp(level_m, *outline_m(vessel.shape).T)
        wave.size[:2] = radius_m, min(0.5 * radius_m * abs(slope), level_m / 2)
        wave.pos[:] = 0, 0, level_m
        axes = self._bench.data.body(f"labware/{name}").xmat.reshape(3, 3)
        mujoco.mju_quatZ2Vec(wave.quat, np.array([-slope.real, -slope.imag, 1.0]) @ axes)

    def _light(self, name: str, kind: LabwareKind, on: bool) -> None:
        model = self._model
        model.geom(f"{name}/lamp").rgba[:] = _LIT if on else _DARK
        if kind is LabwareKind.HOTPLATE:
            model.geom(f"{name}/plate").rgba[:] = _HOT if on else COLD
            return
        load_kg = sum(
            self._weight_kg(piece)
            for piece, (holder, _) in self._bench.mechanisms.seats.items()
            if holder == name
        )
        for index in range(DISPLAY_BARS):
            model.geom(f"{name}/bar{index}").rgba[:] = (
                _LIT if on and index <= load_kg / BAR_KG else _DARK
            )

    def _weight_kg(self, name: str) -> float:
        piece = self._bench.pieces[name]
        gained_ml = piece.liquid.volume_ml - sum(piece.shape.contents_ml.values())
        return float(self._model.body(f"labware/{name}").mass[0]) + gained_ml / 1000

    def _show(self, name: str, at_m: Any, radius_m: float, half_m: float, liquid: Liquid) -> None:
        geom = self._model.geom(name)
        self._data.mocap_pos[self._model.body(name).mocapid[0]] = at_m
        geom.size[:2] = max(radius_m, 1e-5), max(half_m, 1e-5)
        geom.rgba[:] = self._colour(liquid) if half_m else _CLEAR

    def _colour(self, liquid: Liquid) -> tuple[float, ...]:
        total_ml = liquid.volume_ml
        if total_ml < 0.15:
            return _CLEAR
        reagents = self._bench.actual.reagents
        parts = [np.multiply(reagents[n].colour, ml) for n, ml in liquid.by_reagent_ml.items()]
        return (*(np.sum(parts, axis=0) / total_ml).tolist(), 1.0)
