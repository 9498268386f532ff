"""From a path to a run, whatever is there."""

from collections.abc import Mapping
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.views import LONE_VIEW
from labrobfail_supervisor.recordings.bag_run import BagRun
from labrobfail_supervisor.recordings.run import FootageRun, Run
from labrobfail_supervisor.recordings.storage.reader import METADATA, bag_files


def open_run(path: Path, cameras: Mapping[str, str] | None = None) -> Run:
    """`cameras` are the topics to take from a bag, by name. Footage gets the first name."""
    if bag_files(path):
        return BagRun(path, cameras or {})
    if (path / METADATA).is_file():
        raise InputError(f"the bag {path} has its {METADATA}, but no .mcap or .db3 file")
    return FootageRun({next(iter(cameras or [LONE_VIEW])): path})
