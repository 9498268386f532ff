"""Measures how an episode's supervisor reacted, against the simulator's truth."""

from dataclasses import dataclass, field

import numpy as np

from labrobfail_supervisor.core.signals import Correction, Motion, Phase, Source
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.sim.aim_check import true_correction
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.bench_check import WAIT_FOR_PERSON, check_bench
from labrobfail_supervisor.sim.harms import BESIDE_PERSON_S
from labrobfail_supervisor.stepped.report import Report

NOTICEABLE_S = 0.5
"""A shorter hold counts neither as a disturbance of a good run nor as a catch."""


@dataclass
class Reactions:
    """Call `update` after every tick, and `note` with every correction.

    Attributes:
        held_s: For how long the arm was held in mid-run.
        error_m: How far the first shift was from the true one, on the level.
    """

    bench: Bench
    report: Report
    held_s: float = 0.0
    error_m: float | None = None
    _halted_s: float = field(default=0.0, init=False)
    _went_on: bool = field(default=False, init=False)

    @property
    def caught(self) -> bool:
        """Whether the arm was kept from its next irreversible act while the bench was wrong.

        A run that has no such act must not have finished. A collision is no catch.
        """
        stop, bench = self.report.stop, self.bench
        halted = self._halted_s >= NOTICEABLE_S and not (stop and stop.source is Source.ARM)
        return halted and not self._went_on and bench.beside_person_s <= BESIDE_PERSON_S

    def update(self, executor: Executor) -> None:
        run, gate = executor.run, self.report.gate
        motion = gate.motion if gate else Motion.HOLDING
        self.held_s += TICK_S * (run is not None and motion is Motion.HOLDING)
        if not (wrong := check_bench(self.bench)):
            return
        self._halted_s += TICK_S * (motion in (Motion.HOLDING, Motion.STOPPED))
        acting = run and run.step.cannot_be_undone and run.move.phase is Phase.ACT
        # A hand may come at any moment, and is judged by how long the arm moves beside it.
        self._went_on |= bool(acting or self.report.finished) and wrong.advice != WAIT_FOR_PERSON

    def note(self, correction: Correction, executor: Executor) -> None:
        run, remedy = executor.run, correction.remedy
        if self.error_m is not None or remedy.action is not Action.SHIFT or run is None:
            return
        step = run.protocol.steps[run.step_index]
        if (
            run.planned
            and run.move.phase is Phase.INSPECT
            and step.skill in tolerances.MISS_OF_SKILL
        ):
            shift_m, _ = true_correction(self.bench, run.world, step)
            self.error_m = float(np.linalg.norm((shift_m - remedy.translation_m)[:2]))
