"""The calls by which the supervisor stops an arm, whether or not its gate is alive."""

from contextlib import ExitStack, closing
from typing import Any

from std_msgs.msg import String

from labrobfail_supervisor.core.signals import Stop
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import DriverError, Procedure
from labrobfail_supervisor.gating.drivers.stop_changes import StopChanges
from labrobfail_supervisor.ros.device_caller import DeviceCaller
from labrobfail_supervisor.ros.driver_link import Drivers
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.ros.messages import LATCHED_QOS
from labrobfail_supervisor.supervision.config import SupervisorConfig

CHANGES_TOPIC = "supervisor/_stopped_devices"


class DeviceStops(DeviceCaller):
    """Stops each of a gate's devices once for each `stop`, and publishes what that changed."""

    def __init__(self, node: Any) -> None:
        super().__init__(node)
        self._links = Drivers(node)
        self._drivers: list[Driver] = []
        self._memories: dict[str, Memory] = {}
        self._stop_ids: tuple[str, ...] = ()
        self._changes = node.create_publisher(String, CHANGES_TOPIC, LATCHED_QOS)
        self._running: dict[Driver, Procedure[None]] = {}
        self._errors: dict[Driver, str] = {}

    def add_device(self, name: str, device: Device) -> None:
        for call in device.on_stop:
            self.add(f"devices.{name}", call)
        if driver := self._links.add(name, device, self._memories.setdefault(name, Memory())):
            self._drivers.append(driver)

    def stop(self, stop: Stop, now_s: float) -> None:
        if not set(stop.ids) & set(self._stop_ids):
            for memory in self._memories.values():
                memory.deactivated, memory.paused = (), False
        self._stop_ids = stop.ids
        self.make_all(now_s)
        for driver in self._drivers:
            self._running.setdefault(driver, driver.stop())

    def poll(self, now_s: float) -> None:
        super().poll(now_s)
        self._links.poll(now_s)
        for driver, procedure in list(self._running.items()):
            try:
                next(procedure)
            except (StopIteration, DriverError) as end:
                self._errors[driver] = str(end)
                del self._running[driver]
                changes = StopChanges(stop_ids=self._stop_ids, devices=self._memories)
                self._changes.publish(String(data=changes.model_dump_json()))

    def troubles(self) -> list[str]:
        return [*super().troubles(), *filter(None, self._errors.values())]

    def close(self) -> None:
        self._links.close()
        self._node.destroy_publisher(self._changes)
        super().close()


def stop_callers(
    node: Any, config: SupervisorConfig, parts: ExitStack
) -> tuple[DeviceCaller, DeviceStops]:
    """Return the callers of the supervisor's own stop calls, and of its gate's devices."""
    own = parts.enter_context(closing(DeviceCaller(node)))
    for index, call in enumerate(config.stop_calls):
        own.add(f"stop_calls[{index}]", call)
    gates = parts.enter_context(closing(DeviceStops(node)))
    devices = read_gate_config(config.gate_config).devices if config.gate_config else {}
    for name, device in devices.items():
        gates.add_device(name, device)
    return own, gates
