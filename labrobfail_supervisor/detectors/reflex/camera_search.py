"""Finds where a fixed camera stands, from the landmarks that it shows.

Each of many standpoints round the bench is tried. From the right one, the landmarks and the
keypoints differ only by the camera's zoom, roll and aim, which any two right matches settle.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.reflex.kalman import Indices, cross, turn_matrix
from labrobfail_supervisor.detectors.reflex.views import View, focal_of
from labrobfail_supervisor.execution.pose import UP, Array

BENCH_MIDDLE_M = np.array([0.5, 0.0, 0.1])
NEAR = 0.016
"""In picture widths: how near to its landmark a keypoint is, from the nearest standpoint tried."""
MOST_PAIRS, LEAST_APART = 48, 0.08


@dataclass(frozen=True)
class Matches:
    """Every pair of a landmark and a keypoint of the same kind. `keypoint` numbers the latter."""

    points_m: Array
    places: Array
    chances: Array
    keypoint: Indices

    def support(self, camera: Pinhole) -> float:
        """Return how many keypoints' worth the camera explains."""
        gaps = camera.project(self.points_m)[0] - self.places
        return float(self.chances @ _nearness(gaps[:, 0] + 1j * gaps[:, 1]))


@dataclass(frozen=True)
class Found:
    """A camera, the point that it was tried about, and which of the matches it explains."""

    camera: Pinhole
    at_m: Array
    explained: NDArray[np.bool_]
    merit: float


def search_camera(view: View, matches: Matches, aspect: float, as_built: bool) -> Found | None:
    """Return the likeliest camera. `aspect` is its picture's width over its height."""
    pairs = _pairs(matches)
    if not (as_built or pairs.size):
        return None
    at_m = view.usual.at_m if view.usual else BENCH_MIDDLE_M
    away_m, costs = _standpoints(view, as_built)
    ahead = -away_m / np.linalg.norm(away_m, axis=1, keepdims=True)
    right = cross(ahead, UP)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    axes = np.stack([right, cross(ahead, right), ahead], axis=2)
    seen_m = (matches.points_m - (at_m + away_m)[:, None]) @ axes
    slopes = (seen_m[..., 0] + 1j * seen_m[..., 1]) / np.maximum(seen_m[..., 2], 0.05)

    usual = np.full(2, focal_of(view.usual.view_deg if view.usual else 50.0))
    tries = []
    # A picture that is not square may be a wider view, or a square one that was stretched.
    for focal in [usual] if aspect == 1 or view.given.lens else [usual, usual / [aspect, 1]]:
        lens = view.pinhole(at_m, axes[0], focal)
        places = ((matches.places - lens.centre) / lens.focal) @ [1, 1j]
        if as_built:
            turns, aims = np.ones_like(slopes), places - slopes
            prices = np.abs(aims * usual[0] / 0.025) ** 2 / 4
        else:
            first, second = pairs.T
            turns = (places[first] - places[second]) / (slopes[:, first] - slopes[:, second] + 1e-9)
            aims = places[first] - turns * slopes[:, first]
            zooms = 0.03 if view.given.lens else 0.2 if view.usual else 0.45
            prices = (np.log(np.abs(turns)) / zooms) ** 2 + (np.angle(turns) / 0.12) ** 2
            prices = (prices + np.abs(aims / turns / 0.2) ** 2) / 4
        gaps = (turns[..., None] * slopes[:, None] + aims[..., None] - places) * lens.focal[1]
        nearness = _nearness(gaps.astype(np.complex64))
        merits = nearness @ matches.chances - prices - costs[:, None]
        best = np.unravel_index(merits.argmax(), merits.shape)
        turn, aim = turns[best], aims[best] / turns[best]
        pointed = turn_matrix([aim.imag, -aim.real, 0]) @ turn_matrix([0, 0, -np.angle(turn)])
        camera = view.pinhole(at_m + away_m[best[0]], axes[best[0]] @ pointed, focal * abs(turn))
        tries.append(Found(camera, at_m, nearness[best] > 0.35, float(merits[best])))
    return max(tries, key=lambda found: found.merit)


def _nearness(gaps: NDArray[np.complexfloating]) -> Array:
    return np.asarray(np.exp(-(gaps.real**2 + gaps.imag**2) / (2 * NEAR**2)))


def _pairs(matches: Matches) -> Indices:
    """The pairs of matches that are likeliest both to be right, and lie well apart."""
    sure = matches.chances / np.bincount(matches.keypoint)[matches.keypoint]
    apart = np.linalg.norm(matches.places[:, None] - matches.places, axis=2)
    distinct = np.linalg.norm(matches.points_m[:, None] - matches.points_m, axis=2) > 0.03
    worths = np.triu(np.outer(sure, sure) * np.sqrt(apart) * distinct * (apart > LEAST_APART))
    best = np.argsort(-worths.ravel())[: min(MOST_PAIRS, np.count_nonzero(worths))]
    return np.column_stack(np.unravel_index(best, worths.shape))


def _standpoints(view: View, as_built: bool) -> tuple[Array, Array]:
    """The ways from the bench to the camera that are tried, and how unlikely each is."""
    if view.usual is None:
        turns_deg, rises_deg = np.arange(0, 360, 6), np.arange(12, 85, 8)
        tried = np.array(list(product(turns_deg, rises_deg, (0.55, 0.8, 1.2))))
        costs = np.zeros(len(tried))
    else:
        x_m, y_m, z_m = view.usual.away_m
        if as_built:
            tried = np.array(list(product(np.arange(-24, 25, 2), [0], [1.0])))
        else:
            changes = np.arange(-24, 25, 4), np.arange(-12, 13, 4), (0.85, 1.0, 1.18)
            tried = np.array(list(product(*changes)))
        costs = 2 * (np.radians(tried[:, :2]) ** 2).sum(axis=1) + 2 * np.log(tried[:, 2]) ** 2
        tried[:, :2] += np.degrees([np.arctan2(y_m, x_m), np.arctan2(z_m, np.hypot(x_m, y_m))])
        tried[:, 2] *= np.linalg.norm(view.usual.away_m)
    turns_rad, rises_rad = np.radians(tried[:, :2]).T
    level = np.cos(rises_rad)
    ways = np.column_stack(
        [level * np.cos(turns_rad), level * np.sin(turns_rad), np.sin(rises_rad)]
    )
    return tried[:, 2:] * ways, costs
