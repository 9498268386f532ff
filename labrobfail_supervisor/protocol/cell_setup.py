"""What a supervisor says of its own set-up, so that those who watch it need no copy of that."""

from pydantic import BaseModel, ConfigDict

from labrobfail_supervisor.protocol.steps import Protocol

ROSTER_TOPIC = "supervisor/roster"


class CameraFeed(BaseModel):
    """`topic` is absolute. `view` is what `teach` would call the camera in a bag."""

    model_config = ConfigDict(frozen=True)

    topic: str
    compressed: bool
    view: str


class CellSetup(BaseModel):
    """Keys that a later release adds are passed over. `leaving` marks an end that was meant."""

    model_config = ConfigDict(frozen=True)

    cameras: dict[str, CameraFeed] = {}
    joint_states: str = ""
    protocol: Protocol | None = None
    leaving: bool = False
