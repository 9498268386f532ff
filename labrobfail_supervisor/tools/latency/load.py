"""What the cameras of a latency trial send."""

from pydantic import Field

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.documents.schema import Section

TRUTH_TOPIC = "latency/clapper"
"""A `std_msgs/Header` for each frame set, with the `frame_id` `DROPPED` if it shows that."""
DROPPED = "dropped"


class CameraLoad(Section):
    cameras: int = Field(default=3, ge=3, le=6)
    width_px: int = Field(default=640, ge=192, le=3840)
    height_px: int = Field(default=480, ge=192, le=2160)
    fps: float = Field(default=30.0, ge=5, le=1000)
    compressed: bool = False

    @property
    def topics(self) -> dict[str, str]:
        """Cameras after the third repeat the first ones' views."""
        names = [*CAMERAS, *(f"{view}_again" for view in CAMERAS)][: self.cameras]
        return {
            name: f"camera/{name}/image_raw" + "/compressed" * self.compressed for name in names
        }

    @property
    def parameters(self) -> dict[str, str]:
        return {key: str(value) for key, value in self}
