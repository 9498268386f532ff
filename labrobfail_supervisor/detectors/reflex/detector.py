"""From what the network finds in the pictures to a verdict."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Placement
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.grip import loss_severity
from labrobfail_supervisor.detectors.interface import (
    Cadence,
    Detector,
    DetectorConfig,
    InlineDetector,
    Observation,
)
from labrobfail_supervisor.detectors.reflex.bench_check import BenchCheck
from labrobfail_supervisor.detectors.reflex.checks import candidates
from labrobfail_supervisor.detectors.reflex.checks.aim import miss_of
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate, point_at
from labrobfail_supervisor.detectors.reflex.checks.goal import doubt_of_goal, goal_candidates
from labrobfail_supervisor.detectors.reflex.checks.grip import CONCLUSIVE, weight_of_slip
from labrobfail_supervisor.detectors.reflex.close_ups import CloseUps
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.inspection import EvidenceWatch, doubt_of_pose
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.limits import supervisable_plan
from labrobfail_supervisor.detectors.reflex.model import SHIPPED, KeypointNetwork, load_model
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.detectors.reflex.run_tracker import RunTracker
from labrobfail_supervisor.detectors.reflex.state_estimator import StateEstimator
from labrobfail_supervisor.detectors.reflex.views import views_of
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.steps import Protocol, Step

STRANGE_S = 2.1
"""A view may be blocked by the arm for this long."""
LOSS_STANDS_S = 3.0
"""With no step events, nothing says when the hand is meant to be empty again."""
SET_OFF_M = 0.015


class ReflexConfig(DetectorConfig):
    confirmations: int = Field(default=3, ge=1, le=30)
    hold_s: float = Field(default=15.0, ge=0)
    model: Path | None = None

    def build(self) -> Detector:
        return Reflex(load_model(self.model or SHIPPED), self.steps)


class Reflex(InlineDetector):
    cadence: Cadence = "frames"

    def __init__(self, network: KeypointNetwork, steps: Collection[str] = ()) -> None:
        """`steps` are those that it is on duty in, if not all."""
        self._network, self._steps = network, steps
        self._tracker: RunTracker | None = None
        self._planned: tuple[Protocol | None, list[PlannedStep] | str] = None, ""
        self._cameras: dict[str, Placement] = {}
        self._run_id = self._inspected = ""
        self._reported: set[tuple[FailureType, int]] = set()
        self._settled: set[tuple[FailureType, int]] = set()

    def judge(self, observation: Observation) -> Verdict:
        if (protocol := observation.protocol) is None:
            return unknown("it needs the protocol, to know what is on the bench")
        if not observation.frames.frames:
            return unknown("it has no pictures")
        try:
            tracker = self._tracker_for(protocol, observation)
        except InputError as error:
            return unknown(f"it cannot follow this protocol: {error}")
        estimator = tracker.estimator
        pictures = [view.picture(observation.frames) for view in estimator.views]
        seen = self._network.find(pictures)
        if loss := tracker.conclusive_loss(seen, pictures, observation):
            return _lost(loss, CONCLUSIVE, tracker, observation)
        seen = self._track(tracker, seen, pictures, observation)
        if strange := _strange_views(estimator, observation):
            return unknown(f"the {' and '.join(strange)} view does not show the protocol's bench")
        evidence = Evidence(estimator.bench, seen, fixed := estimator.fixed_pictures(pictures))
        newcomer = self._bench_check.newcomer(observation, fixed)
        attempt = tracker.current()
        if harm := _harm(tracker, observation):
            return harm
        found = self._standing(attempt, observation) if attempt else None
        lacking = self._evidence.lacking(observation, evidence)
        if (
            newcomer
            and not (lacking and self._evidence.holding)
            and not (found and found.severity is Severity.CRITICAL)
        ):
            return newcomer
        unfit = self._bench_check.at_inspection(observation, fixed, evidence)
        if unfit and not lacking and (found is None or found.severity is Severity.MINOR):
            return unfit
        # An aim at what is not seen is no ground for a correction either.
        if lacking and (found is None or found.of_aim or found.severity is Severity.MINOR):
            return unknown(lacking) if self._evidence.holding else Verdict(State.OK)
        if found is None or found.severity is Severity.MINOR:
            doubt = (
                doubt_of_pose(protocol, attempt, observation) if observation.inspection_id else ""
            )
            if attempt and observation.own_program and self._evidence.awaited(observation):
                doubt = doubt or doubt_of_goal(attempt)
            if doubt:
                return unknown(doubt)
        verdict = _pointed(found, tracker) if found else Verdict(State.OK)
        if not observation.by_our_skills:
            return verdict
        return _graded(verdict, attempt) if attempt and (not found or found.of_aim) else verdict

    def preview(self, protocol: Protocol) -> None:
        self._plan_of(protocol)

    def prefer_low_latency(self) -> None:
        self._network.use_threads(min(len(os.sched_getaffinity(0)), 2))

    def recognise_actions(self, observation: Observation) -> tuple[Step, ...]:
        """Return the steps that it has seen begin in the run so far."""
        attempts = self._tracker.attempts() if self._tracker else []
        recognised = self._tracker and self._tracker.recogniser
        if recognised and len(attempts) > 1 and _only_guessed(attempts[-1]):
            attempts = attempts[:-1]
        return tuple(attempt.observed.step for attempt in attempts)

    def _tracker_for(self, protocol: Protocol, observation: Observation) -> RunTracker:
        run_id = observation.event.run_id if observation.event else self._run_id
        latest = self._tracker and self._tracker.latest
        rewound = latest and observation.frames.captured_s < latest.time_s - 1
        plan = self._plan_of(protocol)
        changed = self._tracker and self._tracker.plan is not plan
        cameras = dict.fromkeys(observation.frames.frames, Placement()) | dict(observation.cameras)
        changed = changed or any(self._cameras.get(name) != each for name, each in cameras.items())
        if self._tracker is None or changed or rewound or run_id != self._run_id:
            self._cameras = cameras
            self._tracker = RunTracker(plan, views_of(protocol, cameras), observation)
            self._close_ups = CloseUps(self._network, self._tracker.estimator.bench)
            self._evidence = EvidenceWatch(protocol, self._tracker)
            self._bench_check = BenchCheck(protocol, self._tracker)
            self._run_id, self._inspected = run_id, ""
            self._reported, self._settled = set(), set()
        return self._tracker

    def _plan_of(self, protocol: Protocol) -> list[PlannedStep]:
        known, plan = self._planned
        if protocol is not known and protocol != known:
            try:
                plan = supervisable_plan(protocol, self._steps)
            except InputError as error:
                plan = str(error)
        self._planned = protocol, plan
        if isinstance(plan, str):
            raise InputError(plan)
        return plan

    def _track(
        self,
        tracker: RunTracker,
        seen: Keypoints,
        pictures: list[Pixels | None],
        observation: Observation,
    ) -> Keypoints:
        awaited = self._evidence.awaited(observation)
        sought = tolerances.aimed_at(awaited) if awaited else ""
        seen = self._close_ups.add_to(seen, pictures, observation.frames.captured_s, sought)
        tracker.add(seen, pictures, observation, sought)
        return seen

    def _standing(self, attempt: StepAttempt, observation: Observation) -> Candidate | None:
        """The gravest, so that a minor one lets nothing else through an inspection."""
        if observation.paused:
            # What the arm has been held for is not held against it once it is let go on.
            self._settled |= self._reported
            return None
        step = attempt.meant.step
        if observation.inspection_id:
            self._inspected = step.id
        # An aim that has passed its inspection is not judged again once the step acts on it.
        passed = self._inspected == step.id and attempt.phases[-1] in (Phase.ACT, Phase.LEAVE)
        standing = [
            found
            for found in _candidates(attempt, observation)
            if not (passed and found.of_aim) and _identity(found) not in self._settled
        ]
        gravest = max(standing, key=lambda found: found.severity.rank, default=None)
        if gravest and not gravest.of_aim:
            self._reported.add(_identity(gravest))
        return gravest


def _strange_views(estimator: StateEstimator, observation: Observation) -> list[str]:
    """Return the views that show another scene. Of a camera that nothing is known of, it may."""
    lost = observation.frames.captured_s - estimator.recognised_s > STRANGE_S
    shown = [n for n, view in enumerate(estimator.views) if view.name in observation.frames.frames]
    known = [n for n in shown if estimator.placed[n] or estimator.views[n].usual]
    return [estimator.views[n].name for n in (shown if lost[shown].all() else known) if lost[n]]


def _only_guessed(last: StepAttempt) -> bool:
    """Return whether the hand has neither arrived nor set off for the step that is due."""
    set_off = last.observed.index == last.due and np.ptp(last.tips_m, axis=0).max() > SET_OFF_M
    return last.phases[-1] is Phase.APPROACH and not set_off


def _candidates(attempt: StepAttempt, observation: Observation) -> list[Candidate]:
    extra = observation.event.extra if observation.event else {}
    return candidates(attempt) if observation.by_our_skills else goal_candidates(attempt, extra)


def _identity(found: Candidate) -> tuple[FailureType, int]:
    return found.finding.failure_type, found.onset.index


def _pointed(found: Candidate, tracker: RunTracker) -> Verdict:
    view, region = point_at(found, tracker.estimator.geometry, tracker.estimator.views)
    return replace(found.verdict(), view=view, region=region)


def _graded(verdict: Verdict, attempt: StepAttempt) -> Verdict:
    """With the size of the miss, while the hand stands for an inspection."""
    inspecting = attempt.phases[-1] is Phase.INSPECT and not attempt.moments[-1].paused
    if not inspecting or not (miss := miss_of(attempt)):
        return verdict
    explains = (miss.score > 0.5) is (verdict.state is State.FAILURE)
    extra = {**verdict.extra, "offset_m": f"{miss.off_m:.4f}"}
    return replace(verdict, score=miss.score if explains else verdict.score, extra=extra)


def _harm(tracker: RunTracker, observation: Observation) -> Verdict | None:
    event, loss = observation.event, tracker.loss
    lately = loss and observation.frames.captured_s - loss.onset.time_s < LOSS_STANDS_S
    if loss and tracker.latest and (event.holding if event else lately):
        return _lost(loss, weight_of_slip(loss.onset, tracker.latest), tracker, observation)
    if (name := tracker.topple_check.fallen_now) and tracker.latest:
        finding = Finding(FailureType.IMPROPER_HANDLING, f"{name} lies on its side")
        fallen = Candidate(finding, tracker.latest, Severity.CRITICAL, name)
        return _lost(fallen, 1, tracker, observation)
    return None


def _lost(found: Candidate, weight: int, tracker: RunTracker, observation: Observation) -> Verdict:
    severity, stakes = loss_severity(observation, found.labware)
    reason = found.finding.reason + stakes
    verdict = _pointed(found, tracker)
    extra = {**verdict.extra, "weight": str(weight)}
    return replace(verdict, severity=severity, reason=reason, extra=extra)
