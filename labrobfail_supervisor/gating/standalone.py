"""The guard as a node of its own. It cannot turn a vessel upright, so it asks the program to."""

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Mode, Permit, Source
from labrobfail_supervisor.gating.client import Output
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.drivers.link import Channel
from labrobfail_supervisor.gating.guard import Guard
from labrobfail_supervisor.gating.interlock import CallReply, Demand
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.protocol.steps import Protocol


def pour_refusal(config: GuardConfig, protocol: Protocol | None) -> str:
    """Give the reason why a guard must not enforce this protocol, or nothing."""
    if config.safe_stop or not (pours := _pours(protocol)):
        return ""
    return (
        f"the guard would stop the pour '{pours[0]}' with its vessel tilted. Give it a safe_stop "
        "in its config, use the Python gate or shadow mode, or run a protocol with no pour"
    )


def _pours(protocol: Protocol | None) -> list[str]:
    return [step.id for step in protocol.steps if step.safe_stop == "upright"] if protocol else []


class StandaloneGuard(Guard):
    """A guard that has a pouring vessel turned upright before it holds the arm.

    `safe_stop` is the config's call. Set `leaving` to have it made before the node ends.
    """

    def __init__(self, name: str, config: GuardConfig, safe_stop: Channel | None) -> None:
        super().__init__(name, config)
        self.leaving = False
        self._safe_stop = safe_stop
        self._refusal = self._failure = self._step_id = ""
        self._has_pours = True
        self._other_steps: set[str] = set()
        self._under_safe_stop = self._in_run = self._between_runs = False

    def receive(self, message: object, now: Now) -> None:
        if isinstance(message, CellSetup):
            protocol, pours = message.protocol, set(_pours(message.protocol))
            self._refusal, self._between_runs = pour_refusal(self._config, protocol), False
            self._has_pours = bool(pours) or protocol is None
            self._other_steps = {step.id for step in protocol.steps} - pours if protocol else set()
        elif isinstance(message, Permit):
            self._step_id, in_run = message.step_id, bool(message.run_id)
            # An announced protocol outlives its run, and must not keep the next one from starting.
            self._between_runs = not in_run and (self._in_run or self._between_runs)
            self._in_run = in_run
        super().receive(message, now)

    def tick(self, now: Now) -> list[Output]:
        if self._refusal and not self._between_runs and self.gate.mode is not Mode.SHADOW:
            self.gate.trip(Source.GATE, "no_safe_stop", self._refusal, now)
        outputs = super().tick(now)
        if self._failure:
            self.gate.trip(Source.ARM, "safe_stop_failed", self._failure, now, freeze=True)
            self._failure = ""
        return outputs

    @property
    def _may_be_tilted(self) -> bool:
        """True unless the step, or the whole protocol, is known to have no pour."""
        return bool(self._safe_stop) and self._has_pours and self._step_id not in self._other_steps

    def _demand(self, now_s: float) -> Demand:
        wanted, call = super()._demand(now_s), self._safe_stop
        if self.leaving and wanted is Demand.FREE and self.gate.mode is not Mode.SHADOW:
            wanted = Demand.HELD
        if call is None:
            return wanted
        was_free = self.client.demand is Demand.FREE and self._has_run and not self.client.withheld
        if self.client.clearance.freeze:
            call.withdraw()
            self._under_safe_stop = False
        elif self._under_safe_stop:
            self._under_safe_stop = call.busy
            if not call.busy and call.reply is not CallReply.ACCEPTED:
                self._failure = f"a vessel may be tilted: {call.failure}"
        elif was_free and wanted is not Demand.FREE and self._may_be_tilted:
            self._under_safe_stop = call.reachable
            if call.reachable:
                call.make(now_s)
            else:
                self._failure = f"a vessel may be tilted: nothing takes the call {call.name}"
        return Demand.FREE if self._under_safe_stop else wanted

    def _at_rest(self, now_s: float) -> bool:
        return super()._at_rest(now_s) and not self._under_safe_stop
