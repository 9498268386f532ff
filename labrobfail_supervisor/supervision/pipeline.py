"""The supervisor without ROS: frames and events in; verdicts, permits, corrections, stops out."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Lens
from labrobfail_supervisor.cameras.sync import Synchroniser
from labrobfail_supervisor.core.clock import JumpDetector, Now
from labrobfail_supervisor.core.correction_text import READING_PROTOCOL
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    HELD_FOR_THE_BENCH,
    STOPPED_FOR,
    Correction,
    CorrectionResult,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Joints,
    Mode,
    Permit,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Rule, State, Verdict
from labrobfail_supervisor.detectors.interface import (
    CameraBinder,
    Detector,
    ProtocolPreviewer,
)
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.supervision.activity import activity_extra
from labrobfail_supervisor.supervision.announcements import Announcements
from labrobfail_supervisor.supervision.arm_monitor import StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.decision import Diagnosis, Role, Situation, decide
from labrobfail_supervisor.supervision.detector_runner import DetectorReport, DetectorRunner
from labrobfail_supervisor.supervision.escalation import Escalation, as_note, with_diagnosis
from labrobfail_supervisor.supervision.inspection import Inspections
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.responder import Responder
from labrobfail_supervisor.supervision.shadow import ShadowTally
from labrobfail_supervisor.supervision.workers import Worker

PERMIT_PERIOD_S = 0.04
QUIET_VERDICT_PERIOD_S = 1.0

Output = Stop | StopCalls | Correction | Permit | Verdict | InspectionAnswer


class Pipeline:
    """Runs the detectors on the cameras' frames, and decides what the arm may do.

    Call `tick` at least every `PERMIT_PERIOD_S`, and after any input for the least delay.

    `name` must differ between starts. `detectors` replaces those that the config would build.
    `protocol` is the intended one if the config names none. `reader` reads long announced
    protocols. `gate_mode` is the gate's mode until it is connected.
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
        self.progress = Progress(intended)
        self.responder = Responder(name, config, self.progress, gate_mode)
        built = [(n, c, (detectors or {}).get(n) or c.build()) for n, c in config.detectors if c]
        for _, given, detector in built:
            if isinstance(detector, CameraBinder):
                detector.bind_cameras({name: each.topic for name, each in config.cameras.items()})
            needed = given.required and not given.advisory
            if intended and needed and isinstance(detector, ProtocolPreviewer):
                detector.preview(intended)
        previewers = [each for _, _, each in built if isinstance(each, ProtocolPreviewer)]
        self._announcements = Announcements(self.progress, reader, previewers)
        self.runners = [DetectorRunner(n, c, make_worker(detector)) for n, c, detector in built]
        for runner in self.runners:
            runner.others = [other for other in self.runners if other is not runner]
        joints = self.responder.arm.standstill
        self._observer = Observer(
            self.progress, config.buffer, joints, self.runners, cameras=config.cameras
        )
        diagnoser = next((r for r in self.runners if r.config.when == "alarm"), None)
        self._escalation = Escalation(diagnoser, self.progress)
        self.shadow = ShadowTally()
        self._name = name
        self._jumps = JumpDetector()
        self._inspections = Inspections(self.runners, self.progress)
        self.permit: Permit | None = None
        self._permit_due_s = -math.inf
        self._held_for_the_bench = False
        self._published: dict[str, tuple[Verdict, float]] = {}

    def close(self) -> None:
        for runner in self.runners:
            runner.worker.close()

    def on_picture(self, camera: str, pixels: Pixels, stamp_ns: int, now: Now) -> bool:
        """Take in a camera's picture, and return whether it completes a frame set."""
        self._restart_if_clock_jumped(now)
        if frames := self.sync.add(camera, pixels, stamp_ns, now):
            self._observer.add(frames, now.monotonic_s)
        return frames is not None

    def on_pictures(self, pictures: Mapping[str, Pixels], now: Now) -> None:
        """Take in pictures that were all taken just now."""
        if frames := self.sync.add_together(pictures, now):
            self._observer.add(frames, now.monotonic_s)

    def receive(self, message: object, now: Now) -> None:
        """Take in any message. Those that are not for the supervisor are ignored."""
        match message:
            case Joints() | Lens():
                self._observer.add(message, now.monotonic_s)
            case CorrectionResult():
                self.responder.on_result(message, now)
            case GateState():
                self.responder.on_gate_state(message, now)
                self._observer.add(message, now.monotonic_s)
            case StepEvent():
                self._announcements.add(message)
        if isinstance(message, GateState | StepEvent):
            self._follow_steps(now)

    def inspect(self, request: InspectionRequest, now: Now) -> None:
        """Open an inspection. The answer comes out of a later `tick`."""
        self._inspections.open(request, now.monotonic_s, self._announcements.waiting)

    def reset(self, operator: str, reason: str, override_s: float, now: Now) -> None:
        """Clear a stop. It is refused while a detector still sees a failure, or cannot see."""
        self.responder.reset(operator, reason, override_s, *self._against_reset(now), now)
        for runner in self.runners:
            runner.forget_failure()

    def _against_reset(self, now: Now) -> tuple[list[Verdict], list[str]]:
        """Return the failures that still stand, and the reasons to hold."""
        if self.responder.arm.shadow:
            return [], []
        standing = [
            verdict
            for runner in self.runners
            if not runner.advisory
            # A diagnosis is not asked for again, so it cannot say whether the cause persists.
            if runner.latest and not runner.latest.diagnosis
            if (verdict := runner.fresh_verdict(now.monotonic_s))
            if verdict.state is State.FAILURE and verdict.severity is not Severity.MINOR
        ]
        return standing, self.reasons_to_hold(now)

    def reasons_to_hold(self, now: Now) -> list[str]:
        """Return the reasons why the supervisor cannot say that it is watching."""
        if self._announcements.waiting:
            return [READING_PROTOCOL]
        spots = [
            f"camera {name} {trouble}"
            for name, camera in self.sync.cameras.items()
            if camera.config.required and (trouble := camera.trouble(now.monotonic_s))
        ]
        on_duty = [r for r in self.runners if r.required and r.on_duty(self.progress.step_id)]
        spots += filter(None, (runner.trouble(now.monotonic_s) for runner in on_duty))
        if not any(runner.sighted for runner in on_duty):
            spots += [
                f"detector {r.name} grants no permit, as {r.blindness}"
                for r in on_duty
                if r.blindness
            ]
        return spots + ([self.progress.error] if self.progress.error else [])

    @property
    def mode(self) -> Mode:
        if self.responder.stops.maintenance:
            return Mode.MAINTENANCE
        return Mode.SHADOW if self.responder.arm.shadow else Mode.ENFORCE

    def tick(self, now: Now) -> list[Output]:
        """Run the detectors that are due, and return what is to be sent. Stops come first."""
        self._restart_if_clock_jumped(now)
        if self._jumps.standing and self.responder.arm.standstill.at_rest(now.monotonic_s):
            # A simulator is paused.
            self._observer.note_hold()
        if self._announcements.waiting:
            self._follow_steps(now)
        verdicts = self._collect(now)
        if not self._announcements.waiting:
            self._submit(now)
        verdicts += self._collect(now)
        if self._escalation.overdue(now.monotonic_s):
            verdicts += self._act_on_held_alarm(None, now)
        out: list[Output] = [*self.responder.tick(now)]
        if self.responder.arm.program_ended and (gate := self.responder.arm.gate):
            self.progress.end_run(gate.run_id)
        permit = self._decide_permit(now)
        self.responder.arm.permitted = permit.allowed or bool(permit.correction_id)
        if self.responder.arm.shadow:
            self.shadow.add(verdicts, permit, now.monotonic_s)
        if not permit.allowed:
            self._inspections.void(permit.reason)
        self._inspections.check(now.monotonic_s)

        late_s = now.monotonic_s - self._permit_due_s
        if permit != self.permit or late_s >= -1e-6:
            # Counted from when it was due, or each late tick would slow the rate.
            made_up_s = late_s if 0 < late_s < PERMIT_PERIOD_S else 0.0
            self.permit, self._permit_due_s = permit, now.monotonic_s + PERMIT_PERIOD_S - made_up_s
            out.append(replace(permit, stamp_ns=now.stamp_ns))
        return [*out, *self._inspections.to_publish(), *verdicts]

    def _follow_steps(self, now: Now) -> None:
        for event in self._announcements.take():
            self._observer.add(event, now.monotonic_s)

    def _restart_if_clock_jumped(self, now: Now) -> None:
        if self._jumps.jumped(now):
            self.sync.restart()
            self._observer.buffer.clear()
            self._inspections.void("the clock jumped")

    def _submit(self, now: Now) -> None:
        """Give an observation to each detector that is wanted and has something new to judge."""
        observer, responder = self._observer, self.responder
        for runner in self.runners:
            tag = self._inspections.tag_for(runner, observer.frames)
            alarm = self._escalation.question_for(runner)
            urgent = bool(tag or alarm)
            wanted = urgent or runner.on_duty(self.progress.step_id)
            if not (wanted and observer.is_due(runner, urgent, now)):
                continue
            observation = replace(
                observer.observation_for(runner, now.monotonic_s, responder.overrides.covers),
                inspection_id="" if alarm else tag,
                alarm=alarm,
                alarm_place=self._escalation.place(observer.frames) if alarm else None,
                corrected_s=responder.corrections.settled_s,
            )
            # A hold between two frames delays the arm too. But an inspection must not be skipped.
            held = observer.take_unseen_hold(runner)
            if not tag and (held or responder.arm.executor_held_up(now.monotonic_s)):
                observation = replace(observation, paused=True)
            if alarm:
                self._escalation.mark_asked()
            runner.submit(observation, now)

    def _collect(self, now: Now) -> list[Verdict]:
        verdicts = []
        for runner in self.runners:
            while collected := runner.collect():
                report = runner.as_permitted(collected)
                if report.diagnosis:
                    verdicts += self._on_diagnosis(runner, report, now)
                    continue
                verdict = self._respond(runner, report, now)
                if not report.early and self._should_publish(runner, verdict, now):
                    verdicts.append(verdict)
        return verdicts

    def _situation(self, runner: DetectorRunner, report: DetectorReport, now: Now) -> Situation:
        verdict, anomalies = report.verdict, runner.anomalies
        if verdict.state is not State.FAILURE:
            return Situation(runner.role)
        return replace(
            self.responder.situation(report, now),
            role=runner.role,
            diagnosis=self._escalation.diagnosis_state(runner, verdict, self.responder.arm.shadow),
            confirmed=report.confirmed,
            lasted=report.early or report.lasted_s >= runner.config.hold_s,
            about_the_task=bool(anomalies and anomalies.is_about_the_task(verdict)),
            will_be_measured=self._observer.will_be_measured(runner),
        )

    def _respond(self, runner: DetectorRunner, report: DetectorReport, now: Now) -> Verdict:
        responder = self.responder
        rule = decide(report.verdict, self._situation(runner, report, now))
        verdict = responder.carry_out(report, rule, now)
        settled_s = responder.corrections.settled_s
        self._escalation.note(runner, report, rule, settled_s, now.monotonic_s)
        if rule is Rule.EXPLAINED:
            runner.forget_failure()
        settled = report.conclusive and rule not in (Rule.EXPLAINED, Rule.AWAITING_MEASUREMENT)
        # An early verdict that has not stopped the arm leaves the answer to the full one.
        if settled and not (report.early and responder.stops.acting is None):
            overridden = responder.overrides.covers(verdict, now.monotonic_s)
            self._inspections.record(report.inspection_id, verdict, overridden)
        return verdict

    def _on_diagnosis(
        self, runner: DetectorRunner, report: DetectorReport, now: Now
    ) -> list[Verdict]:
        """Return the diagnosis, and the alarm if that is now acted on, each with its response."""
        verdict, latch, asked = report.verdict, self.responder.stops.latch, self._escalation.asked
        if asked and verdict.state is State.FAILURE and (stop := latch.stop):
            latch.explain(stop.stop_id, with_diagnosis(stop.reason, verdict), verdict.failure_type)
        role = Role.ADVISORY if runner.advisory else Role.OPTIONAL
        situation = self.responder.situation(report, now)
        rule = decide(verdict, replace(situation, role=role, diagnosis=Diagnosis.GIVEN))
        verdict = self.responder.carry_out(report, rule, now)
        return [verdict, *(self._act_on_held_alarm(verdict, now) if asked else ())]

    def _act_on_held_alarm(self, diagnosis: Verdict | None, now: Now) -> list[Verdict]:
        if (alarm := self._escalation.close(diagnosis)) is None:
            return []
        rule = decide(alarm.verdict, self.responder.situation(alarm, now))
        return [self.responder.carry_out(alarm, rule, now)]

    def _should_publish(self, runner: DetectorRunner, verdict: Verdict, now: Now) -> bool:
        """Every judged picture is reported; a detector that runs on the clock need not repeat."""
        gist = replace(verdict, stamp_ns=0)
        last, last_s = self._published.get(runner.name, (None, -math.inf))
        if runner.visual or gist != last or now.monotonic_s - last_s >= QUIET_VERDICT_PERIOD_S:
            self._published[runner.name] = (gist, now.monotonic_s)
            return True
        return False

    def _decide_permit(self, now: Now) -> Permit:
        stop, correction = self.responder.stops.acting, self.responder.corrections.running
        reason = STOPPED_FOR + stop.reason if stop else "; ".join(self.reasons_to_hold(now))
        reason = reason or self._escalation.hold_reason or self._unnamed_anomaly(now)
        correction_id = ""
        if correction and not reason:
            reason, correction_id = correction.remedy.wording, correction.correction_id
        extra = activity_extra(self.progress, self.responder.arm, self.runners, now.monotonic_s)
        if stop:
            causes = [
                *self.responder.stops.causes,
                *[HELD_FOR_THE_BENCH] * self._held_for_the_bench,
            ]
            extra |= {"stop": stop.stop_id, "causes": ",".join(causes)}
            extra |= self.responder.way_on(*self._against_reset(now), now)
        else:
            self._held_for_the_bench = bool(reason) and self._detector_objects(now)
        if proposal := self.responder.corrections.proposal:
            self._held_for_the_bench = False
            extra |= {"proposal": proposal.correction_id, "proposal_text": proposal.remedy.wording}
            reason = reason or f"waiting for approval: {proposal.remedy.wording}"
        where = self.progress.where
        return Permit(0, not reason, reason, correction_id, self._name, self.mode, *where, extra)

    def _detector_objects(self, now: Now) -> bool:
        """Return whether a required detector has good pictures, and does not pass them."""
        verdicts = (r.fresh_verdict(now.monotonic_s) for r in self.runners if r.required)
        blind = any(camera.trouble(now.monotonic_s) for camera in self.sync.cameras.values())
        return not blind and any(each and each.state is not State.OK for each in verdicts)

    def _unnamed_anomaly(self, now: Now) -> str:
        """Return a failure with no type that holds the arm while it may yet pass, or nothing."""
        notes = (
            as_note(verdict)
            for runner in self.runners
            if runner.latest and (verdict := runner.fresh_verdict(now.monotonic_s))
            if decide(verdict, self._situation(runner, runner.latest, now)) is Rule.UNNAMED_ANOMALY
        )
        return next(notes, "")
