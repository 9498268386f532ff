"""The parts of labware that have a state: seats, caps, buttons, doors, and heat."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import (
    FURNITURE,
    INSTRUMENTS,
    RACK_SLOTS,
    TAKES,
    LabwareKind,
)
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.liquid import Piece, Vessel

PRESSED_M, RELEASED_M = 0.003, 0.001
OPEN_SHARE, SHUT_SHARE = 0.85, 0.06
UPRIGHT_RAD = np.radians(10)
ALOFT_M, HOT_ZONE_M = 0.005, 0.05
CROSSING_M = 0.015
"""Setting down, lifting, and rattling in the fingers all go less far sideways than this."""
SEAT_TOLERANCES_M = {
    LabwareKind.PAD: 0.02,
    LabwareKind.HOTPLATE: 0.02,
    LabwareKind.BALANCE: 0.02,
    LabwareKind.CABINET: 0.03,
    LabwareKind.DRAWER: 0.03,
    LabwareKind.RACK: 0.012,
    LabwareKind.STAND: 0.012,
    LabwareKind.BOTTLE: 0.01,
}
_TRAVELS = {LabwareKind.CABINET: fixtures.DOOR_OPEN_RAD, LabwareKind.DRAWER: fixtures.DRAWER_OPEN_M}


class Mechanisms:
    """Tracks the seats, switches and doors of one bench.

    Attributes:
        seats: For each loose piece that stands free in a seat, the holder and the slot.
        switched_on: The instruments that are on.
        done: How often each thing has happened: ("seated", piece, holder), ("lifted", piece),
            ("press", instrument), ("open", furniture), ("close", furniture).
        over_heat: The vessels that have been carried low across a hot plate.
    """

    def __init__(
        self, protocol: Protocol, model: Any, data: Any, pieces: Mapping[str, Piece]
    ) -> None:
        self._items, self._model, self._data, self._pieces = protocol.labware, model, data, pieces
        self.seats = {n: (i.at, i.slot) for n, i in self._items.items() if i.at}
        self.switched_on = {name for name, item in self._items.items() if item.switched_on}
        self.done = Counter[tuple[str, ...]]()
        self.over_heat: set[str] = set()
        self._crossed_m = dict.fromkeys(pieces, 0j)
        jointed = [n for n, item in self._items.items() if item.kind in (*INSTRUMENTS, *FURNITURE)]
        self._joints = {name: data.joint(f"{name}/joint").qpos for name in jointed}
        self._flipped = {name: self._items[name].open for name in jointed}
        self._hotplates = [
            n for n, item in self._items.items() if item.kind is LabwareKind.HOTPLATE
        ]
        for name in jointed:
            self._joints[name][0] = self._flipped[name] * _TRAVELS.get(self._items[name].kind, 0.0)
        for name, (holder, _) in self.seats.items():
            self._lock(name, holder, True)

    def openness(self, name: str) -> float:
        return float(self._joints[name][0] / _TRAVELS.get(self._items[name].kind, np.inf))

    def seat_m(self, holder: str, slot: int) -> Array:
        body, item = self._data.body(f"labware/{holder}"), self._items[holder]
        own_m = fixtures.seat_m(item, slot, self.openness(holder) if holder in self._joints else 0)
        return np.asarray(body.xpos + body.xmat.reshape(3, 3) @ own_m)

    def update(self, moving: list[str], gripped: str, duration_s: float) -> None:
        for name, position in self._joints.items():
            self._note_joint(name, float(position[0]))
        for name in moving:
            self._note_seat(name, name == gripped)
        for plate in self.switched_on.intersection(self._hotplates):
            self._heat(plate, gripped, duration_s)

    def _note_joint(self, name: str, position: float) -> None:
        travel = _TRAVELS.get(self._items[name].kind)
        low, high = (
            (SHUT_SHARE * travel, OPEN_SHARE * travel) if travel else (RELEASED_M, PRESSED_M)
        )
        if not (position < low if self._flipped[name] else position > high):
            return
        self._flipped[name] = not self._flipped[name]
        if travel:
            self.done["open" if self._flipped[name] else "close", name] += 1
        elif self._flipped[name]:
            self.done["press", name] += 1
            self.switched_on ^= {name}

    def _note_seat(self, name: str, gripped: bool) -> None:
        before, piece = self.seats.get(name), self._pieces[name]
        if gripped and piece.velocity_m_s[2] > 0.03:
            self.done["lifted", name] = 1
        if (
            before
            and piece.shape.kind is LabwareKind.CAP
            and not gripped
            and self._is_bottle(before[0])
        ):
            return
        seat = None if gripped else self._find_seat(piece)
        if seat == before:
            return
        if before:
            del self.seats[name]
            self._lock(name, before[0], False)
        if seat:
            self.seats[name] = seat
            self.done["seated", name, seat[0]] += 1
            self._lock(name, seat[0], True)

    def _find_seat(self, piece: Piece) -> tuple[str, int] | None:
        if piece.tilt_rad > UPRIGHT_RAD:
            return None
        for holder, item in self._items.items():
            slots = RACK_SLOTS if item.kind is LabwareKind.RACK else 1
            for slot in range(1, slots + 1) if piece.shape.kind in TAKES.get(item.kind, ()) else ():
                x_m, y_m, z_m = piece.base_m - self.seat_m(holder, slot)
                if np.hypot(x_m, y_m) <= SEAT_TOLERANCES_M[item.kind] and abs(z_m) <= 0.003:
                    return holder, slot
        return None

    def _is_bottle(self, name: str) -> bool:
        return self._items[name].kind is LabwareKind.BOTTLE

    def _lock(self, cap: str, holder: str, locked: bool) -> None:
        """The thread is left out: a cap locks when it is let go on a neck, until it is gripped."""
        bottle = self._pieces.get(holder)
        if not isinstance(bottle, Vessel):
            return
        weld, bottle.capped = self._model.equality(f"{cap}/on/{holder}"), locked
        self._data.eq_active[weld.id] = locked
        if locked and self._data.time > 0:
            below, above = (self._data.body(f"labware/{name}") for name in (holder, cap))
            weld.data[3:5] = (below.xmat.reshape(3, 3).T @ (above.xpos - below.xpos))[:2]
            mujoco.mju_mulQuat(weld.data[6:10], below.xquat * [1, -1, -1, -1], above.xquat)

    def _heat(self, plate: str, gripped: str, duration_s: float) -> None:
        for name, vessel in self._pieces.items():
            if not isinstance(vessel, Vessel):
                continue
            if self.seats.get(name) == (plate, 1):
                vessel.heated_s += duration_s
            elif name == gripped:
                x_m, y_m, z_m = vessel.base_m - self.seat_m(plate, 1)
                over = np.hypot(x_m, y_m) < self._items[plate].diameter_m / 2
                if over and ALOFT_M < z_m < HOT_ZONE_M:
                    self._crossed_m[name] += complex(*vessel.velocity_m_s[:2]) * duration_s
                if abs(self._crossed_m[name]) > CROSSING_M:
                    self.over_heat.add(name)
