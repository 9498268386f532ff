"""How far the run has come, as told by the executor's step events."""

from collections import deque
from dataclasses import dataclass, replace

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, StepEvent
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.protocol.steps import Protocol, Step


@dataclass(frozen=True)
class Announced:
    """The text of an executor's protocol, and the `protocol` or the `error` that it gives."""

    text: str
    protocol: Protocol | None = None
    error: str = ""


def read_announced(text: str) -> Announced:
    try:
        return Announced(text, parse(Protocol, text, "the executor's protocol"))
    except InputError as error:
        return Announced(text, error=str(error))


class Progress:
    """Keeps a run's step events and its protocol: the `intended` one, or else the executor's."""

    def __init__(self, intended: Protocol | None) -> None:
        self.protocol = intended
        self.events: deque[StepEvent] = deque(maxlen=1024)
        self.error = ""
        self.has_announced = False
        self.intended = intended
        self._protocol_yaml = ""

    @property
    def event(self) -> StepEvent | None:
        return self.events[-1] if self.events else None

    @property
    def step_id(self) -> str:
        return self.events[-1].step_id if self.events else ""

    @property
    def where(self) -> tuple[str, str]:
        """The ids of the run and the step that are under way."""
        return (self.event.run_id, self.event.step_id) if self.event else ("", "")

    @property
    def step(self) -> Step | None:
        return self.protocol.step(self.step_id) if self.protocol else None

    def on_event(self, event: StepEvent) -> bool:
        """Take in a step event, and return whether it begins a run."""
        last = self.event if self.event and self.event.run_id == event.run_id else None
        if event.ends_run:
            if last:
                self._end()
            return False
        self.has_announced = True
        if last is None:
            self.events.clear()
        elif 0 < event.sequence <= last.sequence or _gist(event) == _gist(last):
            return False
        self.events.append(
            replace(event, sequence=event.sequence or (last.sequence + 1 if last else 1))
        )
        self.learn_protocol(event.protocol_yaml)
        return last is None

    def learn_protocol(self, protocol_yaml: str) -> None:
        if self.is_new(protocol_yaml):
            self.adopt(read_announced(protocol_yaml))

    def is_new(self, protocol_yaml: str) -> bool:
        return not self.intended and protocol_yaml not in ("", self._protocol_yaml)

    def adopt(self, announced: Announced) -> None:
        self._protocol_yaml = announced.text
        self.protocol, self.error = announced.protocol, announced.error

    def on_gate_state(self, state: GateState) -> None:
        """End the run of an executor that died, once its successor says that it has no run."""
        event = self.event if state.knows_runs else None
        if event and event.protocol_yaml and not state.run_id and state.stamp_ns > event.stamp_ns:
            self._end()

    def end_run(self, run_id: str) -> None:
        if self.event and self.event.run_id == run_id:
            self._end()

    def _end(self) -> None:
        self.events.clear()
        if self.error:
            self.error = self._protocol_yaml = ""


def _gist(event: StepEvent) -> tuple[str, ...]:
    return event.step_id, event.phase, event.holding
