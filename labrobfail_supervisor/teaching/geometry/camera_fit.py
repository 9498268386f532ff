"""Places a fixed camera by the arm's own motion: a bundle adjustment of corners on the hand.

Each corner is at some unknown place on the hand, whose pose the joint states give. Only the right
camera makes all the lines of sight of a track meet in one such place.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.teaching.geometry.tracks import Track

USUAL_DISTANCE_M, BEHIND_TIP_M, HAND_SIZE_M = 0.8, 0.05, 0.06
NOISE, INLIER = 0.003, 0.005
"""In picture widths."""
FEWEST_TRACKS, MOST_TRACKS, STARTS = 30, 700, 4
PROBE_M, MOST_DISAGREEMENT = 0.05, 0.15
"""Two halves of the tracks must agree, within that share, on how a move of this size looks."""


class _Sightings:
    """All the tracks' places in one list. `track` says whose each is."""

    def __init__(self, tracks: Sequence[Track], aspect: float) -> None:
        self.tracks, self.aspect = tracks, aspect
        self.track = np.repeat(np.arange(len(tracks)), [len(each.samples) for each in tracks])
        self.places = np.concatenate([each.places for each in tracks])
        runs = {id(each.run): each.run for each in tracks}
        velocities = {key: np.gradient(r.tips_m, r.times_s, axis=0) for key, r in runs.items()}
        poses = [each.run.poses[sample] for each in tracks for sample in each.samples]
        self.velocities = np.concatenate([velocities[id(t.run)][t.samples] for t in tracks])
        self.axes = np.array([pose.axes for pose in poses])
        backs = np.array([pose.skeleton_m[-2] - pose.tip_m for pose in poses])
        backs *= BEHIND_TIP_M / np.maximum(np.linalg.norm(backs, axis=1, keepdims=True), 1e-6)
        self.hands_m = np.array([pose.tip_m for pose in poses]) + backs
        self._firsts = np.flatnonzero(np.diff(self.track, prepend=-1))

    def camera(self, numbers: Array) -> Pinhole:
        """The numbers are its position, its turn, the logarithm of its focal length, and a lag."""
        focal = np.exp(numbers[6]) * np.array([1, self.aspect])
        return Pinhole(
            numbers[:3], Rotation.from_rotvec(numbers[3:6]).as_matrix(), focal, np.full(2, 0.5)
        )

    def errors(self, numbers: Array) -> tuple[Array, Array]:
        """Return each sighting's error in the picture, and each track's place on the hand."""
        camera, hands_m = self.camera(numbers), self.hands_m + numbers[7] * self.velocities
        rays = np.einsum("ni,nij->nj", camera.rays(self.places), self.axes)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        across = np.eye(3) - rays[:, :, None] * rays[:, None]
        origins_m = np.einsum("ni,nij->nj", camera.position_m - hands_m, self.axes)
        weak = (NOISE * USUAL_DISTANCE_M / HAND_SIZE_M) ** 2 * np.eye(3)
        sums_m = np.add.reduceat(across @ origins_m[..., None], self._firsts)
        own_m = np.linalg.solve(np.add.reduceat(across, self._firsts) + weak, sums_m)[..., 0]
        points_m = hands_m + np.einsum("nij,nj->ni", self.axes, own_m[self.track])
        return (camera.project(points_m)[0] - self.places) / [1, self.aspect], np.asarray(own_m)

    def misfits(self, numbers: Array) -> Array:
        """Return how badly each track fits. A corner on the hand stays under about 1."""
        errors, own_m = self.errors(numbers)
        squares = np.bincount(self.track, (errors**2).sum(axis=1)) / np.bincount(self.track)
        return np.asarray(
            np.sqrt(squares / INLIER**2 + (own_m**2).sum(axis=1) / (2.5 * HAND_SIZE_M) ** 2)
        )

    def refined(self, numbers: Array, leniencies: Sequence[float]) -> Array:
        """Each pass halves the weight of a track whose misfit is its leniency."""

        def residuals(trial: Array, weights: Array) -> Array:
            errors, own_m = self.errors(trial)
            parts = (
                errors * weights[self.track, None] / NOISE,
                own_m * weights[:, None] / (2 * HAND_SIZE_M),
            )
            return np.concatenate(
                [*(part.ravel() for part in parts), [trial[6] / 0.5, trial[7] / 0.05]]
            )

        for leniency in leniencies:
            weights = 1 / (1 + (self.misfits(numbers) / leniency) ** 2)
            scales = [0.05] * 7 + [0.02]
            numbers = least_squares(
                residuals, numbers, x_scale=scales, max_nfev=5, args=(weights,)
            ).x
        return numbers

    def first_guesses(self) -> list[Array]:
        """From afar, a corner moves as the hand does, but for the camera's zoom and roll."""
        onward = np.flatnonzero(np.diff(self.track) == 0)
        places = (self.places - 0.5) @ [1, 1j / self.aspect]
        moves, ways_m = np.diff(places)[onward], np.diff(self.hands_m, axis=0)[onward]
        tries, some = [], np.linspace(0, len(moves) - 1, 40).astype(int)
        for turn_rad, rise_rad in product(
            np.radians(range(0, 360, 10)), np.radians(range(5, 90, 12))
        ):
            ahead = -Rotation.from_euler("yz", [-rise_rad, turn_rad]).apply([1, 0, 0])
            right = np.cross(ahead, UP) / np.cos(rise_rad)
            flat = right + 1j * np.cross(ahead, right)
            expected = ways_m @ flat + 1e-9
            gains = (moves / expected)[some]
            gaps = np.abs(gains[:, None] * expected - moves) / np.abs(moves)
            votes = np.exp(-((gaps / 0.25) ** 2)).sum(axis=1)
            tries.append((votes.max(), gains[votes.argmax()], flat, ahead))
        guesses = []
        for _, gain, flat, ahead in sorted(tries, key=lambda each: -each[0])[: 3 * STARTS : 3]:
            rolled = flat * gain / abs(gain)
            axes = np.column_stack([rolled.real, rolled.imag, ahead])
            aside = places / abs(gain) - self.hands_m @ rolled
            depth_m = np.median(self.hands_m @ ahead) - USUAL_DISTANCE_M
            position_m = axes @ [-np.median(aside.real), -np.median(aside.imag), depth_m]
            turn_rad = Rotation.from_matrix(axes).as_rotvec()
            guesses.append(
                np.array([*position_m, *turn_rad, np.log(abs(gain) * USUAL_DISTANCE_M), 0])
            )
        return guesses


def fit_camera(tracks: Sequence[Track], aspect: float) -> Pinhole | None:
    """Return the camera, or None if the tracks do not settle it. `aspect` is width over height."""
    if len(tracks) < 2 * FEWEST_TRACKS:
        return None
    sightings = _Sightings(tracks[:: -(-len(tracks) // MOST_TRACKS)], aspect)
    fits = [sightings.refined(guess, (4, 2, 1)) for guess in sightings.first_guesses()]
    numbers = max(fits, key=lambda fit: np.exp(-(sightings.misfits(fit) ** 2)).sum())
    numbers = sightings.refined(numbers, (1, 0.7, 0.7))
    kept = [
        t
        for t, misfit in zip(sightings.tracks, sightings.misfits(numbers), strict=True)
        if misfit < 1
    ]
    if len(kept) < FEWEST_TRACKS:
        return None
    halves = [_Sightings(half, aspect) for half in (kept[: len(kept) // 2], kept[len(kept) // 2 :])]
    probes_m = np.median(sightings.hands_m, axis=0) + PROBE_M * np.vstack([np.zeros(3), np.eye(3)])
    first, second = (
        places[1:] - places[0]
        for half in halves
        for places, _ in [half.camera(half.refined(numbers, (1, 1))).project(probes_m)]
    )
    settled = np.linalg.norm(first - second) < MOST_DISAGREEMENT * np.linalg.norm(first)
    return sightings.camera(numbers) if settled else None
