"""The supervisor's gate, for an executor written in Python. `examples/own_executor.py` uses it."""

import atexit
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import Phase, Resumption
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.python_gate import PythonGateCore
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.gate_thread import GateThread
from labrobfail_supervisor.ros.runtime import unique_name

__all__ = ["Aborted", "Gate", "Redo", "Remedy"]

DAY_S = 86400.0


class Aborted(Exception):
    """An operator has ended the run."""


class Redo(Exception):
    """An operator wants the step `step_id` done again from its start."""

    def __init__(self, step_id: str) -> None:
        super().__init__(f"an operator asks for step '{step_id}' to be done again")
        self.step_id = step_id


class _Interrupted(BaseException):
    """A stop has ended the correction. No `except Exception` in its function may go on with it."""


class Gate:
    """Tells an executor when it may move.

    Move only while `allowed`; when it is false, brake and `wait`. Use it from one thread.

    Args:
        mode: `shadow` or `enforce`. By default the config's, which is `shadow`.
        config: A file like `config/guard.yaml`. Without one, no joint states are needed.
        protocol: A file that lists the steps. Without one, any step id will do.
        corrections: For each action that the executor can carry out, the function that does. It
            is called from `wait`, `step` or `inspect`, and refuses by raising an exception.
        namespace: The cell's ROS namespace.
        state_dir: Where the latch is kept.

    Raises:
        ValueError: A file or an argument is wrong.
    """

    def __init__(
        self,
        *,
        mode: str | None = None,
        config: Path | str | None = None,
        protocol: Path | str | None = None,
        corrections: Mapping[str, Callable[[Remedy], object]] | None = None,
        namespace: str = "",
        state_dir: Path | str | None = None,
    ) -> None:
        read = read_document(GuardConfig, Path(config)) if config else GuardConfig(joint_states="")
        settings = validate(GuardConfig, {**dict(read), "mode": mode or read.mode}, "Gate")
        self._corrections = dict(corrections or {})
        for action in self._corrections.keys() - set(Action):
            raise InputError(f"corrections: {not_one_of('action', action, list(Action))}")
        steps = read_document(Protocol, Path(protocol)) if protocol else None
        self._guard = PythonGateCore(unique_name("gate"), settings, steps, self._corrections)
        folder = Path(state_dir) if state_dir else None
        self._thread = GateThread(self._guard, settings, namespace, folder)
        self._fresh_s = settings.permit_timeout_s
        self._in_correction = False
        atexit.register(self.close)

    @property
    def allowed(self) -> bool:
        """Whether the arm may move now. In a correction's function: whether that may go on."""
        with self._thread.ticked:
            fresh = time.monotonic() - self._thread.ticked_s <= self._fresh_s
            ended = self._in_correction and not self._guard.client.correcting
            return self._thread.alive and fresh and self._guard.may_move and not ended

    @property
    def frozen(self) -> bool:
        """Whether even turning a vessel upright is forbidden."""
        return self._guard.client.clearance.freeze

    @property
    def reason(self) -> str:
        """Why motion is not allowed."""
        return self._guard.client.clearance.reason

    def step(self, step_id: str, *, holding: str = "", timeout_s: float = DAY_S) -> None:
        """Announce a step, which begins a run if none is under way, and `wait`.

        `holding` names the labware that is in the hand.
        """
        give_up_s = time.monotonic() + timeout_s
        # A correction or a redo may still be due for the step before.
        self.wait(timeout_s=timeout_s)
        with self._thread.ticked:
            self._guard.begin_step(step_id, holding, self._thread.now())
        self.wait(timeout_s=give_up_s - time.monotonic())

    def wait(self, *, timeout_s: float = DAY_S) -> None:
        """Return once motion is allowed, making any correction that comes meanwhile.

        Raises:
            Aborted, Redo: An operator has lifted a stop in that way.
            TimeoutError: The time has run out.
        """
        self._wait_for(lambda: True, timeout_s)

    def inspect(self, *, allow_blind: bool = False, timeout_s: float = DAY_S) -> None:
        """Wait until the supervisor has inspected the step. Call it at rest in the final pose.

        An irreversible step can be corrected or redone only during its first inspection.
        With `allow_blind`, any other step passes even if no detector looks at pictures.
        """
        with self._thread.ticked:
            self._raise_order()
            self._guard.begin_inspection(allow_blind, self._thread.now())
        self._wait_for(self._guard.end_inspection, timeout_s)

    def finish(self) -> None:
        """Announce that the run is done. The next `step` begins another.

        A run that ends while the arm is stopped counts as aborted. Raises as `wait` does.
        """
        with self._thread.ticked:
            self._raise_order()
            phase = Phase.ABORTED if self._guard.gate.stop else Phase.FINISHED
            self._guard.end_run(phase, self._thread.now())

    def close(self) -> None:
        """Leave the cell. A run that is not finished is aborted, and its devices are held."""
        atexit.unregister(self.close)
        if self._thread.alive:
            with self._thread.ticked:
                unfinished = self._guard.step is not None
                self._guard.end_run(Phase.ABORTED, self._thread.now())
            self._thread.close(hold=unfinished)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if error is None and self._thread.alive:
                self.finish()
        finally:
            self.close()

    def _wait_for(self, done: Callable[[], bool], timeout_s: float) -> None:
        give_up_s = time.monotonic() + timeout_s
        while remedy := self._stand_by(done, give_up_s):
            self._correct(remedy)

    def _stand_by(self, done: Callable[[], bool], give_up_s: float) -> Remedy | None:
        """Until the executor may go on, or has a correction to make."""
        guard, thread = self._guard, self._thread
        with thread.ticked:
            guard.waiting = True
            try:
                while not (self.allowed and done()):
                    self._raise_if_due(give_up_s)
                    if remedy := guard.begin_correction(thread.now()):
                        return remedy
                    thread.ticked.wait(0.1)
            finally:
                guard.waiting = False
        return None

    def _raise_order(self) -> None:
        guard = self._guard
        order, guard.order = guard.order, None
        if order is Resumption.REDO and guard.step:
            raise Redo(guard.step.id)
        if order is Resumption.ABORT:
            raise Aborted("an operator has aborted the run")

    def _raise_if_due(self, give_up_s: float) -> None:
        if self._in_correction and not self._guard.client.correcting:
            raise _Interrupted
        self._raise_order()
        if not self._thread.alive:
            raise RuntimeError("the gate is closed")
        if time.monotonic() > give_up_s:
            raise TimeoutError(f"the gate has not let the run go on: {self.reason or 'no answer'}")

    def _correct(self, remedy: Remedy) -> None:
        failure, self._in_correction = "it was broken off", True
        try:
            # One tick frees the devices for it, or shows that they are still held.
            with self._thread.ticked:
                self._thread.ticked.wait(0.1)
            self.wait()
            self._corrections[remedy.action](remedy)
            failure = ""
        except _Interrupted:
            pass
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        finally:
            self._in_correction = False
            with self._thread.ticked:
                self._guard.end_correction(failure, self._thread.now())
