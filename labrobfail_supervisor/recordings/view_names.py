"""Choosing among the named views of a folder of videos or a data set."""

import re
from collections.abc import Mapping
from typing import TypeVar

from labrobfail_supervisor.cameras.names import LONE_VIEW, same_camera, view_name
from labrobfail_supervisor.core.errors import InputError

T = TypeVar("T")
MOST_CAMERAS = 6
CAMERA_WORD = re.compile(
    r"((web)?cam|camera|view|angle|realsense|zed|kinect)\d{0,2}"
    r"|(left|right|top|bottom|front|back|rear|side|high|low|overhead|wrist|hand|head|gripper"
    r"|fixed|static|ext|exterior|external|ego|agentview|rgb|colou?r)(cam|camera|view)?\d*"
)


def view_topic(view: str) -> str:
    """The topic of a camera with that name: `wrist` gives `wrist/image_raw`."""
    parts = (re.sub(r"[^A-Za-z0-9]+", "_", part).strip("_") for part in view.split("/"))
    valid = (f"camera_{part}" if part[0].isdigit() else part for part in parts if part)
    return f"{'/'.join(valid) or LONE_VIEW}/image_raw"


def find_view(name: str, source: str, views: Mapping[str, object]) -> str | None:
    """The view that `--camera name=source` means. The source is a view's name or a topic."""
    for fitting in (
        [view for view in views if view == source],
        [view for view in views if view_topic(view) == view_topic(view_name(source))],
        [view for view in views if same_camera(view_topic(view), source)],
        # A config's camera, whose topic says nothing of the files.
        [view for view in views if view == name and "/" in source],
    ):
        if len(fitting) == 1:
            return fitting[0]
    return None


def chosen_views(views: Mapping[str, T], cameras: Mapping[str, str], run: str) -> dict[str, T]:
    """The views that `cameras` ask for, under the names that it gives. All, if it is empty."""
    chosen = {}
    for name, source in cameras.items():
        if (view := find_view(name, source, views)) is None:
            raise InputError(
                f"{run} has no one camera '{source}'; its views are {', '.join(views)}. "
                "Give --camera VIEW, or --camera NAME=VIEW to rename one"
            )
        chosen[name] = views[view]
    return chosen or dict(views)
