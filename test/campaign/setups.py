"""The kinds of cell that the campaign runs, and the processes of each."""

import json
import sys
from dataclasses import dataclass

from campaign.orders import DELIVERED
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.ros.bringup import Process, auxiliary_processes, sim_processes

VLM_MAX_AGE_S, VLM_DEADLINE_S = 5.0, 1.5
SWEEPS = {"name": "sweeps", "steps": [{"id": "carry"}, {"id": "dispense", "irreversible": True}]}
_DRIVERS = {
    "joint_trajectory_controller": ("joint_trajectory_controller", "joint_states"),
    "ur": ("scaled_joint_trajectory_controller", "joint_states"),
    "xarm": ("xarm6_traj_controller", "xarm/joint_states"),
    "franka": ("fr3_arm_controller", "franka/joint_states"),
}
"""For each preset, its controller and the topic of its joint states."""


@dataclass(frozen=True)
class Setup:
    """`arm` is a scenario of the simulated bench for our executor, and else a driver's preset.

    `taught` is the folder of a model that watches that bench in place of `reflex`.
    """

    gate: str
    arm: str
    hosts: int = 1
    mode: str = "enforce"
    taught: str = ""

    @property
    def simulated(self):
        return self.gate == "executor"

    def __str__(self):
        return f"{self.gate}:{self.arm}:{self.hosts}:{self.mode}"


SETUPS = (
    Setup("executor", "pick_place"),
    Setup("guard", "ur", hosts=2),
    Setup("python", "joint_trajectory_controller"),
    Setup("executor", "pour", hosts=2),
    Setup("guard", "xarm"),
    Setup("python", "franka", hosts=2),
    Setup("guard", "joint_trajectory_controller"),
    Setup("guard", "franka", mode="shadow"),
)


@dataclass(frozen=True)
class CampaignProcess(Process):
    """Runs a `module` of the campaign's, if it has one. `sabotage` names rules to break."""

    module: str = ""
    sabotage: tuple = ()

    @property
    def command(self):
        command = [sys.executable, "-m", f"campaign.{self.module}"]
        command = command if self.module else super().command
        if self.sabotage and self.name not in ("bench", "console"):
            command[2:] = ["campaign.sabotage", command[2], ",".join(self.sabotage)]
        # The executor gets its corrections by way of the campaign.
        remap = ["--ros-args", "-r", f"supervisor/correction:={DELIVERED}", "--"]
        return command + remap * (self.name == "executor")


def processes_of(setup, folder, seed, vlm_url, sim_time, sabotage):
    """By their roles: `bench`, `gate`, `supervisor`, `journal`, `console`, and any `service`."""
    cameras = {name: {"topic": f"camera/{name}/image_raw/compressed"} for name in CAMERAS}
    vlm = {"url": vlm_url, "max_age_s": VLM_MAX_AGE_S, "deadline_s": VLM_DEADLINE_S}
    config = {"cameras": cameras, "detectors": {"vlm": vlm}}
    if setup.simulated:
        roles = _simulated(setup, folder, config, seed, sim_time)
    else:
        roles = _with_a_driver(setup, folder, config)
    for each in auxiliary_processes({"console_port": "0"}, folder):
        roles[each.name] = (each.name, each.parameters, "")
    return {
        role: CampaignProcess(name, parameters, module=module, sabotage=tuple(sabotage))
        for role, (name, parameters, module) in roles.items()
    }


def _written(path, document):
    path.write_text(json.dumps(document))
    return str(path)


def _trigger(service):
    return {"service": service, "type": "std_srvs/srv/Trigger"}


def _simulated(setup, folder, config, seed, sim_time):
    visual = {"taught": {"model": setup.taught}} if setup.taught else {"reflex": {}}
    config["detectors"] |= {"rules": {}, **visual}
    config["stop_calls"] = [_trigger("arm_controller/halt")]
    given = {"scenario": setup.arm, "seed": str(seed), "autostart": "false"}
    given["config"] = _written(folder / "cell.yaml", config)
    bench, executor, supervisor = (each.parameters for each in sim_processes(given, folder))
    clock = {"use_sim_time": "true" * sim_time}
    return {
        "bench": ("bench", bench, "bench_node"),
        "gate": ("executor", executor | clock, "executor_node"),
        "supervisor": ("supervisor", supervisor | clock, ""),
    }


def _with_a_driver(setup, folder, config):
    controller, joints = _DRIVERS[setup.arm]
    arm = {"preset": setup.arm}
    if setup.arm == "joint_trajectory_controller":
        # This preset's stop is its hold again, so a lab adds the arm's own.
        arm |= {"stop": [_trigger("arm/halt")]}
        arm |= {"release": [_trigger("arm/unhalt") | {"after": "stop", "afresh": True}]}
    devices = _written(folder / "devices.yaml", {"mode": setup.mode, "devices": {"arm": arm}})
    config["detectors"]["campaign.marker:Marker"] = {}
    config |= {"gate_config": devices, "joint_states": joints}
    cell, state = {"config": _written(folder / "cell.yaml", config)}, {"state_dir": str(folder)}
    gate = ("guard", {"config": devices, **state}, "")
    if setup.gate == "python":
        own = {"controller": controller, "joints": joints}
        own["protocol"] = _written(folder / "protocol.yaml", SWEEPS)
        gate = ("program", gate[1] | own, "program_node")
    return {
        "bench": ("bench", {"preset": setup.arm, "gate": setup.gate}, "driver_node"),
        "gate": gate,
        "supervisor": ("supervisor", cell | state, ""),
        "service": ("service", cell | state, "last_resort_node"),
    }
