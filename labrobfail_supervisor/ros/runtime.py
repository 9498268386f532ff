"""What every node's process needs: parameters, the time, and an orderly end."""

import atexit
import gc
import os
import random
import re
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.signals import SignalHandlerOptions

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError, describe_mistake
from labrobfail_supervisor.documents.schema import SectionT, validate
from labrobfail_supervisor.gating.stores import LatchStore, default_state_directory
from labrobfail_supervisor.ros import dds, deafness
from labrobfail_supervisor.ros.spinning import LeanExecutor, tune_process

FINISH_WITHIN_S, LEAVE_WITHIN_S = 20, 4
HIGHEST_DOMAIN = 232
JOURNAL_NICENESS = 10
"""The journal gives way to whatever lies between a frame and a stop."""
NODE_OPTIONS = {"automatically_declare_parameters_from_overrides": True}
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def read_parameters(node: Any, kind: type[SectionT]) -> SectionT:
    """Validate the node's parameters. An empty string means unset, as launch files need."""
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_ROS_OWN) and parameter.value not in ("", None)
    }
    for name, field in kind.model_fields.items():
        if not node.has_parameter(name):
            node.declare_parameter(
                name, field.default if isinstance(field.default, bool | int) else ""
            )
    return validate(kind, given, f"parameters of {node.get_name()}")


def now_of(node: Any) -> Now:
    return Now(time.monotonic(), node.get_clock().now().nanoseconds)


def steady_timer(node: Any, period_s: float, callback: Callable[[], object]) -> Any:
    """A timer that keeps going when simulated time is paused."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def unique_name(role: str) -> str:
    return f"{role}-{uuid.uuid4().hex[:8]}"


def require_timely(request: Any) -> None:
    """A request that waited for a frozen process must not move the arm when that wakes."""
    extra = {pair.key: pair.value for pair in request.extra}
    try:
        late = not time.time() <= float(extra.get("expires", "inf"))
    except ValueError:
        raise InputError(f"expires is '{extra['expires']}', which is no Unix time") from None
    if late:
        raise InputError("the request came too late; if that goes on, check the clocks")


def state_folder(node: Any, state_dir: Path | None) -> Path:
    return state_dir.expanduser() if state_dir else default_state_directory(node.get_namespace())


def open_latch_store(node: Any, role: str, state_dir: Path | None) -> LatchStore:
    return LatchStore(state_folder(node, state_dir) / f"{role}.json")


def spin_while(node: Any, condition: Callable[[], bool], timeout_s: float) -> None:
    give_up_s = time.monotonic() + timeout_s
    while condition() and time.monotonic() < give_up_s:
        node.executor.spin_once(timeout_sec=0.1)


def _leave_the_network(node: Any) -> None:
    """Fast DDS 2.14 can spin for ever if its participant is destroyed while news of peers comes in,
    and there is a burst of such news when a whole cell ends at once.

    So an empty node keeps the participant until the burst is over. The spin holds the interpreter's
    lock, which leaves only an alarm to end it; by now all state is on disk.
    """
    signal.alarm(LEAVE_WITHIN_S)
    last = rclpy.create_node(
        "_leaving", use_global_arguments=False, enable_rosout=False, start_parameter_services=False
    )
    node.destroy_node()
    time.sleep(random.uniform(0.25, 0.45))
    last.destroy_node()


@contextmanager
def ros_started(arguments: list[str] | None) -> Iterator[None]:
    """Start ROS. A bad argument, environment variable or name raises `InputError`."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not domain.isdecimal() or int(domain) > HIGHEST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID is '{domain}'; give a number from 0 to {HIGHEST_DOMAIN}")
    dds.use_profile()
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        cause = re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))
        raise InputError(f"ROS cannot start: {cause}") from error
    try:
        yield
    except (NameValidationException, ParameterException) as error:
        raise InputError(" ".join(str(error).split()).rstrip(" ^")) from error
    finally:
        rclpy.shutdown()


def run_node(make_node: Callable[[], Any], arguments: list[str] | None = None) -> None:
    """Spin until it is signalled, then call the node's `finish` while it can still publish.

    A node to which DDS has stopped delivering ends in the same way, and then starts again.
    """
    signalled = []
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(number, lambda *_: signalled.append(True))
    tune_process()
    try:
        with ros_started(arguments):
            with deafness.transport_after_restarts():
                node = make_node()
            executor = LeanExecutor(node)
            watch = deafness.DeafnessWatch(executor)
            steady_timer(node, deafness.CHECK_PERIOD_S, watch.check)
            # A full collection would otherwise go through every module, between two frames.
            gc.freeze()
            while not (signalled or watch.deaf_to):
                executor.spin_once()
            watch.close()
            if watch.deaf_to:
                node.get_logger().error(f"only others receive {watch.deaf_to}; starting again")
            # DDS can block for good on a peer that has just been killed. That end is unclean.
            signal.alarm(FINISH_WITHIN_S)
            node.finish()
            _leave_the_network(node)
    except Exception as error:
        if (mistake := describe_mistake(error)) is None:
            raise
        print(f"error: {mistake}", file=sys.stderr)
        sys.exit(2)
    if not signalled:
        # At exit, so that the caller's own clean-up comes first.
        atexit.register(lambda: signalled or deafness.restart_process())
