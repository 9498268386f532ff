"""Tracks one run: from keypoints to moments, and from moments to attempts at steps."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Joints, Phase
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.checks.grip import CONCLUSIVE, slipped, weight_of_slip
from labrobfail_supervisor.detectors.reflex.kalman import LAG, turn_vector
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.moments import Moment, StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.detectors.reflex.state_estimator import ArmReading, StateEstimator
from labrobfail_supervisor.detectors.reflex.step_recogniser import StepRecogniser
from labrobfail_supervisor.detectors.reflex.topple_check import ToppleCheck
from labrobfail_supervisor.detectors.reflex.views import View
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.moves import SLIGHT_TILT_RAD
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN

MOST_MOMENTS = 400
MOST_ATTEMPTS = 200
RATE_SPAN_S = 0.05
LEAST_GAP_S = 0.075
"""Moments closer together than this would add noise to speeds, and nothing else."""


class RunTracker:
    """Tracks a run. With neither step events nor joint states, it infers the steps from motion.

    Attributes:
        arm: The joint states that go with the latest frames, if there are any.
        loss: Labware has slipped out of the hand, and has not been seen in it since.
    """

    def __init__(self, plan: list[PlannedStep], views: Sequence[View], first: Observation) -> None:
        self.plan, self._protocol = plan, plan[0].world.protocol
        world = plan[_first_index(plan, first)].world
        self.estimator = StateEstimator(world, views, as_built=first.joints is None)
        self.recogniser = (
            StepRecogniser(plan) if first.joints is None and not first.events else None
        )
        self.loss: Candidate | None = None
        self._proven = self._joined_tilted = False
        self.topple_check = ToppleCheck(self.estimator.bench)
        self.arm: ArmReading | None = None
        self.latest: Moment | None = None
        self._recent = deque[Moment](maxlen=7)
        self._attempts = deque[tuple[PlannedStep, int, deque[tuple[Moment, Phase]]]](
            maxlen=MOST_ATTEMPTS
        )
        self._open, self._sequence = False, 0
        self._hands = deque[tuple[int, Array, Array, float]](maxlen=8)

    def add(
        self,
        seen: Keypoints,
        pictures: Sequence[Pixels | None],
        observation: Observation,
        sought: str = "",
    ) -> None:
        """Take in a frame set. The labware `sought` is placed anew if the frames show it moved."""
        frames, event = observation.frames, observation.event
        self.arm = arm = self._read_arm(observation.joints, frames.stamp_ns)
        at_home = ArmReading(panda.HOME) if self.recogniser and self.latest is None else None
        self.estimator.update(
            seen, pictures, frames.captured_s, arm or at_home, event.holding if event else ""
        )
        if self.recogniser and (axes := self.recogniser.axes) is not None:
            self.estimator.expect_axes(axes)
        if sought:
            self.estimator.relocate(sought, seen, pictures)
        self.latest = moment = self._moment(observation, arm, self._grip_chance(seen, pictures))
        self.topple_check.update(seen, moment)
        spaced = not self._recent or moment.time_s - self._recent[-1].time_s >= LEAST_GAP_S
        if spaced or moment.exact:
            self._note_loss(moment)
        if spaced:
            self._recent.append(moment)
        if self.recogniser and spaced:
            self.recogniser.add(moment)
        elif event:
            self._record(moment, observation, spaced)
        elif not self.recogniser:
            self._open = False

    def conclusive_loss(
        self, seen: Keypoints, pictures: Sequence[Pixels | None], observation: Observation
    ) -> Candidate | None:
        """Return a slip if this is the first frame set to prove it. Then it need not be added.

        This takes no estimate of any pose, which is most of the time that a frame set costs.
        """
        joints, event = observation.joints, observation.event
        finger_m = joints.positions.get(panda.JOINT_NAMES[panda.FINGER]) if joints else None
        if self._proven or finger_m is None or not (self.latest and event and event.holding):
            return None
        chance = self._grip_chance(seen, pictures)
        now = replace(self.latest, finger_m=finger_m, gripping=False, grip_chance=chance)
        loss = self.loss or slipped([*self._recent, now])
        if loss is None or weight_of_slip(loss.onset, now) < CONCLUSIVE:
            return None
        self.loss, self._proven = loss, True
        return loss

    def attempts(self) -> list[StepAttempt]:
        if self.recogniser:
            return self.recogniser.attempts()
        return [_as_attempt(*attempt) for attempt in self._attempts]

    def current(self) -> StepAttempt | None:
        """Return the attempt under way: None between runs, in a correction, or if it is unsure."""
        if self.recogniser is None:
            return _as_attempt(*self._attempts[-1]) if self._open else None
        if not (attempts := self.recogniser.attempts(latest=1)):
            return None
        [attempt] = attempts
        expected = attempt.observed is attempt.meant and attempt.observed.index == attempt.due
        arrived = attempt.phases[-1] is not Phase.APPROACH
        return attempt if expected or (arrived and self.recogniser.sure) else None

    def _note_loss(self, moment: Moment) -> None:
        if not moment.gripping:
            self.loss = self.loss or slipped([*self._recent, moment])
        else:
            self.loss, self._proven = None, False

    def _grip_chance(self, seen: Keypoints, pictures: Sequence[Pixels | None]) -> float | None:
        wrist = self.estimator.geometry.wrist
        filmed = wrist >= 0 and pictures[wrist] is not None
        return seen.best_chance(LandmarkKind.GRIP, wrist) if filmed else None

    def _record(self, moment: Moment, observation: Observation, spaced: bool) -> None:
        events = observation.events
        event, index = events[-1], self._protocol.index_of(events[-1].step_id)
        # A correction with no motion is over between two frames.
        news = takewhile(lambda e: e.sequence > self._sequence, reversed(events))
        self._open &= all(e.phase is not Phase.CORRECT for e in news)
        self._sequence = event.sequence
        if index is None or event.phase is Phase.CORRECT:
            self._open = False
            return
        # A lab's own executor may ask for an inspection without announcing the phase.
        phase = Phase.INSPECT if observation.inspection_id else event.phase
        joins_late = not self._attempts and observation.step_has_acted
        if joins_late and self._waits_for_upright(self.plan[index], moment, phase):
            return
        if not self._open or self._attempts[-1][0].index != index or self._begins_again(phase):
            before = next((e for e in reversed(events) if e.step_id != event.step_id), None)
            previous = self._protocol.index_of(before.step_id) if before else -1
            unknowable = previous is None or (before is None and events[0].sequence > 1)
            due = index if unknowable or previous is None else previous + 1
            self._attempts.append((self.plan[index], due, deque(maxlen=MOST_MOMENTS)))
            self._open = True
        recorded = self._attempts[-1][2]
        if spaced or not recorded or recorded[-1][1] is not phase:
            recorded.append((moment, phase))

    def _waits_for_upright(self, planned: PlannedStep, moment: Moment, phase: Phase) -> bool:
        """For a run that is joined as a pour turns back, which is announced as an approach."""
        grasp, bench = planned.world.grasped_at, self.estimator.bench
        if grasp and planned.step.skill == "pour" and phase is Phase.APPROACH:
            upright = moment.axes[2] @ grasp.rotation.inv().apply(UP)
            self._joined_tilted |= bool(upright < np.cos(SLIGHT_TILT_RAD))
            return self._joined_tilted
        if self._joined_tilted and bench.held is not None:
            # It was taken to be upright when it was first seen in the hand.
            bench.take(bench.held)
        return False

    def _begins_again(self, phase: Phase) -> bool:
        """After a hold or an operator's redo. A pour that is turning upright is still that pour."""
        planned, _, recorded = self._attempts[-1]
        turning_back = planned.step.skill == "pour" and any(p is Phase.ACT for _, p in recorded)
        return phase is Phase.APPROACH and recorded[-1][1] is not phase and not turning_back

    def _read_arm(self, joints: Joints | None, frames_ns: int) -> ArmReading | None:
        if joints is None or not joints.positions.keys() >= set(panda.JOINT_NAMES):
            return None
        angles = np.array([joints.positions[name] for name in panda.JOINT_NAMES])
        now = (joints.stamp_ns, *panda.tip_frame(angles), angles[panda.FINGER])
        earlier = [each for each in self._hands if each[0] < now[0]]
        spaced = [each for each in earlier if (now[0] - each[0]) * 1e-9 > RATE_SPAN_S]
        self._hands.append(now)
        rates = np.zeros(LAG)
        if before := next(iter(spaced[-1:] or earlier), None):
            changes = [
                *(now[1] - before[1]),
                *turn_vector(now[2] @ before[2].T),
                now[3] - before[3],
            ]
            rates = np.array(changes) / ((now[0] - before[0]) * 1e-9)
        way_m = np.linalg.norm(rates[:3]) * abs(joints.stamp_ns - frames_ns) * 1e-9
        return ArmReading(angles, min(2 * float(way_m), 0.05), rates)

    def _moment(
        self, observation: Observation, arm: ArmReading | None, grip_chance: float | None
    ) -> Moment:
        estimator, frames = self.estimator, observation.frames
        bench, geometry, time_s = estimator.bench, estimator.geometry, frames.captured_s
        tip_m, axes = geometry.tip_m.copy(), geometry.tip_axes.copy()
        names = bench.names
        if arm and observation.joints:
            tip_m, axes = panda.tip_frame(arm.joints)
            # The pose is that of the joints' moment, which speeds must be reckoned by.
            time_s += min(max((observation.joints.stamp_ns - frames.stamp_ns) * 1e-9, -0.5), 0.5)
        return Moment(
            frames.index,
            frames.stamp_ns,
            time_s,
            tip_m,
            axes,
            arm.joints[panda.FINGER] if arm else geometry.finger_m,
            exact=arm is not None,
            sigma_m=0.0 if arm else estimator.hand_sigma_m,
            gripping=estimator.gripping,
            held="" if bench.held is None else names[bench.held],
            places_m={
                names[owner]: place_m
                for owner, place_m in enumerate(geometry.labware_m.copy())
                if owner not in bench.carried
            },
            unseen_s=dict(zip(names, frames.captured_s - estimator.found_s, strict=True)),
            sigmas_m=dict(zip(names, geometry.labware_sigmas_m, strict=True)),
            taken_at_m={names[owner]: at_m for owner, at_m in bench.taken_at_m.items()},
            paused=observation.paused,
            sight=geometry.only_sight(),
            grip_chance=grip_chance,
        )


def _first_index(plan: list[PlannedStep], first: Observation) -> int:
    """Return the step that begins with the bench as it is, for a run that may be joined late."""
    if first.event is None or first.events[0].sequence <= 1:
        return 0
    index = plan[0].world.protocol.index_of(first.event.step_id) or 0
    set_down = plan[index].step.skill in SETTING_DOWN and not first.event.holding
    return min(index + set_down, len(plan) - 1)


def _as_attempt(
    planned: PlannedStep, due: int, recorded: deque[tuple[Moment, Phase]]
) -> StepAttempt:
    return StepAttempt(
        planned, planned, due, [moment for moment, _ in recorded], [phase for _, phase in recorded]
    )
