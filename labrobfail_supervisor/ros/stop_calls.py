"""Making the arm's own stop calls."""

from collections.abc import Sequence
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.messages import fill, interface
from labrobfail_supervisor.supervision.config import StopCall

ANSWER_WITHIN_S = 2.0


class _Call:
    def __init__(self, node: Any, config: StopCall) -> None:
        self.name = config.service or config.topic
        self.failure = ""
        kind = interface(config.type)
        if ("/srv/" in config.type) != bool(config.service):
            raise InputError("a service needs a srv type, and a topic a msg type")
        self._message = fill(kind.Request() if config.service else kind(), config.payload)
        self._client = node.create_client(kind, self.name) if config.service else None
        self._publisher = None if config.service else node.create_publisher(kind, self.name, 1)
        self._node = node
        self._future: Any = None
        self._due_s: float | None = None

    @property
    def reachable(self) -> bool:
        if self._publisher:
            return bool(self._publisher.get_subscription_count())
        return bool(self._client and self._client.service_is_ready())

    def make(self, now_s: float) -> None:
        self._forget()
        self._due_s, self.failure = now_s + ANSWER_WITHIN_S, ""
        self.poll(now_s)

    def poll(self, now_s: float) -> None:
        """A call to something that has not been discovered yet waits for it."""
        if self._due_s is None:
            return
        if self._future is None and self.reachable:
            if self._publisher:
                self._publisher.publish(self._message)
                self._due_s = None
            elif self._client:
                self._future = self._client.call_async(self._message)
        elif self._future is not None and self._future.done():
            answer = self._future.result()
            if not all(getattr(answer, flag, True) for flag in ("success", "ok")):
                self.failure = f"stop call {self.name} was refused: {answer}"
            self._forget()
        elif now_s > self._due_s:
            self.failure = f"stop call {self.name} got no answer"
            self._forget()

    def close(self) -> None:
        if self._client:
            self._node.destroy_client(self._client)
        else:
            self._node.destroy_publisher(self._publisher)

    def _forget(self) -> None:
        if self._client and self._future is not None:
            self._client.remove_pending_request(self._future)
        self._future = self._due_s = None


class StopCaller:
    """Never waits: answers are picked up by `poll`."""

    def __init__(self, node: Any, configs: Sequence[StopCall]) -> None:
        self._calls = []
        for index, config in enumerate(configs):
            try:
                self._calls.append(_Call(node, config))
            except InputError as error:
                raise InputError(f"stop_calls[{index}]: {error}") from error

    def make_all(self, now_s: float) -> None:
        for call in self._calls:
            call.make(now_s)

    def poll(self, now_s: float) -> None:
        for call in self._calls:
            call.poll(now_s)

    def troubles(self) -> list[str]:
        unreachable = "nothing is there to take the stop call {}"
        found = (
            c.failure or ("" if c.reachable else unreachable.format(c.name)) for c in self._calls
        )
        return [trouble for trouble in found if trouble]

    def close(self) -> None:
        for call in self._calls:
            call.close()
