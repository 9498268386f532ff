"""What the cameras of a latency trial send."""

from pathlib import Path

from pydantic import Field

from labrobfail_supervisor.cameras.names import named_topics
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import Run

TRUTH_TOPIC = "latency/clapper"
"""A `std_msgs/Header` for each frame set, with the `frame_id` `FAILED` if it shows the failure."""
FAILED = "failed"
SIMULATED_VIEWS = (*CAMERAS, *(f"{view}_again" for view in CAMERAS))
"""Cameras after the third repeat the first ones' views."""


class CameraLoad(Section):
    cameras: int = Field(default=3, ge=1, le=6)
    width_px: int = Field(default=640, ge=192, le=3840)
    height_px: int = Field(default=480, ge=192, le=2160)
    fps: float = Field(default=30.0, ge=5, le=1000)
    compressed: bool = False

    @property
    def topics(self) -> list[str]:
        ending = "/compressed" * self.compressed
        return [f"camera_{number}/image_raw{ending}" for number in range(1, self.cameras + 1)]


class Scene(Section):
    """A recording, whose failure first shows at `onset_s`, or else the simulated slip of `seed`."""

    recording: Path | None = None
    views: tuple[str, ...] = ()
    onset_s: float | None = None
    seed: int = 0

    def open(self) -> Run | None:
        run = open_run(self.recording, named_topics(self.views)) if self.recording else None
        if run and not run.timed:
            raise InputError(f"{run.name} is pictures with no times; give a video or a bag")
        return run
