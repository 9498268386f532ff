"""Models where the labware is, on the bench and in the hand. The skills plan from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.grasps import GRIPPED_M, PORCH_M, can_grip, heading
from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, ExpectedState
from labrobfail_supervisor.protocol.labware import TOOLS, Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import mouth_radius_m
from labrobfail_supervisor.protocol.steps import Protocol, Step

CLEARANCE_M = 0.035
LEVEL_RAD = 0.12
NEAR_SEAT_M = 0.11


@dataclass(frozen=True, eq=False)
class HeldLabware:
    """Labware in the hand. Its base was at `stood_m` when the hand, at `grasp`, took it."""

    name: str
    item: Labware
    grasp: Pose
    stood_m: Array

    def points_m(self, hand: Pose, own_m: Array) -> Array:
        """Return where points are now that are given from its base, as it stood."""
        from_tip_m = self.stood_m + own_m - self.grasp.position_m
        return np.asarray(hand.position_m + from_tip_m @ self._turn(hand).T)

    def base_m(self, hand: Pose) -> Array:
        return self.points_m(hand, np.zeros(3))

    def tilt_rad(self, hand: Pose) -> float:
        return float(np.arccos(np.clip(self._turn(hand)[2, 2], -1.0, 1.0)))

    def lip_m(self, hand: Pose) -> Array:
        """Return the lowest point of its rim."""
        axis = self._turn(hand)[:, 2]
        downhill = axis[2] * axis - UP
        downhill /= max(float(np.linalg.norm(downhill)), 1e-9)
        mouth_m = self.base_m(hand) + self.item.height_m * axis
        return np.asarray(mouth_m + mouth_radius_m(self.item) * downhill)

    def _turn(self, hand: Pose) -> Array:
        return np.asarray(hand.rotation.as_matrix() @ self.grasp.rotation.as_matrix().T)


class WorldModel:
    """Where the labware is, by the protocol and by what the executor has moved since.

    Attributes:
        seats: The holder and slot that labware stands in, or was taken from.
        moved: Where the base of labware stands that the arm has set down.
        opened: The furniture that is open.
    """

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.holding = ""
        self.grasped_at: Pose | None = None
        self.seats = {name: (item.at, item.slot) for name, item in protocol.labware.items()}
        self.moved: dict[str, Array] = {}
        self.opened = {name for name, item in protocol.labware.items() if item.open}

    def find(self, step: Step, role: str, kinds: Sequence[LabwareKind]) -> tuple[Labware, Array]:
        """Return the labware in the step's `object`, `source` or `target` role, and its base."""
        name = getattr(step, role)
        if not name:
            raise InputError(f"the {step.skill} needs its '{role}'")
        labware = self.protocol.labware[name]
        if labware.kind not in kinds:
            raise InputError(
                f"the {role} '{name}' must be a {_any_of(kinds)}, not a {labware.kind}"
            )
        if role == "object" and not can_grip(labware):
            raise InputError(
                f"'{name}' must be from {GRIPPED_M[0]} to {GRIPPED_M[1]} m wide to be gripped"
            )
        return labware, self.where_m(name)

    def where_m(self, name: str) -> Array:
        holder, slot = self.seats[name]
        carried_by_holder = self.kind_of(holder) in (LabwareKind.DRAWER, LabwareKind.BOTTLE)
        if name in self.moved and not carried_by_holder:
            return self.moved[name]
        if holder:
            return self.seat_m(holder, slot)
        position_m = self.protocol.labware[name].position_m
        if position_m is None:
            raise InputError(f"labware '{name}' needs a position_m")
        return np.array([*position_m, 0.0])

    def point_m(self, name: str, own_m: Array) -> Array:
        """Convert a point from the frame of fixed labware to the base frame."""
        base_m = self.where_m(name)
        return base_m + fixtures.turned(own_m, fixtures.bearing_rad(base_m))

    def seat_m(self, holder: str, slot: int) -> Array:
        own_m = fixtures.seat_m(self.protocol.labware[holder], slot, holder in self.opened)
        return self.point_m(holder, own_m)

    def kind_of(self, name: str) -> LabwareKind | None:
        return self.protocol.labware[name].kind if name else None

    def volume_ml(self, step: Step, name: str) -> float:
        """Return the volume that the protocol has in `name` when the step begins."""
        return ExpectedState(self.protocol, self.protocol.index_of(step.id)).volume_ml(name)

    def origin_m(self, name: str) -> Array:
        """Return where its base was when the hand took it, as corrections have refined that."""
        base_m = self.where_m(name)
        if self.holding != name or self.grasped_at is None:
            return base_m
        return np.append(self.grasped_at.position_m[:2], base_m[2])

    def is_level(self, hand: Pose) -> bool:
        """Return whether a vessel in the hand is as upright as when it was taken."""
        turn = hand.rotation * (self.grasped_at or hand).rotation.inv()
        return bool(turn.apply(UP)[2] >= np.cos(LEVEL_RAD))

    def is_supported(self, hand: Pose, step: Step) -> bool:
        """Return whether the held labware stands level on something, and can be let go."""
        if not (self.holding and self.grasped_at):
            return True
        origin_m = self.origin_m(self.holding)
        rise_m = hand.position_m[2] - self.grasped_at.position_m[2]
        return self.is_level(hand) and bool(
            origin_m[2] + rise_m <= self.floor_m(hand, step, origin_m) + 0.004
        )

    def floor_m(self, hand: Pose, step: Step, origin_m: Array) -> float:
        """Return the height under the hand: that of the step's seat, the origin or the bench."""
        aimed = step.skill in SETTING_DOWN and step.target
        seat_m = self.seat_m(step.target, step.slot) if aimed else origin_m
        for place_m, within_m in ((origin_m, 0.02), (seat_m, NEAR_SEAT_M)):
            if np.hypot(*(hand.position_m - place_m)[:2]) < within_m:
                return float(place_m[2])
        return 0.0

    def way_out(self, hand: Pose) -> Pose | None:
        """If the hand is in a cabinet, return where it must back out to before it can rise."""
        for name, item in self.protocol.labware.items():
            if item.kind is LabwareKind.CABINET and hand.position_m[2] < item.height_m:
                base_m = self.where_m(name)
                x_m, y_m, _ = fixtures.turned(
                    hand.position_m - base_m, -fixtures.bearing_rad(base_m)
                )
                if (
                    abs(x_m) < item.diameter_m / 2
                    and -PORCH_M + 0.005 < y_m < fixtures.CABINET_DEPTH_M
                ):
                    return hand.moved(-(PORCH_M + y_m) * heading(base_m))
        return None

    def tallest_m(self, but: str = "") -> float:
        """Return the height of the tallest labware that has a known place."""
        return max(
            (
                self.where_m(name)[2] + item.height_m
                for name, item in self.protocol.labware.items()
                if name != but and item.kind is not LabwareKind.PAD and (item.position_m or item.at)
            ),
            default=0.0,
        )

    def carry_height_m(self, name: str) -> float:
        """Return how high the base of `name` is carried to clear everything on the bench."""
        return self.tallest_m(name if self.kind_of(name) in TOOLS else "") + CLEARANCE_M

    def clear_of_all(self, pose: Pose) -> Pose:
        """Return the pose, raised if need be to where the empty hand passes over everything."""
        return pose.moved(max(self.tallest_m() + CLEARANCE_M - pose.position_m[2], 0.0) * UP)

    def note_release(self, name: str, hand: Pose, step: Step, origin_m: Array) -> None:
        self.moved[name] = np.append(hand.position_m[:2], self.floor_m(hand, step, origin_m))
        if np.hypot(*(hand.position_m - origin_m)[:2]) >= 0.02:
            aimed = step.skill in SETTING_DOWN and step.target
            self.seats[name] = (step.target, step.slot) if aimed else ("", 1)

    def note_done(self, step: Step) -> None:
        if step.skill == "open":
            self.opened.add(step.target)
        elif step.skill == "close":
            self.opened.discard(step.target)


def _any_of(kinds: Sequence[LabwareKind]) -> str:
    *others, last = kinds
    return f"{', '.join(others)} or {last}" if others else last
