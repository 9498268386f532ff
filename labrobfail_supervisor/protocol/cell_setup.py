"""The set-up that a supervisor publishes, so that other nodes need no copy of its config."""

from pydantic import BaseModel, ConfigDict

from labrobfail_supervisor.protocol.steps import Protocol

SETUP_TOPIC = "supervisor/roster"


class CameraFeed(BaseModel):
    """One camera's absolute `topic`, and the `view` that `teach` would call it in a bag."""

    model_config = ConfigDict(frozen=True)

    topic: str
    compressed: bool
    view: str
    required: bool = True


class CellSetup(BaseModel):
    """A cell's set-up. Unknown keys are ignored.

    `intended` says that the protocol is the config's, so that an announced one does not replace it.
    `leaving` marks a deliberate shutdown.
    """

    model_config = ConfigDict(frozen=True)

    cameras: dict[str, CameraFeed] = {}
    joint_states: str = ""
    protocol: Protocol | None = None
    intended: bool = False
    leaving: bool = False
