"""Finding the mistakes that a node would find in its topics and calls, without joining ROS."""

from collections.abc import Iterable
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.validate_topic_name import validate_topic_name

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.gating.calls import Call, Device
from labrobfail_supervisor.gating.presets import with_presets
from labrobfail_supervisor.ros.device_caller import DeviceCaller
from labrobfail_supervisor.ros.devices import Devices


def check_names(names: Iterable[str]) -> None:
    for name in filter(None, names):
        try:
            validate_topic_name(name)
        except NameValidationException as error:
            raise InputError(" ".join(str(error).split()).rstrip(" ^")) from error


def check_calls(where: str, calls: Iterable[Call]) -> None:
    caller = DeviceCaller(_NamesOnly())
    for call in calls:
        caller.add(where, call)


def check_devices(devices: dict[str, Device]) -> None:
    Devices(_NamesOnly(), with_presets(devices), {})


class _NamesOnly:
    """Takes a node's place, and checks the name of whatever it is asked to create."""

    def create_client(self, kind: Any, name: str, *others: Any, **options: Any) -> None:
        check_names([name])

    create_publisher = create_subscription = create_client
