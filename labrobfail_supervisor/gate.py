"""The supervisor's gate, for an executor written in Python. `examples/own_executor.py` uses it."""

import atexit
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Future
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Self

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import Phase, Resumption
from labrobfail_supervisor.core.verdict import Action, Remedy, Vector
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.offset import Offset
from labrobfail_supervisor.gating.python_gate import PythonGateCore
from labrobfail_supervisor.gating.tool_corrections import TOOL_ACTIONS, Tool, plan_tool_correction
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.gate_thread import GateThread
from labrobfail_supervisor.ros.runtime import unique_name

__all__ = ["Aborted", "Gate", "Offset", "Redo", "Remedy"]

DAY_S = 86400.0


class Aborted(Exception):
    """An operator has ended the run."""


class Redo(Exception):
    """The step `step_id` is to be done again from its start, for an operator or a `regrasp`."""

    def __init__(self, step_id: str) -> None:
        super().__init__(f"step '{step_id}' is to be done again")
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
        move_tool: Moves the tool by a translation (m) and a rotation vector about its tip (rad),
            both in the base frame, and returns once it is there. With it the gate makes `shift`,
            `rotate` and `regrasp`, and keeps their sum in `offset`. A `regrasp` raises `Redo`.
        tool_orientation: Returns the tool's quaternion (x, y, z, w) in the base frame. Without
            it, `move_tool` cannot make a correction that is given in the tool's frame.
        gripper_loaded: Returns whether the fingers hold something, which forbids a `regrasp`.
            Without it, the gate goes by `holding` and by what `rules` has measured.
        corrections: A function for each action that the executor carries out in its own way.
            Like `move_tool`, over which it takes precedence, it is called from `wait`, `step` or
            `inspect`, and refuses by raising an exception.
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
        move_tool: Callable[[Vector, Vector], object] | None = None,
        tool_orientation: Callable[[], Iterable[float]] | None = None,
        gripper_loaded: Callable[[], bool] | None = None,
        corrections: Mapping[str, Callable[[Remedy], object]] | None = None,
        namespace: str = "",
        state_dir: Path | str | None = None,
    ) -> None:
        read = read_document(GuardConfig, Path(config)) if config else GuardConfig(joint_states="")
        settings = validate(GuardConfig, {**dict(read), "mode": mode or read.mode}, "Gate")
        self._corrections = dict(corrections or {})
        for action in self._corrections.keys() - set(Action):
            raise InputError(f"corrections: {not_one_of('action', action, list(Action))}")
        _check_tool(move_tool, tool_orientation=tool_orientation, gripper_loaded=gripper_loaded)
        for action, function in self._corrections.items():
            _check_function(f"corrections: {action}", function)
        self._tool = Tool(move_tool, tool_orientation, gripper_loaded) if move_tool else None
        actions = {*self._corrections, *(TOOL_ACTIONS if self._tool else ())}
        steps = read_document(Protocol, Path(protocol)) if protocol else None
        self._guard = PythonGateCore(unique_name("gate"), settings, steps, actions)
        folder = Path(state_dir) if state_dir else None
        self._thread = GateThread(self._guard, settings, namespace, folder)
        self._fresh_s = settings.permit_timeout_s
        self._in_correction = False
        atexit.register(self.close)

    @property
    def allowed(self) -> bool:
        """Whether the arm may move now. In a correction's function: whether that may go on."""
        with self._thread.lock:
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

    @property
    def offset(self) -> Offset:
        """The sum of this step's corrections through `move_tool`. Apply it to the step's targets.

        Any wait can change it. It outlasts a redo, and is zero again in the next step.
        """
        return self._guard.offset

    def step(self, step_id: str, *, holding: str = "", timeout_s: float = DAY_S) -> None:
        """Announce a step, which begins a run if none is under way, and `wait`.

        `holding` names the labware that is in the hand. When that changes, announce the same step
        again.
        """
        give_up_s = time.monotonic() + timeout_s
        # A correction or a redo may still be due for the step before.
        self.wait(timeout_s=timeout_s)
        with self._thread.lock:
            self._guard.begin_step(step_id, holding, self._thread.now())
        self.wait(timeout_s=give_up_s - time.monotonic())

    def wait(self, *, timeout_s: float = DAY_S) -> None:
        """Return once motion is allowed, making any correction that comes meanwhile.

        Raises:
            Aborted, Redo: An operator has lifted a stop in that way. A `regrasp` is a redo too.
            TimeoutError: The time has run out.
        """
        self._wait_for(lambda: True, timeout_s)

    def inspect(self, *, allow_blind: bool = False, timeout_s: float = DAY_S) -> None:
        """Wait until the supervisor has inspected the step. Call it at rest in the final pose.

        An irreversible step can be corrected or redone only during its first inspection.
        With `allow_blind`, any other step passes even if no detector looks at pictures.
        """
        with self._thread.lock:
            self._raise_order()
            self._guard.begin_inspection(allow_blind, self._thread.now())
        self._wait_for(self._guard.end_inspection, timeout_s)

    def finish(self) -> None:
        """Announce that the run is done. The next `step` begins another.

        A run that ends while the arm is stopped counts as aborted. Raises as `wait` does.
        """
        with self._thread.lock:
            self._raise_order()
            phase = Phase.ABORTED if self._guard.gate.stop else Phase.FINISHED
            self._guard.end_run(phase, self._thread.now())

    def close(self) -> None:
        """Leave the cell. A run that is not finished is aborted, and its devices are held."""
        atexit.unregister(self.close)
        if self._thread.alive:
            with self._thread.lock:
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
        try:
            while True:
                with thread.lock:
                    guard.waiting = False
                    if self.allowed and done():
                        return None
                    self._raise_if_due(give_up_s)
                    if remedy := guard.begin_correction(thread.now()):
                        return remedy
                    guard.waiting = True
                thread.await_tick(0.1)
        finally:
            guard.waiting = False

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
            self._thread.await_tick(0.1)
            self.wait()
            if self._tool and remedy.action not in self._corrections:
                self._correct_with(self._tool)
            else:
                _require_done(self._corrections[remedy.action](remedy))
            failure = ""
        except _Interrupted:
            pass
        except InputError as refusal:
            failure = str(refusal)
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        finally:
            self._in_correction = False
            with self._thread.lock:
                self._guard.end_correction(failure, self._thread.now())

    def _correct_with(self, tool: Tool) -> None:
        """Make the correction that has begun. The program's functions run without the lock."""
        guard, thread = self._guard, self._thread
        with thread.lock:
            correction, step = guard.client.correction, guard.step
            if not (guard.client.correcting and correction and step):
                raise _Interrupted
        change = plan_tool_correction(correction, tool, step, guard.holding, guard.offset)
        # Closed fingers that moved to the labware would knock it over, so a regrasp moves nothing.
        if correction.remedy.action is not Action.REGRASP:
            self._wait_for(guard.leave_target, DAY_S)
            _require_done(tool.move(change.translation_m, change.rotation_rad))
        with thread.lock:
            guard.apply_tool_correction(change, thread.now())


def _check_tool(move_tool: object, **others: object) -> None:
    """Refuse a wrong argument at the start, and not at the first correction."""
    for name, function in {"move_tool": move_tool, **others}.items():
        if function is None:
            continue
        _check_function(name, function)
        if move_tool is None:
            raise InputError(f"{name} has no effect without move_tool")


def _check_function(name: str, function: object) -> None:
    if not callable(function):
        raise InputError(f"{name} must be a function, not {function!r}")
    if iscoroutinefunction(function):
        raise InputError(f"{name} must not be async, as the gate does not await it")


def _require_done(result: object) -> None:
    """Refuse to report a motion as made if its function says that it failed or is under way."""
    if result is False:
        raise InputError("the program's function returned False")
    if isinstance(result, Awaitable | Future):
        raise InputError("the program's function returned a future, and did not wait for the arm")
