"""The Fast DDS profile that a process of ours starts with. The user's own always comes first."""

import os

from labrobfail_supervisor.files import share_directory

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
USUAL, LARGE_IMAGES = "fastdds.xml", "fastdds_large_images.xml"


def profile_path(name: str) -> str:
    return str(share_directory() / "config" / name)


def use_profile(name: str = USUAL) -> None:
    """Select a profile, before `rclpy.init`. It replaces the usual one, but not the user's."""
    usual = profile_path(USUAL)
    if all(os.environ.get(variable, usual) == usual for variable in PROFILE_VARIABLES):
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, profile_path(name)))
