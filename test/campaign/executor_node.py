"""The executor, which on a signal freezes in the very act of sending a trajectory."""

import signal
import time

from labrobfail_supervisor.ros import executor_node
from labrobfail_supervisor.ros.arm_controller import ArmPublisher

SIGNALS = {"before": signal.SIGRTMIN, "after": signal.SIGRTMIN + 1}
"""When it freezes: just before the trajectory is on the wire, or just after."""
WITHIN_S = 0.05


def main():
    until_s, prepare = {}, ArmPublisher.prepare

    def freeze(when):
        if time.monotonic() < until_s.pop(SIGNALS[when], 0):
            signal.raise_signal(signal.SIGSTOP)

    def rigged(outlet, command):
        send = prepare(outlet, command)
        return lambda: (freeze("before"), send(), freeze("after"))

    ArmPublisher.prepare = rigged
    for each in SIGNALS.values():
        signal.signal(each, lambda n, _: until_s.update({n: time.monotonic() + WITHIN_S}))
    executor_node.main()


if __name__ == "__main__":
    main()
