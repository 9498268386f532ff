"""Measuring how one moment of a run differs from the same moment of the good runs."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.backbone import pooled
from labrobfail_supervisor.detectors.taught.cues import Measure
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, size_of, stretched
from labrobfail_supervisor.detectors.taught.pixels.references import View, compare
from labrobfail_supervisor.detectors.taught.sample import EncodedPicture, Sample, Signals
from labrobfail_supervisor.detectors.taught.task import Task, Template

SLACK_STATES = 2
"""The alignment may be off by so many states."""
USUAL_NOVELTY = 0.14
STEADY_CHANGE = 0.2
"""A patch whose features change by so much in a second, squared, has a steadiness of 1/e."""
RECENT_STATES = 8
"""`picture_readings` looks back over the time in which good runs pass so many states."""
PERSISTENCE_S, LONG_PERSISTENCE_S = 0.45, 0.95
GRID = (22, 22)
NOTED_SHARE = 0.5
"""A place is explained once its reading reaches this share of the limit."""


@dataclass(frozen=True, eq=False)
class Reading:
    """One channel's value. `values` is its map over the view, or has one entry."""

    measure: Measure
    values: Map
    onset: Signals
    view: str = ""
    failure_type: FailureType | None = None
    lasted: bool = False

    @classmethod
    def single(cls, measure: Measure, value: float, onset: Signals) -> "Reading":
        return cls(measure, np.full((1, 1), value, np.float32), onset)

    @property
    def channel(self) -> str:
        return self.measure.channel(self.view)

    @property
    def value(self) -> float:
        return float(self.values.max())

    @property
    def region(self) -> tuple[float, ...]:
        return peak_region(self.values) if self.view else ()


def peak_region(values: Map) -> tuple[float, ...]:
    """Return the box about the strongest part of a map: left, top, right, bottom, from 0 to 1."""
    _, parts = cv2.connectedComponents((values >= 0.75 * values.max()).astype(np.uint8))
    rows, columns = np.nonzero(parts == parts.flat[values.argmax()])
    # A pooled value also covers the patch above and to the left of it.
    corners = np.array([columns.min() - 1, rows.min() - 1, columns.max() + 1, rows.max() + 1])
    return tuple((corners / np.tile(values.shape[::-1], 2)).clip(0, 1).round(3).tolist())


class Persistence:
    """Keeps of each channel only what has lasted, in the same place, for a moment."""

    def __init__(self, period_s: float) -> None:
        self._least_s = 0.9 * period_s
        self._recent: dict[str, deque[Reading]] = {}

    def forget(self, keep: list[Reading]) -> None:
        """Start afresh, but for the channels of these readings."""
        self._recent = {reading.channel: self._recent[reading.channel] for reading in keep}

    def lasting(self, reading: Reading) -> Reading:
        slow = reading.measure in (cues.CHANGE, cues.GRIP)
        span_s = max(LONG_PERSISTENCE_S if slow else PERSISTENCE_S, self._least_s)
        recent = self._recent.setdefault(reading.channel, deque())
        recent.append(reading)
        since_s = reading.onset.time_s - span_s
        while len(recent) > 1 and recent[1].onset.time_s <= since_s:
            recent.popleft()
        values = np.min([each.values for each in recent], axis=0)
        lasted = recent[0].onset.time_s <= since_s
        return replace(reading, values=values * lasted, onset=recent[0].onset, lasted=lasted)


def novelty_readings(views: Mapping[str, View], sample: Sample) -> Iterator[Reading]:
    """Yield what can be measured without knowing where in the task the run is."""
    for name, view in views.items():
        novelty = sample.pictures[name].novelty
        usual = float(np.median(novelty[view.regions.steady(view.grid)]))
        yield Reading(cues.NOVELTY, _standing_out(novelty, novelty, view), sample.signals, name)
        yield replace(Reading.single(cues.SCENE, usual, sample.signals), view=name)


def picture_readings(
    task: Task, views: Mapping[str, View], start: Sample, recent: Sequence[Sample], state: int
) -> Iterator[Reading]:
    """Yield how each view of the last `recent` sample differs from the good runs at that state.

    What has differed since the run's `start` is measured apart from what came later, since a bench
    varies far more from day to day than within a run.
    """
    near, sample = slice(max(state - SLACK_STATES, 0), state + SLACK_STATES + 1), recent[-1]
    for name, view in views.items():
        template, first, now = task.templates[name], start.pictures[name], sample.pictures[name]
        unhidden = template.unhidden(now.reduced, first.reduced)
        deficit = template.deficit(now.reduced, near) * template.steadiness[near] * unhidden
        lost = (deficit - _deficit_at_start(template, first, near)).clip(0)
        maps = {
            cues.ARRIVAL: _standing_out(_arrival(first, now), now.novelty, view),
            cues.ABSENCE: _at_every_state(deficit),
        }
        if view.rides:
            gone = _left_the_hand(template, name, recent, near) * template.steadiness[near]
            carried = _carried(template, near)
            maps[cues.DROP] = _at_every_state(gone * carried)
            maps[cues.LOSS] = _at_every_state(lost * carried)
        else:
            maps[cues.LOSS] = _at_every_state(lost)
            change = _fine_change(template, view, first, now, state)
            maps[cues.CHANGE] = change * stretched(unhidden, size_of(change))
        for measure, values in maps.items():
            kind = _drop_type(template, values, state) if measure is cues.DROP else None
            yield Reading(measure, values, sample.signals, name, kind)


def result_readings(task: Task, views: Mapping[str, View], sample: Sample) -> Iterator[Reading]:
    """Yield how much each view lacks of what the task brings about."""
    last = slice(task.states - 1 - SLACK_STATES, None)
    for name, template in task.templates.items():
        changed = 1 - _as_at_start(template, last)
        reduced = sample.pictures[name].reduced
        deficit = template.deficit(reduced, last)
        if views[name].rides:
            anywhere = template.directions[last] @ reduced.reshape(-1, reduced.shape[-1]).T
            deficit = (template.levels[last] - anywhere.max(axis=-1)).clip(0)
        yield Reading(cues.RESULT, _at_every_state(deficit * changed), sample.signals, name)


def joint_readings(task: Task, now: Signals, state: int) -> Iterator[Reading]:
    """Yield how far the gripper and the arm are outside the good runs' range at that state."""
    positions = task.signal_costs.positions(now.joints)
    # A gripper closes in a moment, which the alignment follows only slowly.
    near = slice(max(state - 1, 0), state + 2 * SLACK_STATES)
    low, high = task.joint_lows[near].min(axis=0), task.joint_highs[near].max(axis=0)
    outside = np.maximum(low - positions, positions - high).clip(0)
    travel = task.joint_travel
    gripper = task.signal_costs.gripper
    if (arm := ~gripper & np.isfinite(positions)).any():
        usual = (high - low)[arm] + 0.1 * travel[~gripper].max()
        pose = cues.UNNAMED_POSE if now.will_be_measured else cues.POSE
        yield Reading.single(pose, (outside[arm] / usual).max(), now)
    if (fingers := np.flatnonzero(gripper & np.isfinite(positions))).size:
        worst = fingers[(outside / travel)[fingers].argmax()]
        reading = Reading.single(cues.GRIP, outside[worst] / travel[worst], now)
        opened = task.signal_costs.means[0, worst]
        furthest = max(abs(low[worst] - opened), abs(high[worst] - opened))
        on_nothing = abs(positions[worst] - opened) > furthest
        yield replace(
            reading, failure_type=FailureType.GRASP_TARGET_MISALIGNMENT if on_nothing else None
        )


def _at_every_state(maps: Map) -> Map:
    return np.asarray(np.min([pooled(each) for each in maps], axis=0), np.float32)


def _standing_out(values: Map, novelty: Map, view: View) -> Map:
    """Take off the novelty that the whole picture has, as from other light or a new viewpoint."""
    usual = min(float(np.median(novelty[view.regions.steady(view.grid)])), USUAL_NOVELTY)
    return pooled(
        np.asarray((values - usual).clip(0) * view.regions.watched(view.grid), np.float32)
    )


def _arrival(first: EncodedPicture, now: EncodedPicture) -> Map:
    distances = 1 - now.features @ first.features.reshape(-1, first.features.shape[-1]).T
    return np.asarray(np.minimum(now.novelty, distances.min(axis=-1)), np.float32)


def _as_at_start(template: Template, states: slice) -> Map:
    """From 0 to 1: whether good runs show the same in a patch as they did at their start."""
    likeness = np.einsum("srcf,rcf->src", template.directions[states], template.directions[0])
    return np.asarray(((likeness - 0.5) / 0.3).clip(0, 1), np.float32)


def _deficit_at_start(template: Template, first: EncodedPicture, states: slice) -> Map:
    at_start = template.deficit(first.reduced, states) * template.steadiness[states]
    return at_start * _as_at_start(template, states)


def _carried(template: Template, states: slice) -> Map:
    """From 0 to 1: whether a patch of a camera on the arm shows something that was picked up."""
    steadiness = template.steadiness[states]
    moves_along = steadiness > np.median(steadiness, axis=(1, 2), keepdims=True)
    return np.asarray(moves_along * (1 - _as_at_start(template, states)), np.float32)


def _left_the_hand(template: Template, name: str, recent: Sequence[Sample], states: slice) -> Map:
    """How much of what good runs have in a patch was there lately, and now moves along nowhere."""
    directions, now = template.directions[states], recent[-1].pictures[name].reduced
    earlier = np.array([each.pictures[name].reduced for each in recent])
    presence = np.einsum("srcf,trcf->tsrc", directions, earlier)
    ages_s = recent[-1].signals.time_s - np.array([each.signals.time_s for each in recent])
    changes = ((now - earlier) ** 2).sum(axis=-1)
    steady = now[changes[np.abs(ages_s - 1).argmin()] < STEADY_CHANGE]
    # What has stayed as it is while the camera moved is being carried, whatever it looks like.
    changed = (changes[np.abs(ages_s - 2).argmin()] / STEADY_CHANGE - 1).clip(0, 1)
    elsewhere = (directions @ steady.T).max(axis=-1, initial=0)
    had = np.minimum(presence.max(axis=0), template.levels[states])
    return np.asarray((had - np.maximum(presence[-1], elsewhere)).clip(0) * changed, np.float32)


def _drop_type(template: Template, values: Map, state: int) -> FailureType | None:
    """A thing that is gone soon after the good runs took it up was never grasped."""
    row, column = np.unravel_index(values.argmax(), values.shape)
    shown = template.directions[:, row, column]
    held = np.flatnonzero(shown @ shown[state] > 0.7)
    early = state <= held[0] + 0.6 * (held[-1] - held[0]) if held.size else False
    return FailureType.GRASP_TARGET_MISALIGNMENT if early else None


def _fine_change(
    template: Template, view: View, first: EncodedPicture, now: EncodedPicture, state: int
) -> Map:
    """A change since the start, where good runs have none, and not toward how they look."""
    usual = template.pixel_changes[state]
    excess = compare(view, first.small, now.small).ratios - usual
    if excess.max() > cues.CHANGE.noise / 2:
        excess = np.minimum(excess, compare(view, template.start, now.small).ratios - usual)
    still = usual < cues.CHANGE.noise
    return np.asarray(excess.clip(0) * still, np.float32)


class ExplainedPlaces:
    """Masks the readings of one run that a correction for misplaced labware explains.

    In the corrected step, no reading of where things are counts. The places that differ in that
    step stay explained, and the rest of each fixed view counts again afterwards. The arm's pose and
    a camera on the arm have no fixed places, and a later step may go back to that labware.
    """

    def __init__(self, views: Mapping[str, View]) -> None:
        self._views, self._corrected = views, False
        self._places: dict[tuple[str, bool], Map] = {}

    def clear(self) -> None:
        self._corrected, self._places = False, {}

    def rest_of(self, reading: Reading, corrected: bool, limits: Mapping[str, float]) -> Reading:
        """Return what no correction explains of a reading. `corrected` is said of its step."""
        self._corrected |= corrected
        if not self._corrected or reading.measure not in cues.OF_PLACE:
            return reading
        if not reading.view or self._views[reading.view].rides:
            return replace(reading, values=np.zeros_like(reading.values))
        # Kept apart, so that a spill counts where only the arm or the labware was out of place.
        fine = reading.measure is cues.CHANGE
        places = self._places.setdefault((reading.view, fine), np.zeros(GRID, np.float32))
        if not corrected:
            unexplained = 1 - stretched(places, size_of(reading.values))
            return replace(reading, values=reading.values * unexplained)
        # What is missing now will also be missing from the result, whose limit may be lower.
        channels = {reading.channel} | (set() if fine else {cues.RESULT.channel(reading.view)})
        limit = min(limits.get(channel, math.inf) for channel in channels)
        differs = (reading.values > NOTED_SHARE * limit).astype(np.float32)
        coarse = cv2.resize(differs, GRID, interpolation=cv2.INTER_AREA)
        places[cv2.dilate(coarse, np.ones((3, 3), np.uint8)) > 0] = 1
        return replace(reading, values=np.zeros_like(reading.values))
