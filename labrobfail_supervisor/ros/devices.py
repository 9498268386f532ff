"""All that a gate holds: each device's calls, and its preset's driver."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError
from std_msgs.msg import String

from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.drivers.driver import DriverRunner, Memory
from labrobfail_supervisor.gating.drivers.stop_changes import OthersChanges, StopChanges
from labrobfail_supervisor.gating.interlock import Demand, HoldFailure, Interlock
from labrobfail_supervisor.ros.device_caller import DeviceCaller
from labrobfail_supervisor.ros.driver_link import Drivers
from labrobfail_supervisor.ros.messages import KEPT_QOS
from labrobfail_supervisor.ros.stop_calls import CHANGES_TOPIC


class Devices:
    """Holds and releases a gate's devices. `memories` are their drivers', by device."""

    def __init__(
        self, node: Any, devices: Mapping[str, Device], memories: Mapping[str, Memory]
    ) -> None:
        self.memories = defaultdict(Memory, memories)
        self._caller, self._drivers = DeviceCaller(node), Drivers(node)
        if devices:
            node.create_subscription(String, CHANGES_TOPIC, self._on_changes, KEPT_QOS)
        self._interlocks = {
            name: Interlock(device, partial(self._caller.add, f"devices.{name}"))
            for name, device in devices.items()
        }
        self._runners = {
            name: DriverRunner(driver)
            for name, device in devices.items()
            if (driver := self._drivers.add(name, device, self.memories[name]))
        }
        self.others_changes = OthersChanges({name: self.memories[name] for name in self._runners})
        self._parts: list[Interlock | DriverRunner] = [
            *self._interlocks.values(),
            *self._runners.values(),
        ]

    @property
    def free(self) -> bool:
        return all(part.free for part in self._parts)

    @property
    def stuck(self) -> str:
        """Why a release keeps failing, or nothing."""
        return "; ".join(filter(None, (part.stuck for part in self._parts)))

    @property
    def failures(self) -> list[HoldFailure]:
        """The failures of the hold that is under way."""
        return [part.failure for part in self._parts if part.failure]

    def update(self, demand: Demand, now_s: float) -> None:
        self._caller.poll(now_s)
        self._drivers.poll(now_s)
        for name in self.others_changes.adopt(demand is Demand.STOPPED, now_s):
            self._runners[name].free = False
        for runner in self._runners.values():
            runner.update(demand, now_s)
        for name, interlock in self._interlocks.items():
            # A device's own releases come after its preset's.
            interlock.update(demand, now_s, name not in self._runners or self._runners[name].free)

    def _on_changes(self, message: String) -> None:
        with suppress(ValidationError):
            self.others_changes.add(StopChanges.model_validate_json(message.data))

    def abandon(self) -> None:
        for interlock in self._interlocks.values():
            interlock.abandon()

    def errors(self) -> list[str]:
        return [*self._caller.troubles(), *(r.error for r in self._runners.values() if r.error)]

    def warnings(self) -> list[str]:
        of_drivers = (runner.warning for runner in self._runners.values())
        return [*self._caller.omissions(), *filter(None, of_drivers)]

    def unanswered(self) -> Callable[[], bool]:
        """Give a test of whether any call that is open now has been open ever since."""
        channels, runners = list(self._caller.channels), list(self._runners.values())

        def test() -> bool:
            channels[:] = [channel for channel in channels if channel.busy]
            runners[:] = [runner for runner in runners if runner.restraining]
            return bool(channels or runners)

        return test
