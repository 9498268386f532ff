"""What `labrobfail run` publishes of the cell that it runs."""

from pydantic import BaseModel, ConfigDict

SERVICE_TOPIC, SWITCH_SERVICE = "service/state", "service/switch"
CONFIGURED = "configured"
"""Stands for the taught model that the cell's config names, or for none if it names none."""


class ServiceState(BaseModel):
    """The state of a cell's service. Unknown keys are ignored.

    Attributes:
        model: The number of the journal's model that is in use, or `CONFIGURED`.
        configured_model: The folder of the config's own model, or nothing.
        mode: The mode of the gate that it has started, or nothing if it has started none.
        other_mode_refusal: Why the mode cannot be changed, or nothing.
        error: Why the last switch failed.
        starts_runs: The executor has a protocol, which the console can start.
    """

    model_config = ConfigDict(frozen=True)

    version: str = ""
    config: str = ""
    model: str = CONFIGURED
    configured_model: str = ""
    mode: str = ""
    other_mode_refusal: str = ""
    switching: bool = False
    error: str = ""
    starts_runs: bool = False
