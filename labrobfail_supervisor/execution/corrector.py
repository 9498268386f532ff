"""Applying a correction to the executor's run."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, CorrectionOutcome
from labrobfail_supervisor.execution.actions import Amendment, Hand, amend
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.moves import Move
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.gating.client import GateClient


class Corrector:
    """Plans the client's correction, and makes its lasting change to the run."""

    def __init__(self, config: ExecutorConfig, client: GateClient) -> None:
        self._config, self._client = config, client
        self._detour: deque[Move] = deque()
        self._amendment: Amendment | None = None

    @property
    def detour(self) -> deque[Move]:
        """The motion that is left of the correction that has begun."""
        return self._detour if self._client.correcting else deque()

    def begin(self, correction: Correction, run: ProtocolRun, hand: Hand, now: Now) -> None:
        try:
            amendment = amend(correction.remedy, run, hand, self._config)
        except InputError as error:
            self._client.end_correction(CorrectionOutcome.REJECTED, str(error), now)
            return
        used = run.adjustment
        used.attempts += 1
        used.distance_m += float(np.linalg.norm(amendment.offset_m))
        used.angle_rad += float(np.linalg.norm(amendment.turn_rad))
        self._amendment, self._client.correcting = amendment, True
        self._detour = deque(amendment.detour)

    def complete(self, run: ProtocolRun, now: Now) -> None:
        """The motion is done: make the lasting change."""
        assert self._amendment is not None
        amendment, adjustment = self._amendment, run.adjustment
        adjustment.offset_m = adjustment.offset_m + amendment.offset_m
        adjustment.turn = Rotation.from_rotvec(amendment.turn_rad) * adjustment.turn
        adjustment.labware = amendment.labware or adjustment.labware
        if amendment.restart_at is not None:
            run.conduct.restarted()
            run.go_to(amendment.restart_at)
        self._client.end_correction(CorrectionOutcome.APPLIED, "", now)
