"""The cameras that `reflex` is given, and what it takes for granted of each before it looks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.cameras.geometry import Pinhole, Placement
from labrobfail_supervisor.cameras.names import is_on_the_hand
from labrobfail_supervisor.cameras.sim_mounts import WRIST, Mount, fixed_mounts
from labrobfail_supervisor.detectors.reflex.kalman import cross
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.steps import Protocol

FLANGE_TO_TIP_M = 0.1034
_CENTRE = np.full(2, 0.5)
# Standard deviations of a camera's position, its turn and the logarithm of its focal length.
_GIVEN, _FOUND = (0.01, 0.02, 0.3), (0.01, 0.04, 0.12)
_WRIST_AS_BUILT, _WRIST_MOVED = (0.0005, 0.003, 1e-4), (0.007, 0.04, 0.09)
_CALIBRATED_LENS = 0.01


@dataclass(frozen=True)
class View:
    """One camera. `usual` is the simulated cell's mount of that name, if it has one."""

    name: str
    given: Placement
    usual: Mount | None

    @property
    def rides(self) -> bool:
        return self.given.pose.frame == "flange" if self.given.pose else self.usual is WRIST

    def picture(self, frames: FrameSet) -> Pixels | None:
        if (frame := frames.frames.get(self.name)) is None:
            return None
        return self.given.lens.undistorted(frame.pixels) if self.given.lens else frame.pixels

    def pinhole(self, position_m: Array, axes: Array, focal: Array) -> Pinhole:
        """Return the camera in that pose. A lens that is given takes the place of `focal`."""
        lens = self.given.lens
        return Pinhole(
            position_m, axes, lens.focal if lens else focal, lens.centre if lens else _CENTRE
        )

    def first_guess(self, as_built: bool) -> tuple[Pinhole, Array] | None:
        """Return the camera as it is given or usually is, and its covariance.

        Unless it is taken to be `as_built`, a fixed camera with no pose has to be searched for.
        """
        focal = np.full(2, focal_of(self.usual.view_deg if self.usual else 50.0))
        if pose := self.given.pose:
            position_m, axes, spreads = np.array(pose.position_m), pose.axes, _GIVEN
        elif self.rides:
            position_m, axes = WRIST.position_m, WRIST.axes
            spreads = _WRIST_AS_BUILT if as_built else _WRIST_MOVED
        else:
            return None
        camera = self.pinhole(position_m - self.rides * FLANGE_TO_TIP_M * UP, axes, focal)
        return camera, self._covariance(spreads)

    def covariance_as_found(self, camera: Pinhole, at_m: Array, as_built: bool) -> Array:
        """A camera that was found by what it shows of `at_m` may have gone round that point."""
        away_m = camera.position_m - at_m
        swings = [0.1 * UP, (0.045 if as_built else 0.1) * camera.axes[:, 0]]
        ways = [[*cross(swing, away_m), *swing, 0.0] for swing in swings]
        # From further off with a longer lens, the picture is all but the same.
        zoom = 0.0 if as_built or self.given.lens else 0.12
        ways += [[*(0.04 * away_m), 0, 0, 0, 0], [*(zoom * away_m), 0, 0, 0, zoom]]
        spreads = (0.01, 0.01, 1e-4) if as_built else _FOUND
        return np.asarray(self._covariance(spreads) + np.transpose(ways) @ np.array(ways))

    def _covariance(self, spreads: tuple[float, float, float]) -> Array:
        position_m, turn_rad, zoom = spreads
        zoom = min(zoom, _CALIBRATED_LENS) if self.given.lens else zoom
        return np.diag(np.square([position_m] * 3 + [turn_rad] * 3 + [zoom]))


def focal_of(view_deg: float) -> float:
    return float(0.5 / np.tan(np.radians(view_deg) / 2))


def views_of(protocol: Protocol, cameras: Mapping[str, Placement]) -> list[View]:
    """Return the views, with the fixed ones first."""
    usual = fixed_mounts(protocol)
    views = [
        View(name, given, WRIST if is_on_the_hand(name) else usual.get(name))
        for name, given in sorted(cameras.items())
    ]
    return sorted(views, key=lambda view: view.rides)
