"""The correction that is under way or waits for approval, and how many each step has had."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.supervision.config import CorrectionConfig


class Corrections:
    """Sends corrections, one at a time, and counts each step's attempts.

    Attributes:
        running: The one that has been sent, and has no result yet.
        proposal: The one that waits for a person's approval.
        settled_s: Evidence from before this may show what has since been put right.
    """

    def __init__(self, ids: Iterator[str], config: CorrectionConfig) -> None:
        self.running: Correction | None = None
        self.proposal: Correction | None = None
        self.settled_s = self._sent_s = -math.inf
        self._ids, self._config = ids, config
        self._attempts: Counter[tuple[str, str]] = Counter()
        self._unsent: list[Correction] = []

    @property
    def busy(self) -> bool:
        return bool(self.running or self.proposal)

    def attempts_left(self, where: tuple[str, str]) -> int:
        """Return how many more a step may have. `where` are the ids of its run and of itself."""
        return self._config.attempts - self._attempts[where]

    def begin(self, verdict: Verdict, where: tuple[str, str], now: Now) -> None:
        """Send the verdict's correction, or propose it if it needs approval."""
        assert verdict.remedy is not None
        self._attempts = Counter({k: n for k, n in self._attempts.items() if k[0] == where[0]})
        correction = Correction(
            0,
            next(self._ids),
            *where,
            verdict.remedy,
            expires_ns=0,
            attempt=self._attempts[where] + 1,
            failure_type=verdict.failure_type,
            detector=verdict.detector,
        )
        if self._config.needs_approval(verdict.remedy.action):
            self.proposal = correction
        else:
            self.send(correction, now)

    def take_proposal(self, correction_id: str) -> Correction:
        """Remove and return the proposal. The id keeps anyone from deciding on one unread."""
        if self.proposal is None:
            raise RefusedError("no correction waits for approval")
        if correction_id != self.proposal.correction_id:
            raise RefusedError(f"the correction that waits is {self.proposal.correction_id}")
        proposal, self.proposal = self.proposal, None
        return proposal

    def send(self, correction: Correction, now: Now) -> None:
        """Send it. Only now does it use up an attempt, as a proposal moves nothing."""
        self._attempts[correction.run_id, correction.step_id] += 1
        expires_ns = now.stamp_ns + round(self._config.valid_s * 1e9)
        self.running = replace(correction, stamp_ns=now.stamp_ns, expires_ns=expires_ns)
        self._sent_s = now.monotonic_s
        self._unsent.append(self.running)

    def finish(self, correction_id: str, now_s: float) -> bool:
        """End the running correction, and return whether that is the one with this id."""
        if self.running is None or correction_id != self.running.correction_id:
            return False
        self.running, self.settled_s = None, now_s
        return True

    def overdue(self, now_s: float) -> bool:
        return self.running is not None and now_s - self._sent_s > self._config.deadline_s

    def withdraw(self) -> None:
        self.running = self.proposal = None

    def withdraw_proposal_unless_of(self, run_id: str) -> None:
        if self.proposal and self.proposal.run_id != run_id:
            self.proposal = None

    def to_publish(self) -> list[Correction]:
        unsent, self._unsent = self._unsent, []
        return unsent
