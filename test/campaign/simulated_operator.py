"""The person beside the cell, who lifts each stop, clears the bench and starts the next run."""

import time

from campaign.campaign_cell import PATIENCE_S, StuckError
from campaign.marker import CHANNELS
from campaign.observer import DISCOVERY_S
from labrobfail_supervisor import srv
from labrobfail_supervisor.ros.messages import fill

NAME = "attendant"
FAULTS = ("none", "misplaced_object", "none", "misplaced_seat", "wet_wall")
MOST_STOPS_IN_A_RUN = 4
_SERVICES = {
    "request_stop": srv.RequestStop,
    "acknowledge": srv.Acknowledge,
    "reset": srv.Reset,
    "resume": srv.Resume,
    "set_mode": srv.SetMode,
    "inspect": srv.Inspect,
}


class SimulatedOperator:
    """Beside the simulated bench. `runs` has the bench's fault for each run that was started."""

    def __init__(self, cell, rng, thinking_s):
        self.runs = cell.log.runs
        self._cell, self._rng, self._thinking_s = cell, rng, thinking_s
        self._stops_in_run = 0
        self._clients = {
            name: cell.node.create_client(kind, f"supervisor/{name}")
            for name, kind in _SERVICES.items()
        }
        self._clients["start"] = cell.node.create_client(srv.StartProtocol, "executor/start")

    def send(self, name, **fields):
        client = self._clients[name]
        return client.call_async(fill(client.srv_type.Request(), fields))

    def ask(self, name, **fields):
        """None if no answer comes."""
        future = self.send(name, **fields)
        self._cell.within(5 if name == "start" else 1.5, future.done)
        if future.result() and not future.result().accepted:
            self._cell.log.refusals.append((time.time(), name, future.result().reason))
        return future.result()

    def stop(self):
        """It counts once it has been accepted."""

        def on_answer(future):
            if future.result().accepted:
                self._cell.log.halts.append((time.time(), "operator's stop"))

        self.send("request_stop", operator_name=NAME).add_done_callback(on_answer)

    def get_going(self, fault=None):
        """Until a run is under way and free to move. With a `fault`, a new run that has it."""
        cell, give_up_s = self._cell, time.monotonic() + PATIENCE_S
        while time.monotonic() < give_up_s and not cell.crashed:
            asked_s = time.time()
            cell.wait(lambda at_s=asked_s: cell.log.gates[-1][0] > at_s, "the gate to speak")
            if self._latched or (fault and cell.gate.run_id):
                if self._latched:
                    cell.pause(self._thinking_s)
                    cell.within(DISCOVERY_S, lambda: cell.gate.motion == "stopped")
                self._stops_in_run += 1
                if fault or self._stops_in_run > MOST_STOPS_IN_A_RUN or not self._lift("continue"):
                    self._clear_up()
            elif not cell.gate.run_id:
                fault = None if self._start(fault or self._rng.choice(FAULTS)) else fault
            elif cell.gate.motion == "running":
                return
        raise StuckError(f"crashed: {cell.crashed}; the gate says: {cell.gate.reason}")

    @property
    def _latched(self):
        permit = self._cell.log.permits[-1][1]
        return self._cell.gate.motion == "stopped" or any(p.key == "stop" for p in permit.extra)

    def _accepted(self, name, **fields):
        return bool((answer := self.ask(name, operator_name=NAME, **fields)) and answer.accepted)

    def _lift(self, action):
        for _ in range(6):
            if self._accepted("acknowledge") and self._accepted("reset"):
                self._cell.log.resumes.append(time.time())
                answer = self.ask("resume", operator_name=NAME, action=action)
                if answer is None or answer.accepted:
                    return self._cell.within(1, lambda: not self._latched)
                self._cell.log.resumes.pop()
            self._cell.pause(0.2)
        return False

    def _clear_up(self):
        self._accepted("set_mode", mode="maintenance")
        self._accepted("resume", action="abort")
        self._cell.within(5, lambda: self._cell.gate.at_rest and not self._cell.gate.run_id)
        self._renew("none")
        self._accepted("set_mode", mode="enforce")
        self._lift("abort")

    def _renew(self, fault):
        cell = self._cell
        cell.order(episode=(episode := self._rng.randrange(1, 10**6)), fault=fault)
        cell.wait(
            lambda: cell.log.joints[-1][1].header.frame_id.endswith(f"/{episode}"), "the bench"
        )
        cell.pause(0.4)

    def _start(self, fault):
        self._renew(fault)
        self._cell.within(
            3, lambda: self._cell.gate.at_rest and self._cell.gate.motion != "holding"
        )
        if (answer := self.ask("start")) and answer.accepted:
            self.runs[answer.run_id], self._stops_in_run = fault, 0
            return self._cell.within(2, lambda: self._cell.gate.run_id)
        return False


class PendantOperator(SimulatedOperator):
    """Beside a driver, whose program runs by itself once the arm has been made ready."""

    def stop(self):
        """In shadow mode it would rightly block the arm."""
        if self._cell.setup.mode == "enforce":
            super().stop()

    def get_going(self, fault=None):
        """Until the arm moves. The cameras then show the `fault`, or now and then another."""
        cell, give_up_s = self._cell, time.monotonic() + PATIENCE_S
        while time.monotonic() < give_up_s and not cell.crashed:
            if self.lift_any_stop() and cell.within(1, lambda: cell.moving or self._latched):
                if self._latched:
                    continue
                if fault := fault or self._rng.choice([None] * 10 + list(CHANNELS)):
                    cell.log.marked.append(time.time())
                    cell.order(episode=self._rng.randrange(1, 10**6), fault=fault)
                return
            if cell.gate.motion == "running" and not self._latched:
                cell.order(readied_s=time.time())
        raise StuckError(f"crashed: {cell.crashed}; the gate says: {cell.gate.reason}")

    def lift_any_stop(self):
        """True if the gate is then open."""
        cell, asked_s = self._cell, time.time()
        cell.wait(lambda: cell.log.gates[-1][0] > asked_s, "the gate to speak")
        if self._latched:
            cell.pause(self._thinking_s)
            cell.within(DISCOVERY_S, lambda: cell.gate.motion == "stopped")
            self._stops_in_run += 1
            self._lift("continue" if self._stops_in_run % 3 else "abort")
        return cell.gate.motion == "running"


def operator_for(cell, rng, thinking_s):
    return (SimulatedOperator if cell.setup.simulated else PendantOperator)(cell, rng, thinking_s)
