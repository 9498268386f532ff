"""The checks of each camera, and of how their frames line up."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rclpy.qos import ReliabilityPolicy

from labrobfail_supervisor.cameras.health import Camera, Trouble
from labrobfail_supervisor.cameras.names import IMAGE_TYPES
from labrobfail_supervisor.core.clock import DRIVER_LAG_S
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.tools.cli_node import CliNode
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.listener import Arrival, Listener

MOST_DROPPED = 0.05
LARGE_BYTES = 250_000
_FIXES = {
    Trouble.LATE: "shorten the way from the camera, use its compressed topic, or raise max_age_s",
    Trouble.FROZEN: "restart its driver; set allow_repeats only for a source without sensor noise",
    Trouble.COVERED: "uncover it, or light the bench",
    Trouble.UNREADABLE: "choose a colour topic, or another encoding in its driver",
}


def check_cameras(cli: CliNode, listener: Listener, now_s: float) -> Iterator[Check]:
    for name, camera in listener.sync.cameras.items():
        title, arrivals = f"camera {name}", listener.arrivals[name]
        topic = cli.node.resolve_topic_name(camera.config.topic)
        if len(arrivals) < 2:
            problem, fix = _why_silent(cli, topic, camera)
            yield Check(title, "error" if camera.config.required else "warning", problem, fix)
            continue
        yield _flow(title, topic, camera, arrivals, now_s)
        yield _clock(f"{title} clock", camera, arrivals)
        yield _qos(f"{title} QoS", cli.node, topic)
    if len(listener.sync.cameras) > 1 and (sets := listener.sync.sets):
        loose = listener.sync.loose_sets
        message = f"{sets - loose} of {sets} frame sets are within sync.tolerance_s"
        fix = "set sync.tolerance_s to at least half the slowest camera's frame period"
        if loose > sets / 2:
            yield Check("sync", "warning", message, fix)
        else:
            yield Check("sync", "ok", message)


def _transport_fix() -> str:
    profile = dds.profile_path(dds.LARGE_IMAGES)
    return f"start its driver with {dds.PROFILE_VARIABLES[0]}={profile}"


def _why_silent(cli: CliNode, topic: str, camera: Camera) -> tuple[str, str]:
    published = cli.published()
    if topic not in published:
        others = ", ".join(sorted(t for t, kind in published.items() if kind in IMAGE_TYPES))
        start = "start its driver, with the same ROS_DOMAIN_ID"
        fix = f"{start}, or name one of {others}" if others else start
        return f"nothing publishes on {topic}", fix
    if published[topic] not in IMAGE_TYPES:
        return f"{topic} is {published[topic]}", "name an image topic"
    if (compressed := "Compressed" in published[topic]) != camera.config.compressed:
        transport = "compressed" if compressed else "raw"
        return f"{topic} is {published[topic]}", f"set its transport to {transport}"
    return f"{topic} has a publisher, but frames do not come", f"if it streams, {_transport_fix()}"


def _flow(
    title: str, topic: str, camera: Camera, arrivals: Sequence[Arrival], now_s: float
) -> Check:
    gaps_s = np.diff([arrival.at.monotonic_s for arrival in arrivals])
    rate_hz, dropped = float(1 / gaps_s.mean()), _dropped(arrivals)
    longest_s = max(float(gaps_s.max()), now_s - arrivals[-1].at.monotonic_s)
    values = {"topic": topic, "rate_hz": round(rate_hz, 1), "dropped": round(dropped, 3)}
    message = f"{topic} at {rate_hz:.1f} Hz, with {dropped:.0%} of frames dropped"
    large = arrivals[-1].size_bytes > LARGE_BYTES
    faster = (
        _transport_fix() if large else "check the cable, the exposure time and the machine's load"
    )
    if (trouble := camera.trouble(now_s)) in _FIXES:
        detail = f": {camera.last_error}" if trouble is Trouble.UNREADABLE else ""
        return Check(title, "error", f"{topic} {trouble}{detail}", _FIXES[trouble], values)
    if longest_s > camera.config.max_age_s:
        message += f"; a gap of {longest_s:.2f} s would hold the arm"
        return Check(title, "error", message, f"{faster}, or raise max_age_s", values)
    if dropped > MOST_DROPPED:
        return Check(title, "warning", message, faster, values)
    return Check(title, "ok", message, "", values)


def _dropped(arrivals: Sequence[Arrival]) -> float:
    """The share of frames that the stamps show to be missing, if the camera keeps a steady beat."""
    steps = np.diff([arrival.stamp_ns for arrival in arrivals])
    if not len(steps := steps[steps > 0]):
        return 0.0
    periods = np.maximum(np.round(steps / np.quantile(steps, 0.25, method="lower")), 1)
    return float(1 - len(steps) / periods.sum())


def _clock(title: str, camera: Camera, arrivals: Sequence[Arrival]) -> Check:
    age_s = float(np.median([each.at.stamp_ns - each.stamp_ns for each in arrivals])) * 1e-9
    if not camera.clock_note:
        message = f"frames are {1000 * age_s:.0f} ms old on arrival"
        return Check(title, "ok", message, "", {"age_s": round(age_s, 3)})
    if arrivals[0].stamp_ns == arrivals[-1].stamp_ns:
        return Check(title, "warning", camera.clock_note, "have its driver stamp each frame")
    fix = "keep the machines' clocks together with chrony, or a steady delay cannot be noticed"
    if 0 < age_s <= DRIVER_LAG_S:
        fix = (
            "wave before the camera: if its picture is late too, shorten its way; if not, update "
            "its driver (usb_cam 0.8.1 stamps wrongly) or keep the clocks together with chrony"
        )
    return Check(title, "warning", camera.clock_note, fix, {"age_s": round(age_s, 3)})


def _qos(title: str, node: Any, topic: str) -> Check:
    offers = node.get_publishers_info_by_topic(topic)
    if len(offers) > 1:
        names = ", ".join(offer.node_name for offer in offers)
        return Check(title, "warning", f"{names} all publish on {topic}", "give each its own topic")
    if all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in offers):
        return Check(title, "ok", "reliable")
    incompatible = ", ".join(
        reader.node_name
        for reader in node.get_subscriptions_info_by_topic(topic)
        if reader.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    )
    if incompatible:
        message = f"best effort, so the reliable subscriber in {incompatible} gets nothing"
        return Check(title, "warning", message, "subscribe with the sensor data profile there")
    return Check(title, "ok", "best effort, which the supervisor accepts")
