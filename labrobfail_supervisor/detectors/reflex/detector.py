"""From what the network finds in the pictures to a verdict."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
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
from labrobfail_supervisor.detectors.reflex.checks import suspicions
from labrobfail_supervisor.detectors.reflex.checks.aim import miss_of
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.checks.goal import doubt_of_goal, goal_suspicions
from labrobfail_supervisor.detectors.reflex.close_ups import CloseUps
from labrobfail_supervisor.detectors.reflex.inspection import EvidenceWatch, doubt_of_pose
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.limits import supervisable_script
from labrobfail_supervisor.detectors.reflex.model import SHIPPED, KeypointNetwork, load_model
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.detectors.reflex.pointing import point_at
from labrobfail_supervisor.detectors.reflex.run_tracker import RunTracker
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
    model: Path | None = None

    def build(self) -> Detector:
        return Reflex(load_model(self.model or SHIPPED), self.steps)


class Reflex(InlineDetector):
    cadence: Cadence = "frames"

    def __init__(self, finder: KeypointNetwork, steps: Collection[str] = ()) -> None:
        """`steps` are those that it is on duty in, if not all."""
        self._finder, self._steps = finder, steps
        self._follower: RunTracker | None = None
        self._scripted: tuple[Protocol | None, list[PlannedStep] | str] = None, ""
        self._run_id = self._inspected = ""
        self._reported: set[tuple[FailureType, int]] = set()
        self._settled: set[tuple[FailureType, int]] = set()

    def judge(self, observation: Observation) -> Verdict:
        frames, protocol = observation.frames.frames, observation.protocol
        if missing := [view for view in CAMERAS if view not in frames]:
            return unknown(
                f"it needs the views {', '.join(CAMERAS)}; missing: {', '.join(missing)}"
            )
        if protocol is None:
            return unknown("it needs the protocol, to know what is on the bench")
        try:
            follower = self._following(protocol, observation)
        except InputError as error:
            return unknown(f"it cannot follow this protocol: {error}")
        seen = self._look(follower, observation)
        ages_s = observation.frames.captured_s - follower.survey.recognised_s
        if strange := [
            view for view, age_s in zip(CAMERAS, ages_s, strict=True) if age_s > STRANGE_S
        ]:
            return unknown(f"the {' and '.join(strange)} view does not show the protocol's bench")
        stretch = follower.current()
        if harm := _harm(follower, observation):
            return harm
        found = self._standing(stretch, observation) if stretch else None
        lacking = self._evidence.lacking(observation, seen)
        # An aim at what is not seen is no ground for a correction either.
        if lacking and (found is None or found.of_aim or found.severity is Severity.MINOR):
            return unknown(lacking) if self._evidence.holding else Verdict(State.OK)
        if found is None or found.severity is Severity.MINOR:
            doubt = (
                doubt_of_pose(protocol, stretch, observation) if observation.inspection_id else ""
            )
            if stretch and observation.own_program and self._evidence.awaited(observation):
                doubt = doubt or doubt_of_goal(stretch)
            if doubt:
                return unknown(doubt)
        verdict = _pointed(found, follower) if found else Verdict(State.OK)
        if not observation.by_our_skills:
            return verdict
        return _graded(verdict, stretch) if stretch and (not found or found.of_aim) else verdict

    def preview(self, protocol: Protocol) -> None:
        self._script_of(protocol)

    def hurry(self) -> None:
        self._finder.use_threads(min(len(os.sched_getaffinity(0)), 2))

    def narrate(self, observation: Observation) -> tuple[Step, ...]:
        """Return the steps that it has seen begin in the run so far."""
        attempts = self._follower.stretches() if self._follower else []
        recognised = self._follower and self._follower.tracker
        if recognised and len(attempts) > 1 and _only_guessed(attempts[-1]):
            attempts = attempts[:-1]
        return tuple(attempt.part.step for attempt in attempts)

    def _following(self, protocol: Protocol, observation: Observation) -> RunTracker:
        run_id = observation.event.run_id if observation.event else self._run_id
        latest = self._follower and self._follower.latest
        rewound = latest and observation.frames.captured_s < latest.time_s - 1
        script = self._script_of(protocol)
        changed = self._follower and self._follower.script is not script
        if self._follower is None or changed or rewound or run_id != self._run_id:
            self._follower = RunTracker(script, observation)
            self._close_ups = CloseUps(self._finder, self._follower.survey.inventory)
            self._evidence = EvidenceWatch(protocol, self._follower)
            self._run_id, self._inspected = run_id, ""
            self._reported, self._settled = set(), set()
        return self._follower

    def _script_of(self, protocol: Protocol) -> list[PlannedStep]:
        known, script = self._scripted
        if protocol is not known and protocol != known:
            try:
                script = supervisable_script(protocol, self._steps)
            except InputError as error:
                script = str(error)
        self._scripted = protocol, script
        if isinstance(script, str):
            raise InputError(script)
        return script

    def _look(self, follower: RunTracker, observation: Observation) -> Keypoints:
        awaited = self._evidence.awaited(observation)
        sought = tolerances.aimed_at(awaited) if awaited else ""
        pictures = {view: observation.frames.frames[view].pixels for view in CAMERAS}
        seen, time_s = self._finder.find(pictures), observation.frames.captured_s
        seen = self._close_ups.add_to(seen, pictures, time_s, sought)
        follower.add(seen, observation, sought)
        return seen

    def _standing(self, stretch: StepAttempt, observation: Observation) -> Candidate | None:
        """The gravest, so that a minor one lets nothing else through a look."""
        if observation.paused:
            # What the arm has been held for is not held against it once it is let go on.
            self._settled |= self._reported
            return None
        step = stretch.meant.step
        if observation.inspection_id:
            self._inspected = step.id
        # An aim that has passed its look is not judged again once the step acts on it.
        passed = self._inspected == step.id and stretch.phases[-1] in (Phase.ACT, Phase.LEAVE)
        standing = [
            found
            for found in _suspicions(stretch, observation)
            if not (passed and found.of_aim) and _identity(found) not in self._settled
        ]
        gravest = max(standing, key=lambda found: found.severity.rank, default=None)
        if gravest and not gravest.of_aim:
            self._reported.add(_identity(gravest))
        return gravest


def _only_guessed(last: StepAttempt) -> bool:
    """Return whether the hand has neither arrived nor set off for the step that is due."""
    set_off = last.part.index == last.due and np.ptp(last.tips_m, axis=0).max() > SET_OFF_M
    return last.phases[-1] is Phase.APPROACH and not set_off


def _suspicions(stretch: StepAttempt, observation: Observation) -> list[Candidate]:
    extra = observation.event.extra if observation.event else {}
    return suspicions(stretch) if observation.by_our_skills else goal_suspicions(stretch, extra)


def _identity(found: Candidate) -> tuple[FailureType, int]:
    return found.finding.failure_type, found.onset.index


def _pointed(found: Candidate, follower: RunTracker) -> Verdict:
    view, region = point_at(found, follower.survey.geometry)
    return replace(found.verdict(), view=view, region=region)


def _graded(verdict: Verdict, stretch: StepAttempt) -> Verdict:
    """With the size of the miss, while the hand stands to be looked at."""
    looked_at = stretch.phases[-1] is Phase.INSPECT and not stretch.moments[-1].paused
    if not looked_at or not (miss := miss_of(stretch)):
        return verdict
    explains = (miss.score > 0.5) is (verdict.state is State.FAILURE)
    extra = {**verdict.extra, "offset_m": f"{miss.off_m:.4f}"}
    return replace(verdict, score=miss.score if explains else verdict.score, extra=extra)


def _harm(follower: RunTracker, observation: Observation) -> Verdict | None:
    event, loss = observation.event, follower.loss
    lately = loss and observation.frames.captured_s - loss.onset.time_s < LOSS_STANDS_S
    if loss and (event.holding if event else lately):
        found = loss
    elif (name := follower.upsets.fallen_now) and follower.latest:
        finding = Finding(FailureType.IMPROPER_HANDLING, f"{name} lies on its side")
        found = Candidate(finding, follower.latest, Severity.CRITICAL, name)
    else:
        return None
    severity, stakes = loss_severity(observation, found.labware)
    reason = found.finding.reason + stakes
    return replace(_pointed(found, follower), severity=severity, reason=reason)
