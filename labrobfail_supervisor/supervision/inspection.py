"""Requests to inspect the arm before a step acts, and their answers."""

from dataclasses import dataclass, field
from itertools import count

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.correction_text import READING_PROTOCOL
from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.signals import InspectionAnswer, InspectionRequest
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.supervision.detector_runner import DetectorRunner
from labrobfail_supervisor.supervision.progress import Progress

DEFAULT_TIMEOUT_S = 30.0
LONGEST_TIMEOUT_S = 600.0
ANNOUNCED_WITHIN_S = 1.5
"""A request can overtake the step event that it belongs to, which is repeated twice a second."""


@dataclass
class _Inspection:
    """`tag` marks the observations made for it; only frames captured after `asked_s` are."""

    request: InspectionRequest
    tag: str
    asked_s: float
    required: list[str]
    may_be_blind: bool
    sighted: bool
    verdicts: dict[str, Verdict] = field(default_factory=dict)


class Inspections:
    """Keeps the one open inspection, which passes once every required detector has passed it."""

    def __init__(self, runners: list[DetectorRunner], progress: Progress) -> None:
        self._runners, self._progress = runners, progress
        self._tags = (f"inspection-{number}" for number in count(1))
        self._open: _Inspection | None = None
        self._answers: list[InspectionAnswer] = []

    def open(self, request: InspectionRequest, now_s: float, reading_protocol: bool) -> None:
        self.void("a newer request came")
        step_id, protocol = request.step_id or self._progress.step_id, self._progress.protocol
        step = protocol.step(step_id) if protocol else None
        may_be_blind = request.allow_blind and not (step and step.irreversible)
        required = [r for r in self._runners if r.required and r.inspects(step_id, may_be_blind)]
        names = [runner.name for runner in required]
        sighted = any(runner.sighted for runner in required)
        self._open = _Inspection(request, next(self._tags), now_s, names, may_be_blind, sighted)
        if reading_protocol:
            self.void(READING_PROTOCOL)
        self.check(now_s)

    def tag_for(self, runner: DetectorRunner, frames: FrameSet) -> str:
        """Return the open inspection's tag, if this detector's verdict on these frames counts."""
        if (open_ := self._open) is None:
            return ""
        step_id = open_.request.step_id or self._progress.step_id
        announced = not self._mistake(open_.request)
        later = not runner.visual or frames.earliest_s > open_.asked_s
        counts = runner.inspects(step_id, open_.may_be_blind) and announced and later
        return open_.tag if counts else ""

    def record(self, tag: str, verdict: Verdict, overridden: bool) -> None:
        """Take a confirmed verdict. A failure passes only if it is minor or overridden."""
        open_ = self._open
        if open_ is None or tag != open_.tag or verdict.detector not in open_.required:
            return
        open_.verdicts[verdict.detector] = verdict
        harmless = verdict.severity is Severity.MINOR or overridden
        if not (verdict.state is State.OK or (verdict.state is State.FAILURE and harmless)):
            self._answer(verdict.state, f"{verdict.detector}: {verdict.reason}")
        elif open_.verdicts.keys() >= set(open_.required):
            self._answer(State.OK)

    def check(self, now_s: float) -> None:
        """Answer an inspection that is of the wrong step, needs no verdict, or is overdue."""
        if (open_ := self._open) is None:
            return
        asked_for_s = open_.request.timeout_s
        timeout_s = min(asked_for_s, LONGEST_TIMEOUT_S) if asked_for_s > 0 else DEFAULT_TIMEOUT_S
        waited_s = now_s - open_.asked_s
        if mistake := self._mistake(open_.request):
            if waited_s > min(ANNOUNCED_WITHIN_S, timeout_s):
                self.void(mistake)
        elif not (open_.may_be_blind or open_.sighted):
            self.void("no required detector looks at pictures in this step")
        elif not open_.required:
            self._answer(State.OK)
        elif waited_s > timeout_s:
            silent = ", ".join(name for name in open_.required if name not in open_.verdicts)
            self.void(f"no answer from {silent} within {timeout_s:g} s")

    def void(self, reason: str) -> None:
        """Answer the open inspection, if there is one, with `unknown`."""
        self._answer(State.UNKNOWN, reason)

    def to_publish(self) -> list[InspectionAnswer]:
        answers, self._answers = self._answers, []
        return answers

    def _mistake(self, request: InspectionRequest) -> str:
        """Say how the request differs from the run and the step that are under way, if it does."""
        (run_id, step_id), protocol = self._progress.where, self._progress.protocol
        if request.run_id not in ("", run_id):
            actual = f"the run under way is '{run_id}'" if run_id else "no run is under way"
            return f"it was asked for the run '{request.run_id}', but {actual}"
        if request.step_id in ("", step_id):
            return ""
        if protocol and not protocol.step(request.step_id):
            return not_one_of("step", request.step_id, (step.id for step in protocol.steps))
        if step_id:
            return f"it was asked for the step '{request.step_id}', but '{step_id}' is under way"
        return ""

    def _answer(self, state: State, reason: str = "") -> None:
        if open_ := self._open:
            verdicts = tuple(open_.verdicts.values())
            self._answers.append(
                InspectionAnswer(open_.request.request_id, state, reason, verdicts)
            )
        self._open = None
