"""What the presets' drivers say of themselves. These checks only read."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import DriverError, Procedure, ask
from labrobfail_supervisor.ros.driver_link import Drivers, RosLink
from labrobfail_supervisor.tools.cli_node import CliNode
from labrobfail_supervisor.tools.doctor.check import Check

T = TypeVar("T")

PAUSING_PRESETS = {"ur", "joint_trajectory_pause"}
MONITORING = "trajectory_execution.execution_duration_monitoring"
SETTLE_S = 0.5


class DriverChecks:
    """Make it before listening, so that the drivers have time to find their other ends."""

    def __init__(self, cli: CliNode, devices: Mapping[str, Device]) -> None:
        self._cli, self._links = cli, Drivers(cli.node)
        self._drivers: dict[str, Driver] = {}
        self._broken: list[Check] = []
        for name, device in devices.items():
            try:
                if driver := self._links.add(name, device, Memory()):
                    self._drivers[name] = driver
            except InputError as error:
                fix = "source the driver's workspace"
                self._broken.append(Check(f"devices.{name} driver", "error", str(error), fix))
        self._link = RosLink(cli.node, "move_group")
        self._move_group = None
        if PAUSING_PRESETS & {device.preset for device in devices.values()}:
            self._move_group = self._link.service(
                "move_group/get_parameters", "rcl_interfaces/srv/GetParameters"
            )

    def checks(self) -> Iterator[Check]:
        yield from self._broken
        if self._drivers:
            self._cli.wait(self._poll, SETTLE_S)
        for name, driver in self._drivers.items():
            title = f"devices.{name} driver"
            try:
                warning = self._run(driver.watch())
            except DriverError as error:
                fix = "start the driver, or set the device's names"
                yield Check(title, "error", str(error), fix)
            else:
                fix = warning and "unless the gate is holding the arm, put that right at the driver"
                yield Check(title, "warning" if warning else "ok", warning or "it can be held", fix)
        if self._moveit_times_goals():
            message = "move_group will end a goal that a hold has paused for over half a second"
            yield Check("MoveIt", "error", message, f"set its parameter {MONITORING} to false")

    def _moveit_times_goals(self) -> bool:
        """It does by default, and so if the parameter is not declared."""
        if self._move_group and self._move_group.reachable:
            with suppress(DriverError):
                answer = self._run(ask(self._link, self._move_group, {"names": [MONITORING]}))
                return not any(value.type and not value.bool_value for value in answer.values)
        return False

    def _poll(self) -> None:
        self._links.poll(time.monotonic())
        self._link.poll(time.monotonic())

    def _run(self, procedure: Procedure[T]) -> T:
        while True:
            self._poll()
            try:
                next(procedure)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            self._cli.wait(lambda: False, 0.01)
