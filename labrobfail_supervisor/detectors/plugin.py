"""Runs a user's detector, so that nothing it does wrong is more than an `unknown`."""

import ctypes
import sys
import weakref
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, get_args

from pydantic import Field, PrivateAttr, TypeAdapter, ValidationError

from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.documents.schema import describe_errors
from labrobfail_supervisor.plugins import installed_detectors, is_class_name, load_class

USUAL_TIMEOUT_S = 10.0
_VERDICT = TypeAdapter(Verdict)
_Job = tuple[Observation, Future[Verdict]]


class PluginConfig(DetectorConfig):
    """A user's detector. Its key among the detectors is its `module:Class` or entry point."""

    folder: Path = Path()
    options: dict[str, Any] = {}
    timeout_s: float | None = Field(default=None, gt=0, le=3600)
    _name: str = PrivateAttr("")

    def name_as(self, name: str) -> None:
        self._name = name

    @property
    def class_name(self) -> str:
        return self._name if is_class_name(self._name) else installed_detectors()[self._name]

    def build(self) -> "Plugin":
        try:
            with _printing_to_stderr():
                inner = load_class(self.class_name, self.folder)(**self.options)
            return Plugin(inner, self.timeout_s)
        except (Exception, SystemExit) as error:
            raise InputError(f"detector '{self._name}': {_worded(error)}") from error


class Plugin:
    """Asks `inner` on a thread of its own, and checks the verdict."""

    def __init__(self, inner: Any, timeout_s: float | None = None) -> None:
        if isinstance(inner, type):
            raise InputError(f"give an instance of {inner.__name__}, and not the class")
        if not callable(getattr(inner, "judge", None)):
            raise InputError("it needs a method judge(observation)")
        self.cadence: Cadence = getattr(inner, "cadence", "frames")
        one_of("cadence", self.cadence, get_args(Cadence))
        self._timeout_s = timeout_s or float(getattr(inner, "timeout_s", USUAL_TIMEOUT_S))
        self._jobs, self._pending = SimpleQueue[_Job | None](), list[Future[Verdict]]()
        # A daemon, so that a hung detector cannot keep the process from ending.
        thread = Thread(target=_serve, args=(inner, self._jobs), daemon=True)
        thread.start()
        weakref.finalize(self, _abandon, thread, self._jobs, self._pending).atexit = False

    def judge(self, observation: Observation) -> Verdict:
        if all(each.done() for each in self._pending):
            for frame in observation.frames.frames.values():
                frame.pixels.flags.writeable = False  # The other detectors read them too.
            self._pending[:] = [answer := Future[Verdict]()]
            with _printing_to_stderr():
                self._jobs.put((observation, answer))
                if wait([answer], self._timeout_s).done:
                    return answer.result()
        return unknown(f"it has not answered in {self._timeout_s:g} s")


def _printing_to_stderr() -> AbstractContextManager[object]:
    """Standard output is for results. Of two threads, only the first may swap it and swap back."""
    return nullcontext() if sys.stdout is sys.stderr else redirect_stdout(sys.stderr)


def _serve(inner: Any, jobs: SimpleQueue[_Job | None]) -> None:
    for observation, answer in iter(jobs.get, None):
        try:
            answer.set_result(_checked(inner.judge(observation)))
        except BaseException as error:
            answer.set_result(unknown(_worded(error)))


def _abandon(
    thread: Thread, jobs: SimpleQueue[_Job | None], pending: list[Future[Verdict]]
) -> None:
    """End the thread. One that loops for ever would slow every later episode."""
    jobs.put(None)
    if not all(each.done() for each in pending):
        identity = ctypes.c_ulong(thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(SystemExit))


def _checked(verdict: object) -> Verdict:
    """Return the verdict in plain types, since a ROS message garbles NumPy's numbers."""
    if not isinstance(verdict, Verdict):
        raise InputError(f"judge must return a Verdict, not {verdict!r:.60}")
    fields = {key: value for key, value in asdict(verdict).items() if key != "category"}
    plain = _VERDICT.validate_python(fields)
    if not 0 <= plain.score <= 1:
        raise InputError(f"a score must be from 0 to 1, not {plain.score}")
    if len(plain.region) not in (0, 4) or not all(0 <= each <= 1 for each in plain.region):
        raise InputError(f"a region must be four numbers from 0 to 1, not {plain.region}")
    # Any threshold would dismiss a failure that has no score.
    unscored = plain.state is State.FAILURE and not plain.score
    return replace(plain, score=1.0) if unscored else plain


def _worded(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return describe_errors(error)
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
