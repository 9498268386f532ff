"""The Python gate's node, on a thread and in a ROS context of its own in the user's program."""

import math
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import RLock, Thread

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.guard import TICK_S
from labrobfail_supervisor.gating.python_gate import PythonGateCore
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.gate_wiring import GateWiring

FIRST_TICK_S, LINGER_S = 5.0, 0.25


class GateThread:
    """Ticks the guard. Use that only while holding `lock`.

    Ctrl-C can raise anywhere in the program's thread. That can leave a `Condition` locked, and
    `Thread.is_alive` false for good. `RLock` and `SimpleQueue` are written in C, and come through.
    """

    def __init__(
        self, guard: PythonGateCore, config: GuardConfig, namespace: str, state_dir: Path | None
    ) -> None:
        self.lock, self._ticks = RLock(), SimpleQueue[None]()
        self.ticked_s = -math.inf
        self._guard = guard
        self.alive, self._hold = True, False
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        try:
            self._node = node = rclpy.create_node(
                "gate", context=self._context, namespace=namespace
            )
            self._wiring = GateWiring(
                node, "gate", guard, config.joint_states, config.devices, state_dir, self.lock
            )
        except (InputError, NameValidationException) as error:
            self._context.shutdown()
            raise InputError(str(error)) from error
        runtime.steady_timer(node, TICK_S, self._tick)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._thread = Thread(target=self._spin, daemon=True, name="labrobfail gate")
        self._thread.start()
        # Until its first tick, even a gate in shadow mode would forbid motion.
        self.await_tick(FIRST_TICK_S)

    def await_tick(self, timeout_s: float) -> None:
        """Wait for a tick later than the moment of the call. The caller must not hold `lock`."""
        called_s = time.monotonic()
        with suppress(Empty):
            while self.ticked_s < called_s:
                self._ticks.get(timeout=timeout_s)

    def now(self) -> Now:
        return runtime.now_of(self._node)

    def close(self, hold: bool) -> None:
        self._hold, self.alive = hold, False
        self._thread.join()

    def _spin(self) -> None:
        try:
            while self.alive:
                self._executor.spin_once(timeout_sec=0.1)
        finally:
            self.alive = False
        # The supervisor must hear that the run has ended, or it takes the silence for a crash.
        runtime.spin_while(self._node, lambda: True, LINGER_S)
        self._wiring.close(self._hold)
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.shutdown()

    def _tick(self) -> None:
        with self.lock:
            outputs = self._guard.tick(now := self.now())
            self._wiring.follow(now)
            for output in outputs:
                self._wiring.send(output)
            self.ticked_s = time.monotonic()
        if self._ticks.empty():
            self._ticks.put(None)
