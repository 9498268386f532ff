"""Applying a correction to the executor's run."""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, CorrectionOutcome
from labrobfail_supervisor.execution.actions import CorrectionPlan, Hand, plan_correction
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.moves import Move
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.gating.client import GateClient


class Corrector:
    """Plans the client's correction, and makes its lasting change to the run."""

    def __init__(self, config: ExecutorConfig, client: GateClient) -> None:
        self._config, self._client = config, client
        self._detour: deque[Move] = deque()
        self._plan: CorrectionPlan | None = None

    @property
    def detour(self) -> deque[Move]:
        """The motion that is left of the correction that has begun."""
        return self._detour if self._client.correcting else deque()

    def begin(self, correction: Correction, run: ProtocolRun, hand: Hand, now: Now) -> None:
        try:
            plan = plan_correction(correction.remedy, run, hand, self._config)
        except InputError as error:
            self._client.end_correction(CorrectionOutcome.REJECTED, str(error), now)
            return
        used = run.adjustment
        used.attempts += 1
        used.distance_m += float(np.linalg.norm(plan.offset_m))
        used.angle_rad += float(np.linalg.norm(plan.turn_rad))
        self._plan, self._client.correcting = plan, True
        self._detour = deque(plan.detour)

    def complete(self, run: ProtocolRun, now: Now) -> None:
        """Make the correction's lasting change, once its motion is done."""
        assert self._plan is not None
        plan, adjustment = self._plan, run.adjustment
        adjustment.offset_m = adjustment.offset_m + plan.offset_m
        adjustment.turn = Rotation.from_rotvec(plan.turn_rad) * adjustment.turn
        adjustment.labware = plan.labware or adjustment.labware
        if plan.restart_at is not None:
            run.conduct.on_restart()
            run.go_to(plan.restart_at)
        self._client.end_correction(CorrectionOutcome.APPLIED, "", now)
