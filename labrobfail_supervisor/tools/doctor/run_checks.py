"""Running the doctor's checks in order."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.cameras.sync import SyncConfig
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.drivers import own_joint_states
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.camera_feeds import as_published
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.tools.camera_search import search_cameras
from labrobfail_supervisor.tools.cli_node import DISCOVERY_S, CliNode, open_cli_node
from labrobfail_supervisor.tools.doctor.cameras import check_cameras
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.detectors import check_detectors
from labrobfail_supervisor.tools.doctor.drill import hold_drill, stop_drill
from labrobfail_supervisor.tools.doctor.listener import Listener
from labrobfail_supervisor.tools.doctor.stop_path import (
    StopPath,
    check_joints,
    check_nodes,
    check_pours,
    check_source,
)


@dataclass(frozen=True)
class Target:
    """What to check. With neither `cameras` (topics by name) nor a `cell`, any camera is."""

    namespace: str
    cell: SupervisorConfig | None
    cameras: Mapping[str, str]
    detectors: Mapping[str, Any]
    protocol: Protocol | None
    gate: GuardConfig | ExecutorConfig | None


def run_checks(target: Target, listen_s: float, drill: bool) -> Iterator[Check]:
    cell, gate = target.cell, target.gate
    with open_cli_node("doctor", target.namespace) as cli:
        cameras, left_out = _cameras(cli, target)
        for topic, why in left_out.items():
            fix = "if it is a camera, name it with --camera, or republish it raw or as JPEG"
            yield Check(f"topic {topic}", "warning", f"it is left out: {why}", fix)
        sync, joints = (cell.sync, cell.joint_states) if cell else (SyncConfig(), "joint_states")
        guard = gate if isinstance(gate, GuardConfig) else None
        listener = Listener(cli.node, cameras, sync, joints)
        own, devices = cell.stop_calls if cell else (), gate.devices if gate else {}
        path = StopPath(cli, own, devices, guard.safe_stop if guard else None)
        cli.wait(lambda: all(listener.arrivals.values()), DISCOVERY_S)
        cli.wait(lambda: False, listen_s)
        now_s = time.monotonic()
        if not cameras:
            fix = "start a camera's driver, with the same ROS_DOMAIN_ID, or name one with --camera"
            yield Check("cameras", "error", "no colour camera publishes", fix)
        yield from check_cameras(cli, listener, now_s)
        yield check_joints(cli, listener, guard.joints if guard else (), now_s)
        # The executor also reads its controller's state, and so notices a dead arm behind a relay.
        watched = own_joint_states(guard.joint_states, guard.devices) if guard else joints
        if watched and not isinstance(gate, ExecutorConfig):
            yield from check_source(cli, listener, watched)
        yield from check_detectors(target.detectors, target.protocol, listener, now_s)
        yield from check_nodes(cli, listener)
        yield from path.checks(listener)
        if guard:
            yield from check_pours(guard, target.protocol, listener)
        if drill:
            yield hold_drill(cli, listener)
            yield stop_drill(cli, listener)


def _cameras(cli: CliNode, target: Target) -> tuple[dict[str, CameraConfig], dict[str, str]]:
    """The cameras to check, and why each topic that may be a further one is left out."""
    given = {name: CameraConfig(topic=topic) for name, topic in target.cameras.items()}
    given = given or dict(target.cell.cameras if target.cell else {})
    left_out: dict[str, str] = {}
    topics = {cli.resolve(camera.topic) for camera in given.values()}
    cli.wait(lambda: topics and cli.published().keys() >= topics, DISCOVERY_S)
    if not given:
        found, left_out, _ = search_cameras(cli)
        given = {name: CameraConfig(topic=topic) for name, topic in found.items()}
    return {name: as_published(cli.node, camera) for name, camera in given.items()}, left_out
