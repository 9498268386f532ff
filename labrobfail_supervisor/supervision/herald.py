"""When to publish the latch: at each change, and again while the gate shows that it missed it."""

import math

from labrobfail_supervisor.core.signals import Stage, Stop
from labrobfail_supervisor.supervision.arm_watch import ArmWatch

REPEAT_S = 0.1


class StopHerald:
    """DDS repairs a loss by itself, but may take three seconds to."""

    def __init__(self, arm: ArmWatch) -> None:
        self._arm = arm
        self._announced: Stop | None = None
        self._announced_s = -math.inf

    def is_due(self, latest: Stop, now_s: float) -> bool:
        again = now_s - self._announced_s >= REPEAT_S and self._is_unheard(latest)
        if due := latest != self._announced or again:
            self._announced, self._announced_s = latest, now_s
        return due

    def _is_unheard(self, latest: Stop) -> bool:
        if self._arm.gate is None or self._arm.gate_silent:
            return False
        shown = self._arm.gate.stop
        if latest.stage is Stage.RELEASED:
            return shown is not None and shown.stop_id in latest.covers
        return self._arm.heeds(latest) and (shown is None or (latest.freeze and not shown.freeze))
