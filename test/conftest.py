import os
import signal
from pathlib import Path

import driver_msgs
import pytest
from hypothesis import HealthCheck, settings

# Without this, rclpy sends an int in a float field as garbage and says nothing.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["NO_PROXY"] = "127.0.0.1"
driver_msgs.provide()
# Under nohup the nodes would inherit this and rightly ignore a hang-up. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

_ANY_SPEED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("short", derandomize=True, max_examples=60, **_ANY_SPEED)
settings.register_profile("long", derandomize=False, max_examples=5000, **_ANY_SPEED)
settings.load_profile("short")


@pytest.fixture(scope="session")
def franka():
    usual = Path(__file__).parents[2] / "shared/data/franka"
    if not (folder := Path(os.environ.get("LABROBFAIL_FRANKA", usual))).is_dir():
        pytest.skip("the Franka recordings are absent; LABROBFAIL_FRANKA names their folder")
    return folder


@pytest.fixture(scope="session")
def lira():
    folder = Path(os.environ.get("LABROBFAIL_LIRA", Path(__file__).parents[2] / "shared/data/lira"))
    if not folder.is_dir():
        pytest.skip("the LIRA photographs are absent; LABROBFAIL_LIRA names their folder")
    return folder


@pytest.fixture
def cell(tmp_path):
    from cell import running_cell

    with running_cell(tmp_path) as cell:
        yield cell


def pytest_collection_modifyitems(items):
    """The longest files come first, so that the two processes end together."""
    items.sort(key=lambda item: item.path.parent.name not in ("teaching", "training", "artefact"))
