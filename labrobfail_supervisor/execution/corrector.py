"""Taking corrections in: each at most once, in time, and for the step that it names."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, CorrectionResult, Outcome
from labrobfail_supervisor.execution.actions import Amendment, Hand, amend
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.moves import Move
from labrobfail_supervisor.execution.run import Run


class Corrector:
    """`correction` waits for the permit to name it; once begun, `detour` is its motion."""

    def __init__(self, config: ExecutorConfig) -> None:
        self.correction: Correction | None = None
        self.detour: deque[Move] = deque()
        self.results: list[CorrectionResult] = []
        self._config = config
        self._amendment: Amendment | None = None
        self._seen: deque[str] = deque(maxlen=1024)

    @property
    def begun(self) -> bool:
        return self._amendment is not None

    def offer(self, correction: Correction, now: Now) -> None:
        if correction.correction_id in self._seen:
            return
        self._seen.append(correction.correction_id)
        if self.begun:
            self._report(correction, Outcome.REJECTED, "another correction is running", now)
            return
        self.end(Outcome.REJECTED, "a newer correction came", now)
        self.correction = correction

    def drop_if_invalid(self, run: Run | None, now: Now) -> None:
        waiting = self.correction
        if waiting is None or self.begun:
            return
        if run is None or (waiting.run_id, waiting.step_id) != (run.run_id, run.step.id):
            self.end(Outcome.REJECTED, "it names a run or step that is not under way", now)
        elif now.stamp_ns > waiting.expires_ns:
            self.end(Outcome.REJECTED, "it has expired", now)

    def begin(self, correction: Correction, run: Run, hand: Hand, now: Now) -> None:
        try:
            amendment = amend(correction.remedy, run, hand, self._config)
        except InputError as error:
            self.end(Outcome.REJECTED, str(error), now)
            return
        used = run.adjustment
        used.attempts += 1
        used.distance_m += float(np.linalg.norm(amendment.offset_m))
        used.angle_rad += float(np.linalg.norm(amendment.turn_rad))
        self._amendment = amendment
        self.detour = deque(amendment.detour)

    def complete(self, run: Run, now: Now) -> None:
        """The motion is done: make the lasting change."""
        assert self._amendment is not None
        amendment, adjustment = self._amendment, run.adjustment
        adjustment.offset_m = adjustment.offset_m + amendment.offset_m
        adjustment.turn = Rotation.from_rotvec(amendment.turn_rad) * adjustment.turn
        adjustment.labware = amendment.labware or adjustment.labware
        if amendment.restart_at is not None:
            run.conduct.restarted()
            run.go_to(amendment.restart_at)
        self.end(Outcome.APPLIED, "", now)

    def end(self, outcome: Outcome, reason: str, now: Now) -> None:
        if self.correction is not None:
            self._report(self.correction, outcome, reason, now)
        self.correction = self._amendment = None
        self.detour.clear()

    def _report(self, correction: Correction, outcome: Outcome, reason: str, now: Now) -> None:
        names = (correction.correction_id, correction.run_id, correction.step_id)
        self.results.append(CorrectionResult(now.stamp_ns, *names, outcome, reason))
