"""Switching an idle cell to another model or mode, and back if that does not start."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.core.signals import Activity, Mode, OperatorAction
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.journal.models import folder_of
from labrobfail_supervisor.protocol.service_state import CONFIGURED
from labrobfail_supervisor.tools.service.plan import Choices
from labrobfail_supervisor.tools.service.running_cell import RunningCell

START_WITHIN_S = 90.0


@dataclass
class _Switch:
    action: OperatorAction
    before: Choices
    wanted: Choices
    begun_s: float | None = None

    @property
    def only_lowers(self) -> bool:
        """Whether all that it does is to go back to shadow mode, which needs no supervisor."""
        return self.wanted.model == self.before.model and self.wanted.mode is None


class Switching:
    """Carries out one switch at a time. `report` is given each request once its outcome is known.

    `error` is why the last one was taken back.
    """

    def __init__(
        self, running: RunningCell, cell: CellState, report: Callable[[OperatorAction], None]
    ) -> None:
        self.error = ""
        self._running, self._cell, self._report = running, cell, report
        self._switch: _Switch | None = None

    @property
    def under_way(self) -> bool:
        return self._switch is not None

    def request(self, action: OperatorAction, model: str, mode: str) -> None:
        """Accept a switch, which the next `tick` begins. Raises InputError if it is refused."""
        if self._switch:
            raise InputError("a switch is under way")
        wanted = self._wanted(model, mode)
        self._running.plan.require_usable(wanted, self._running.choices)
        self._require_idle(changes_mode=wanted.mode != self._running.choices.mode)
        self._switch, self.error = _Switch(action, self._running.choices, wanted), ""

    def tick(self) -> None:
        if (switch := self._switch) is None:
            return
        try:
            if switch.begun_s is None:
                self._running.switch(switch.wanted)
                switch.begun_s = time.monotonic()
            elif self._has_started(switch.begun_s, switch.only_lowers):
                self._running.plan.save_choices(switch.wanted)
                self._switch = None
                self._report(switch.action)
            elif time.monotonic() - switch.begun_s > START_WITHIN_S:
                raise InputError(f"the cell did not start within {START_WITHIN_S:g} s")
        except (InputError, OSError) as error:
            self._take_back(str(error))

    def on_ending(self, name: str, why: str) -> bool:
        """Take the switch back if it needs the process that has ended, and return whether so."""
        if self._switch is None or (name == "supervisor" and self._switch.only_lowers):
            return False
        self._take_back(why)
        return True

    def give_up(self) -> None:
        if self._switch:
            reason = "the cell was ended before it was done"
            self._report(replace(self._switch.action, accepted=False, reason=reason))

    def _take_back(self, why: str) -> None:
        assert self._switch is not None
        switch, self._switch, self.error = self._switch, None, why
        self._report(replace(switch.action, accepted=False, reason=f"it was taken back: {why}"))
        self._running.switch(switch.before)

    def _wanted(self, model: str, mode: str) -> Choices:
        plan, choices = self._running.plan, self._running.choices
        if not (model or mode):
            raise InputError("give a model or a mode")
        if model == CONFIGURED:
            choices = choices.model_copy(update={"model": None})
        elif model.isascii() and model.isdecimal():
            choices = choices.model_copy(
                update={"model": folder_of(plan.journal_folder, int(model))}
            )
        elif model:
            raise InputError(f"'{model:.80}' is neither a model's number nor '{CONFIGURED}'")
        if mode and one_of("mode", mode, (Mode.ENFORCE, Mode.SHADOW)) != plan.mode(choices):
            if refusal := plan.other_mode_refusal(choices):
                raise InputError(refusal)
            choices = choices.model_copy(update={"mode": mode if mode == Mode.ENFORCE else None})
        return choices

    def _require_idle(self, changes_mode: bool) -> None:
        """A supervisor that is down may be so for its model, so that is no reason to refuse."""
        cell, now_s = self._cell, time.monotonic()
        permit, gate = cell.fresh_permit(now_s), cell.fresh_gate(now_s)
        if cell.activity(now_s) not in (None, Activity.IDLE) or (gate and gate.run_id):
            raise InputError("a run is under way; switch when the cell is idle")
        if permit and permit.arm_moving:
            raise InputError("the arm is moving; switch when it is at rest")
        if changes_mode and not gate:
            raise InputError("the gate is silent")

    def _has_started(self, begun_s: float, gate_alone: bool) -> bool:
        """Whether the new processes have been heard. The old ones' last words come at once."""
        cell, plan = self._cell, self._running.plan
        heard = gate_alone or cell.permit_s > begun_s + 0.5
        if not (heard and plan.gate):
            return heard
        mode = plan.mode(self._running.choices)
        return cell.gate_s > begun_s + 0.5 and cell.gate is not None and cell.gate.mode is mode
