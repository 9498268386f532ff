"""The part of each preset that reads its driver's state, which a list of calls cannot do."""

from collections.abc import Mapping

from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.drivers.driver import Driver
from labrobfail_supervisor.gating.drivers.ros2_control import (
    Franka,
    SpeedScaling,
    TrajectoryController,
)
from labrobfail_supervisor.gating.drivers.servo import Servo
from labrobfail_supervisor.gating.drivers.ur import UniversalRobot
from labrobfail_supervisor.gating.drivers.xarm import XArm

DRIVERS: dict[str, type[Driver]] = {
    "franka": Franka,
    "joint_trajectory_controller": TrajectoryController,
    "joint_trajectory_pause": SpeedScaling,
    "moveit_servo": Servo,
    "ur": UniversalRobot,
    "xarm": XArm,
}


def own_joint_states(topic: str, devices: Mapping[str, Device]) -> str:
    """Give the arm's own topic in place of the default one, where a preset knows it for a relay.

    joint_state_publisher repeats old values under new stamps, so a dead arm would seem at rest.
    """
    own = {
        DRIVERS[device.preset].JOINT_STATES.format_map(device.names)
        for device in devices.values()
        if device.preset in DRIVERS
    } - {""}
    return own.pop() if topic == "joint_states" and len(own) == 1 else topic
