import os
from xml.etree import ElementTree

import pytest

from labrobfail_supervisor.ros import dds


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


def profiles():
    return [os.environ.get(variable) for variable in dds.PROFILE_VARIABLES]


@pytest.mark.parametrize("order", [(dds.USUAL, dds.LARGE_IMAGES), (dds.LARGE_IMAGES, dds.USUAL)])
def test_the_profile_for_large_images_wins_over_the_usual_one(order):
    for name in order:
        dds.use_profile(name)
    assert profiles() == [dds.profile_path(dds.LARGE_IMAGES)] * 2


@pytest.mark.parametrize("variable", dds.PROFILE_VARIABLES)
def test_the_users_own_profile_is_left_alone(variable):
    os.environ[variable] = "own.xml"
    dds.use_profile(dds.LARGE_IMAGES)
    assert set(profiles()) == {"own.xml", None}


@pytest.mark.parametrize("name", [dds.USUAL, dds.LARGE_IMAGES])
def test_each_profile_announces_four_times_a_second(name):
    period = ElementTree.parse(dds.profile_path(name)).find(".//{*}leaseAnnouncement")
    assert [int(part.text) for part in period] == [0, 250_000_000]
