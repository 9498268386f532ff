"""The Fast DDS profile that a process of ours starts with. The user's own always comes first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from tempfile import NamedTemporaryFile
from xml.etree import ElementTree

from labrobfail_supervisor.files import share_directory

# Fast DDS 3, which came after Jazzy's rclpy 7, has another variable and renames an element.
_IS_3 = int(version("rclpy").partition(".")[0]) > 7
_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
PROFILE_VARIABLES = _VARIABLES if _IS_3 else _VARIABLES[1:]
"""Those that this ROS reads, the preferred one first."""
_STEM = "fastdds3" if _IS_3 else "fastdds"
USUAL, LARGE_IMAGES = f"{_STEM}.xml", f"{_STEM}_large_images.xml"
_BY_UDP = "<unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>"


def profile_path(name: str) -> str:
    return str(share_directory() / "config" / name)


def use_profile(name: str = USUAL) -> None:
    """Select a profile, before `rclpy.init`. It replaces the usual one, but not the user's."""
    usual = profile_path(USUAL)
    if all(os.environ.get(variable, usual) == usual for variable in PROFILE_VARIABLES):
        os.environ[PROFILE_VARIABLES[0]] = profile_path(name)


@contextmanager
def receiving_by_udp() -> Iterator[None]:
    """Have the process's subscriptions take no shared memory, if its first node is made in here.

    The rest of the profile stays, as a user's may say which networks to use.
    """
    before = {name: os.environ[name] for name in PROFILE_VARIABLES if name in os.environ}
    try:
        tree = ElementTree.parse(next(iter(before.values())))
    except (OSError, ElementTree.ParseError):
        # Fast DDS goes on without such a profile too.
        tree = ElementTree.parse(profile_path(USUAL))
    for element in tree.iter():
        element.tag = element.tag.rpartition("}")[2]
    profiles = next(tree.iter("profiles"))
    readers = (each for each in profiles if each.tag in ("data_reader", "subscriber"))
    reader = next((each for each in readers if each.get("is_default_profile") == "true"), None)
    if reader is None:
        named = {"profile_name": "by_udp", "is_default_profile": "true"}
        reader = ElementTree.SubElement(profiles, "data_reader", named)
    if reader.find("unicastLocatorList") is None:
        reader.append(ElementTree.fromstring(_BY_UDP))
    with NamedTemporaryFile(suffix=".xml") as file:
        tree.write(file.name)
        os.environ.update(dict.fromkeys(before, file.name))
        try:
            yield
        finally:
            os.environ.update(before)
