"""Nodes to which shared memory stops delivering, with real processes and Fast DDS's own files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from cell import supervisor

from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.bringup import auxiliary_processes

DRIVER = """
import cv2, numpy as np, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
rclpy.init()
node, rng = rclpy.create_node("driver"), np.random.default_rng(0)
camera = node.create_publisher(CompressedImage, "image/compressed", qos_profile_sensor_data)
def film():
    pixels = rng.integers(0, 255, (30, 40, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    camera.publish(CompressedImage(data=cv2.imencode(".jpg", pixels)[1].tobytes()))
node.create_timer(0.05, film)
print(flush=True)
rclpy.spin(node)
"""
CALLER = """
import rclpy
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.srv import RequestStop
dds.use_profile()
rclpy.init()
node = rclpy.create_node("caller")
client = node.create_client(RequestStop, "supervisor/request_stop")
print(flush=True)
input()
for _ in range(20):
    future = client.call_async(RequestStop.Request())
    rclpy.spin_until_future_complete(node, future, timeout_sec=1)
    if future.done():
        break
print(future.done() and future.result().accepted)
"""
CONFIG = "cameras: {front: {topic: image/compressed}}\ndetectors: {rules: {}}"


@pytest.fixture
def driver(cell):
    """A camera with Fast DDS's default settings."""
    usual = {k: v for k, v in os.environ.items() if k not in dds.PROFILE_VARIABLES}
    with subprocess.Popen([sys.executable, "-c", DRIVER], env=usual, stdout=subprocess.PIPE) as p:
        p.stdout.readline()
        yield p
        p.send_signal(signal.SIGCONT)
        p.terminate()


def remove_shared_memory(process, ports):
    """As systemd does when a user logs out. It takes only those that this process has locked."""
    held = [Path(each.path) for each in psutil.Process(process.pid).open_files()]
    locks = [each for each in held if each.parent == Path("/dev/shm") and each.name[-3:] == "_el"]
    for lock in (each for each in locks if ("port" in each.name) is ports):
        lock.with_name(lock.name[:-3]).unlink()


def test_a_camera_whose_shared_memory_reaches_nobody_is_received_by_udp(cell, driver):
    remove_shared_memory(driver, ports=False)
    cell.start(supervisor(cell, CONFIG))
    cell.wait_for(Permit, allowed=True)
    assert "camera front arrives only by UDP" in cell.wait(
        lambda: "UDP" in (log := cell.children["supervisor"].log.read_text()) and log
    )
    driver.send_signal(signal.SIGSTOP)
    assert "sends no frames" in cell.wait_for(Permit, allowed=False).reason


def test_a_stop_is_asked_for_and_answered_without_shared_memory(cell, driver):
    cell.start(supervisor(cell, CONFIG))
    cell.wait_for(Permit, allowed=True)
    command = [sys.executable, "-c", CALLER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        remove_shared_memory(caller, ports=False)
        cell.restart("supervisor")
        cell.wait_for(Permit, allowed=True)
        assert caller.communicate(b"\n", timeout=60)[0].split() == [b"True"]
    assert "asked for a stop" in cell.wait_for(Permit, allowed=False).reason


def test_a_journal_that_hears_nothing_starts_again_by_itself(cell, driver):
    cell.start(*auxiliary_processes({"console": "false"}, cell.folder))
    journal = cell.children["journal"]
    cell.wait(lambda: cell.health.get("journal"))
    cell.start(supervisor(cell, CONFIG))
    cell.wait_for(Permit, allowed=True)
    journal.popen.send_signal(signal.SIGSTOP)
    cell.restart("supervisor")
    cell.wait_for(Permit, allowed=True)
    remove_shared_memory(cell.children["supervisor"].popen, ports=False)
    journal.popen.send_signal(signal.SIGCONT)
    cell.wait(lambda: "starting again" in journal.log.read_text())
    cell.wait(lambda: journal.log.read_text().count("the journal is in") == 2)
