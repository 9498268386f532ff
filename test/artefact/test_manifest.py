"""What package.xml and the installation guide tell a user of a system ROS to install."""

import re
import shlex
import tomllib
from pathlib import Path
from xml.etree import ElementTree

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
MANIFEST = (ROOT / "package.xml").read_text()
KEYS = {each.text for each in ElementTree.fromstring(MANIFEST) if each.tag.endswith("depend")}
GUIDE = (ROOT / "docs/installing.md").read_text().partition("## Beside a system ROS")[2]


def requirements():
    """Those of the nodes that the launch files start."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    return list(map(Requirement, project["dependencies"] + extras["console"] + extras["arm"]))


def test_the_manifest_names_every_interface_that_the_nodes_and_presets_use():
    places = ("ros/**/*.py", "tools/**/*.py", "gating/drivers/*.py")
    files = [file for place in places for file in ROOT.glob(f"labrobfail_supervisor/{place}")]
    files += ROOT.glob("config/**/*.yaml")
    pattern = r"\b(\w+_(?:msgs|srvs|interfaces))[./](?:msg|srv|action)\b"
    used = {name for file in files for name in re.findall(pattern, file.read_text())}
    # A maker's own interfaces come with its driver.
    makers = {name for name in used if name.startswith(("ur_", "franka_", "xarm_"))}
    assert {"control_msgs", "controller_manager_msgs"} <= used - makers <= KEYS


def test_the_manifest_has_each_python_dependency_or_says_that_it_has_no_key():
    apt_names = {"opencv-python-headless": "opencv", "pyyaml": "yaml"}
    keyless = re.findall(r"[\w-]+", MANIFEST.partition("has no key for")[2].partition(".")[0])
    for name in (canonicalize_name(each.name) for each in requirements()):
        key = f"python3-{apt_names.get(name, name)}"
        assert {key, f"{key}-pip"} & KEYS or name in keyless, name


def test_the_guide_installs_each_dependency_with_its_bounds():
    """Without its bounds, pip would accept the system's old copy."""
    lines = re.findall(r"^pip install (.*)", GUIDE.replace("\\\n", ""), re.MULTILINE)
    asked = [Requirement(word) for line in lines for word in shlex.split(line)]
    for needed in requirements():
        same = (x for x in asked if canonicalize_name(x.name) == canonicalize_name(needed.name))
        assert any(set(needed.specifier) <= set(each.specifier) for each in same), str(needed)


def test_the_guide_skips_the_keys_that_would_run_pip_on_the_system():
    [skipped] = re.findall(r'--skip-keys "(.*)"', GUIDE)
    assert set(skipped.split()) == {key for key in KEYS if key.endswith("-pip")}
