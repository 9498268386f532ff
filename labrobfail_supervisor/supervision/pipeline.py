"""The supervisor without ROS: frames and events in; verdicts, permits, corrections, stops out."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

from labrobfail_supervisor.core.buffer import FrameBuffer
from labrobfail_supervisor.core.clock import JumpWatch, Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import FrameSet, Pixels
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Joints,
    Mode,
    Motion,
    Permit,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.sync import Synchroniser
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.core.wording import READING_PROTOCOL
from labrobfail_supervisor.detectors.interface import Detector, Observation, Onlooker, Previewer
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.supervision.announcements import Announcements
from labrobfail_supervisor.supervision.arm_watch import StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.inspection import Inspection
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.referral import Referrals, as_note
from labrobfail_supervisor.supervision.responder import Responder
from labrobfail_supervisor.supervision.shadow import ShadowTally
from labrobfail_supervisor.supervision.teamwork import EXPLAINED, Teamwork
from labrobfail_supervisor.supervision.watch import Finding, Watch
from labrobfail_supervisor.supervision.workers import Worker

PERMIT_PERIOD_S = 0.04
QUIET_VERDICT_PERIOD_S = 1.0

Output = Stop | StopCalls | Correction | Permit | Verdict | InspectionAnswer


class Pipeline:
    """Call `tick` at least every `PERMIT_PERIOD_S`, and after any input for the least delay.

    `name` must differ between starts. `detectors` replaces those that the config would build.
    `protocol` is the intended one if the config names none. `reader` reads long announced
    protocols. `gate_mode` is what the gate is taken to be in until it is heard.
    """

    def __init__(
        self,
        name: str,
        config: SupervisorConfig,
        make_worker: Callable[[Detector], Worker] = Worker,
        detectors: Mapping[str, Detector] | None = None,
        protocol: Protocol | None = None,
        reader: ThreadPoolExecutor | None = None,
        gate_mode: Mode = Mode.ENFORCE,
    ) -> None:
        intended = read_document(Protocol, config.protocol) if config.protocol else protocol
        for key, detector_config in config.detectors:
            if detector_config and (mistake := detector_config.unknown_step(intended)):
                raise InputError(f"detectors.{key}.steps: {mistake}")
        self.config = config
        self.sync = Synchroniser(config.cameras, config.sync)
        self.buffer = FrameBuffer(config.buffer)
        self.progress = Progress(intended)
        self.responder = Responder(name, config, gate_mode)
        built = [(n, c, (detectors or {}).get(n) or c.build()) for n, c in config.detectors if c]
        for _, given, detector in built:
            if isinstance(detector, Onlooker):
                detector.look_through({name: each.topic for name, each in config.cameras.items()})
            needed = given.required and not given.advisory
            if intended and needed and isinstance(detector, Previewer):
                detector.preview(intended)
        previewers = [each for _, _, each in built if isinstance(each, Previewer)]
        self._announcements = Announcements(self.progress, reader, previewers)
        self.watches = [Watch(n, c, make_worker(detector)) for n, c, detector in built]
        specialist = next((w for w in self.watches if w.config.when == "alarm"), None)
        self._referrals = Referrals(specialist, self.responder)
        self._team = Teamwork(self.watches, self.responder)
        self.shadow = ShadowTally()
        self._name = name
        self._jumps = JumpWatch()
        self._tags = (f"look-{number}" for number in count(1))
        self._inspection: Inspection | None = None
        self._answers: deque[InspectionAnswer] = deque()
        self._permit: Permit | None = None
        self._permit_due_s = -math.inf
        self._published: dict[str, tuple[Verdict, float]] = {}

    def close(self) -> None:
        for watch in self.watches:
            watch.worker.close()

    def on_picture(self, camera: str, pixels: Pixels, stamp_ns: int, now: Now) -> bool:
        """True if it completes a frame set."""
        self._mind_the_clock(now)
        if frames := self.sync.add(camera, pixels, stamp_ns, now):
            self.buffer.add(frames, self.progress.step_id)
        return frames is not None

    def receive(self, message: object, now: Now) -> None:
        """Take any message on the wire; those that are not for the supervisor are ignored."""
        match message:
            case Joints():
                self.responder.arm.stillness.add(message, now.monotonic_s)
            case CorrectionResult():
                self.responder.on_result(message, now)
            case GateState():
                self.responder.on_gate_state(message, now)
                self.progress.on_gate_state(message)
            case StepEvent():
                self._announcements.add(message)
        if isinstance(message, GateState | StepEvent):
            self._follow_steps()

    def inspect(self, request: InspectionRequest, now: Now) -> None:
        """The answer comes out of a later `tick`."""
        self._void_inspection("a newer request came")
        step_id = request.step_id or self.progress.step_id
        step = self.progress.protocol.step(step_id) if self.progress.protocol else None
        may_be_blind = request.allow_blind and not (step and step.irreversible)
        judges = [w for w in self.watches if w.required and w.inspects(step_id, may_be_blind)]
        names = [watch.name for watch in judges]
        tag = next(self._tags)
        self._inspection = Inspection(request, tag, now.monotonic_s, names, may_be_blind)
        if self._announcements.waiting:
            self._void_inspection(READING_PROTOCOL)
        elif not may_be_blind and not any(watch.sighted for watch in judges):
            self._void_inspection("no required detector looks at pictures in this step")
        elif not judges:
            self._conclude(self._inspection.answer(State.OK))

    def reset(self, operator: str, reason: str, override_s: float, now: Now) -> None:
        """Refused while a detector still sees a failure, or cannot see whether it is gone."""
        enforcing = not self.responder.arm.shadow
        standing = [
            verdict
            for watch in self.watches
            if enforcing and not watch.config.advisory
            # A diagnosis is not asked for again, so it cannot say whether the cause persists.
            if watch.latest and not watch.latest.diagnosis
            if (verdict := watch.standing(now.monotonic_s))
            if verdict.state is State.FAILURE and verdict.severity is not Severity.MINOR
        ]
        blind_spots = self.blind_spots(now) if enforcing else []
        self.responder.reset(operator, reason, override_s, standing, blind_spots, now)
        for watch in self.watches:
            watch.forget_failure()

    def blind_spots(self, now: Now) -> list[str]:
        """Why the supervisor cannot say that it is watching."""
        if self._announcements.waiting:
            return [READING_PROTOCOL]
        spots = [
            f"camera {name} {trouble}"
            for name, camera in self.sync.cameras.items()
            if camera.config.required and (trouble := camera.trouble(now.monotonic_s))
        ]
        on_duty = [w for w in self.watches if w.required and w.on_duty(self.progress.step_id)]
        spots += filter(None, (watch.trouble(now.monotonic_s) for watch in on_duty))
        if not any(watch.sighted for watch in on_duty):
            spots += [
                f"detector {w.name} grants no permit, as {w.blindness}"
                for w in on_duty
                if w.blindness
            ]
        return spots + ([self.progress.error] if self.progress.error else [])

    @property
    def mode(self) -> Mode:
        if self.responder.maintenance:
            return Mode.MAINTENANCE
        return Mode.SHADOW if self.responder.arm.shadow else Mode.ENFORCE

    def tick(self, now: Now) -> list[Output]:
        """Stops come first in the list."""
        self._mind_the_clock(now)
        if self._announcements.waiting:
            self._follow_steps()
        verdicts = self._collect(now)
        if not self._announcements.waiting:
            self._submit(now)
        verdicts += self._collect(now) + self._referrals.tick(now)
        self.responder.tick(now)
        if self.responder.arm.program_ended and (gate := self.responder.arm.gate):
            self.progress.end_run(gate.run_id)
            self._follow_steps()
        permit = self._decide_permit(now)
        if self.responder.arm.shadow:
            self.shadow.add(verdicts, permit, now.monotonic_s)
        if self._inspection and not permit.allowed:
            self._void_inspection(permit.reason)
        elif self._inspection:
            self._conclude(self._inspection.overdue(now.monotonic_s))

        out: list[Output] = [*self.responder.out]
        late_s = now.monotonic_s - self._permit_due_s
        if permit != self._permit or late_s >= -1e-6:
            # Counted from when it was due, or each late tick would slow the rate.
            made_up_s = late_s if 0 < late_s < PERMIT_PERIOD_S else 0.0
            self._permit, self._permit_due_s = permit, now.monotonic_s + PERMIT_PERIOD_S - made_up_s
            out.append(replace(permit, stamp_ns=now.stamp_ns))
        out += [*self._answers, *verdicts]
        self.responder.out.clear()
        self._answers.clear()
        return out

    def _follow_steps(self) -> None:
        for event in self._announcements.take():
            if self.progress.on_event(event):
                self.buffer.clear()
        self.responder.event, self.responder.step = self.progress.event, self.progress.step

    def _mind_the_clock(self, now: Now) -> None:
        if self._jumps.jumped(now):
            self.sync.restart()
            self.buffer.clear()
            self._void_inspection("the clock jumped")

    def _submit(self, now: Now) -> None:
        buffer, progress, stillness = self.buffer, self.progress, self.responder.arm.stillness
        gate = self.responder.arm.gate
        frames = buffer.recent[-1] if buffer.recent else FrameSet(-1)
        keyframe_index = buffer.keyframes[-1].frames.index if buffer.keyframes else -1
        for watch in self.watches:
            look = self._inspection_for(watch, frames)
            alarm = self._referrals.question_for(watch)
            urgent = bool(look or alarm)
            wanted = urgent or watch.on_duty(progress.step_id)
            if wanted and watch.is_due(frames.index, keyframe_index, urgent, now):
                observation = Observation(
                    frames,
                    tuple(buffer.keyframes),
                    tuple(buffer.recent),
                    progress.protocol,
                    tuple(progress.events),
                    stillness.joints(now.monotonic_s),
                    self._notes(watch, now),
                    look.tag if look and not alarm else "",
                    paused=gate is not None and gate.motion is not Motion.RUNNING,
                    stopped=gate is not None and gate.motion is Motion.STOPPED,
                    alarm=alarm,
                    corrected_s=self.responder.corrected_s,
                    own_program=gate is not None and gate.kind != "executor",
                    will_be_measured=self._team.will_be_measured(watch),
                )
                if alarm:
                    self._referrals.mark_asked()
                watch.submit(observation, now)

    def _inspection_for(self, watch: Watch, frames: FrameSet) -> Inspection | None:
        """The open inspection, if this detector's verdict on these frames would answer it."""
        look = self._inspection
        if look is None:
            return None
        step_id = look.request.step_id or self.progress.step_id
        # A request can overtake the step event that it belongs to.
        announced = not look.request.run_id or step_id == self.progress.step_id
        later = not watch.visual or frames.earliest_s > look.asked_s
        return look if watch.inspects(step_id, look.may_be_blind) and announced and later else None

    def _notes(self, reader: Watch, now: Now) -> tuple[str, ...]:
        """A failure that is not to be acted on is kept back, or the reader might act on it."""
        return tuple(
            as_note(verdict)
            for watch in self.watches
            if watch is not reader and watch.latest and (verdict := watch.standing(now.monotonic_s))
            if verdict.state is not State.FAILURE
            or (watch.latest.confirmed and not watch.config.advisory)
            if not self.responder.overridden(verdict, now)
        )

    def _collect(self, now: Now) -> list[Verdict]:
        verdicts = []
        for watch in self.watches:
            while finding := watch.collect():
                if finding.diagnosis:
                    verdicts += self._referrals.on_diagnosis(finding, now)
                    continue
                verdict = self._respond(watch, finding, now)
                if not finding.early and self._is_news(watch, verdict, now):
                    verdicts.append(verdict)
        return verdicts

    def _respond(self, watch: Watch, finding: Finding, now: Now) -> Verdict:
        verdict = finding.verdict
        if self._team.is_explained(watch, finding):
            watch.forget_failure()
            return replace(verdict, extra={**verdict.extra, "rule": EXPLAINED})
        if self._team.awaits_inspection(watch, finding) and not self.responder.set_aside(
            finding, now
        ):
            return verdict
        if verdict.state is State.UNKNOWN:
            verdict = replace(verdict, response=Response.HOLD if watch.required else Response.ALERT)
        elif watch.hesitates(finding) and not self.responder.set_aside(finding, now):
            verdict = replace(
                verdict, response=Response.HOLD if finding.confirmed else Response.NONE
            )
        elif verdict.state is State.FAILURE and finding.confirmed:
            verdict = self._referrals.on_failure(watch, finding, now)
        look = self._inspection
        settled = finding.confirmed or verdict.state is State.UNKNOWN
        # A warning that has not stopped the arm leaves the answer to its verdict.
        settled &= not finding.early or self.responder.acting_stop is not None
        if look and settled and finding.inspection_id == look.tag and watch.name in look.judges:
            harmless = verdict.severity is Severity.MINOR or self.responder.overridden(verdict, now)
            passes = verdict.state is State.OK or (verdict.state is State.FAILURE and harmless)
            self._conclude(look.record(verdict, passes))
        return verdict

    def _is_news(self, watch: Watch, verdict: Verdict, now: Now) -> bool:
        """Every judged picture is reported; a detector that runs on the clock need not repeat."""
        gist = replace(verdict, stamp_ns=0)
        last, last_s = self._published.get(watch.name, (None, -math.inf))
        if watch.visual or gist != last or now.monotonic_s - last_s >= QUIET_VERDICT_PERIOD_S:
            self._published[watch.name] = (gist, now.monotonic_s)
            return True
        return False

    def _decide_permit(self, now: Now) -> Permit:
        stop, correction = self.responder.acting_stop, self.responder.correction
        reason = f"stopped: {stop.reason}" if stop else "; ".join(self.blind_spots(now))
        reason, correction_id = reason or self._referrals.hold_reason or self._doubt(now), ""
        if correction and not reason:
            reason, correction_id = correction.remedy.wording, correction.correction_id
        extra = {"stop": stop.stop_id} if stop else {}
        if proposal := self.responder.proposal:
            extra = {"proposal": proposal.correction_id, "proposal_text": proposal.remedy.wording}
            reason = reason or f"waiting for approval: {proposal.remedy.wording}"
        event = self.progress.event
        where = (event.run_id, event.step_id) if event else ("", "")
        return Permit(0, not reason, reason, correction_id, self._name, self.mode, *where, extra)

    def _doubt(self, now: Now) -> str:
        """A failure with no name, while it may yet pass by."""
        doubts = (
            as_note(verdict)
            for watch in self.watches
            if (found := watch.latest) and found.confirmed and watch.hesitates(found)
            if (verdict := watch.standing(now.monotonic_s))
            if not self.responder.set_aside(found, now)
            if not self._team.is_explained(watch, found)
            if not self._team.awaits_inspection(watch, found)
        )
        return next(doubts, "")

    def _void_inspection(self, reason: str) -> None:
        if self._inspection:
            self._conclude(self._inspection.answer(State.UNKNOWN, reason))

    def _conclude(self, answer: InspectionAnswer | None) -> None:
        if answer:
            self._answers.append(answer)
            self._inspection = None
