"""Noticing that DDS has stopped delivering to this process, and starting it afresh.

Fast DDS finds peers by UDP and delivers by shared memory, so a node whose shared memory has broken
still sees every publisher. Only another process can tell that from a publisher that is silent.
"""

import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NoReturn

from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.spinning import LeanExecutor
from labrobfail_supervisor.ros.udp_relay import UdpRelay

PERIODIC = ("Permit", "GateState", "JointState")
"""The types of which a living publisher sends several a second."""
CHECK_PERIOD_S = 1.0
SILENT_CHECKS, DISCOVERY_CHECKS = 5, 4
"""Counted in checks and not in seconds, so that a node that was frozen is not taken for deaf."""
RESTARTS_VARIABLE = "LABROBFAIL_DEAF_RESTARTS"


@dataclass
class _Silence:
    checks: int = 0
    checks_since_heard_elsewhere: int = 0
    probe: UdpRelay | None = None


class DeafnessWatch:
    """Call `check` every `CHECK_PERIOD_S`. `deaf_to` is then a topic that only others receive."""

    def __init__(self, executor: LeanExecutor) -> None:
        self.deaf_to = ""
        self._executor = executor
        self._silences: dict[Any, _Silence] = {}

    def check(self) -> None:
        served, self._executor.served = self._executor.served, set()
        silent = {
            each: node
            for node in self._executor.get_nodes()
            for each in node.subscriptions
            if each.msg_type.__name__ in PERIODIC and not each.raw and id(each) not in served
            if node.count_publishers(each.topic_name)
        }
        for each in self._silences.keys() - silent.keys():
            self._forget(each)
        for each, node in silent.items():
            silence = self._silences.setdefault(each, _Silence())
            silence.checks += 1
            if silence.checks == SILENT_CHECKS:
                silence.probe = UdpRelay(node, each.msg_type, each.topic_name)
            # The probe may have found a new publisher a little sooner than this node will.
            silence.checks_since_heard_elsewhere += bool(
                silence.probe and silence.probe.status == 0
            )
            if silence.checks_since_heard_elsewhere >= DISCOVERY_CHECKS:
                self.deaf_to = each.topic_name

    def close(self) -> None:
        for each in list(self._silences):
            self._forget(each)

    def _forget(self, subscription: Any) -> None:
        if probe := self._silences.pop(subscription).probe:
            probe.close()


def transport_after_restarts() -> AbstractContextManager[None]:
    """Make a process's first node inside this. If new shared memory did not help, it uses UDP."""
    return dds.receiving_by_udp() if _restarts() > 1 else nullcontext()


def restart_process() -> NoReturn:
    """Run this program again under the same id, so that whatever started it sees no end."""
    signal.alarm(0)
    sys.stderr.flush()
    environment = {**os.environ, RESTARTS_VARIABLE: str(_restarts() + 1)}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def _restarts() -> int:
    return int(os.environ.get(RESTARTS_VARIABLE, "0"))
