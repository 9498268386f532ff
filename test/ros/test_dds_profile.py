import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.tools.processes import private_domain


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


def profiles():
    return [os.environ[variable] for variable in dds.PROFILE_VARIABLES if variable in os.environ]


@pytest.mark.parametrize("order", [(dds.USUAL, dds.LARGE_IMAGES), (dds.LARGE_IMAGES, dds.USUAL)])
def test_the_profile_for_large_images_wins_over_the_usual_one(environment, order):
    for name in order:
        dds.use_profile(name)
    assert profiles() == [dds.profile_path(dds.LARGE_IMAGES)]


@pytest.mark.parametrize("variable", dds.PROFILE_VARIABLES)
def test_the_users_own_profile_is_left_alone(environment, variable):
    os.environ[variable] = "own.xml"
    dds.use_profile(dds.LARGE_IMAGES)
    assert profiles() == ["own.xml"]


@pytest.mark.parametrize("name", [dds.USUAL, dds.LARGE_IMAGES])
def test_each_profile_announces_four_times_a_second(name):
    period = ElementTree.parse(dds.profile_path(name)).find(".//{*}leaseAnnouncement")
    assert [int(part.text) for part in period] == [0, 250_000_000]


@pytest.mark.parametrize("kind", ["", "_large_images"])
def test_the_profiles_for_fast_dds_3_differ_only_in_a_spelling(kind):
    two, three = (
        ElementTree.canonicalize(from_file=dds.profile_path(f"{stem}{kind}.xml"), strip_text=True)
        for stem in ("fastdds", "fastdds3")
    )
    assert two != three == two.replace("heartbeatPeriod", "heartbeat_period")


@pytest.mark.parametrize("name", [dds.USUAL, dds.LARGE_IMAGES])
def test_fast_dds_reads_each_profile_without_complaint(name):
    program = "import rclpy; rclpy.init(); rclpy.create_node('reader').destroy_node()"
    with private_domain():
        environment = os.environ | {dds.PROFILE_VARIABLES[0]: dds.profile_path(name)}
        said = subprocess.check_output(
            [sys.executable, "-c", program], env=environment, stderr=subprocess.STDOUT
        )
    assert said == b""


def test_a_node_starts_with_the_usual_profile(monkeypatch):
    for variable in dds.PROFILE_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    program = (
        "import os, sys; from labrobfail_supervisor.ros.runtime import run_node;"
        f"run_node(lambda: sys.exit(os.environ['{dds.PROFILE_VARIABLES[0]}']))"
    )
    with private_domain():
        ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.stderr.strip() == dds.profile_path(dds.USUAL)
