"""Asks a policy for its next actions: at once on a stepped clock, or on a thread beside an arm."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import NamedTuple

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.steps import Protocol

Pictures = Mapping[str, Pixels]


class Question(NamedTuple):
    joints: Array
    time_s: float
    interrupted: bool


class Inference:
    """For a clock that stands still while the policy computes. `shoot` takes the pictures."""

    takes_time = False

    def __init__(self, policy: Policy, shoot: Callable[[], Pictures] = dict) -> None:
        self.policy, self._shoot = policy, shoot

    def begin(self, protocol: Protocol) -> None:
        self.policy.reset(protocol)

    def poll(self, question: Question, now_s: float, timeout_s: float) -> Array | None:
        """Return the actions, or None while they are being computed."""
        return self._act(question, self._shoot())

    def discard(self) -> None:
        """Have the answer that is on its way thrown away, as the arm's situation has changed."""

    def _act(self, question: Question, pictures: Pictures) -> Array:
        return self.policy.act(question.joints, pictures, question.time_s, question.interrupted)


class LiveInference(Inference):
    """Never blocks. `pictures_since` gives those of the cameras that have sent one since then."""

    takes_time = True

    def __init__(self, policy: Policy, pictures_since: Callable[[float], Pictures]) -> None:
        super().__init__(policy)
        self._pictures_since = pictures_since
        self._unannounced: Protocol | None = None
        self._answer: Future[Array] | None = None
        self._wanted = False
        self._asked_s: float | None = None

    def begin(self, protocol: Protocol) -> None:
        self._unannounced = protocol
        self.discard()

    def poll(self, question: Question, now_s: float, timeout_s: float) -> Array | None:
        """Raises InputError once the pictures and the answer have taken `timeout_s`."""
        self._asked_s = now_s if self._asked_s is None else self._asked_s
        if self._answer and self._answer.done():
            answer, self._answer = self._answer, None
            if self._wanted:
                self.discard()
                return answer.result()
        lacking = []
        if self._answer is None:
            pictures = self._pictures_since(self._asked_s)
            if not (lacking := [view for view in self.policy.views if view not in pictures]):
                self._ask(question, pictures)
        if now_s - self._asked_s > timeout_s:
            self.discard()
            who = f"its camera {lacking[0]} has sent no picture" if lacking else "it is silent"
            raise InputError(f"the policy gave no action in {timeout_s:g} s: {who}")
        return None

    def discard(self) -> None:
        self._wanted, self._asked_s = False, None

    def _ask(self, question: Question, pictures: Pictures) -> None:
        protocol, self._unannounced = self._unannounced, None
        self._answer, self._wanted = Future(), True
        work = partial(self._work, self._answer, protocol, question, pictures)
        # A daemon, so that a hung policy cannot keep the process from ending.
        Thread(target=work, daemon=True).start()

    def _work(
        self, answer: Future[Array], protocol: Protocol | None, question: Question, shown: Pictures
    ) -> None:
        try:
            if protocol:
                self.policy.reset(protocol)
            answer.set_result(self._act(question, shown))
        except InputError as error:
            answer.set_exception(error)
